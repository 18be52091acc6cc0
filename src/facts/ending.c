/* Decides which of several endings came first, and whether a log proves that its run finished. */
#include <signal.h>

#include "facts/facts.h"

enum { DAY = 24 * 60 * 60 };

bool ending_is_own(const struct ending *ending)
{
	return ending->kind > ENDING_ERROR_LINE && !ending->echo;
}

bool time_is_before(long time, long other)
{
	return time != UNSEEN && other != UNSEEN && time != other &&
	       (other - time + DAY) % DAY < DAY / 2;
}

/* A SIGTERM ranks below other failures, because launchers send it to clean up after one. */
static int rank_of(const struct ending *ending)
{
	if (ending->kind <= ENDING_ERROR_LINE)
		return (int)ending->kind;
	if (ending->echo)
		return 2;
	return ending->signal == SIGTERM || ending->kind == ENDING_CUT_OFF ? 3 : 4;
}

bool ending_precedes(const struct ending *ending, const struct ending *other)
{
	/* Tests do not cause each other's failures, so the one with a known message tells most. */
	bool by_time = is_empty(ending->test) && ending->time != UNSEEN && other->time != UNSEEN &&
	               ending->time != other->time;

	if (rank_of(ending) != rank_of(other))
		return rank_of(ending) > rank_of(other);
	if (by_time)
		return time_is_before(ending->time, other->time);
	if (ending->is_known != other->is_known)
		return ending->is_known;
	return streq(ending->source, other->source) && ending->line < other->line;
}

/* Often only the first rank says that it has finished, and the others just reach the same step. */
bool log_proves_finish(const struct log_facts *log)
{
	return log->has_finish && !log->ending.kind && !log->unread.len && !log->stop.is_short &&
	       is_empty(log->open_death) &&
	       (!log->stop.had_progress || log->stop.step == UNSEEN ||
	        (log->final_step != UNSEEN && log->stop.step >= log->final_step));
}

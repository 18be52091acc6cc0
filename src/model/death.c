/* Matches the last run to a kill or crash that the kernel logged. */
#include "model/death.h"

#include "base/words.h"

/* Times may be this many seconds apart, because the kernel log's clock drifts from file times. */
enum { SLACK = 60 };

struct match_of_death death_of_last_run(const struct facts *facts, bool for_memory)
{
	const struct last_run_facts *last = &facts->last_run;
	struct match_of_death match = { 0 };

	foreach (death, last->deaths) {
		if (last->still_running || death->for_memory != for_memory ||
		    (death->time != UNSEEN && death->time < last->last_write - SLACK))
			continue;
		/*
		 * The PID may differ: a container has its own PIDs, and a crash is logged under a
		 * thread's ID. So a likely name counts as an uncertain match.
		 */
		if (death->pid == last->pid && death->pid != UNSEEN)
			match = (struct match_of_death){ death, true };
		else if ((has_prefix(death->name, "python") || contains(death->text, "libtpu")) &&
		         (!match.death || (!match.certain && last->last_write == UNSEEN)))
			match.death = death;
	}
	return match;
}

const char *time_ago(const struct facts *facts, long time)
{
	if (time == UNSEEN)
		return "at an unknown time";
	return format("%s ago", words_duration(facts->platform.time - time));
}

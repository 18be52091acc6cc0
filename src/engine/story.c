/* Writes the notes on a log: what was not read, where it stops, and which process failed. */
#include "base/text.h"
#include "engine/stages.h"

enum { UNREAD_SHOWN = 5 };

const char *unproven_finish(const struct log_facts *log)
{
	if (log->unread.len)
		return "No known error is in what was read, but some input was not read.";
	if (log->ending.kind)
		return "The run failed, and tpudoctor does not recognise the error.";
	if (!is_empty(log->open_death))
		return "A process failed, and the log does not show whether it was started again.";
	if (log->has_finish)
		return "Some processes finished, but the output of another stops early, with no "
		       "error.";
	return log->stop.had_progress
	               ? "The log shows no known error, but it does not show that the run finished."
	               : "Nothing in this log shows whether the run failed or finished.";
}

static void note_unread(struct result *r, const struct log_facts *log)
{
	for (size_t i = 0; i < log->unread.len && i < UNREAD_SHOWN; i++)
		NOTE(r, "Not read in full: %s is %s.", log->unread.items[i].source,
		     log->unread.items[i].reason);
	if (log->unread_count > UNREAD_SHOWN)
		NOTE(r, "Not read in full: %s.",
		     words_count(log->unread_count - UNREAD_SHOWN, "more file"));
}

static const char *stop_in_words(const struct log_facts *log)
{
	const struct stop *stop = &log->stop;

	return format("%s stops at line %ld%s: %s",
	              *stop->writer    ? format("The output of %s", stop->writer)
	              : log->files > 1 ? format("The file %s", stop->source)
	                               : "The log",
	              stop->line,
	              *stop->writer && log->files > 1 ? format(" of %s", stop->source) : "",
	              stop->text);
}

static bool blames_a_peer(const struct result *r, const struct log_facts *log)
{
	return log->ending.kind &&
	       (r->diagnosis ? r->diagnosis->rule->traits & BLAMES_A_PEER : log->ending.echo);
}

void note_story(struct result *r, const struct log_facts *log)
{
	const struct ending *ending = &log->ending;
	bool merely_stops = !ending->kind && !r->diagnosis && !log_proves_finish(log) &&
	                    is_empty(log->open_death) && !r->model->criteria->watching &&
	                    !is_only_a_list(r->model);

	note_unread(r, log);
	if (!is_empty(log->open_death) && !ending->kind && !r->diagnosis)
		NOTE(r,
		     "The failure is at %s. The steps that went on may be those of a later "
		     "attempt, or of another process. Look at the job's exit status.",
		     log->open_death);
	if (!is_empty(ending->test))
		NOTE(r, "The test that failed is %s.", ending->test);
	if (!is_empty(ending->writer) && log->writers > 1 && ending_is_own(ending) &&
	    !r->model->has_workers)
		NOTE(r, "The failure is in the output of %s.", ending->writer);
	if (log->stop.line != UNSEEN && log->stop.had_progress && blames_a_peer(r, log) &&
	    !r->model->has_workers)
		NOTE(r, "One process fell silent without an error, so it likely stopped first. %s",
		     stop_in_words(log));
	if (log->has_finish && ending_is_own(ending) && is_empty(ending->test) &&
	    !r->model->has_workers && log->writers > 1)
		NOTE(r, "Another process finished. If that was a later attempt, explain its log "
		        "alone.");
	if (merely_stops && log->stop.line != UNSEEN)
		NOTE(r, "%s", stop_in_words(log));
	if (merely_stops && !log->unread.len)
		NOTE(r, "A job that is killed or evicted writes nothing, and neither does one that "
		        "hangs.");
}

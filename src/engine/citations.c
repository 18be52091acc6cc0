/* Pairs each recognised line of a log with its rule, and drops the lines that do not count. */
#include "engine/citations.h"

#include "model/skew.h"
#include "rules/catalogue.h"

enum { WRAPPED_LINES = 2 };

enum severity citation_severity(struct citation c)
{
	if (c.message->traits & (AS_ERROR | AS_WARNING))
		return c.message->traits & AS_ERROR ? SEV_ERROR : SEV_WARNING;
	return c.rule->severity;
}

bool was_outlived(struct citation c)
{
	return c.hit->place == PLACE_BEFORE_START ||
	       (c.hit->place == PLACE_OUTLIVED && !(c.rule->traits & MEANS_CPU_RUN));
}

bool is_only_a_notice(struct citation c)
{
	return (c.hit->level == LEVEL_INFO || c.hit->level == LEVEL_WARNING) &&
	       !(c.message->traits & AT_ANY_LEVEL) && !(c.rule->traits & MEANS_CPU_RUN) &&
	       c.rule->area != AREA_GETTING;
}

static bool tells_better(struct citation other, struct citation vague)
{
	long distance = other.hit->line - vague.hit->line;
	bool same_file = streq(other.hit->source, vague.hit->source);

	/* The last resort of a catch-all yields even to another rule's last resort. */
	if (vague.rule->traits & IS_CATCH_ALL && vague.message->traits & LAST_RESORT &&
	    other.rule != vague.rule && same_file && (!distance || vague.hit->line == UNSEEN) &&
	    citation_severity(other) == SEV_ERROR)
		return !(other.rule->traits & IS_CATCH_ALL);
	if (other.rule->traits & IS_CATCH_ALL || other.message->traits & LAST_RESORT ||
	    citation_severity(other) != SEV_ERROR)
		return false;
	if (vague.message->traits & LAST_RESORT)
		return !(other.rule->traits & TRAILS_FAILURES &&
		         other.hit->place == PLACE_AFTER_ENDING) &&
		       !is_only_a_notice(other) &&
		       (other.hit->place >= vague.hit->place ||
		        other.hit->place == PLACE_AFTER_ENDING);
	if (vague.rule->traits & IS_NOISE)
		return same_file && !distance;
	return vague.rule->traits & IS_CATCH_ALL && same_file && distance >= 0 &&
	       distance <= WRAPPED_LINES;
}

static bool is_a_library_alone(const struct ending *ending)
{
	const char *traceback = str_join(ending->traceback, "\n");

	return *ending->library && *ending->frame && !contains(traceback, "spawn") &&
	       !contains(traceback, "launch") && !contains(traceback, "multiprocessing") &&
	       !contains(traceback, "pjrt") && !contains(traceback, "concurrent");
}

static bool is_in_context(const struct log_facts *log, struct citation c)
{
	unsigned doubtful = NEEDS_TPU_CONTEXT | (log->names_packages ? NOT_IN_OTHER_PACKAGES : 0);

	if ((c.message->unless && contains(c.hit->text, c.message->unless)) ||
	    c.message->traits & ONLY_FOR_A_CHECK ||
	    (c.message->traits & ONLY_UNDER_A_SPAWN && is_a_library_alone(&log->ending)))
		return false;
	if (has_prefix(c.message->pattern, "cannot import name") && import_went_astray(c.hit->text))
		return false;
	/* A line that is harmless as a notice is not harmless when it is raised as an exception. */
	if (c.rule->traits & IS_NOISE)
		return !contains(c.hit->text, "Error: Unable to") &&
		       !(c.hit->place == PLACE_IN_ENDING && c.hit->line == log->ending.line);
	return log->about_tpu || !(c.message->traits & doubtful);
}

struct citations citations_in(const struct log_facts *log)
{
	struct citations all = { 0 }, kept = { 0 };

	foreach (hit, log->hits) {
		struct citation c = { .hit = hit };

		c.message = message_find(hit->signature, &c.rule);
		if (c.message && is_in_context(log, c))
			*list_add(&all) = c;
	}
	foreach (c, all) {
		bool told_better = false;

		foreach (other, all)
			told_better |= tells_better(*other, *c);
		if (!told_better)
			*list_add(&kept) = *c;
	}
	return kept;
}

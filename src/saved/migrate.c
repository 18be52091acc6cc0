/* Upgrades results that earlier releases saved to the current form. */
#include <stdlib.h>
#include <string.h>

#include "logs/reader.h"
#include "rules/catalogue.h"
#include "saved/saved.h"

#define MARK "tpudoctor-verify: "

static const struct {
	const char *signature;
	enum trial_outcome outcome;
	const char *before_detail;
} endings[] = {
	{ "fallback-verify", TRIAL_FELL_BACK, MARK "fell back to " },
	{ "verify-count", TRIAL_COMPUTED, MARK },
	{ "verify-product", TRIAL_MISCOMPUTED, MARK "wrong result on " },
	{ "verify-alone", TRIAL_TIMED_OUT, MARK },
	{ "verify-hang", TRIAL_TIMED_OUT, MARK },
	{ "verify-crash", TRIAL_KILLED, MARK "the framework " },
	{ "verify-failure", TRIAL_EXITED, MARK "the framework " },
};

static const char *behind(const char *text, const char *words)
{
	return contains(text, words) ? strstr(text, words) + strlen(words) : "";
}

static void read_ending(const struct log_hit *hit, struct trial_facts *trial)
{
	foreach_array (ending, endings) {
		if (!streq(hit->signature, ending->signature))
			continue;
		trial->outcome = ending->outcome;
		trial->step = str_until(behind(hit->text, " while "), ":");
		trial->detail = str_replace(behind(hit->text, ending->before_detail),
		                            format(" while %s", trial->step), "");
		trial->devices = parse_number(str_until(behind(hit->text, MARK "saw "), " "), 10);
		trial->seconds = strtod(behind(hit->text, " after "), NULL);
	}
}

/* Release 0.1.0 saved the outcome of `verify` as made-up lines of its log. */
static void migrate_trial(struct saved *saved)
{
	struct facts *facts = saved->facts;

	if (facts_seen(facts, SEC_TRIAL) || !saved->criteria.launching ||
	    !strings_contain(facts->log.sources, TRIAL_OUTPUT))
		return;
	facts->outcomes[SEC_TRIAL].status = PROBE_OK;
	facts->trial.framework = saved->criteria.framework;
	/* A more specific message can hide the made-up line, so start from the saved verdict. */
	facts->trial.outcome = streq(saved->verdict, "ok") ? TRIAL_COMPUTED : TRIAL_EXITED;
	foreach (hit, facts->log.hits)
		read_ending(hit, &facts->trial);
}

static bool has_hit(const struct log_facts *log, const char *signature)
{
	foreach (hit, log->hits)
		if (streq(hit->signature, signature))
			return true;
	return false;
}

/* The ending may hold a message that the release which saved it did not know. */
static void rescan_ending(struct log_facts *log)
{
	const char *text = str_join(log->ending.traceback, "\n");
	struct log_facts *again = &facts_new()->log;

	reader_read_text(catalogue_messages(), again, log->ending.source, text, strlen(text));
	foreach (hit, again->hits) {
		if (has_hit(log, hit->signature))
			continue;
		hit->line = UNSEEN;
		*list_add(&log->hits) = *hit;
		log->about_tpu |= again->about_tpu;
	}
}

void saved_migrate(struct saved *saved)
{
	migrate_trial(saved);
	if (saved->facts->log.ending.traceback.len)
		rescan_ending(&saved->facts->log);
}

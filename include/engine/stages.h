/* Declares the stages of diagnose(), in the order in which they run. */
#pragma once

#include "engine/result.h"
#include "rules/catalogue.h"

/*
 * Until choose_diagnosis(), the result holds one finding for every rule, raised or not, in the
 * catalogue's order.
 */
typedef void stage_fn(struct result *r);

stage_fn check_host, cite_driver_log, read_log, check_pasted_versions, check_job, check_trial,
	check_workers, advise_on_run, compare_run_with_host, choose_diagnosis, choose_next,
	write_overview, write_notes, describe_job, describe_workers;

/* Runs a rule's check, if it has one for the phase. Returns whether that added evidence. */
static inline bool run_check(const struct result *r, struct finding *f, enum phase phase)
{
	size_t said = f->evidence.len;

	if (f->rule->check[phase])
		f->rule->check[phase](r->model, f);
	return f->evidence.len > said;
}

/* The frameworks whose messages the log holds. */
unsigned frameworks_in_log(const struct facts *facts);
/* Sets `caused_by` wherever one error explains another. */
void link_causes(struct result *r);

#define NOTE(r, ...) strings_add_once(&(r)->notes, format(__VA_ARGS__))

static inline struct finding *finding_for(const struct result *r, const struct rule *rule)
{
	return &r->findings.items[rule - all_rules.items];
}

static inline bool is_error(const struct finding *f)
{
	return f->severity == SEV_ERROR;
}

/* Whether the text lists versions, and shows no run. */
static inline bool is_only_a_list(const struct model *m)
{
	return m->has_pasted_versions && !m->facts->log.stop.had_progress &&
	       !m->facts->log.has_finish && !m->facts->log.ending.kind;
}

/* Adds the notes on what a log leaves open. */
void note_story(struct result *r, const struct log_facts *log);
/* Returns the conclusion for a log that has no diagnosis, and does not prove a finish. */
const char *unproven_finish(const struct log_facts *log);

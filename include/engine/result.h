/* Declares the result, which only the engine writes and from which every format is printed. */
#pragma once

#include "finding/finding.h"

#define SCHEMA_VERSION 1

enum verdict { VERDICT_OK, VERDICT_PROBLEM, VERDICT_UNKNOWN };
enum mark { MARK_OK, MARK_WARNING, MARK_FAILED, MARK_SKIPPED, MARK_UNKNOWN };

/* One line of the overview. */
struct status_line {
	enum mark mark;
	const char *name, *text;
};

struct findings LIST_OF(struct finding);

struct next {
	enum owner owner;
	enum restart restart;
	const char *step;   /* NULL if the verdict is ok */
	const char *sequel; /* the end of `step` that goes beyond the diagnosis's fix, or NULL */
};

struct result {
	const struct model *model;
	enum verdict verdict;
	struct findings findings; /* the diagnosis first, then in the catalogue's order */
	struct findings skipped;
	const struct finding *diagnosis;
	bool has_doubt;   /* the log shows a failure, or what may be one */
	unsigned stopped; /* the frameworks that would not start */
	const char *headline, *conclusion;
	struct LIST_OF(struct status_line) overview;
	struct strings notes;
	struct next next;
	struct LIST_OF(enum mark) workers; /* by number */
};

/* It does no I/O, so the same facts give the same result anywhere. */
const struct result *diagnose(const struct facts *facts, const struct criteria *criteria);

/*
 * A change of packages was made to fix the finding `repaired`. Returns a sentence on how it harmed
 * another framework that would have started before, or NULL if it harmed none.
 */
const char *harm_between(const struct result *before, const struct facts *after,
                         const struct finding *repaired);

/* Returns `next` as sentences for a reader who has just seen the rest of the result, or NULL. */
const char *next_in_words(const struct result *result);

/* Each returns NULL if there is none. */
const struct finding *finding_of(struct findings findings, const struct rule *rule);
const struct finding *finding_with(const struct result *result, enum rule_trait trait,
                                   enum severity at_least);
/* Whether a finding makes the verdict `problem`. */
bool finding_fails(const struct result *result, const struct finding *finding);
const char *verdict_name(enum verdict verdict);
int verdict_exit_code(enum verdict verdict);

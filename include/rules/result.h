/* The engine, and the one result from which every format is printed. */
#pragma once

#include "rules/rule.h"

#define SCHEMA_VERSION 1

enum verdict { VERDICT_OK, VERDICT_PROBLEM, VERDICT_UNKNOWN };

struct skipped {
	const struct rule *rule;
	const char *reason;
};

enum mark { MARK_OK, MARK_WARNING, MARK_FAILED, MARK_SKIPPED, MARK_UNKNOWN };

/* One line of the overview. */
struct status_line {
	enum mark mark;
	const char *name, *text;
};

/* One cell of a slice's grid. */
struct worker_state {
	long worker;
	enum mark mark;
};

struct result {
	const struct facts *facts;
	const struct criteria *criteria;
	enum verdict verdict;
	struct LIST_OF(struct finding) findings; /* the diagnosis first */
	const struct finding *diagnosis;
	struct LIST_OF(struct skipped) skipped;
	bool has_host;
	bool recognised; /* some line of the log was */
	const char *generation;
	long chips;
	struct topology topology;
	unsigned installed, blocked; /* sets of frameworks */
	const char *headline, *conclusion;
	struct LIST_OF(struct status_line) overview;
	struct strings notes;
	struct LIST_OF(struct worker_state) workers;
};

struct inquiry inquiry_new(const struct facts *facts, const struct criteria *criteria);
/* Judges the facts. It does no I/O, so the same facts give the same result anywhere. */
struct result *diagnose(const struct facts *facts, const struct criteria *criteria);
/* Applies --only and --ignore, picks the diagnosis and sets the verdict. diagnose() calls it. */
void result_conclude(struct result *result);

struct finding *result_finding(const struct result *result, const char *id);
/* The reason why a rule was skipped, or NULL. */
const char *result_skip_reason(const struct result *result, const struct rule *rule);
/* Whether a finding makes the verdict `problem`. */
bool finding_fails(const struct result *result, const struct finding *finding);
const char *verdict_name(enum verdict verdict);
int verdict_exit_code(enum verdict verdict);

/* The engine's other parts. */
void join_log(struct inquiry *q, struct result *result);
void link_log_findings(struct inquiry *q, struct result *result);
unsigned frameworks_in_log(const struct facts *facts);
void write_overview(const struct inquiry *q, struct result *result);

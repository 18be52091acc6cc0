/* Declares a finding, and the calls with which a rule writes one. */
#pragma once

#include "base/words.h"
#include "finding/rule.h"
#include "fix/action.h"

struct skip {
	const char *reason; /* NULL if the rule was not skipped */
	bool unseen;        /* the rule applies here, and its facts could not be had */
};

/* A line of the log, with the message that it matched and that message's rule. */
struct citation {
	const struct log_hit *hit;
	const struct message *message;
	const struct rule *rule;
};

struct finding {
	const struct rule *rule;
	enum severity severity;
	unsigned stopped; /* the frameworks that it stops; 0 if it is not particular to any */
	struct strings evidence, candidates;
	struct fix fix;
	struct numbers workers;
	struct skip skip;
	/* The engine sets the rest. */
	struct LIST_OF(struct citation) citations;
	bool on_host, in_run; /* seen on the host; seen in a run's log or in a trial */
	bool is_history;      /* the run went on after it, or had already failed */
	const struct rule *caused_by;
	bool ignored;
};

/* Each of the next three functions adds a line of evidence. */
PRINTF(3, 4)
void raise_finding(struct finding *f, enum severity severity, const char *evidence, ...);
/* The engine decides whether this is an error. If it stops no framework, it is a warning. */
PRINTF(3, 4)
void raise_framework_fault(struct finding *f, unsigned frameworks, const char *evidence, ...);
PRINTF(2, 3) void add_evidence(struct finding *f, const char *text, ...);
bool is_raised(const struct finding *f);
/* `ids` are the rules that can cause it, space-separated and likeliest first. */
void suggest_candidates(struct finding *f, const char *ids);

/* A NULL reason skips nothing. */
void skip_as_unseen(struct finding *f, const char *reason);
void skip_as_irrelevant(struct finding *f, const char *reason);

/* Only the first summary counts, so a rule gives its most specific one first. */
PRINTF(2, 3) void fix_summary(struct finding *f, const char *text, ...);
PRINTF(2, 3) void fix_note(struct finding *f, const char *text, ...);
/* Adds a step and returns it, never NULL. If the action refuses `args`, the fix shows no steps. */
struct step *fix_step(const struct model *m, struct finding *f, enum action_id action,
                      struct strings args);
#define NO_ARGS ((struct strings){ 0 })
/* Marks the steps from index `first` on as optional: they are an alternative, or run elsewhere. */
void fix_optional(struct finding *f, size_t first, const char *label);

/* What the finding's lines of the log captured under `name`, or NULL. */
const char *log_value(const struct finding *f, const char *name);
/* The same for one line. */
const char *hit_value(const struct log_hit *hit, const char *name);
/* Whether one of the finding's lines of the log matched this message. */
bool log_shows(const struct finding *f, const char *message_id);
/* Whether one of the finding's lines of the log contains this text. */
bool log_mentions(const struct finding *f, const char *text);

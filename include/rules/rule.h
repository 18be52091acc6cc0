/* Rules judge facts and do no I/O. This is all that a rule file needs. */
#pragma once

#include "base/words.h"
#include "facts/chips.h"
#include "facts/frameworks.h"
#include "facts/topology.h"
#include "rules/action.h"

enum severity { SEV_NONE, SEV_INFO, SEV_WARNING, SEV_ERROR };

enum area {
	AREA_HARDWARE,
	AREA_DRIVER,
	AREA_NODES,
	AREA_FRAMEWORKS,
	AREA_ENVIRONMENT,
	AREA_HOLDERS,
	AREA_LIMITS,
	AREA_PROGRAM,
	AREA_SLICE,
	AREA_SYMPTOMS,
	AREA_COUNT
};

enum rule_trait {
	LOCAL_TPU = 1 << 0,      /* on a host, it is judged only where there are chips to use */
	NODE_SCOPE = 1 << 1,     /* it is about the machine alone */
	VARIABLES = 1 << 2,      /* it needs the subject's variables */
	PASSING = 1 << 3,        /* if a log shows it and the host does not, it is over */
	SYMPTOM = 1 << 4,        /* any other error explains it */
	ACROSS_WORKERS = 1 << 5, /* only `slice` finds it */
};

struct inquiry;
typedef void rule_fn(struct inquiry *q);

struct rule {
	const char *id, *title;
	enum severity severity; /* the usual one */
	const char *about;      /* for `tpudoctor rules` */
	unsigned needs;         /* sections without which it is skipped */
	unsigned traits;
	const char *follows; /* the rules whose errors explain this one's, space-separated */
	rule_fn *judge;      /* looks at the host; NULL if only a log shows it */
	const char *advice;  /* the fix when only a log shows it... */
	rule_fn *advise;     /* ...and its steps */
};

struct rule_group {
	enum area area;
	const struct rule *rules;
	size_t count;
};

#define RULE_GROUP(name, area, rules)                                                              \
	const struct rule_group name = { area, rules, ARRAY_SIZE(rules) }

struct finding {
	const struct rule *rule;
	enum severity severity;
	unsigned blocks; /* the frameworks that it stops; 0 if it is not particular to any */
	struct strings evidence, candidates;
	const char *caused_by;
	struct fix fix;
	bool on_host, in_log, ignored;
	struct numbers workers;
};

/* What a rule is given. */
struct inquiry {
	const struct facts *facts;
	const struct criteria *criteria;
	struct tpu tpu;
	struct topology topology;
	unsigned installed, wanted; /* sets of frameworks */
	bool has_host, notebook;
	struct finding *finding; /* the one being made */
	const char *skipped;
};

/* Each of the first two makes the rule fire, and adds a line of evidence. */
PRINTF(3, 4) void found(struct inquiry *q, enum severity severity, const char *evidence, ...);
/* A fault of some frameworks. The engine decides whether that is an error or a warning. */
PRINTF(3, 4) void blocks(struct inquiry *q, unsigned frameworks, const char *evidence, ...);
PRINTF(2, 3) void evidence(struct inquiry *q, const char *text, ...);
bool has_fired(const struct inquiry *q);
void skip_rule(struct inquiry *q, const char *reason);

/* The first summary given stands. */
PRINTF(2, 3) void fix_summary(struct inquiry *q, const char *text, ...);
PRINTF(2, 3) void fix_note(struct inquiry *q, const char *text, ...);
/* Never NULL: a step whose arguments are refused is not part of the fix. */
struct step *fix_step(struct inquiry *q, enum action_id action, struct strings args);
#define NO_ARGS ((struct strings){ 0 })
/* Marks the steps from index `first` on as another way, or as ones to take elsewhere. */
void fix_optional(struct inquiry *q, size_t first, const char *label);

const char *variable(const struct inquiry *q, const char *name);
/* The frameworks to think of: the wanted ones, else the installed ones, else all. */
unsigned relevant_frameworks(const struct inquiry *q);
bool hosted_notebook(const struct inquiry *q);
/* What the log's lines for this rule captured under `name`, or NULL. */
const char *log_value(const struct inquiry *q, const char *name);
/* Whether the log has a line of this signature. */
bool log_shows(const struct inquiry *q, const char *signature);

/* Declares a rule, which is what a `rule` stanza of a .rules file is compiled into. */
#pragma once

#include "logs/message.h"
#include "model/model.h"

enum severity { SEV_NONE, SEV_INFO, SEV_WARNING, SEV_ERROR };

enum area {
	AREA_GETTING,
	AREA_HARDWARE,
	AREA_DRIVER,
	AREA_NODES,
	AREA_FRAMEWORKS,
	AREA_ENVIRONMENT,
	AREA_HOLDERS,
	AREA_LIMITS,
	AREA_PROGRAM,
	AREA_JOB,
	AREA_ENDINGS,
	AREA_SLICE,
	AREA_SYMPTOMS,
	AREA_COUNT
};

/* The kinds of facts that a rule can have a check for. */
enum phase { ON_HOST, ON_JOB, ON_LAST_RUN, ON_LOG, ON_TRIAL, ON_WORKERS, PHASE_COUNT };

/* The engine and the commands test these traits, so that they need not know any rule's ID. */
enum rule_trait {
	/* These say when the rule's check of the host runs. */
	NEEDS_LOCAL_TPU = 1 << 0,
	NEEDS_VARIABLES = 1 << 1,
	IN_NODE_SCOPE = 1 << 2,
	AWAITED = 1 << 3, /* `wait` returns once no such rule is raised */
	/* These say how the finding relates to other findings. */
	IS_SYMPTOM = 1 << 4,   /* any other error explains it */
	IS_CATCH_ALL = 1 << 5, /* a more telling message in the same place replaces it */
	IS_NOISE = 1 << 6,
	GONE_IF_HOST_IS_CLEAR = 1 << 7,
	STANDS_AFTER_GOOD_TRIAL = 1 << 8,
	/* These say what the finding means, and whom it blames. */
	MEANS_NO_TPU = 1 << 9,
	MEANS_CHIPS_TAKEN = 1 << 10,
	BLAMES_A_JOB = 1 << 11,
	BLAMES_THE_CALLER = 1 << 12,
	BLAMES_A_PEER = 1 << 13,
	BLAMES_AN_ENDING = 1 << 14, /* a known error of the same worker explains it */
	/* These say how the rule counts in a log or in a running job. */
	MEANS_CPU_RUN = 1 << 15, /* it stays an error despite later progress or a mild log level */
	TRAILS_FAILURES = 1 << 16, /* after the run's own failure it is only a consequence */
	BEARS_ON_A_JOB = 1 << 17,  /* `why` runs its check of the host too */
	/* These say how `fix` judges a change of packages. */
	FOLLOWS_ANY_INSTALL = 1 << 18, /* it is no sign that the change did harm */
	GIVES_UP_TENSORFLOW = 1 << 19, /* its fix is meant to take the TPU from TensorFlow */
	/* These say how far its check of the host reaches. */
	HOST_SHOWS_ONLY_PART = 1 << 20, /* so a clean check does not contradict a log */
	JUDGES_VERSIONS = 1 << 21, /* it needs nothing but versions, so a pasted list will do */
};

struct finding;
/* It reads the model, writes the finding, and does no I/O. */
typedef void rule_fn(const struct model *m, struct finding *f);

struct rule {
	const char *id, *title;
	enum area area;
	enum severity severity; /* the usual one */
	enum owner owner;
	enum restart restart;
	const char *about;
	const char *sign;    /* what tells it from the other candidates of a message */
	const char *sources; /* a line for each */
	unsigned traits;
	section_set needs;       /* the host's check is skipped unless these were seen */
	section_set needs_whole; /* the same, but with no gap: the check looks for an absence */
	const char *follows;     /* the rules whose errors explain this one's, space-separated */
	rule_fn *check[PHASE_COUNT];
	struct LIST_OF(const struct message) messages;
	const char *advice; /* the fix when only a log or a trial shows the fault */
	rule_fn *advise;    /* adds the commands to that fix */
};

const char *area_name(enum area area);
const char *severity_name(enum severity severity);

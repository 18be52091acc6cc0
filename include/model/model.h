/* The model holds what follows from the facts, worked out once for rules and renderers. */
#pragma once

#include "model/chips.h"
#include "model/ending.h"
#include "model/frameworks.h"
#include "model/holding.h"
#include "model/job.h"
#include "model/roster.h"
#include "model/skew.h"
#include "model/topology.h"

struct model {
	const struct facts *facts;
	const struct criteria *criteria;
	bool has_host, has_log, has_trial, has_workers;
	bool has_pasted_versions; /* The facts about Python come from a list in the log. */
	bool notebook, hosted_notebook;
	struct tpu tpu;
	const char *generation; /* of the host's chips or the workers'; NULL if there are none */
	long chips;             /* UNSEEN unless the bus was seen */
	struct topology topology;
	/* These are sets of frameworks. `relevant` is `wanted`, else `installed`, else all. */
	unsigned installed, wanted, relevant;
	unsigned named;                  /* by --framework; `wanted` also has the JAX beneath it */
	const struct variable *tpu_node; /* the one that names a remote TPU Node, or NULL */
	bool pathways_client;
	struct numbers visible_chips; /* empty if their variables are unset or malformed */
	struct strings wanted_nodes;  /* of the visible chips; of all, if none is named */
	const char *python; /* "3.12", of the host or else by the log; "" if it is not known */
	const struct ending *ending; /* NULL unless the log shows that the run failed */
	struct skew skew;
	struct holding holding;
	struct job job;
	bool has_job; /* a running job was watched; if not, `why` looks at the last run */
	struct roster roster;
};

/* `logged` is the set of frameworks whose messages the log holds. */
const struct model *model_build(const struct facts *facts, const struct criteria *criteria,
                                unsigned logged);

/* How many of the host's chips are the subject's. */
long container_share(const struct model *m);
/* The chips of the wanted nodes. */
struct numbers wanted_chips(const struct model *m);

/* NULL if it is unset or unseen. */
static inline const char *variable(const struct model *m, const char *name)
{
	return facts_variable(m->facts, name);
}

/* Who holds which chip, pieced together from the facts for the rules, `ps`, `wait` and `fix`. */
#pragma once

#include "rules/rule.h"

enum holder_role {
	HOLDER_OTHER,
	HOLDER_CALLER,  /* the subject, an ancestor of it, or part of their job */
	HOLDER_RUNTIME, /* a service of the TPU image */
};

struct holder {
	const struct process *process;
	enum holder_role role;
	struct strings nodes;
	bool inferred; /* its nodes are the busy ones that nobody else explains */
	bool has_wanted_chip;
};

struct holding {
	struct LIST_OF(struct holder) holders;
	struct strings hidden_nodes; /* busy, with no holder in sight */
	bool wanted_chip_hidden, lock_hidden;
	unsigned lock_takers; /* the relevant frameworks that would take libtpu's lock */
};

struct holding holding_find(const struct inquiry *q);
/* Whether root would see processes that were hidden from this check. */
bool root_would_see_more(const struct inquiry *q);
/* Whether a holder is in the way of the subject. */
bool holder_conflicts(const struct holding *holding, const struct holder *holder);
/* Whether it maps a library: libtpu, jax, torch or tensorflow. */
bool holder_maps(const struct inquiry *q, const struct holder *holder, const char *library);
/* Whether it may be a forked worker whose job has died: the lock goes with the parent. */
bool holder_looks_orphaned(const struct inquiry *q, const struct holder *holder);
/* Its command line, or its name if that could not be read. */
const char *holder_command(const struct inquiry *q, const struct holder *holder);
const struct holder *runtime_service_holder(const struct inquiry *q);

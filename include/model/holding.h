/* Works out which process holds which chip, and whether it is in the subject's way. */
#pragma once

#include "facts/facts.h"

struct model;

enum holder_role {
	HOLDER_OTHER,
	HOLDER_CALLER,  /* the subject, an ancestor of it, or part of their job */
	HOLDER_RUNTIME, /* a service of the TPU image */
};

struct holder {
	const struct process *process;
	const char *command;      /* its command line, or its name if that could not be read */
	struct strings libraries; /* of libtpu, jax, torch and tensorflow, those that it maps */
	enum holder_role role;
	struct strings nodes;
	bool inferred; /* it is assumed to hold the busy nodes that have no other holder */
	bool has_wanted_chip;
	bool conflicts;      /* it is in the subject's way, by a chip or by the lock */
	bool looks_orphaned; /* it may be a forked worker whose job has died */
};

struct holding {
	struct LIST_OF(struct holder) holders;
	const struct holder *runtime_service; /* the first that conflicts, or NULL */
	struct strings hidden_nodes;          /* the busy nodes whose holder cannot be seen */
	bool wanted_chip_hidden, lock_hidden;
	bool root_would_see_more;
	unsigned lock_takers; /* the relevant frameworks that would take libtpu's lock */
};

/*
 * Whether libtpu takes no lock with these values of its variables, of which any may be NULL. It
 * repeats the tests of tpu_initialize_util.cc in XLA.
 */
bool skips_lock(const char *allow_multiple, const char *load_library, const char *chip_bounds);
struct holding holding_find(const struct model *m);
/* NULL if that process holds nothing. */
const struct holder *holder_by_pid(const struct holding *holding, long pid);
/* The chips that nobody is seen to hold, and no run has claimed. */
struct numbers free_chips(const struct model *m);

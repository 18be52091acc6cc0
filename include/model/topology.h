/* Finds the host's slice from its variables, the metadata server and the `tpu-env` file. */
#pragma once

#include "facts/facts.h"

struct topology {
	const char *type, *type_source; /* the accelerator type, and who says so */
	const char *shape;
	long chips_here;      /* the fewest chips that a host of this type has */
	long worker, workers; /* within the slice */
	long slice, slices;
	const char *name, *zone, *project;
	bool instance;        /* a Compute Engine instance, so no `tpu-vm` command applies */
	struct strings hosts; /* the hosts of an instance's slice, in worker order */
};

/* Numbers that are not known are UNSEEN, except that there is always at least one slice. */
struct topology topology_find(const struct facts *facts);
/* Reads either form of `tpu-env`: KEY: 'value' or KEY="value". */
void tpu_env_parse(const char *text, struct tpu_env *env);

/* A comma-separated list of numbers. It is empty if the text is malformed. */
struct numbers parse_number_list(const char *text);
/* The product of bounds such as "2,2,1", or UNSEEN if they are malformed. */
long bounds_product(const char *bounds);
/* Of the space-separated variables, the first that is set and not empty; else NULL. */
const struct variable *first_variable(const struct facts *facts, const char *names);
/* Counts a comma-separated value's entries. UNSEEN if it is empty, a placeholder or cut off. */
long count_entries(const char *value);
/* Whether a value is what libtpu leaves behind after a failed look-up. */
bool is_placeholder(const char *value);

#define VISIBLE_CHIPS_VARIABLES "TPU_VISIBLE_CHIPS TPU_VISIBLE_DEVICES"
#define CHIP_BOUNDS_VARIABLES "TPU_CHIPS_PER_PROCESS_BOUNDS TPU_CHIPS_PER_HOST_BOUNDS"
#define PROCESS_BOUNDS_VARIABLES "TPU_PROCESS_BOUNDS TPU_HOST_BOUNDS"

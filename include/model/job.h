/* Sums up two samples of a running job for the rules. */
#pragma once

#include "facts/facts.h"

enum progress { PROGRESS_UNKNOWN, PROGRESS_NONE, PROGRESS_SEEN };

struct job {
	/* The processes that hold chips, or else the job itself. Empty unless it was watched. */
	struct LIST_OF(const struct job_process *) ranks;
	enum progress progress;
	bool at_rest;        /* it used next to no CPU, and moved next to no data */
	double idle_seconds; /* how long all chips have been idle; NaN if not known */
};

struct job job_find(const struct facts *facts);
/* NULL if there is none for that process. */
const struct stack *stack_of(const struct facts *facts, long pid);
/* Whether the stack never changed, and one of its top frames starts with `frame`. */
bool stack_stays_in(const struct stack *stack, const char *frame);
/* ", in load (input.py:88)", or "". */
const char *where_in_python(const struct facts *facts, long pid);
/* Describes what the job does, such as "waiting in f", so that workers can be compared. */
const char *job_activity(const struct facts *facts, const struct job *job);
/* The metrics of one chip: its devices' memory summed, and their duty cycles averaged. */
struct device_metrics chip_metrics(const struct metrics_facts *metrics, long chip, long chips);

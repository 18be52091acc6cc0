/* Sums up two samples of a running job for the rules. */
#pragma once

#include "facts/facts.h"

enum progress { PROGRESS_UNKNOWN, PROGRESS_NONE, PROGRESS_SEEN };

/* How the silence since the last logged step compares with the job's own past. */
enum timing {
	STEPS_UNKNOWN,
	STEPS_OF_THE_PAST, /* they are an earlier attempt's */
	STEPS_FINISHED,
	STEPS_ON_TIME,
	STEPS_PAUSED, /* for a save or an evaluation, with no earlier one to compare */
	STEPS_LATE,
	STEPS_STALLED,
};

struct job {
	/* The processes that hold chips, or else the job itself. Empty unless it was watched. */
	struct LIST_OF(const struct job_process *) ranks;
	enum progress progress;
	bool at_rest;        /* it used next to no CPU, and moved next to no data */
	double idle_seconds; /* how long all chips have been idle; NaN if not known */
	enum timing timing;
	double silence, gap; /* the seconds since the last step line, and the usual between two */
	bool wait_is_usual;  /* its log shows that it has stood still for as long before */
	struct numbers still_cores; /* that finish nothing while others do */
	bool is_in_doubt;           /* it makes progress, but the runtime shows a fault */
};

struct job job_find(const struct facts *facts);
/* NULL if there is none for that process. */
const struct stack *stack_of(const struct facts *facts, long pid);
/* Whether the stack never changed, and one of its top frames starts with `frame`. */
bool stack_stays_in(const struct stack *stack, const char *frame);
/* ", in load (input.py:88)", or "". */
const char *where_in_python(const struct facts *facts, long pid);
/* The metrics of one chip: its devices' memory summed, and their duty cycles averaged. */
struct device_metrics chip_metrics(const struct metrics_facts *metrics, long chip, long chips);

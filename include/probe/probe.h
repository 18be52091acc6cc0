/* Declares the probes, each of which reads the host and fills one section of the facts. */
#pragma once

#include "logs/message.h"

#define PROBE_TIMEOUT_DEFAULT 2.0

/* A command asks for a set, and each probe says which sets it is in. */
enum probe_set {
	SET_START = 1 << 0,   /* all that bears on a start */
	SET_NODE = 1 << 1,    /* the machine alone */
	SET_WAIT = 1 << 2,    /* whether the chips are there and free */
	SET_HOLDERS = 1 << 3, /* the chips and who has them */
	SET_SAMPLE = 1 << 4,  /* the part of SET_HOLDERS that changes quickly */
	SET_CHIPS = 1 << 5,   /* the chips, their holders and their load */
	SET_JOB = 1 << 6,     /* one sample of a running job */
	SET_STACKS = 1 << 7,
	SET_AROUND_JOB = 1 << 8, /* what can explain a job's hang or its death */
};

struct probe_request {
	const struct criteria *criteria;
	enum probe_set set;
	/* The first sample, if this is a second. Sections outside the set are copied from it. */
	const struct facts *earlier;
	struct messages messages;          /* to look for in the driver log */
	long pid;                          /* the subject; UNSEEN for the caller */
	long job;                          /* the process that SET_JOB looks at */
	struct strings logs;               /* that the user says are that job's */
	const struct strings *environment; /* of a command to come; NULL for our own */
	bool ignore_sudo;                  /* judge this very process, even under sudo */
	double seconds;                    /* the limit on all probes together */
};

/* Runs the probes in child processes, and returns in time whatever they do. */
struct facts *probe_host(const struct probe_request *request);

/* What follows is for the probes themselves. */

struct probing {
	struct facts *facts; /* earlier sections are complete */
	const struct probe_request *request;
	long owner;           /* the PID of tpudoctor itself */
	double deadline, end; /* of this probe, and of all */
	struct outcome *outcome;
	const char *trouble; /* the first I/O error outside any item */
	bool became_subject; /* this child has dropped its own rights */
};

/* Ends a probe with anything but PROBE_OK. */
PRINTF(3, 4)
enum probe_status probe_end(struct probing *run, enum probe_status status, const char *reason, ...);

/* An I/O error between these two calls is recorded as a gap, and does not fail the probe. */
enum item_weight { ITEM_OPTIONAL, ITEM_MATTERS };
void item_begin(struct probing *run);
bool item_failed(struct probing *run, enum item_weight weight);
/* Records a gap that the probe has found by itself. */
void probe_gap(struct probing *run, enum item_weight weight, const char *reason);

typedef enum probe_status probe_fn(struct probing *run);

probe_fn probe_subject, probe_platform, probe_pci, probe_driver, probe_kernels, probe_kernel_log,
	probe_nodes, probe_lockfile, probe_holders, probe_mappings, probe_commands, probe_caller,
	probe_environment, probe_python, probe_nearby, probe_job, probe_metrics, probe_output,
	probe_stacks, probe_driver_log, probe_last_run, probe_tpu_env, probe_metadata,
	probe_imports;

/* Probes read the host and judge nothing. Each fills one section of the facts. */
#pragma once

#include "facts/facts.h"

#define PROBE_TIMEOUT_DEFAULT 2.0

#define SECTIONS_HOST (((1U << SEC_COUNT) - 1) & ~SECTION(LOG))
#define SECTIONS_CHIPS (SECTION(SUBJECT) | SECTION(PLATFORM) | SECTION(PCI) | SECTION(DRIVER))
#define SECTIONS_HOLDERS (SECTIONS_CHIPS | SECTION(HOLDERS) | SECTION(MAPPINGS) | SECTION(COMMANDS))
#define SECTIONS_NODE                                                                              \
	(SECTIONS_CHIPS | SECTION(KERNELS) | SECTION(KERNEL_LOG) | SECTION(TPU_ENV) |              \
	 SECTION(METADATA))

struct probe_request {
	const struct criteria *criteria;
	unsigned sections;
	long pid;         /* the subject; UNSEEN for the caller */
	bool ignore_sudo; /* judge this very process, even under sudo */
	double deadline;
};

/* Runs the probes in child processes, and returns by the deadline whatever they do. */
struct facts *probe_host(const struct probe_request *request);

/* What follows is for the probes themselves. */

struct probing {
	struct facts *facts; /* earlier sections are complete */
	const struct probe_request *request;
	long owner; /* the PID of tpudoctor itself */
	double deadline;
	const char *reason;
};

/* Ends a probe with anything but PROBE_OK. */
PRINTF(3, 4)
enum probe_status probe_end(struct probing *run, enum probe_status status, const char *reason, ...);

typedef enum probe_status probe_fn(struct probing *run);

probe_fn probe_subject, probe_platform, probe_pci, probe_driver, probe_kernels, probe_kernel_log,
	probe_nodes, probe_lockfile, probe_holders, probe_mappings, probe_commands, probe_caller,
	probe_environment, probe_python, probe_nearby, probe_driver_log, probe_tpu_env,
	probe_metadata;

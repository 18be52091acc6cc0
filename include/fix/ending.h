/* Ends the processes that hold the chips, without cutting a save short. */
#pragma once

#include "model/model.h"

/* Returns why a process must not be signalled, whoever asks, or NULL if it may be. */
const char *reason_to_spare(const struct model *m, long pid);

struct ending_request {
	struct processes processes;
	double limit; /* the seconds to wait for a save, or a negative number for the default */
	/* Looks at the host again, since a process can let go of the chips at any time. */
	const struct model *(*look)(const void *context);
	const void *context;
	void (*show)(const char *progress);
	struct numbers *forced; /* The PIDs that are sent SIGKILL are added to it. */
};

/*
 * Sends TERM to all the processes, and KILL only to one that is seen not to be saving. Returns an
 * item for each process, which is NULL if it has ended, and otherwise says why it still runs.
 */
struct strings end_processes(const struct ending_request *request);

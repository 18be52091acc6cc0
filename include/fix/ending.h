/* Ends the processes that hold the chips, without cutting a save short. */
#pragma once

#include "model/model.h"
#include "probe/probe.h"

/* Returns why a process must not be signalled, whoever asks, or NULL if it may be. */
const char *reason_to_spare(const struct model *m, long pid);

struct ending_request {
	double limit; /* the seconds to wait for a save, or a negative number for the default */
	/* For looking at the host again, since a process can let go of the chips at any time. */
	struct probe_request sample;
	void (*show)(const char *progress);
};

struct fate {
	long pid;
	bool has_ended;
	const char *detail; /* how it ended, or why it still runs */
};
struct fates LIST_OF(struct fate);

/* Sends TERM to all the processes, and KILL only to one that is seen not to be saving. */
struct fates end_processes(const struct ending_request *request, struct processes processes);

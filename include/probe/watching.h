/* Finds the jobs that have the chips, and takes two samples of each some seconds apart. */
#pragma once

#include "model/model.h"
#include "probe/probe.h"

/* Returns the PID of the job, which is older than its forked workers, or UNSEEN. */
long oldest_holder(const struct model *m);
struct watched LIST_OF(struct facts *);

/* Watches `pid`, or else every job that holds chips, or else the last run. `request` is for
 * SET_HOLDERS. */
struct watched watch_jobs(struct probe_request request, long pid, double window,
                          void (*show)(const char *progress));
/* Makes one story of a living job's own log and of the logs that the user gave. */
void join_logs(struct facts *facts);
/* Does both for the first job. */
struct facts *watch_job(struct probe_request request, long pid, double window,
                        void (*show)(const char *progress));

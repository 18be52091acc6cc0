/* Finds the job that has the chips, and takes two samples of it some seconds apart. */
#pragma once

#include "model/model.h"
#include "probe/probe.h"

/* Returns the PID of the job, which is older than its forked workers, or UNSEEN. */
long oldest_holder(const struct model *m);
/* Watches `pid`, or else the holder, or else the last run. `request` is for SET_HOLDERS. */
struct facts *watch_job(struct probe_request request, long pid, double window,
                        void (*show)(const char *progress));

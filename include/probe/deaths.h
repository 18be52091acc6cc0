/* Finds the processes that the kernel killed for lack of memory, or saw crash. */
#pragma once

#include "facts/facts.h"

/*
 * Fills in the time of the boot, the count of kills and the deaths. The journal is asked only for
 * what came after `since`, and not at all if that is UNSEEN.
 */
void read_deaths(struct last_run_facts *last, long since, double deadline);

/* The counts of kills for memory at one moment. Each is UNSEEN if it cannot be read. */
struct oom_counts {
	long time, on_host, in_own_cgroup;
};

struct oom_counts oom_counts_now(void);

struct victim {
	long pid;
	bool may_be_child; /* the process that was killed may be one that it started */
	bool changes_user; /* that process may have had another user and control group */
};

/*
 * Returns how many of the kills for memory since `before` are shown to have hit this command or its
 * control group. That is 0 if none can have, and UNSEEN if nothing shows it either way.
 */
long oom_kills_of(struct victim victim, struct oom_counts before);

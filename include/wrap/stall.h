/* Declares the watch for a stall: a command that prints nothing, or whose steps have stopped. */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "wrap/channel.h"

struct stall {
	double seconds; /* for which it has lasted */
	bool of_steps;  /* other output may have gone on */
};

struct stall_watch {
	double limit;
	size_t size;
	double quiet_at, stepless_at; /* the two deadlines */
	/* A process of its own counts the steps, so that a slow reader holds nothing up. */
	pid_t counter;
	atomic_long *shared_moves; /* NULL if there is no such process */
	long moves;
	double moved_at, gap;
};

struct stall_watch stall_watch_start(const struct channel channels[static STREAMS], double limit);
/* Returns true once for each stall. With `is_deaf`, what was printed since the last call is
 * ignored. */
bool stall_watch_look(struct stall_watch *watch, const struct channel channels[static STREAMS],
                      bool is_deaf, struct stall *stall);
void stall_watch_end(const struct stall_watch *watch);

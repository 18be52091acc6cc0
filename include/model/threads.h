/* Picks out the threads that a waiting job may be waiting for. */
#pragma once

#include "model/job.h"

/* `frames` may be empty. */
enum thread_role thread_role(const char *name, struct strings frames);
bool is_network_frame(const char *frame);

struct suspect {
	long pid;
	const struct wait *wait;          /* NULL unless it slept on input for the whole time */
	const struct thread_stack *stack; /* NULL if there is none */
	bool loads_data;                  /* its name or its frames say so */
	bool awaits_input;                /* by its wait or by its stack */
};
struct suspects LIST_OF(struct suspect);

/* The likeliest comes first. Threads that wait for work, as idle ones do, are left out. */
struct suspects find_suspects(const struct facts *facts, const struct job *job);
/* "thread prefetch of PID 4121" */
const char *suspect_in_words(const struct suspect *suspect);
/* "read (io.py:4) < load (data.py:88)" */
const char *frames_in_words(struct strings frames, const char *own_frame);
/* Returns sentences that show the main thread's stack, and those of the likeliest suspects. */
struct strings stacks_in_words(const struct facts *facts, const struct job *job);

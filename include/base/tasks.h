/* Runs programs in parallel, each under a time limit, and keeps what they print. */
#pragma once

#include "base/child.h"
#include "base/str.h"

struct task {
	const char *name;
	const char *input; /* a file for its standard input, or NULL */
	struct strings argv, via;
	struct child child;
	struct buf output;
	double deadline;
	int status;
	const char *failure; /* how it ended, in words; set on success too */
};
struct tasks LIST_OF(struct task);

/* `show` is given a line of progress now and then, and "" at the end. */
void tasks_run(struct tasks tasks, size_t at_once, double limit, void (*show)(const char *));

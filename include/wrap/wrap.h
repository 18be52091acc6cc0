/* Runs a command as if tpudoctor were not in between, while reading its output. */

/* docs/fixing.md lists the differences that remain. */
#pragma once

#include <signal.h>

#include "base/str.h"
#include "facts/facts.h"
#include "logs/message.h"

struct wrapping {
	struct strings argv;
	sigset_t ignored;      /* as tpudoctor's caller left them */
	bool keep_descriptors; /* for a result that goes to /dev/stdout or the like */
	/* Called in a process of its own, once for each silence of `stall` seconds. */
	void (*on_stall)(const void *context, long pid);
	const void *context;
	double stall;
	struct messages known;
};

struct wrapped {
	long pid;
	int status;
	struct log_facts
		*log; /* The caller gives an empty one, and the command's output fills it. */
};

/* Whether a wait status shows that the user, or the reader of a pipe, wanted the command to end. */
bool ended_on_request(int status);
/* Returns 0, or a negative errno if the command could not be started. */
int wrap_command(const struct wrapping *wrapping, struct wrapped *wrapped);

/* Runs a command as if tpudoctor were not in between, while reading its output. */

/* docs/fixing.md lists the differences that remain. */
#pragma once

#include <signal.h>

#include "facts/facts.h"
#include "probe/command.h"

struct wrapping {
	struct strings argv;
	const struct outlook *outlook;
	sigset_t ignored;      /* as tpudoctor's caller left them */
	bool keep_descriptors; /* for a result that goes to /dev/stdout or the like */
	/* Called in a process of its own, once for each silence of `stall` seconds. */
	void (*on_stall)(const void *context, long pid);
	const void *context;
	double stall;
};

/* Whether a wait status shows that the user, or the reader of a pipe, wanted the command to end. */
bool ended_on_request(int status);
/* Fills an empty log from the output. Returns the wait status, or a negative errno. */
int wrap_command(const struct wrapping *wrapping, struct log_facts *log);

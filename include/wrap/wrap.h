/* Runs a command as if tpudoctor were not in between, while reading its output. */

/* docs/fix-and-run.md lists the differences that remain. */
#pragma once

#include <signal.h>

#include "facts/facts.h"
#include "probe/command.h"
#include "wrap/stall.h"

struct wrapping {
	struct strings argv;
	const struct outlook *outlook;
	sigset_t ignored;      /* as tpudoctor's caller left them */
	bool keep_descriptors; /* for a result that goes to /dev/stdout or the like */
	bool records_any_end;  /* so the output is read even if the command is told to stop */
	/* Called in a process of its own, once for each stall of `stall` seconds. */
	void (*on_stall)(const void *context, long pid, struct stall stall);
	const void *context;
	double stall;
};

/* Whether a wait status shows that the user, or the reader of a pipe, wanted the command to end. */
bool ended_on_request(int status);
/*
 * Fills an empty log from the output. Returns the wait status, or a negative errno. `*told` becomes
 * SIGTERM or SIGHUP if that came while the command ran, and else 0.
 */
int wrap_command(const struct wrapping *wrapping, struct log_facts *log, int *told);

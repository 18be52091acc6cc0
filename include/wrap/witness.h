/* Declares the witness, a process that shows whether a signal also reached the command. */

/*
 * The witness is in the command's process group and shows the same command line. So a signal that
 * reached it reached the command too, and must not be forwarded.
 */
#pragma once

#include <sys/types.h>

#include "base/str.h"

struct witness {
	pid_t pid;
	int socket;
};

/* Block all signals first. `first_word` points at the command within this process's argv. */
struct witness witness_start(pid_t command, const char *first_word);
bool witness_saw(struct witness witness, int signal);
/* Stops this process by `signal`, until it or the command is continued. */
void witness_suspend(struct witness witness, int signal);

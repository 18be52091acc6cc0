/* Starts child processes without a shell, and lets the caller give up on one that hangs. */
#pragma once

#include <sys/types.h>

#include "base/str.h"

struct child {
	pid_t pid;
	int output; /* the end of the pipe that belongs to this side */
};

/*
 * Forks into a process group of its own, with a pipe back and without the caller's standard
 * streams. Returns 0 in both processes (`pid` is 0 in the child), or a negative errno.
 */
int child_fork(struct child *child);
/* In a child: runs the program, or exits as a shell would. NULL keeps the environment. */
_Noreturn void child_exec(struct strings argv, char **environment);
/* Does the same, but leaves the signal handlers and the environment as they are. */
_Noreturn void exec_or_exit(struct strings argv);
/* In a child that does not exec: closes all other descriptors. */
void keep_only_descriptors(const int *kept, size_t count);
/* Ends this process by the signal of that wait status, or returns its exit code. */
int exit_as(int status);
/* Leaves the child unreaped, so that its PID cannot be reused yet. */
bool child_has_exited(pid_t pid);
/* Waits until `deadline`, then kills the child's group. Returns its wait status, or -1. */
int child_end(struct child *child, double deadline);
/* Puts a wait status in words, such as "exited with status 3". */
const char *child_fate(int status);
/* The exit code that a shell would report. */
int child_exit_code(int status);
/* Switches to another user permanently. Returns 0 or a negative errno. */
int become_user(long uid, long gid, struct numbers groups);
/* This process's variables, each as "NAME=VALUE". */
struct strings own_environment(void);
/* Returns NULL if the variable is not set. */
const char *environment_value(struct strings environment, const char *name);
/* The first executable `name` on a search path, or NULL. */
const char *find_program(const char *name, const char *search_path, const char *cwd);

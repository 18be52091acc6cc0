/* Performs the steps of a fix, and makes a change of packages all or nothing. */
#pragma once

#include <sys/types.h>

#include "fix/action.h"

/* The step functions return NULL, or why the step failed. */

const char *step_perform(const struct step *step, const struct facts *facts);
/* Tries an installation without changing anything, and appends what it prints to `output`. */
const char *step_rehearse(const struct step *step, const struct facts *facts, struct buf *output);
/* Returns what such a dry run would do: "name==version" to install, and "name" to remove. */
struct strings planned_changes(const char *output);
/* Installs what the step would, but aside, and requires that the modules can then be imported. */
const char *step_try_aside(const struct step *step, struct strings modules,
                           const struct facts *facts);
/* Starts a program as the right user, and shows what it prints. That is appended to `output` too.
 */
const char *run_program(struct strings argv, const struct facts *facts, bool for_python,
                        int *exit_code, struct buf *output);
/* In a child: becomes the user who would run an installer. Returns 0 or a negative errno. */
int become_installer(const struct facts *facts);

struct undo {
	pid_t guardian;
	int socket;
};

/*
 * Does a dry run of the steps, and backs up what they would replace. Returns NULL, or why they must
 * not be run. The change is undone unless undo_end() keeps it, even if this process is killed.
 */
const char *undo_begin(struct undo *undo, struct steps steps, const struct facts *facts);
/* Returns NULL, or why the environment could not be put back. */
const char *undo_end(struct undo *undo, bool keep_change);

/* Makes a change of packages all or nothing. */
#pragma once

#include <sys/types.h>

#include "fix/action.h"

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

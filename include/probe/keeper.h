/* Runs a program under a keeper process, which later ends all that the program started. */
#pragma once

#include "base/child.h"

/*
 * Like child_fork(), and it returns in the program's process with `pid` 0. In the caller, `pid` is
 * the keeper's, which ends as the program does. If the caller dies, the keeper cleans up too.
 */
int keeper_fork(struct child *child);
/* Ends the program and all that it left. Returns its wait status, or -1. */
int keeper_end(struct child *child);

/* Prepares a command's start, and tells which faults of the host the command may avoid. */
#pragma once

#include "engine/result.h"
#include "probe/command.h"

/* Marks the command's files as inputs, so that `run -o a.py -- python a.py` cannot replace one. */
void protect_operands(struct strings argv);
/* Gives the command these NAME=VALUE settings, and brings its outlook up to date. */
void pass_settings(struct strings *argv, struct outlook *outlook, struct strings settings);
/* Whether the command may not meet the fault that is the result's diagnosis. */
bool command_may_avoid(const struct result *result, const struct outlook *outlook);

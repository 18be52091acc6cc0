/* Performs the steps of a fix. */
#pragma once

#include "fix/action.h"
#include "model/model.h"

/* The step functions return NULL, or why the step failed. */

const char *step_perform(const struct step *step, const struct facts *facts);
/* Tries an installation without changing anything, and appends what it prints to `output`. */
const char *step_rehearse(const struct step *step, const struct facts *facts, struct buf *output);
/* In a child process: becomes the user who would run an installer. Returns 0 or a negative errno.
 */
int become_installer(const struct facts *facts);

/* Starts the framework in a child as a trial, which is the only probe that takes the chips. */
#pragma once

#include "logs/message.h"

/* Why starting the subject's Python would be unsafe, or NULL. */
const char *trial_danger(const struct facts *facts);
/*
 * The caller sets the framework and time limit in `facts->trial`, and this fills in the rest and
 * the log. It calls `show` at each step. Returns 0 or a negative errno (-EINTR after a signal).
 */
int trial_run(struct facts *facts, struct messages known, void (*show)(const char *step));
/* This is the last part of trial_run(). It imports the libraries that call jax, on the CPU. */
int trial_import_libraries(struct facts *facts, struct messages known,
                           void (*show)(const char *step));

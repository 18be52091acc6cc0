/* Collecting results through the launchers that people already have: gcloud, ssh and kubectl. */
#pragma once

#include "cli/cli.h"
#include "slice/slice.h"

/* Each returns 0, or EXIT_USAGE after saying why. */
int launch_collect(const struct invocation *call, struct slice *slice);
/* Copies this program to the workers that lack it. */
int launch_copy(const struct invocation *call, const struct slice *slice);
int launch_dry_run(const struct invocation *call);
bool launch_found_lacking(const struct slice *slice);

/* The runner's own table and decisions, for tests that start no process. */
#pragma once

#include "support.h"

#include "probe/probe.h"

/* Makes a probe stall, and skips the later ones that the runner then would. */
void lose_probe(struct facts *facts, enum section lost);
/* Whether the runner's table has a row that some command would run. */
bool probe_is_listed(enum section section);
bool probe_is_in(enum section section, enum probe_set set);
const struct outcome *run_probe(struct facts *facts, const struct probe_request *request,
                                enum section section);

/* Matches the last run to a kill or crash that the kernel logged. */
#pragma once

#include "facts/facts.h"

struct match_of_death {
	const struct death *death; /* NULL if none is */
	bool certain;              /* the PID matches, and not just the name and time */
};

struct match_of_death death_of_last_run(const struct facts *facts, bool for_memory);
/* "3 h ago", or "at an unknown time". */
const char *time_ago(const struct facts *facts, long time);

/* Declares the comparison that lists what changed between two results. */
#pragma once

#include "engine/result.h"

struct change {
	const char *item, *field;
	const char *before, *after; /* NULL where the item is absent */
};

struct comparison {
	struct LIST_OF(struct change) changes;
	struct strings uncompared; /* the sections that one side or both did not see */
	bool incomplete;           /* something that should have been compared could not be seen */
};

struct comparison compare_results(const struct result *before, const struct result *after);
const char *change_in_words(const struct change *change);

/* Speeds up strspn() and strcspn() on short runs by building each set's table only once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct span_table {
	bool is_built, goes_on[256];
};

static inline size_t span_by_table(struct span_table *table, const char *text, const char *set,
                                   bool within)
{
	size_t len = 0;

	if (!table->is_built) {
		for (int c = 1; c < 256; c++)
			table->goes_on[c] = (strchr(set, c) != NULL) == within;
		table->is_built = true;
	}
	while (table->goes_on[(unsigned char)text[len]])
		len++;
	return len;
}

/* `set` must be a string literal. */
#define SPAN_WHERE(text, set, within)                                                              \
	({                                                                                         \
		static struct span_table table_;                                                   \
		span_by_table(&table_, text, "" set, within);                                      \
	})
#define SPAN(text, set) SPAN_WHERE(text, set, true)
#define SPAN_UNTIL(text, set) SPAN_WHERE(text, set, false)

/* Finds the few places in a line where the pattern of a known message may start. */
#pragma once

#include <stdint.h>

#include "logs/message.h"

struct anchor {
	const char *pattern;
	const struct message *message; /* NULL for one that only shows what the log is about */
	bool names_package;
	size_t index, literals;
	/* Its first significant characters, ANCHOR_LEN in each, with every digit as 0. */
	uint64_t first, second, second_mask;
	const struct anchor *next; /* with the same hash, and no more literals */
};

/* Builds the index on the first call, and returns the number of anchors. */
size_t anchors_index(struct messages known);

/*
 * This is called for each anchor that fits at `at`, the longest first, until it returns true.
 * `anchor` is NULL if the text ends partway through what may be an anchor.
 */
typedef bool anchor_fn(void *context, const struct anchor *anchor, const char *at);
/* Visits the starts of words in the first `len` bytes of a text, which ends in NUL. */
void anchors_visit(const char *text, size_t len, anchor_fn *visit, void *context);

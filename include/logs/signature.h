/*
 * The messages that tpudoctor knows, as data.
 *
 * A pattern is matched without regard to case, blanks, line breaks, quotes, "|", ">" and non-ASCII
 * bytes, so wrapping and quoting do not matter. Besides literal text it can hold:
 *   *         a gap, of at most GAP_MAX bytes, that does not run into the next such message
 *   {name}    a word, captured       {name#}   digits, captured
 *   {name*}   such a gap, captured; last in a pattern, the rest of the line
 *   $         last in a pattern, the end of a word
 * It starts with at least ANCHOR_LEN significant literal characters. Of the patterns that match at
 * one place, the first in the table counts.
 */
#pragma once

#include "base/str.h"

enum { ANCHOR_LEN = 8, GAP_MAX = 500 };

enum signature_trait {
	IN_JAX = 1 << 0, /* the same bits as enum framework: the log is this framework's */
	IN_TORCH = 1 << 1,
	IN_TENSORFLOW = 1 << 2,
	WARNS = 1 << 3,  /* a warning, whatever the rule's usual severity */
	FAILS = 1 << 4,  /* an error, likewise */
	WEAK = 1 << 5,   /* it counts only in a log that has other signs of a TPU */
	COMMON = 1 << 6, /* likewise, but only where a traceback shows whose program it is */
};

struct signature {
	const char *id; /* saved in results: never change one */
	const char *rule;
	unsigned traits;
	const char *pattern;
	const char *meaning; /* {name} stands for a capture; NULL if the line speaks for itself */
	const char *candidates; /* rule IDs, likeliest first */
};

extern const struct signature signatures[];
extern const size_t signature_count;

const struct signature *signature_find(const char *id);
bool rule_has_signature(const char *rule_id);

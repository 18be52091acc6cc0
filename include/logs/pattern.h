/* Matches one pattern, as logs/message.h describes them, at one place in a text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { CAPTURES_MAX = 6 };

struct capture {
	const char *name; /* within the pattern; it ends at "}", "#" or "*" */
	const char *start, *end;
};

struct match {
	const char *end;
	struct capture captures[CAPTURES_MAX];
	size_t count;
	size_t cost;  /* in characters compared, whether it matched or not */
	bool ran_out; /* it failed at the end of the text, so more text could make it match */
};

/* Returns a table with the lower case of each byte, or 0 for a byte that matching ignores. */
const unsigned char *pattern_alphabet(void);
/* Counts a pattern's literal characters: all if `whole`, or else those before any operator. */
size_t pattern_literals(const char *pattern, bool whole);
/* Why a pattern is malformed or could never match, or NULL. */
const char *pattern_fault(const char *pattern);
/* `text` ends in NUL. Nothing is allocated. */
bool pattern_match(const char *pattern, const char *text, struct match *match);

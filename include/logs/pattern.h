/* Matching one pattern at one place. logs/message.h describes the patterns. */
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

/* For each byte, its lower case, or 0 if matching passes over it. */
const unsigned char *pattern_alphabet(void);
/* How many characters of a text it fixes: before its first operator, or in all. */
size_t pattern_literals(const char *pattern, bool whole);
/* Why a pattern is malformed or could never match, or NULL. */
const char *pattern_fault(const char *pattern);
/* `text` ends in NUL. Nothing is allocated. */
bool pattern_match(const char *pattern, const char *text, struct match *match);

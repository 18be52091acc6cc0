/* Matching one pattern at one place. logs/signature.h describes the patterns. */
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
};

/* For each byte, its lower case, or 0 if matching passes over it. */
const unsigned char *pattern_alphabet(void);
/* `text` ends in NUL. Nothing is allocated. */
bool pattern_match(const char *pattern, const char *text, struct match *match);

/* The parts of the scrubber that find secrets. Each sets a flag for every byte that is secret. */
#pragma once

#include "base/str.h"

struct marks {
	const char *text;
	bool *secret; /* by offset; NULL until something is marked */
};

void mark_secret(struct marks *marks, const char *start, size_t len);
/* Finds what its place shows to be secret: a named value, a login, a query or an armoured key. */
void mark_by_context(struct marks *marks);
/* Finds long tokens that are not made of words, and are not known to be public. */
void mark_opaque(struct marks *marks);
/* Whether the value behind this name or option is a secret. */
bool names_secret(const char *name);

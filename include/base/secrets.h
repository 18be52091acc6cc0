/* Declares the scrubber's searches, each of which flags the secret bytes of a text. */
#pragma once

#include "base/str.h"

struct marks {
	const char *text;
	bool *secret; /* by offset; NULL until something is marked */
};

void mark_secret(struct marks *marks, const char *start, size_t len);
/* Finds secrets by their context: a named value, a login, a URL's query or a PEM key. */
void mark_by_context(struct marks *marks);
/* Finds long tokens that are not made of words, and are not known to be public. */
void mark_opaque(struct marks *marks);
/* Whether the value behind this name or option is a secret. */
bool names_secret(const char *name);

/* Declares the stand-ins, such as "user1", that replace real names in a redacted result. */
#pragma once

#include "base/str.h"
#include "base/table.h"

enum alias_kind {
	ALIAS_NAME,
	ALIAS_USER,
	ALIAS_HOST,
	ALIAS_PROJECT,
	ALIAS_TPU,
	ALIAS_ZONE,
	ALIAS_BUCKET,
	ALIAS_IPV4,
	ALIAS_IPV6,
	ALIAS_KINDS
};

struct aliases {
	struct table stand_ins;  /* by the real name */
	struct table vocabulary; /* words that are public in a quoted line */
	long counts[ALIAS_KINDS];
};

/* Returns the same stand-in for the same name, whatever its kind. A harmless name stays. */
const char *alias_for(struct aliases *aliases, enum alias_kind kind, const char *real);
/* Gives a stand-in of the right kind to each name that a text marks, as "gs://" marks a bucket. */
void aliases_learn(struct aliases *aliases, const char *text);
void aliases_add_vocabulary(struct aliases *aliases, const char *text);
/* Whether a word is made of well-known words and small numbers, and so identifies nobody. */
bool is_harmless(const char *word, const struct table *vocabulary);
/* Returns the length of the IP address at `text`, or 0. */
size_t address_length(const char *text, enum alias_kind *kind);

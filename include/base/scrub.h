/* Declares the scrubber, which masks secrets and replaces names in text. */

/*
 * Text is scrubbed before it is shortened, because a cut could separate a secret from the name that
 * marks it. It is scrubbed again when it is printed. Scrubbing twice does no harm.
 */
#pragma once

#include "base/aliases.h"

#define SECRET_MASK "***"

/* Masks each secret. Line breaks stay, so the lines of the result are those of the text. */
const char *scrub(const char *text);
/* Masks and then cuts to `limit` bytes. */
const char *scrub_and_cut(const char *text, size_t limit);
/* Returns the part from `start` to `end`, masked. Secrets are looked for in all of `text`. */
const char *scrub_part(const char *text, const char *start, const char *end);
/* Masks, and adds each secret to `found`. */
const char *scrub_and_collect(const char *text, struct table *found);
/* Masks, and also masks any piece of a secret in `found`, even where nothing marks it. */
const char *scrub_with(const char *text, const struct table *found);
/* Masks a command's arguments in place. Unlike in a line, a value's end is known exactly. */
void scrub_arguments(struct strings arguments);

enum text_kind {
	TEXT_FIXED, /* a word of the system's, such as a version, which only a URL makes private */
	TEXT_VALUE, /* a path, a list or flags, of which only the well-known words stay */
	TEXT_COMMAND, /* a command line, of which the program and the options' names stay */
	TEXT_QUOTED,  /* a line of a log, of which the plain words and the identifiers stay */
};

/* Gives a stand-in to whatever may name someone. The text's secrets must be masked already. */
const char *scrub_names(struct aliases *aliases, const char *text, enum text_kind kind);

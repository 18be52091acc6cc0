/*
 * The one scrubber. It runs where outside text is cut to size, so that a cut cannot part a secret
 * from what marks it, and again where text leaves the program. Scrubbing twice changes nothing
 * more.
 */
#pragma once

#include "base/aliases.h"

#define SECRET_MASK "***"

/* Masks each secret. Line breaks stay, so the lines of the result are those of the text. */
const char *scrub(const char *text);
/* Masks and then cuts to `limit` bytes. */
const char *scrub_and_cut(const char *text, size_t limit);
/* Returns `text` from `start` up to `end`, without the secrets that the whole of it shows. */
const char *scrub_part(const char *text, const char *start, const char *end);
/* Masks, and adds each secret to `found`. */
const char *scrub_and_collect(const char *text, struct table *found);
/* Masks those secrets too, even where only a part of one stands without what marked it. */
const char *scrub_with(const char *text, const struct table *found);
/* Masks a command's arguments in place. Here the end of each value is known. */
void scrub_arguments(struct strings arguments);

enum text_kind {
	TEXT_FIXED, /* a word of the system's, such as a version, which only a URL makes private */
	TEXT_VALUE, /* a path, a list or flags, of which only the well-known words stay */
	TEXT_COMMAND, /* a command line, of which the program and the options' names stay */
	TEXT_QUOTED,  /* a line of a log, of which the plain words and the identifiers stay */
};

/* Gives a stand-in to whatever may name someone. The text's secrets must be masked already. */
const char *scrub_names(struct aliases *aliases, const char *text, enum text_kind kind);

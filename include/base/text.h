/* Escapes untrusted text so that it is safe in a terminal, a shell, Python and JSON. */
#pragma once

#include "base/str.h"

/* Writes up to four bytes and returns their number. */
size_t utf8_encode(unsigned code, char *out);
/* The number of characters, which stands in for the width on screen. */
size_t text_width(const char *text);

/* Returns one line, with control characters, direction overrides and invalid bytes escaped. */
const char *text_printable(const char *text);
/* At most `limit` bytes of whole characters, ending in "..." if anything was cut. */
const char *text_shorten(const char *text, size_t limit);

/*
 * JSON holds only valid UTF-8, and paths need not be that. Packing maps each
 * invalid or unprintable byte from 0x7f up to U+EF00 plus its value; unpacking undoes it.
 */
const char *text_pack(const char *text);
const char *text_unpack(const char *text);

/* One word that a shell reads back as `text`. */
const char *shell_quote(const char *text);
const char *shell_join(struct strings words);
const char *python_quote(const char *text);

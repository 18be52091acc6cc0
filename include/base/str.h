/* Declares helpers for strings in pool memory, whose tests treat NULL as matching nothing. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "base/list.h"

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define ALNUM DIGITS LOWER UPPER
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define BLANKS " \t\r\n\v\f"

bool streq(const char *a, const char *b);
bool is_empty(const char *text);

/* Returns the rest of `text` behind `prefix`, or NULL. */
const char *after_prefix(const char *text, const char *prefix);
bool has_prefix(const char *text, const char *prefix);
bool has_suffix(const char *text, const char *suffix);
bool contains(const char *text, const char *part);
/* Whether `text` is not empty and has only characters of `set`. */
bool made_of(const char *text, const char *set);
/* Whether `word` is one of the space-separated `words`. */
bool word_in(const char *word, const char *words);
const char *skip_byte_order_mark(const char *text);
/* `text`, or `fallback` if that is empty. */
const char *or_else(const char *text, const char *fallback);

NEVER_NULL PRINTF(1, 2) char *format(const char *template, ...);
NEVER_NULL PRINTF(1, 0) char *vformat(const char *template, va_list args);
NEVER_NULL char *str_copy(const char *text);
NEVER_NULL char *str_slice(const char *text, size_t len);
/* The start of `text`, up to the first character of `stops`. */
NEVER_NULL char *str_until(const char *text, const char *stops);
NEVER_NULL char *str_trim(const char *text);
NEVER_NULL char *str_lower(const char *text);
NEVER_NULL char *str_replace(const char *text, const char *old, const char *new);
/* Trims, and drops one pair of enclosing quotes. */
NEVER_NULL char *str_unquote(const char *text);
NEVER_NULL const char *str_join(struct strings parts, const char *separator);
/* Keeps empty fields: "a,,b" has three, and "" has one. */
struct strings str_fields(const char *text, char separator);
/* Drops empty fields. */
struct strings str_words(const char *text, const char *separators);

/* The whole of `text` as a number that is not negative, or UNSEEN. */
long parse_number(const char *text, int base);

NEVER_NULL const char *path_base(const char *path);
NEVER_NULL const char *path_dir(const char *path);
/* `path` itself if it is absolute. */
NEVER_NULL const char *path_join(const char *dir, const char *path);

/* A string under construction. A zeroed one is empty. */
struct buf {
	char *data;
	size_t len, capacity;
};

void buf_add_bytes(struct buf *buf, const char *bytes, size_t len);
void buf_add(struct buf *buf, const char *text);
void buf_add_char(struct buf *buf, char c);
PRINTF(2, 3) void buf_printf(struct buf *buf, const char *template, ...);
NEVER_NULL char *buf_text(struct buf *buf);

/* NUL is in no set. This is inline because the reader of logs calls it often. */
static inline bool char_in(char c, const char *set)
{
	return c && strchr(set, c);
}

/* Implements the helpers for strings, paths and growing text buffers. */
#include "base/str.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool streq(const char *a, const char *b)
{
	return a && b && strcmp(a, b) == 0;
}

bool is_empty(const char *text)
{
	return !text || !*text;
}

/* The reader of logs calls this many times for each line, and most calls fail at the first byte. */
const char *after_prefix(const char *text, const char *prefix)
{
	while (text && *prefix && *text == *prefix) {
		text++;
		prefix++;
	}
	return *prefix ? NULL : text;
}

bool has_prefix(const char *text, const char *prefix)
{
	return after_prefix(text, prefix) != NULL;
}

const char *skip_byte_order_mark(const char *text)
{
	const char *rest = after_prefix(text, "\xef\xbb\xbf");

	return rest ? rest : text;
}

bool has_suffix(const char *text, const char *suffix)
{
	return text && strlen(text) >= strlen(suffix) &&
	       streq(text + strlen(text) - strlen(suffix), suffix);
}

bool contains(const char *text, const char *part)
{
	return text && strstr(text, part);
}

bool made_of(const char *text, const char *set)
{
	return text && *text && !text[strspn(text, set)];
}

bool word_in(const char *word, const char *words)
{
	size_t len = word ? strlen(word) : 0;

	while (len && words && *words) {
		size_t span = strcspn(words, " ");

		if (span == len && memcmp(words, word, len) == 0)
			return true;
		words += span + (words[span] == ' ');
	}
	return false;
}

const char *or_else(const char *text, const char *fallback)
{
	return text && *text ? text : fallback;
}

char *vformat(const char *template, va_list args)
{
	va_list again;

	va_copy(again, args);
	int len = vsnprintf(NULL, 0, template, again);
	va_end(again);

	size_t size = len > 0 ? (size_t)len + 1 : 1;
	char *text = pool_alloc(size);

	vsnprintf(text, size, template, args);
	return text;
}

char *format(const char *template, ...)
{
	va_list args;

	va_start(args, template);
	char *text = vformat(template, args);
	va_end(args);
	return text;
}

char *str_slice(const char *text, size_t len)
{
	return memcpy(pool_alloc(len + 1), text, len);
}

char *str_copy(const char *text)
{
	return text ? str_slice(text, strlen(text)) : str_slice("", 0);
}

char *str_until(const char *text, const char *stops)
{
	return str_slice(text, strcspn(text, stops));
}

char *str_trim(const char *text)
{
	text += strspn(text, BLANKS);

	size_t len = strlen(text);

	while (len && char_in(text[len - 1], BLANKS))
		len--;
	return str_slice(text, len);
}

char *str_lower(const char *text)
{
	char *copy = str_copy(text);

	for (char *c = copy; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return copy;
}

char *str_replace(const char *text, const char *old, const char *new)
{
	struct buf out = { 0 };

	for (const char *at; *old && (at = strstr(text, old)); text = at + strlen(old)) {
		buf_add_bytes(&out, text, (size_t)(at - text));
		buf_add(&out, new);
	}
	buf_add(&out, text);
	return buf_text(&out);
}

char *str_unquote(const char *text)
{
	char *trimmed = str_trim(text);
	size_t len = strlen(trimmed);

	if (len >= 2 && char_in(trimmed[0], "'\"") && trimmed[len - 1] == trimmed[0])
		return str_slice(trimmed + 1, len - 2);
	return trimmed;
}

const char *str_join(struct strings parts, const char *separator)
{
	struct buf out = { 0 };

	foreach (part, parts) {
		if (part != parts.items)
			buf_add(&out, separator);
		buf_add(&out, *part);
	}
	return buf_text(&out);
}

struct strings str_fields(const char *text, char separator)
{
	struct strings fields = { 0 };

	for (;;) {
		const char *end = strchrnul(text, separator);

		strings_add(&fields, str_slice(text, (size_t)(end - text)));
		if (!*end)
			return fields;
		text = end + 1;
	}
}

struct strings str_words(const char *text, const char *separators)
{
	struct strings words = { 0 };

	while (text && *(text += strspn(text, separators))) {
		strings_add(&words, str_until(text, separators));
		text += strcspn(text, separators);
	}
	return words;
}

long parse_number(const char *text, int base)
{
	char *end;

	if (!text || !isxdigit((unsigned char)*text))
		return UNSEEN;
	errno = 0;

	long number = strtol(text, &end, base);

	return errno || *end ? UNSEEN : number;
}

const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const char *path_dir(const char *path)
{
	const char *slash = strrchr(path, '/');

	if (!slash)
		return ".";
	return slash == path ? "/" : str_slice(path, (size_t)(slash - path));
}

const char *path_join(const char *dir, const char *path)
{
	while (has_prefix(path, "./"))
		path += 2;
	if (*path == '/')
		return path;
	return format("%s%s%s", dir, has_suffix(dir, "/") ? "" : "/", path);
}

void buf_add_bytes(struct buf *buf, const char *bytes, size_t len)
{
	if (!buf->data || buf->len + len >= buf->capacity) {
		buf->capacity = buf->len + len + buf->len / 2 + 32;
		buf->data = pool_resize(buf->data, buf->capacity);
	}
	memcpy(buf->data + buf->len, bytes, len);
	buf->len += len;
	buf->data[buf->len] = '\0';
}

void buf_add(struct buf *buf, const char *text)
{
	buf_add_bytes(buf, text, strlen(text));
}

void buf_add_char(struct buf *buf, char c)
{
	buf_add_bytes(buf, &c, 1);
}

void buf_printf(struct buf *buf, const char *template, ...)
{
	va_list args;

	va_start(args, template);
	char *text = vformat(template, args);
	va_end(args);
	buf_add(buf, text);
	pool_free(text);
}

char *buf_text(struct buf *buf)
{
	return buf->data ? buf->data : str_copy("");
}

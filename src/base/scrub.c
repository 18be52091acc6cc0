/* Masks the secrets that secrets.c and opaque.c have marked. */
#include "base/scrub.h"

#include <string.h>

#include "base/secrets.h"
#include "base/text.h"

/* A secret is recognised later by any PIECE_MAX bytes of it, or by a whole shorter word of it. */
enum { PIECE_MIN = 6, PIECE_MAX = 12 };

static void remember(struct table *known, const char *secret)
{
	struct strings words = str_words(secret, BLANKS);

	foreach (word, words) {
		size_t len = strlen(*word);

		if (len >= PIECE_MIN && len < PIECE_MAX &&
		    (words.len == 1 || !made_of(*word, LOWER)))
			table_put(known, *word, *word);
		for (size_t at = 0; at + PIECE_MAX <= len; at++)
			table_put(known, str_slice(*word + at, PIECE_MAX), *word);
	}
}

static void mark_known(struct marks *marks, const struct table *known)
{
	for (const char *at = marks->text; known->len && *at; at++)
		for (size_t len = PIECE_MIN; len <= strnlen(at, PIECE_MAX); len++)
			if (table_find(known, at, len))
				mark_secret(marks, at, len);
}

static const char *masked(const char *text, size_t from, size_t to, const struct table *known,
                          struct table *found)
{
	struct marks marks = { text, NULL };
	struct buf out = { 0 };

	mark_by_context(&marks);
	mark_opaque(&marks);
	if (known)
		mark_known(&marks, known);
	if (!marks.secret)
		return from || text[to] ? str_slice(text + from, to - from) : text;
	for (size_t at = from, len; at < to; at += len) {
		for (len = 1; at + len < to && marks.secret[at + len] == marks.secret[at];)
			len++;
		if (marks.secret[at] && found)
			remember(found, str_slice(text + at, len));
		buf_add(&out, marks.secret[at] ? SECRET_MASK : str_slice(text + at, len));
	}
	pool_free(marks.secret);
	return buf_text(&out);
}

const char *scrub(const char *text)
{
	return masked(text, 0, strlen(text), NULL, NULL);
}

const char *scrub_and_cut(const char *text, size_t limit)
{
	return text_shorten(str_copy(scrub(text)), limit);
}

const char *scrub_part(const char *text, const char *start, const char *end)
{
	return masked(text, (size_t)(start - text), (size_t)(end - text), NULL, NULL);
}

const char *scrub_and_collect(const char *text, struct table *found)
{
	return masked(text, 0, strlen(text), NULL, found);
}

const char *scrub_with(const char *text, const struct table *found)
{
	return masked(text, 0, strlen(text), found, NULL);
}

void scrub_arguments(struct strings arguments)
{
	const char *option = "";
	size_t values = 0;

	foreach (argument, arguments) {
		size_t lead = strspn(*argument, "+"); /* Hydra writes +name=value. */
		const char *name = str_slice(*argument,
		                             lead + strspn(*argument + lead, ALNUM "_-.")),
			   *rest = *argument + strlen(name);
		bool is_option = **argument == '-' && !*rest;
		/* "--api_keys a b" has two values. */
		bool is_secret = names_secret(option)
		                         ? !values || has_suffix(option, "s")
		                         : !values && word_in(option, "-u --user") && *rest == ':';

		values++;
		if (is_secret && !has_prefix(*argument, "--") &&
		    !word_in(str_lower(*argument), "true false"))
			*argument = SECRET_MASK;
		else if (*rest == '=' && names_secret(name + lead) &&
		         !word_in(str_lower(rest + 1), "true false"))
			*argument = format("%s=" SECRET_MASK, name);
		else
			*argument = scrub(*argument);
		if (has_prefix(name, "--") ||
		    (!is_secret && (is_option || (!*rest && !strpbrk(name, LOWER))))) {
			option = *rest ? "" : name;
			values = 0;
		}
	}
}

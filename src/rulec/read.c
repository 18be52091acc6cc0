/* Parses stanzas: a head line, and then `key=value` lines that a deeper indent can continue. */
#include <ctype.h>
#include <stdarg.h>
#include <string.h>

#include "rulec/stanza.h"

void slip(struct knowledge *all, const struct stanza *stanza, long line, const char *text, ...)
{
	va_list args;

	va_start(args, text);
	fprintf(stderr, "%s:%ld: %s\n", stanza->file, line, vformat(text, args));
	va_end(args);
	all->slips++;
}

bool is_kind(const struct stanza *stanza, const char *kind)
{
	return streq(stanza->kind->name, kind);
}

const char *value_of(const struct stanza *stanza, const char *key)
{
	foreach (value, stanza->values)
		if (streq(value->key->name, key))
			return value->text;
	return NULL;
}

const struct stanza *stanza_named(const struct knowledge *all, const char *kind, const char *name)
{
	foreach (stanza, all->stanzas)
		if (stanza->values.len && streq(stanza->values.items[0].text, name) &&
		    is_kind(stanza, kind))
			return stanza;
	return NULL;
}

const char *full_source(const struct knowledge *all, const char *source)
{
	size_t len = strspn(source, LOWER DIGITS "-");
	const struct stanza *place = stanza_named(all, "place", str_slice(source, len));

	if (source[len] != ':' || has_prefix(source + len, "://"))
		return source;
	return place ? format("%s%s", or_else(value_of(place, "address"), ""), source + len + 1)
	             : NULL;
}

const char *identifier(const char *prefix, const char *word)
{
	char *name = format("%s%s", or_else(prefix, ""), word);

	for (char *at = name; *at; at++)
		*at = (char)(isalnum((unsigned char)*at) ? toupper((unsigned char)*at) : '_');
	return name;
}

/* Returns NULL if the line starts no stanza that is known. */
static struct stanza *take_head(struct knowledge *all, struct stanza head, const char *line)
{
	const char *word = str_until(line, " \t");

	for (head.kind = kinds; head.kind->name && !streq(head.kind->name, word);)
		head.kind++;
	if (!head.kind->name) {
		slip(all, &head, head.line,
		     "No stanza starts with '%s'. If that is a key, indent it.", word);
		return NULL;
	}
	for (size_t i = 0; i < head.kind->in_head && *(line = str_trim(line + strlen(word))); i++) {
		word = i + 1 < head.kind->in_head ? str_until(line, " \t") : line;
		*list_add(&head.values) = (struct value){ &head.kind->keys[i], word, head.line };
	}
	*list_add(&all->stanzas) = head;
	return &all->stanzas.items[all->stanzas.len - 1];
}

/* Returns the row without a name if there is no such key. */
static const struct key *key_named(const struct stanza *stanza, const char *name)
{
	const struct key *key = stanza->kind->keys + stanza->kind->in_head;

	while (key->name && !streq(key->name, name))
		key++;
	return key;
}

static void take_value(struct knowledge *all, struct stanza *stanza, const char *text, long line)
{
	const char *name = str_trim(str_until(text, "="));
	const struct key *key = key_named(stanza, name);

	if (!contains(text, "="))
		slip(all, stanza, line,
		     "This line has no '='. To continue a value, indent it further.");
	else if (!key->name)
		slip(all, stanza, line, "A %s has no key '%s'.", stanza->kind->name, name);
	else if (value_of(stanza, name) && key->type != SOURCE && key->type != NEAR_MISS)
		slip(all, stanza, line, "The key '%s' is given twice.", name);
	else
		*list_add(&stanza->values) =
			(struct value){ key, str_trim(strchr(text, '=') + 1), line };
}

void read_stanzas(struct knowledge *all, const char *file, const char *text)
{
	struct strings lines = str_fields(skip_byte_order_mark(text), '\n');
	struct stanza here = { .file = file }, *stanza = NULL;
	size_t first = all->stanzas.len, key_indent = 0;

	foreach (line, lines) {
		size_t indent = strspn(*line, " \t");
		const char *words = str_trim(*line);

		here.line++;
		if (!*words) {
			stanza = NULL;
		} else if (*words == '#' && (!key_indent || indent <= key_indent)) {
			continue;
		} else if (!indent) {
			stanza = take_head(all, here, words);
			key_indent = 0;
		} else if (!stanza) {
			slip(all, &here, here.line, "This line belongs to no stanza.");
		} else if (key_indent && indent > key_indent && stanza->values.len) {
			struct value *last = &stanza->values.items[stanza->values.len - 1];

			if (contains(words, "=") && key_named(stanza, str_until(words, "="))->name)
				slip(all, stanza, here.line,
				     "This key is indented further than the one above it.");
			last->text = str_trim(format("%s %s", last->text, words));
		} else {
			key_indent = indent;
			take_value(all, stanza, words, here.line);
		}
	}
	for (size_t i = first; i < all->stanzas.len; i++)
		foreach (value, all->stanzas.items[i].values)
			value->text = str_replace(value->text, "\\n", "\n");
}

/* Parses stanzas: a head line, and then `key=value` lines that a deeper indent can continue. */
#include <ctype.h>
#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "rulec/stanza.h"

struct stanzas stanzas;
struct buf code;
long slips;

void slip(struct place at, const char *text, ...)
{
	va_list args;

	va_start(args, text);
	fprintf(stderr, "%s:%ld: %s\n", at.file, at.line, vformat(text, args));
	va_end(args);
	slips++;
}

bool is_kind(const struct stanza *stanza, const char *kind)
{
	return streq(stanza->kind->name, kind);
}

size_t messages_behind(const struct stanza *rule)
{
	const struct stanza *next = rule + 1;

	while (next < stanzas.items + stanzas.len && is_kind(next, "message"))
		next++;
	return (size_t)(next - rule - 1);
}

const char *value_of(const struct stanza *stanza, const char *key)
{
	foreach (value, stanza->values)
		if (streq(value->key->name, key))
			return value->text;
	return NULL;
}

const struct stanza *stanza_named(const char *kind, const char *name)
{
	foreach (stanza, stanzas)
		if (stanza->values.len && streq(stanza->values.items[0].text, name) &&
		    is_kind(stanza, kind))
			return stanza;
	return NULL;
}

struct strings phrases_in(const char *value)
{
	struct strings parts = str_fields(or_else(value, ""), '"'), phrases = { 0 };

	for (size_t i = 0; i < parts.len; i++) {
		if (parts.len % 2 == 0 || (i % 2 ? !*parts.items[i] : *str_trim(parts.items[i])))
			return (struct strings){ 0 };
		if (i % 2)
			strings_add(&phrases, str_replace(parts.items[i], "\\t", "\t"));
	}
	return phrases;
}

const char *full_source(const char *source)
{
	size_t len = strspn(source, LOWER DIGITS "-");
	const struct stanza *place = stanza_named("place", str_slice(source, len));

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
static struct stanza *take_head(const char *line, struct place at)
{
	const char *word = str_until(line, " \t");
	struct stanza head = { .at = at };

	foreach (kind, kinds)
		if (streq(kind->name, word))
			head.kind = kind;
	if (!head.kind) {
		slip(at, "No stanza starts with '%s'. If that is a key, indent it.", word);
		return NULL;
	}
	for (size_t i = 0; i < head.kind->in_head && *(line = str_trim(line + strlen(word))); i++) {
		word = i + 1 < head.kind->in_head ? str_until(line, " \t") : line;
		*list_add(&head.values) = (struct value){ &head.kind->keys.items[i], word, at };
	}
	*list_add(&stanzas) = head;
	return &stanzas.items[stanzas.len - 1];
}

/* The keys of the head line cannot be given by name. */
static const struct key *key_named(const struct kind *kind, const char *name)
{
	foreach (key, kind->keys)
		if (key >= kind->keys.items + kind->in_head && streq(key->name, name))
			return key;
	return NULL;
}

static void take_value(struct stanza *stanza, const char *text, struct place at)
{
	const char *name = str_trim(str_until(text, "=")), *sign = strchr(text, '=');
	const struct key *key = key_named(stanza->kind, name);

	if (!sign)
		slip(at, "This line has no '='. To continue a value, indent it further.");
	else if (!key)
		slip(at, "A %s has no key '%s'.", stanza->kind->name, name);
	else if (value_of(stanza, name) && key->type != SOURCE && key->type != NEAR_MISS &&
	         key->type != WORDS)
		slip(at, "The key '%s' is given twice.", name);
	else
		*list_add(&stanza->values) = (struct value){ key, str_trim(sign + 1), at };
}

static void read_stanzas(const char *file, const char *text)
{
	struct strings lines = str_fields(skip_byte_order_mark(text), '\n');
	struct place at = { file, 0 };
	struct stanza *stanza = NULL;
	size_t first = stanzas.len, key_indent = 0;

	foreach (line, lines) {
		size_t indent = strspn(*line, " \t");
		const char *words = str_trim(*line);

		at.line++;
		if (!*words) {
			stanza = NULL;
		} else if (*words == '#' && (!key_indent || indent <= key_indent)) {
			continue;
		} else if (!indent) {
			stanza = take_head(words, at);
			key_indent = 0;
		} else if (!stanza) {
			slip(at, "This line belongs to no stanza.");
		} else if (key_indent && indent > key_indent && stanza->values.len) {
			struct value *last = &stanza->values.items[stanza->values.len - 1];

			if (contains(words, "=") && key_named(stanza->kind, str_until(words, "=")))
				slip(at, "This key is indented further than the one above it.");
			last->text = str_trim(format("%s %s", last->text, words));
		} else {
			key_indent = indent;
			take_value(stanza, words, at);
		}
	}
	for (size_t i = first; i < stanzas.len; i++)
		foreach (value, stanzas.items[i].values)
			value->text = str_replace(value->text, "\\n", "\n");
}

void read_file(const char *path)
{
	FILE *file = fopen(path, "r");
	struct buf text = { 0 };
	char chunk[BUFSIZ];

	if (!file)
		err(2, "cannot read %s", path);
	for (size_t len; (len = fread(chunk, 1, sizeof(chunk), file));)
		buf_add_bytes(&text, chunk, len);
	fclose(file);
	if (has_suffix(path, ".rules"))
		read_stanzas(path, buf_text(&text));
	else
		buf_add(&code, buf_text(&text));
}

/* Writes the stanzas as C: a header of names, and a table for each kind. */
#include <string.h>

#include "rulec/stanza.h"

#define NOTICE "/* rulec wrote this from the .rules files. Edit those. */\n"

static const char *quoted(const char *text)
{
	struct buf out = { 0 };

	/* A question mark could start a trigraph. */
	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		buf_printf(&out, *at < ' ' || *at > '~' || strchr("\"\\?", *at) ? "\\%03o" : "%c",
		           *at);
	return format("\"%s\"", buf_text(&out));
}

static const char *as_set(const struct value *value)
{
	struct strings words = str_words(value->text, " ");

	foreach (word, words)
		*word = format(value->key->type == SECTIONS ? "section_bit(%s)" : "%s",
		               identifier(value->key->prefix, *word));
	return str_join(words, " | ");
}

static const char *as_c(const struct value *value)
{
	switch (value->key->type) {
	case NUMBER:
	case FUNCTION:
		return value->text;
	case YES_OR_NO:
		return streq(value->text, "yes") ? "true" : "false";
	case CHOICES:
	case SECTIONS:
		return as_set(value);
	default:
		return quoted(value->text);
	}
}

static void write_members(const struct knowledge *all, const struct stanza *stanza, FILE *out)
{
	struct buf sources = { 0 };
	const char *member_for_sources = NULL;

	foreach (value, stanza->values) {
		if (value->key->type == SOURCE) {
			buf_printf(&sources, "%s\n", full_source(all, value->text));
			member_for_sources = value->key->member;
		} else if (value->key->member) {
			fprintf(out, "\t\t.%s = %s,\n", value->key->member, as_c(value));
		}
	}
	if (member_for_sources)
		fprintf(out, "\t\t.%s = %s,\n", member_for_sources, quoted(sources.data));
}

/* A rule's messages are those that follow it, and so a stretch of the table of all messages. */
static void write_messages_of(const struct knowledge *all, const struct stanza *rule, FILE *out)
{
	size_t first = 0, count = 0;

	for (const struct stanza *stanza = all->stanzas.items; stanza < rule; stanza++)
		first += is_kind(stanza, "message");
	while (rule + 1 + count < all->stanzas.items + all->stanzas.len &&
	       is_kind(rule + 1 + count, "message"))
		count++;
	fprintf(out, "\t\t.messages = { all_messages_rows + %zu, %zu },\n", first, count);
}

static void write_table(const struct knowledge *all, const struct kind *kind, FILE *out)
{
	size_t count = 0;

	fprintf(out, "\nstatic const struct %s %s_rows[] = {\n", kind->type, kind->list);
	foreach (stanza, all->stanzas) {
		if (stanza->kind != kind)
			continue;
		fputs("\t{\n", out);
		write_members(all, stanza, out);
		if (is_kind(stanza, "rule"))
			write_messages_of(all, stanza, out);
		fputs("\t},\n", out);
		count++;
	}
	fprintf(out, "};\nconst struct %s %s = { %s_rows, %zu };\n", kind->list, kind->list,
	        kind->list, count);
}

void write_tables(const struct knowledge *all, FILE *out)
{
	const struct kind *end = kinds;

	fputs(NOTICE "#include \"finding/advice.h\"\n#include \"knowledge.h\"\n#include "
	             "\"model/releases.h\"\n#include "
	             "\"rules/catalogue.h\"\n",
	      out);
	while (end->name)
		end++;
	/* The rules point into the messages, so those are written first. */
	while (end-- > kinds)
		if (end->list)
			write_table(all, end, out);
}

void write_header(const struct knowledge *all, FILE *out)
{
	struct strings functions = { 0 };

	fputs(NOTICE "#pragma once\n\nstruct model;\nstruct finding;\n\nenum behaviour {\n", out);
	foreach (stanza, all->stanzas)
		if (is_kind(stanza, "behaviour"))
			fprintf(out, "\t%s,\n", identifier(NULL, value_of(stanza, "name")));
	fputs("};\n\n", out);
	foreach (stanza, all->stanzas) {
		const char *id = value_of(stanza, "id");

		if (id)
			fprintf(out, "#define %s %s\n",
			        identifier(is_kind(stanza, "rule") ? "RULE_" : "MESSAGE_", id),
			        quoted(id));
		foreach (value, stanza->values)
			if (value->key->type == FUNCTION &&
			    !contains(all->code.data, format("rule_fn %s;", value->text)))
				strings_add_once(&functions, value->text);
	}
	foreach (function, functions)
		fprintf(out, "void %s(const struct model *m, struct finding *f);\n", *function);
}

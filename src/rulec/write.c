/* Writes the stanzas as C: a header of names, and a table for each kind. */
#include <stdio.h>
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

static const char *as_c(const struct value *value, size_t row)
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
	case PHRASE:
	case PHRASES:
		return quoted(phrases_in(value->text).items[value->key->type == PHRASE ? 0 : row]);
	default:
		return quoted(value->text);
	}
}

static void write_members(const struct stanza *stanza, size_t row)
{
	struct buf sources = { 0 };
	const char *member_for_sources = NULL;

	foreach (value, stanza->values) {
		if (value->key->type == SOURCE) {
			buf_printf(&sources, "%s\n", full_source(value->text));
			member_for_sources = value->key->member;
		} else if (value->key->member) {
			printf("\t\t.%s = %s,\n", value->key->member, as_c(value, row));
		}
	}
	if (member_for_sources)
		printf("\t\t.%s = %s,\n", member_for_sources, quoted(sources.data));
}

static size_t rows_of(const struct stanza *stanza)
{
	return value_of(stanza, "phrases") ? phrases_in(value_of(stanza, "phrases")).len : 1;
}

static void write_table(const struct kind *kind)
{
	size_t count = 0, messages = 0;

	printf("\nstatic const struct %s %s_rows[] = {\n", kind->type, kind->list);
	foreach (stanza, stanzas) {
		messages += is_kind(stanza, "message");
		for (size_t row = 0; stanza->kind == kind && row < rows_of(stanza);
		     row++, count++) {
			puts("\t{");
			write_members(stanza, row);
			if (is_kind(stanza, "rule"))
				printf("\t\t.messages = { all_messages_rows + %zu, %zu },\n",
				       messages, messages_behind(stanza));
			puts("\t},");
		}
	}
	printf("};\nconst struct %s %s = { %s_rows, %zu };\n", kind->list, kind->list, kind->list,
	       count);
}

static void write_words(const struct stanza *stanza)
{
	struct strings words = phrases_in(value_of(stanza, "phrases"));

	foreach (value, stanza->values)
		if (value->key->type == WORDS)
			strings_extend(&words, str_words(value->text, " "));
	foreach (word, words)
		*word = quoted(*word);
	printf("const struct strings %s = NAMES(%s);\n",
	       identifier("WORDS_", value_of(stanza, "name")), str_join(words, ", "));
}

void write_tables(void)
{
	static const char *const headers[] = { "knowledge",      "facts/kernel_signs",
		                               "finding/advice", "logs/cues",
		                               "model/forms",    "model/releases",
		                               "rules/catalogue" };

	fputs(NOTICE, stdout);
	foreach_array (header, headers)
		printf("#include \"%s.h\"\n", *header);
	/* The rules point into the messages, so those are written first. */
	for (size_t i = kinds.len; i--;)
		if (kinds.items[i].list)
			write_table(&kinds.items[i]);
	foreach (stanza, stanzas)
		if (is_kind(stanza, "words"))
			write_words(stanza);
}

void write_header(void)
{
	struct strings functions = { 0 };

	puts(NOTICE "#pragma once\n\nstruct model;\nstruct finding;\n\nenum behaviour {");
	foreach (stanza, stanzas)
		if (is_kind(stanza, "behaviour"))
			printf("\t%s,\n", identifier(NULL, value_of(stanza, "name")));
	puts("};\n");
	foreach (stanza, stanzas) {
		const char *id = value_of(stanza, "id");

		if (id)
			printf("#define %s %s\n",
			       identifier(is_kind(stanza, "rule") ? "RULE_" : "MESSAGE_", id),
			       quoted(id));
		if (is_kind(stanza, "words"))
			printf("extern const struct strings %s;\n",
			       identifier("WORDS_", value_of(stanza, "name")));
		foreach (value, stanza->values)
			if (value->key->type == FUNCTION &&
			    !contains(code.data, format("rule_fn %s;", value->text)))
				strings_add_once(&functions, value->text);
	}
	foreach (function, functions)
		printf("void %s(const struct model *m, struct finding *f);\n", *function);
}

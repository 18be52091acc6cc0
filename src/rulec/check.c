/* Finds mistakes in stanzas, testing patterns and versions with the program's own code. */
#include <stdlib.h>
#include <string.h>

#include "logs/pattern.h"
#include "pep/version.h"
#include "rulec/stanza.h"

#define PROSE_KEYS "title about sign fix meaning note fault"
/* The fix of a bad release can install only a framework. */
#define FRAMEWORK_PACKAGES "jax torch-xla tensorflow-tpu"
#define SLIP(...) slip(all, stanza, value->line, __VA_ARGS__)

static bool is_member(const struct knowledge *all, const struct key *key, const char *word)
{
	const char *start = strstr(or_else(all->code.data, ""), format("\nenum %s {", key->choice));
	const char *members = start ? str_until(strchr(start, '{'), "}") : "";

	return strings_contain(str_words(members, BLANKS "{,="), identifier(key->prefix, word));
}

static void check_words(struct knowledge *all, const struct stanza *stanza,
                        const struct value *value)
{
	const struct key *key = value->key;
	struct strings words = str_words(value->text, " ");

	if (key->type == CHOICES && key->is_required && words.len > 1)
		SLIP("The key '%s' takes one word.", key->name);
	foreach (word, words) {
		const struct stanza *rule = stanza_named(all, "rule", *word);

		if (key->type != RULE_IDS && !is_member(all, key, *word))
			SLIP("'%s' is not one of the values that `enum %s` lists.", *word,
			     key->choice);
		else if (key->type == RULE_IDS && !rule)
			SLIP("There is no rule '%s'.%s", *word,
			     is_kind(stanza, "released") ? " A released ID must stay." : "");
		else if (streq(key->name, "candidates") && !value_of(rule, "sign"))
			SLIP("The rule '%s' needs a sign, since it is a candidate here.", *word);
	}
}

static bool is_number(const char *text)
{
	return made_of(text, DIGITS) || made_of(or_else(after_prefix(text, "0x"), ""), HEX_DIGITS);
}

static void check_value(struct knowledge *all, const struct stanza *stanza,
                        const struct value *value)
{
	enum value_type type = value->key->type;
	const char *text = value->text;
	const struct stanza *first =
		type == NAME ? stanza_named(all, stanza->kind->name, text) : stanza;

	if (!*text)
		SLIP("The key '%s' has no value.", value->key->name);
	else if (first != stanza)
		SLIP("The %s '%s' is already defined at %s:%ld.", stanza->kind->name, text,
		     first->file, first->line);
	else if (type == NAME && !made_of(text, ALNUM "-_.+"))
		SLIP("'%s' is no name: use letters, digits and dashes.", text);
	else if (word_in(value->key->name, PROSE_KEYS) && char_in(*text, "\"'") &&
	         strchr(text + 1, *text) == text + strlen(text) - 1)
		SLIP("A value needs no quotes, and these would be shown to the user.");
	else if (word_in(value->key->name, PROSE_KEYS) && contains(text, " # "))
		SLIP("A comment needs a line of its own.");
	else if (streq(value->key->name, "pattern") &&
	         (contains(text, "\\d") || contains(text, "\\w") || contains(text, "\\s")))
		SLIP("A pattern is no regular expression. Write {name#} for digits, {name} for a "
		     "word and * for a gap.");
	else if (type == NUMBER && !is_number(text))
		SLIP("'%s' is no number.", text);
	else if (type == YES_OR_NO && !word_in(text, "yes no"))
		SLIP("'%s' is neither yes nor no.", text);
	else if (type == SOURCE && !full_source(all, text))
		SLIP("There is no place '%s'. Define it, or give the whole address.",
		     str_until(text, ":"));
	else if (type == FUNCTION && !contains(all->code.data, format("\nvoid %s(", text)))
		SLIP("No C file defines `void %s(const struct model *m, struct finding *f)`.",
		     text);
	else if (type == VERSION_NUMBER && !version_valid(text))
		SLIP("'%s' is no version.", text);
	else if (type == VERSION_RANGE && !specifier_valid(text))
		SLIP("'%s' is no range of versions, such as >=0.4,<0.5.", text);
	else if (type == CHOICES || type == SECTIONS || type == RULE_IDS)
		check_words(all, stanza, value);
}

/* Returns the first place where a pattern matches, or NULL. */
static const char *match_within(const char *pattern, const char *text)
{
	for (struct match match; *text; text++)
		if (pattern_alphabet()[(unsigned char)*text] &&
		    pattern_match(pattern, text, &match))
			return text;
	return NULL;
}

static void check_example(struct knowledge *all, const struct stanza *stanza,
                          const struct value *value)
{
	const char *pattern = value_of(stanza, "pattern");
	const char *at =
		match_within(pattern, str_replace(str_replace(value->text, "«", ""), "»", ""));

	if (!at)
		SLIP("The pattern does not match this example.");
	foreach (other, all->stanzas) {
		const char *rival = at && other != stanza ? value_of(other, "pattern") : NULL;

		if (rival && !pattern_fault(rival) &&
		    pattern_match(rival, at, &(struct match){ 0 }) &&
		    pattern_literals(rival, true) >= pattern_literals(pattern, true))
			SLIP("The message '%s' at %s:%ld also matches this line, and could win "
			     "because its pattern has at least as much literal text.",
			     value_of(other, "id"), other->file, other->line);
	}
}

static void check_captures(struct knowledge *all, const struct stanza *stanza,
                           const struct value *value)
{
	const char *pattern =
		str_replace(str_replace(value_of(stanza, "pattern"), "#}", "}"), "*}", "}");

	for (const char *at = value->text; (at = strchr(at, '{')); at++) {
		const char *name = str_until(at + 1, "}");

		if (made_of(name, LOWER "_") && !contains(pattern, format("{%s}", name)))
			SLIP("The pattern captures no {%s}.", name);
	}
}

static void check_message(struct knowledge *all, const struct stanza *stanza)
{
	const char *pattern = value_of(stanza, "pattern"), *example = value_of(stanza, "example");

	if (pattern_fault(pattern)) {
		slip(all, stanza, stanza->line, "The pattern cannot be used: %s.",
		     pattern_fault(pattern));
		return;
	}
	if (!example && strpbrk(pattern, "{*$"))
		slip(all, stanza, stanza->line,
		     "A pattern with a capture, a gap or '$' needs an example.");
	foreach (value, stanza->values) {
		if (streq(value->key->name, example ? "example" : "pattern") &&
		    (example || !strpbrk(pattern, "{*$")))
			check_example(all, stanza, value);
		if (value->key->type == NEAR_MISS && match_within(pattern, value->text))
			SLIP("The pattern matches this line, which it must not.");
		if (word_in(value->key->name, "meaning fix note"))
			check_captures(all, stanza, value);
	}
}

/* Returns whether it has every key that it needs. */
static bool check_keys(struct knowledge *all, const struct stanza *stanza)
{
	long before = all->slips;

	for (const struct key *key = stanza->kind->keys; key->name; key++)
		if (key->is_required && !value_of(stanza, key->name))
			slip(all, stanza, stanza->line, "This %s lacks its '%s'.",
			     stanza->kind->name, key->name);
	return all->slips == before;
}

static void check_references(struct knowledge *all, const struct stanza *stanza)
{
	foreach (value, stanza->values) {
		struct strings ids =
			str_words(streq(value->key->name, "messages") ? value->text : "", " ");

		foreach (id, ids)
			if (!stanza_named(all, "message", *id))
				SLIP("There is no message '%s'. A released ID must stay.", *id);
		if (is_kind(stanza, "bad-release") && streq(value->key->name, "use") &&
		    version_meets(value->text, value_of(stanza, "versions")))
			SLIP("The release to use is one of the bad ones.");
		if (has_prefix(stanza->kind->name, "bad-") && streq(value->key->name, "package") &&
		    !word_in(value->text, FRAMEWORK_PACKAGES))
			SLIP("The package must be one of these: " FRAMEWORK_PACKAGES ".");
		if (streq(value->key->name, "chip") && !stanza_named(all, "chip", value->text))
			SLIP("There is no chip '%s'.", value->text);
	}
}

static void check_rule(struct knowledge *all, const struct stanza *stanza)
{
	const struct stanza *end = all->stanzas.items + all->stanzas.len;
	bool can_fire = stanza + 1 < end && is_kind(stanza + 1, "message");

	foreach (value, stanza->values)
		can_fire |= has_prefix(value->key->name, "on-");
	if (!can_fire)
		slip(all, stanza, stanza->line,
		     "This rule can never fire: give it a message or a check.");
}

void check_stanzas(struct knowledge *all)
{
	foreach (stanza, all->stanzas) {
		const struct stanza *before = stanza > all->stanzas.items ? stanza - 1 : NULL;
		bool follows_rule = before && before->file == stanza->file &&
		                    word_in(before->kind->name, "rule message");

		foreach (value, stanza->values)
			check_value(all, stanza, value);
		check_references(all, stanza);
		if (is_kind(stanza, "message") && !follows_rule)
			slip(all, stanza, stanza->line,
			     "A message must follow its rule, or another of that rule's messages.");
		if (is_kind(stanza, "rule"))
			check_rule(all, stanza);
		if (check_keys(all, stanza) && is_kind(stanza, "message"))
			check_message(all, stanza);
	}
}

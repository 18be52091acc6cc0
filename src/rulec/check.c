/* Finds mistakes in stanzas, testing patterns and versions with the program's own code. */
#include <string.h>

#include "logs/pattern.h"
#include "pep/version.h"
#include "rulec/stanza.h"

#define PROSE_KEYS "title about sign fix meaning note fault"
/* The fix of a bad release can install only a framework. */
#define FRAMEWORK_PACKAGES "jax torch-xla tensorflow-tpu"

static bool is_member(const struct key *key, const char *word)
{
	const char *start = strstr(buf_text(&code), format("\nenum %s {", key->choice));
	const char *members = start ? str_until(strchr(start, '{'), "}") : "";

	return strings_contain(str_words(members, BLANKS "{,="), identifier(key->prefix, word));
}

static void check_words(const struct stanza *stanza, const struct value *value)
{
	const struct key *key = value->key;
	struct strings words = str_words(value->text, " ");

	if (key->type == CHOICES && key->prefix && words.len > 1)
		slip(value->at, "The key '%s' takes one word.", key->name);
	foreach (word, words) {
		const struct stanza *named = stanza_named(key->choice, *word);

		if (key->type != IDS && !is_member(key, *word))
			slip(value->at, "'%s' is not one of the values that `enum %s` lists.",
			     *word, key->choice);
		else if (key->type == IDS && !named)
			slip(value->at, "There is no %s '%s'.%s", key->choice, *word,
			     is_kind(stanza, "released") ? " A released ID must stay." : "");
		else if (streq(key->name, "candidates") && !value_of(named, "sign"))
			slip(value->at, "The rule '%s' needs a sign, since it is a candidate here.",
			     *word);
	}
}

static void check_phrases(const struct stanza *stanza, const struct value *value)
{
	struct strings phrases = phrases_in(value->text);
	bool is_list = value->key->type == PHRASES;

	if (!phrases.len || (phrases.len > 1 && !is_list))
		slip(value->at, "The key '%s' takes %s in double quotes.", value->key->name,
		     is_list ? "phrases, each" : "one phrase");
	/* The reader looks a cue up by its first three characters, in a line that it has made lower
	 * case. */
	foreach (phrase, phrases)
		if (is_kind(stanza, "cue") && is_list &&
		    (strlen(*phrase) < 3 || !char_in(**phrase, LOWER) || strpbrk(*phrase, UPPER)))
			slip(value->at,
			     "The cue '%s' must be in lower case, start with a letter and have "
			     "three characters.",
			     *phrase);
}

static bool is_number(const char *text)
{
	return made_of(text, DIGITS) || made_of(or_else(after_prefix(text, "0x"), ""), HEX_DIGITS);
}

static void check_value(const struct stanza *stanza, const struct value *value)
{
	enum value_type type = value->key->type;
	const char *text = value->text;
	const struct stanza *first = type == NAME ? stanza_named(stanza->kind->name, text) : stanza;

	if (!*text)
		slip(value->at, "The key '%s' has no value.", value->key->name);
	else if (first != stanza)
		slip(value->at, "The %s '%s' is already defined at %s:%ld.", stanza->kind->name,
		     text, first->at.file, first->at.line);
	else if (type == NAME && !made_of(text, ALNUM "-_.+"))
		slip(value->at, "'%s' is no name: use letters, digits and dashes.", text);
	else if (word_in(value->key->name, PROSE_KEYS) && char_in(*text, "\"'") &&
	         strchr(text + 1, *text) == text + strlen(text) - 1)
		slip(value->at, "A value needs no quotes, and these would be shown to the user.");
	else if (word_in(value->key->name, PROSE_KEYS) && contains(text, " # "))
		slip(value->at, "A comment needs a line of its own.");
	else if (streq(value->key->name, "pattern") &&
	         (contains(text, "\\d") || contains(text, "\\w") || contains(text, "\\s")))
		slip(value->at,
		     "A pattern is no regular expression. Write {name#} for digits, {name} for a "
		     "word and * for a gap.");
	else if (type == NUMBER && !is_number(text))
		slip(value->at, "'%s' is no number.", text);
	else if (type == YES_OR_NO && !word_in(text, "yes no"))
		slip(value->at, "'%s' is neither yes nor no.", text);
	else if (type == SOURCE && !full_source(text))
		slip(value->at, "There is no place '%s'. Define it, or give the whole address.",
		     str_until(text, ":"));
	else if (type == FUNCTION && !contains(code.data, format("\nvoid %s(", text)))
		slip(value->at,
		     "No C file defines `void %s(const struct model *m, struct finding *f)`.",
		     text);
	else if (type == VERSION_NUMBER && !version_valid(text))
		slip(value->at, "'%s' is no version.", text);
	else if (type == VERSION_RANGE && !specifier_valid(text))
		slip(value->at, "'%s' is no range of versions, such as >=0.4,<0.5.", text);
	else if (type == WORDS && (contains(text, ", ") || has_suffix(text, ",")))
		slip(value->at, "Blanks divide the words of a list, and no commas.");
	else if (type == PHRASE || type == PHRASES)
		check_phrases(stanza, value);
	else if (type == CHOICES || type == SECTIONS || type == IDS)
		check_words(stanza, value);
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

static void check_example(const struct stanza *stanza, const struct value *value)
{
	const char *pattern = value_of(stanza, "pattern");
	const char *at =
		match_within(pattern, str_replace(str_replace(value->text, "«", ""), "»", ""));

	if (!at)
		slip(value->at, "The pattern does not match this example.");
	else if (contains(pattern, "{") && !contains(value->text, "«"))
		slip(value->at,
		     "The example needs « and » around each value that the pattern captures.");
	foreach (other, stanzas) {
		const char *rival = at && other != stanza ? value_of(other, "pattern") : NULL;

		if (rival && !pattern_fault(rival) &&
		    pattern_match(rival, at, &(struct match){ 0 }) &&
		    pattern_literals(rival, true) >= pattern_literals(pattern, true))
			slip(value->at,
			     "The message '%s' at %s:%ld also matches this line, and could win "
			     "because its pattern has at least as much literal text.",
			     value_of(other, "id"), other->at.file, other->at.line);
	}
}

static void check_captures(const struct stanza *stanza, const struct value *value)
{
	const char *pattern =
		str_replace(str_replace(value_of(stanza, "pattern"), "#}", "}"), "*}", "}");

	for (const char *at = value->text; (at = strchr(at, '{')); at++) {
		const char *name = str_until(at + 1, "}");

		if (made_of(name, LOWER "_") && !contains(pattern, format("{%s}", name)))
			slip(value->at, "The pattern captures no {%s}.", name);
	}
}

static void check_message(const struct stanza *stanza)
{
	const char *pattern = value_of(stanza, "pattern"), *example = value_of(stanza, "example");

	if (pattern_fault(pattern)) {
		slip(stanza->at, "The pattern cannot be used: %s.", pattern_fault(pattern));
		return;
	}
	if (!example && strpbrk(pattern, "{*$"))
		slip(stanza->at, "A pattern with a capture, a gap or '$' needs an example.");
	foreach (value, stanza->values) {
		if (streq(value->key->name, example ? "example" : "pattern") &&
		    (example || !strpbrk(pattern, "{*$")))
			check_example(stanza, value);
		if (value->key->type == NEAR_MISS && match_within(pattern, value->text))
			slip(value->at, "The pattern matches this line, which it must not.");
		if (word_in(value->key->name, "meaning fix note"))
			check_captures(stanza, value);
	}
}

/* Returns whether it has every key that it needs. */
static bool check_keys(const struct stanza *stanza)
{
	long before = slips;

	foreach (key, stanza->kind->keys)
		if (key->is_required && !value_of(stanza, key->name))
			slip(stanza->at, "This %s lacks its '%s'.", stanza->kind->name, key->name);
	return slips == before;
}

/* Releases and devices must name packages and chips that the program knows. */
static void check_reference(const struct stanza *stanza, const struct value *value)
{
	const char *key = value->key->name;

	if (is_kind(stanza, "bad-release") && streq(key, "use") &&
	    version_meets(value->text, value_of(stanza, "versions")))
		slip(value->at, "The release to use is one of the bad ones.");
	if (has_prefix(stanza->kind->name, "bad-") && streq(key, "package") &&
	    !word_in(value->text, FRAMEWORK_PACKAGES))
		slip(value->at, "The package must be one of these: " FRAMEWORK_PACKAGES ".");
	if (streq(key, "chip") && !stanza_named("chip", value->text))
		slip(value->at, "There is no chip '%s'.", value->text);
}

static void check_rule(const struct stanza *stanza)
{
	bool can_fire = messages_behind(stanza) > 0;

	foreach (value, stanza->values)
		can_fire |= has_prefix(value->key->name, "on-");
	if (!can_fire)
		slip(stanza->at, "This rule can never fire: give it a message or a check.");
}

void check_stanzas(void)
{
	foreach (stanza, stanzas) {
		const struct stanza *before = stanza > stanzas.items ? stanza - 1 : NULL;
		bool follows_rule = before && before->at.file == stanza->at.file &&
		                    word_in(before->kind->name, "rule message");

		foreach (value, stanza->values) {
			check_value(stanza, value);
			check_reference(stanza, value);
		}
		if (is_kind(stanza, "message") && !follows_rule)
			slip(stanza->at,
			     "A message must follow its rule, or another of that rule's messages.");
		if (is_kind(stanza, "rule"))
			check_rule(stanza);
		if (check_keys(stanza) && is_kind(stanza, "message"))
			check_message(stanza);
		if (is_kind(stanza, "cue") &&
		    word_in(value_of(stanza, "role"), "anywhere at-start") &&
		    !value_of(stanza, "kind") && !value_of(stanza, "sign") &&
		    !value_of(stanza, "event"))
			slip(stanza->at,
			     "This cue does nothing: give it a kind, a sign or an event.");
	}
}

/* Parses and compares Python package versions, and tests them against specifiers (PEP 440). */
#include "pep/version.h"

#include <limits.h>
#include <string.h>

#define SEPARATORS "._-"

/* The places of a version's numbers, from the one that weighs most in a comparison. */
enum { EPOCH, RELEASE, PRE_KIND = RELEASE + VERSION_PARTS_MAX, PRE, POST, DEV, KEY_LEN };

struct version {
	long key[KEY_LEN]; /* PRE and POST are UNSEEN where absent, and DEV is LONG_MAX */
	size_t parts;      /* of the release */
	bool is_prerelease;
	const char *local; /* normalised, or "" if absent */
};

/* Longer spellings stand before their own prefixes. */
static const struct strings pre_words[] = { NAMES("alpha", "a"), NAMES("beta", "b"),
	                                    NAMES("preview", "pre", "rc", "c") };
static const struct strings post_words = NAMES("post", "rev", "r"), dev_words = NAMES("dev");

static long take_number(const char **text)
{
	size_t len = strspn(*text, DIGITS);
	long number = parse_number(str_slice(*text, len), 10);

	if (number != UNSEEN)
		*text += len;
	return number;
}

/* Takes a suffix such as ".rc1", and returns its number or UNSEEN. */
static long take_suffix(const char **text, struct strings spellings)
{
	foreach (spelling, spellings) {
		const char *rest = after_prefix(*text + char_in(**text, SEPARATORS), *spelling);

		if (!rest)
			continue;
		*text = rest + char_in(*rest, SEPARATORS);

		long number = take_number(text);

		return number == UNSEEN ? 0 : number;
	}
	return UNSEEN;
}

static bool take_release(const char **text, struct version *version)
{
	long number = take_number(text);

	if (number != UNSEEN && **text == '!') {
		version->key[EPOCH] = number;
		++*text;
		number = take_number(text);
	}
	while (number != UNSEEN && version->parts < VERSION_PARTS_MAX) {
		version->key[RELEASE + version->parts++] = number;
		if (**text != '.' || !char_in((*text)[1], DIGITS))
			return true;
		++*text;
		number = take_number(text);
	}
	return false;
}

static void take_suffixes(const char **text, struct version *version)
{
	long *key = version->key;

	/* A final release gets the kind behind the last, and so sorts after its pre-releases. */
	foreach_array (spellings, pre_words) {
		key[PRE] = take_suffix(text, *spellings);
		if (key[PRE] != UNSEEN)
			break;
		key[PRE_KIND]++;
	}
	if (**text == '-' && char_in((*text)[1], DIGITS)) {
		++*text;
		key[POST] = take_number(text);
	} else {
		key[POST] = take_suffix(text, post_words);
	}
	key[DEV] = take_suffix(text, dev_words);
	version->is_prerelease = key[PRE] != UNSEEN || key[DEV] != UNSEEN;
	if (key[DEV] == UNSEEN)
		key[DEV] = LONG_MAX;
	else if (key[PRE] == UNSEEN && key[POST] == UNSEEN)
		key[PRE_KIND] = -1; /* 1.0.dev1 sorts before 1.0a1 */
}

/* Spells a label such as "cpu-01" as "cpu.1". Returns NULL if it is not valid. */
static const char *normal_local(const char *label)
{
	struct strings segments = str_words(label, SEPARATORS);

	if (!made_of(label, ALNUM SEPARATORS) || strlen(str_join(segments, ".")) != strlen(label))
		return NULL;
	foreach (segment, segments)
		if (parse_number(*segment, 10) != UNSEEN)
			*segment = format("%ld", parse_number(*segment, 10));
	return str_join(segments, ".");
}

static bool version_parse(const char *text, struct version *version)
{
	*version = (struct version){ .local = "" };
	text = str_lower(str_trim(or_else(text, "")));
	text += *text == 'v';
	if (!take_release(&text, version))
		return false;
	take_suffixes(&text, version);
	if (*text)
		version->local = *text == '+' ? normal_local(text + 1) : NULL;
	return version->local != NULL;
}

bool version_valid(const char *text)
{
	return version_parse(text, &(struct version){ .parts = 0 });
}

/* Compares the places before `end`. */
static int compare(const struct version *a, const struct version *b, size_t end)
{
	for (size_t i = 0; i < end; i++)
		if (a->key[i] != b->key[i])
			return a->key[i] < b->key[i] ? -1 : 1;
	return 0;
}

struct clause {
	const char *op, *text;
	struct version bound;
	bool wildcard;
};

static bool clause_parse(const char *text, struct clause *clause)
{
	text = str_trim(text);
	clause->op = str_slice(text, strspn(text, "<>=!~"));

	char *bound = str_trim(text + strlen(clause->op));

	clause->text = bound;
	clause->wildcard = word_in(clause->op, "== !=") && has_suffix(bound, ".*");
	if (clause->wildcard)
		bound[strlen(bound) - 2] = '\0';
	return word_in(clause->op, "== != <= >= < > ~= ===") &&
	       version_parse(bound, &clause->bound) &&
	       (clause->bound.parts > 1 || !streq(clause->op, "~="));
}

static bool clause_holds(const struct clause *clause, const struct version *version)
{
	const struct version *bound = &clause->bound;
	bool same_release = compare(version, bound, PRE_KIND) == 0;
	int position = compare(version, bound, KEY_LEN);
	bool equal = clause->wildcard ? compare(version, bound, RELEASE + bound->parts) == 0
	                              : position == 0 && (!*bound->local ||
	                                                  streq(version->local, bound->local));

	if (streq(clause->op, "<"))
		return position < 0 &&
		       !(same_release && version->is_prerelease && !bound->is_prerelease);
	if (streq(clause->op, ">"))
		return position > 0 && !(same_release && version->key[POST] != UNSEEN &&
		                         bound->key[POST] == UNSEEN);
	if (streq(clause->op, "<="))
		return position <= 0;
	if (streq(clause->op, ">="))
		return position >= 0;
	if (streq(clause->op, "~="))
		return position >= 0 && compare(version, bound, RELEASE + bound->parts - 1) == 0;
	return equal != streq(clause->op, "!=");
}

bool version_meets(const char *version, const char *specifier)
{
	struct strings clauses = str_words(specifier, ",");
	struct version parsed;
	struct clause clause;

	if (!version_parse(version, &parsed))
		return false;
	foreach (text, clauses)
		if (!clause_parse(*text, &clause) || !clause_holds(&clause, &parsed) ||
		    (streq(clause.op, "===") && strcasecmp(version, clause.text) != 0))
			return false;
	return true;
}

bool specifier_valid(const char *specifier)
{
	struct strings clauses = str_words(specifier, ",");
	struct clause clause;

	foreach (text, clauses)
		if (!clause_parse(*text, &clause))
			return false;
	return true;
}

const char *version_prefix(const char *version, size_t parts)
{
	struct version parsed;
	struct buf out = { 0 };

	if (!version_parse(version, &parsed))
		return "";
	for (size_t i = 0; i < parts && i < parsed.parts; i++)
		buf_printf(&out, "%s%ld", i ? "." : "", parsed.key[RELEASE + i]);
	return buf_text(&out);
}

bool release_meets(const char *version, const char *specifier)
{
	return version_meets(version_prefix(version, VERSION_PARTS_MAX), specifier);
}

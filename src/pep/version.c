/* Parses and compares Python package versions, and tests them against specifiers (PEP 440). */
#include "pep/version.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#define SEPARATORS "._-"

struct spelling {
	const char *word;
	long kind;
};

/* Longer spellings stand before their own prefixes. */
static const struct spelling pre_words[] = {
	{ "alpha", 0 }, { "a", 0 },  { "beta", 1 }, { "b", 1 },  { "preview", 2 },
	{ "pre", 2 },   { "rc", 2 }, { "c", 2 },    { NULL, 0 },
};
static const struct spelling post_words[] = {
	{ "post", 0 }, { "rev", 0 }, { "r", 0 }, { NULL, 0 }
};
static const struct spelling dev_words[] = { { "dev", 0 }, { NULL, 0 } };

static long take_number(const char **text)
{
	size_t len = strspn(*text, DIGITS);
	long number = parse_number(str_slice(*text, len), 10);

	if (number != UNSEEN)
		*text += len;
	return number;
}

/* Takes a suffix such as ".rc1", and returns its number or UNSEEN. */
static long take_suffix(const char **text, const struct spelling *spellings, long *kind)
{
	const char *start = *text + char_in(**text, SEPARATORS);

	for (; spellings->word; spellings++) {
		const char *rest = after_prefix(start, spellings->word);

		if (!rest)
			continue;
		*text = rest + char_in(*rest, SEPARATORS);
		*kind = spellings->kind;

		long number = take_number(text);

		return number == UNSEEN ? 0 : number;
	}
	return UNSEEN;
}

static int take_release(const char **text, struct version *version)
{
	long number = take_number(text);

	if (number != UNSEEN && **text == '!') {
		version->epoch = number;
		++*text;
		number = take_number(text);
	}
	while (number != UNSEEN && version->parts < VERSION_PARTS_MAX) {
		version->release[version->parts++] = number;
		if (**text != '.' || !char_in((*text)[1], DIGITS))
			return 0;
		++*text;
		number = take_number(text);
	}
	return -EINVAL;
}

static bool local_valid(const char *local)
{
	struct strings segments = str_words(local, SEPARATORS);

	return made_of(local, ALNUM SEPARATORS) && strlen(str_join(segments, ".")) == strlen(local);
}

int version_parse(const char *text, struct version *version)
{
	long no_kind;

	*version = (struct version){ .pre_kind = UNSEEN, .local = "" };
	text = str_lower(str_trim(or_else(text, "")));
	text += *text == 'v';
	if (take_release(&text, version) < 0)
		return -EINVAL;
	version->pre = take_suffix(&text, pre_words, &version->pre_kind);
	if (*text == '-' && char_in(text[1], DIGITS)) {
		text++;
		version->post = take_number(&text);
	} else {
		version->post = take_suffix(&text, post_words, &no_kind);
	}
	version->dev = take_suffix(&text, dev_words, &no_kind);
	if (*text == '+' && local_valid(text + 1))
		version->local = text + 1;
	else if (*text)
		return -EINVAL;
	return 0;
}

bool version_valid(const char *text)
{
	struct version version;

	return version_parse(text, &version) == 0;
}

static int order(long a, long b)
{
	return (a > b) - (a < b);
}

static int compare_release(const struct version *a, const struct version *b, size_t parts)
{
	int result = order(a->epoch, b->epoch);

	for (size_t i = 0; !result && i < parts; i++)
		result = order(a->release[i], b->release[i]);
	return result;
}

/* 1.0.dev1 sorts before 1.0a1, and 1.0 after it. */
static long pre_rank(const struct version *version)
{
	if (version->pre != UNSEEN)
		return version->pre_kind;
	return version->post == UNSEEN && version->dev != UNSEEN ? -1 : LONG_MAX;
}

static long dev_rank(const struct version *version)
{
	return version->dev == UNSEEN ? LONG_MAX : version->dev;
}

static int compare_public(const struct version *a, const struct version *b)
{
	const int steps[] = {
		compare_release(a, b, VERSION_PARTS_MAX),
		order(pre_rank(a), pre_rank(b)),
		order(a->pre, b->pre),
		order(a->post, b->post),
		order(dev_rank(a), dev_rank(b)),
	};

	foreach_array (step, steps)
		if (*step != 0)
			return *step;
	return 0;
}

static int compare_local(const char *a, const char *b)
{
	struct strings left = str_words(a, SEPARATORS), right = str_words(b, SEPARATORS);

	for (size_t i = 0; i < left.len && i < right.len; i++) {
		long x = parse_number(left.items[i], 10), y = parse_number(right.items[i], 10);
		int result = x == UNSEEN && y == UNSEEN ? strcmp(left.items[i], right.items[i])
		                                        : order(x, y);

		if (result)
			return order(result, 0);
	}
	return order((long)left.len, (long)right.len);
}

int version_compare(const struct version *a, const struct version *b)
{
	int result = compare_public(a, b);

	return result ? result : compare_local(a->local, b->local);
}

struct clause {
	const char *op, *text;
	struct version bound;
	bool wildcard;
};

static int clause_parse(const char *text, struct clause *clause)
{
	text = str_trim(text);
	clause->op = str_slice(text, strspn(text, "<>=!~"));

	char *bound = str_trim(text + strlen(clause->op));

	clause->text = bound;
	clause->wildcard = word_in(clause->op, "== !=") && has_suffix(bound, ".*");
	if (clause->wildcard)
		bound[strlen(bound) - 2] = '\0';
	if (!word_in(clause->op, "== != <= >= < > ~= ===") ||
	    version_parse(bound, &clause->bound) < 0)
		return -EINVAL;
	return streq(clause->op, "~=") && clause->bound.parts < 2 ? -EINVAL : 0;
}

static bool is_prerelease(const struct version *version)
{
	return version->pre != UNSEEN || version->dev != UNSEEN;
}

static bool clause_equals(const struct clause *clause, const struct version *version)
{
	const struct version *bound = &clause->bound;

	if (clause->wildcard)
		return compare_release(version, bound, bound->parts) == 0;
	return (*bound->local ? version_compare(version, bound) : compare_public(version, bound)) ==
	       0;
}

static bool clause_holds(const struct clause *clause, const struct version *version)
{
	const struct version *bound = &clause->bound;
	bool same_release = compare_release(version, bound, VERSION_PARTS_MAX) == 0;
	int position = compare_public(version, bound);

	if (streq(clause->op, "<"))
		return position < 0 &&
		       !(same_release && is_prerelease(version) && !is_prerelease(bound));
	if (streq(clause->op, ">"))
		return position > 0 &&
		       !(same_release && version->post != UNSEEN && bound->post == UNSEEN);
	if (streq(clause->op, "<="))
		return position <= 0;
	if (streq(clause->op, ">="))
		return position >= 0;
	if (streq(clause->op, "~="))
		return position >= 0 && compare_release(version, bound, bound->parts - 1) == 0;
	return clause_equals(clause, version) != streq(clause->op, "!=");
}

bool version_meets(const char *version, const char *specifier)
{
	struct strings clauses = str_words(specifier, ",");
	struct version parsed;
	struct clause clause;

	if (version_parse(version, &parsed) < 0)
		return false;
	foreach (text, clauses) {
		if (clause_parse(*text, &clause) < 0 || !clause_holds(&clause, &parsed))
			return false;
		if (streq(clause.op, "===") && strcasecmp(version, clause.text) != 0)
			return false;
	}
	return true;
}

bool specifier_valid(const char *specifier)
{
	struct strings clauses = str_words(specifier, ",");
	struct clause clause;

	foreach (text, clauses)
		if (clause_parse(*text, &clause) < 0)
			return false;
	return true;
}

const char *version_prefix(const char *version, size_t parts)
{
	struct version parsed;
	struct buf out = { 0 };

	if (version_parse(version, &parsed) < 0)
		return "";
	for (size_t i = 0; i < parts && i < parsed.parts; i++)
		buf_printf(&out, "%s%ld", i ? "." : "", parsed.release[i]);
	return buf_text(&out);
}

bool release_meets(const char *version, const char *specifier)
{
	return version_meets(version_prefix(version, VERSION_PARTS_MAX), specifier);
}

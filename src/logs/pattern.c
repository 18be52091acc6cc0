/* Matches a pattern against text, with a limit on backtracking, and checks patterns for faults. */
#include "logs/pattern.h"

#include <ctype.h>
#include <string.h>

#include "logs/message.h"

enum { WORD_MAX = 300, PASSED_MAX = 200, START_LEN = 16, COST_MAX = 100000 };

#define BREAKS "\r\n"

struct attempt {
	const char *pattern;
	const unsigned char *fold;
	struct match *match;
};

const unsigned char *pattern_alphabet(void)
{
	static unsigned char fold[256];

	for (int c = '!'; !fold['~'] && c <= '~'; c++)
		fold[c] = char_in((char)c, "'\"`|>\\") ? 0 : (unsigned char)tolower(c);
	return fold;
}

static unsigned char folded(const struct attempt *attempt, char c)
{
	return attempt->fold[(unsigned char)c];
}

static const char *pass_over(const struct attempt *attempt, const char *text)
{
	const char *start = text;

	while (text - start < PASSED_MAX && *text && !folded(attempt, *text))
		text++;
	attempt->match->cost += 1 + (size_t)(text - start);
	return text;
}

/* Matches literal text up to the pattern's next operator, or `limit` characters of it. */
static const char *match_literal(const struct attempt *attempt, const char **pattern,
                                 const char *text, size_t limit)
{
	for (; **pattern && **pattern != '*' && **pattern != '{' && limit; ++*pattern) {
		if (**pattern == '$' && !(*pattern)[1])
			break;
		if (!folded(attempt, **pattern))
			continue;
		text = pass_over(attempt, text);
		if (folded(attempt, *text) != folded(attempt, **pattern)) {
			attempt->match->ran_out |= !*text;
			return NULL;
		}
		text++;
		limit--;
	}
	return text;
}

static bool starts_again(const struct attempt *attempt, const char *text)
{
	const char *pattern = attempt->pattern;

	return folded(attempt, *text) && match_literal(attempt, &pattern, text, START_LEN);
}

static bool match_rest(struct attempt *attempt, const char *pattern, const char *text);

/* NOLINTBEGIN(misc-no-recursion): one level for each operator of a pattern */

/* Returns where the gap ends, or NULL. It stops if the message starts again on a later line. */
static const char *match_gap(struct attempt *attempt, const char *rest, const char *text)
{
	bool same_line = true;

	attempt->match->ran_out |= !*text;
	if (!*rest) {
		const char *end = text;

		while (*end && end - text < GAP_MAX && *end != '\r' && *end != '\n')
			end++;
		attempt->match->cost += (size_t)(end - text);
		return attempt->match->end = end;
	}
	for (const char *at = text; *at && at - text <= GAP_MAX; at++) {
		same_line &= *at != '\r' && *at != '\n';
		attempt->match->ran_out |= !at[1];
		attempt->match->cost++;
		if (!folded(attempt, *at))
			continue;
		if (match_rest(attempt, rest, at))
			return at;
		if (!same_line && starts_again(attempt, at))
			break;
	}
	return NULL;
}

static const char *last_word_end(const struct attempt *attempt, const char *text, bool digits)
{
	const char *end = text;

	while (end - text < WORD_MAX &&
	       (digits ? char_in(*end, DIGITS) : folded(attempt, *end) != 0))
		end++;
	attempt->match->cost += (size_t)(end - text);
	while (end > text && char_in(end[-1], ".,;:)"))
		end--;
	return end > text ? end : NULL;
}

/* Takes the shortest word after which the rest matches. A wrapped line may break it. */
static const char *match_word(struct attempt *attempt, const char *rest, const char *text,
                              bool digits)
{
	attempt->match->ran_out |= !*text;
	if (!*pass_over(attempt, rest))
		return attempt->match->end = last_word_end(attempt, text, digits);
	for (const char *at = text; at - text < WORD_MAX;) {
		if (char_in(*at, BREAKS))
			at = pass_over(attempt, at);
		attempt->match->ran_out |= !*at;
		if (digits ? !char_in(*at, DIGITS) : !folded(attempt, *at))
			return NULL;
		at++;
		if ((*pass_over(attempt, rest) != '*' || !folded(attempt, *at)) &&
		    match_rest(attempt, rest, at))
			return at;
	}
	return NULL;
}

static bool match_capture(struct attempt *attempt, const char *pattern, const char *text)
{
	const char *rest = strchr(pattern, '}') + 1;
	size_t index = attempt->match->count++;
	const char *start = pass_over(attempt, text);
	const char *end = rest[-2] == '*' ? match_gap(attempt, rest, start)
	                                  : match_word(attempt, rest, start, rest[-2] == '#');

	if (end)
		attempt->match->captures[index] = (struct capture){ pattern + 1, start, end };
	else
		attempt->match->count = index;
	return end != NULL;
}

static bool match_rest(struct attempt *attempt, const char *pattern, const char *text)
{
	/* The cost bounds the backtracking. */
	text = attempt->match->cost < COST_MAX ? match_literal(attempt, &pattern, text, (size_t)-1)
	                                       : NULL;
	if (!text)
		return false;
	if (*pattern == '*')
		return match_gap(attempt, pattern + 1, text) != NULL;
	if (*pattern == '{')
		return attempt->match->count < CAPTURES_MAX &&
		       match_capture(attempt, pattern, text);
	attempt->match->end = text;
	return !*pattern ||
	       !(char_in(*text, ALNUM "_") || (*text == '.' && char_in(text[1], ALNUM "_")));
}

/* NOLINTEND(misc-no-recursion) */

size_t pattern_literals(const char *pattern, bool whole)
{
	size_t count = 0;

	for (; *pattern && (whole || !char_in(*pattern, "*{")); pattern += *pattern != '\0') {
		if (*pattern == '{')
			pattern = strchrnul(pattern, '}');
		else
			count += *pattern != '*' && pattern_alphabet()[(unsigned char)*pattern];
	}
	return count;
}

const char *pattern_fault(const char *pattern)
{
	size_t captures = 0;

	for (const char *at = pattern; (at = strchr(at, '{')); at++, captures++) {
		size_t name = strspn(at + 1, LOWER "_");

		if (!name || at[1 + name + char_in(at[1 + name], "#*")] != '}')
			return "a capture is not closed, or has no name";
	}
	/* Every line that ends in a number could be the wrapped start of such a message. */
	if (isdigit((unsigned char)*pattern))
		return "it starts with a digit";
	if (captures > CAPTURES_MAX)
		return "it has too many captures";
	return pattern_literals(pattern, false) < ANCHOR_LEN
	               ? "its start is too short, and needs seven literal characters"
	               : NULL;
}

bool pattern_match(const char *pattern, const char *text, struct match *match)
{
	struct attempt attempt = { pattern, pattern_alphabet(), match };

	match->count = match->cost = 0;
	match->ran_out = false;
	return match_rest(&attempt, pattern, text);
}

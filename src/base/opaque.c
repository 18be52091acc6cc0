/* Finds secret keys by how random they look, where no name or context marks them. */

/*
 * No list has every form of key, so a long token counts as secret unless it reads like words or is
 * of a public kind. A token is cut into runs of letters and digits. Words use common pairs of
 * letters, while random text keeps changing case and has digits within it.
 */
#include <ctype.h>
#include <string.h>

#include "base/secrets.h"
#include "knowledge.h"

/* Base64 and URLs join runs with these, and a terminal can wrap a key. */
#define JOINTS "/+-_~.%\r\n"

enum {
	WORD_MIN = 3,
	DIGEST_MIN = 7,
	RUN_MIN = 16,
	HEX_MIN = 20,
	NUMBER_MAX = 20,
	PIECE_MIN = 12,
	ODDNESS_OF_KEY = 16,
	PREFIXED_MIN = 12
};

/*
 * For each letter from a to z, those that commonly follow it. They cover 97% of the pairs in the
 * words of CPython's library, NumPy, SciPy and JAX, and about half of all possible pairs.
 */
static const char *const followers[] = { "bcdfgiklmnprstuvwxy",
	                                 "abcdeijlmoprstuy",
	                                 "acdefghiklmorstuy",
	                                 "abcdefgilmnoprstuvy",
	                                 "abcdefghilmnopqrstuvwxy",
	                                 "adefilorstuy",
	                                 "aceghilmnoprstu",
	                                 "aeilmnorstuy",
	                                 "abcdefgklmnoprstvxz",
	                                 "aeou",
	                                 "aeilns",
	                                 "abcdefilmnopstuvy",
	                                 "abdeilmoprstu",
	                                 "abcdefghiklmnoprstuvy",
	                                 "abcdefgiklmnoprstuvwx",
	                                 "acdehilmoprstuy",
	                                 "u",
	                                 "abcdefgiklmnoprstuvwy",
	                                 "acdefghiklmnopqrstuwy",
	                                 "abcdefhilmnoprstuvwy",
	                                 "abcdefgilmnoprst",
	                                 "aeio",
	                                 "adehinors",
	                                 "acefiptl",
	                                 "ceilmnopst",
	                                 "aeio" };

struct run {
	const char *start;
	size_t len;
	long oddness; /* it is below zero for words */
	size_t digits;
	bool lower, upper;
};

static long oddness_of_pair(unsigned char first, unsigned char second)
{
	/* Shapes are written as 8x128. */
	if (isdigit(first) || isdigit(second))
		return (isdigit(first) && isdigit(second)) || first == 'x' || second == 'x' ? 0 : 2;
	if (islower(first) && isupper(second))
		return 2;
	return strchr(followers[tolower(first) - 'a'], tolower(second)) ? -1 : 3;
}

static struct run run_at(const char *text)
{
	const unsigned char *at = (const unsigned char *)text;
	struct run run = { text, .len = 0 };

	for (; isalnum(at[run.len]); run.len++) {
		run.lower |= islower(at[run.len]) != 0;
		run.upper |= run.len && isupper(at[run.len]);
		run.digits += isdigit(at[run.len]) != 0;
		run.oddness += run.len ? oddness_of_pair(at[run.len - 1], at[run.len]) : 0;
	}
	return run;
}

/* A few random letters can look like a word, so a short run must have only common pairs. */
static bool is_word(struct run run)
{
	const char *end = run.start + run.len;
	struct run next = run_at(run.len == WORD_MIN && char_in(*end, JOINTS) ? end + 1 : "");

	if (run.len < WORD_MIN || run.digits || *end == '+' ||
	    (next.lower && next.upper && next.oddness > 0))
		return false;
	if (run.len < 2 * (size_t)WORD_MIN)
		return run.oddness == 1 - (long)run.len && !run.upper &&
		       (run.len > WORD_MIN || islower((unsigned char)*run.start));
	return 2 * run.oddness < 1 - (long)run.len;
}

static bool is_digest(const char *text, struct run run)
{
	const char *end = run.start;
	size_t lead = has_prefix(run.start, "git") ? 3 : *run.start == 'g';

	if (strspn(run.start + lead, HEX_DIGITS) != run.len - lead || run.len < DIGEST_MIN ||
	    end == text)
		return false;
	if (end[-1] == '+' || (end[-1] == '@' && run.len == 40))
		return true;
	while (end > text && run.start - end < 4 && !isalnum((unsigned char)end[-1]))
		end--;
	foreach (word, WORDS_DIGEST_LEADS)
		if ((size_t)(end - text) >= strlen(*word) &&
		    strncasecmp(end - strlen(*word), *word, strlen(*word)) == 0 &&
		    (end - strlen(*word) == text ||
		     !isalpha((unsigned char)*(end - strlen(*word) - 1))))
			return true;
	return false;
}

static bool is_opaque(struct run run)
{
	if (run.len < RUN_MIN || (has_prefix(run.start, "0x") && run.len <= 18))
		return false;
	if (run.digits == run.len)
		return run.len > NUMBER_MAX;
	if (strspn(run.start, HEX_DIGITS) == run.len)
		return run.len >= HEX_MIN;
	if (strspn(run.start, DIGITS "xTZ") + strlen("bf16") >= run.len) /* a shape or a time */
		return false;
	if (run.len >= 2 * (size_t)RUN_MIN && 4 * run.digits >= run.len)
		return true;
	return run.digits || (run.lower && run.upper) ? run.oddness > 0
	                                              : 3 * run.oddness > -(long)run.len;
}

static size_t uuid_length(const char *text)
{
	static const char form[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

	for (size_t i = 0; form[i]; i++)
		if (form[i] == '-' ? text[i] != '-' : !isxdigit((unsigned char)text[i]))
			return 0;
	return strlen(form);
}

/* The part after the prefix must look random, so that hf_transformers_cache is not a key. */
static size_t prefixed_key_length(const char *text)
{
	foreach (prefix, WORDS_KEY_PREFIXES) {
		const char *tail = *text == **prefix ? after_prefix(text, *prefix) : NULL;
		struct run run = run_at(or_else(tail, ""));

		if (run.len >= PREFIXED_MIN &&
		    (run.upper || run.digits || run.len >= 2 * (size_t)PREFIXED_MIN))
			return strspn(text, ALNUM "_-.");
	}
	return 0;
}

/*
 * Examines the runs from `start` up to the next word, and returns their end. Runs that are too
 * short to judge alone can add up to a key, if they mix cases as base64 does or are fairly long.
 */
static const char *mark_stretch(struct marks *marks, const char *start)
{
	const char *at = start, *end = start;
	long oddness = 0, pieces = 0;
	bool opaque = false;

	for (struct run run;
	     (run = run_at(at)).len &&
	     (uuid_length(at) || (!is_word(run) && !is_digest(marks->text, run)));) {
		bool counts = run.oddness > 0 && ((run.lower && run.upper) ||
		                                  (run.len >= PIECE_MIN && !has_prefix(at, "0x")));

		opaque |= is_opaque(run) || uuid_length(at);
		oddness += counts ? run.oddness : 0;
		pieces += counts ? (long)run.len : 0;
		/* A group of a UUID can look like a word, as "face" does. */
		end = at + (uuid_length(at) ? uuid_length(at) : run.len);
		at = end + strspn(end, JOINTS);
	}

	size_t padding = strspn(end, "=");
	bool padded = padding && !char_in(end[padding], ALNUM "'\"[{(") &&
	              pieces >= PIECE_MIN / 2 && (size_t)(end - start + (long)padding) % 4 == 0;

	if (opaque || padded ||
	    (oddness >= ODDNESS_OF_KEY && pieces >= PIECE_MIN && end - start >= RUN_MIN &&
	     run_at(start).len < (size_t)(end - start)))
		mark_secret(marks, start,
		            (size_t)(end - start) + (char_in(end[padding], ALNUM) ? 0 : padding));
	return end > start ? end : start + run_at(start).len;
}

/* Returns the length of the C++ symbol, the duration or the path of hashes at `text`, or 0. */
static size_t public_length(const char *text)
{
	size_t len = strspn(text, ALNUM "/+-_~.");

	if (has_prefix(text, "_Z") && char_in(text[2], "NTSLZG" DIGITS))
		return strspn(text, ALNUM "_.") == len ? len : 0;
	/* torch_xla writes a duration as 01h04m12s345ms678.123us. */
	if (len > 2 && len == strspn(text, DIGITS "dhmsu.") && has_prefix(text + len - 2, "us") &&
	    memchr(text, '.', len))
		return len;
	foreach (folder, WORDS_HASHED_FOLDERS)
		if (char_in(*text, "/~") && memmem(text, len, *folder, strlen(*folder)))
			return len;
	return 0;
}

void mark_opaque(struct marks *marks)
{
	const char *text = marks->text;

	for (const char *at = text; *at;) {
		size_t len =
			at == text || !isalnum((unsigned char)at[-1]) ? prefixed_key_length(at) : 0;

		mark_secret(marks, at, len);
		at += len ? len : 1;
	}
	for (const char *at = text; *at;) {
		size_t len = at == text || !char_in(at[-1], ALNUM "/+-_~.") ? public_length(at) : 0;

		at = len                           ? at + len
		     : isalnum((unsigned char)*at) ? mark_stretch(marks, at)
		                                   : at + 1;
	}
}

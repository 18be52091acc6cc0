#include "logs/quote.h"

#include <string.h>

#include "base/scrub.h"
#include "base/text.h"
#include "logs/line.h"

enum { SHOWN_BEFORE = 100, SHOWN_MAX = 400, TAIL_MAX = 4096 };

bool is_quoted_source(const char *previous_line, const char *line, const char *at)
{
	const char *code = line + strspn(line, " \t->|\"\xe2\x94\x82\x9d\xb1");
	size_t number = strspn(code, DIGITS), quotes = 0;
	bool numbered = number && number < 6 && code[number] == ' ';

	if (has_prefix(previous_line, "  File \"") && has_prefix(line, "    ") &&
	    previous_line < line)
		return true;
	code += numbered ? number + strspn(code + number, " \xe2\x94\x82") : 0;
	if (has_prefix(code, "raise ") || has_prefix(code, "warnings.warn(") ||
	    has_prefix(code, "msg = "))
		return code <= at;
	for (const char *c = code; numbered && c < at; c++)
		quotes += char_in(*c, "'\"");
	return quotes % 2 &&
	       (char_in(*code, "'\"") || char_in(code[1], "'\"") || has_prefix(code, "logg"));
}

/* A launcher's prefix starts alike on each of a message's lines. */
static bool shares_prefix(const char *line, const char *piece)
{
	return char_in(*line, "([" DIGITS) && strncmp(line, piece, 4) == 0;
}

static const char *one_line(const char *line, const char *text, const char *joint)
{
	struct strings pieces = str_words(text, "\r\n");

	foreach (piece, pieces) {
		if ((piece > pieces.items || *joint) && shares_prefix(line, *piece))
			*piece = has_prefix(line, str_trim(*piece)) ? "" : line_strip(*piece).body;
		*piece = str_trim(*piece + strspn(*piece, "> "));
	}
	return str_join(pieces, joint);
}

/* Masks before it cuts, so that no secret loses the name that marks it. */
static const char *shown_text(const char *line, const char *start, const char *end)
{
	size_t tail = strcspn(end, "\r\n");
	const char *before = scrub(str_slice(line, (size_t)(start - line)));
	const char *rest =
		one_line(line,
	                 scrub(str_slice(start, (size_t)(end - start) +
	                                                (tail < TAIL_MAX ? tail : TAIL_MAX))),
	                 " ");
	size_t len = strlen(before);

	if (len > SHOWN_BEFORE)
		before = format("...%s", strchrnul(before + len - SHOWN_BEFORE, ' '));
	else
		before += strspn(before, "> \t\xef\xbb\xbf");
	return text_shorten(scrub(format("%s%s", before, rest)), SHOWN_MAX);
}

/* Matching passes over quotes, so a gap takes in the one that closes it. */
static const char *without_closing_quote(const char *value)
{
	char *text = str_trim(value), *quote = strpbrk(text, "'\"");

	if (quote && !quote[1])
		*quote = '\0';
	return text;
}

void quote_match(struct log_hit *hit, const char *line, const char *start,
                 const struct match *match)
{
	hit->level = line_strip(str_slice(line, strcspn(line, "\r\n"))).level;
	hit->text = shown_text(line, start, match->end);
	const char *whole = str_slice(
		line,
		(size_t)(match->end - line) +
			strcspn(str_slice(match->end, strnlen(match->end, TAIL_MAX)), "\r\n"));

	for (size_t i = 0; i < match->count; i++) {
		const struct capture *capture = &match->captures[i];
		const char *name = str_until(capture->name, "}#*");
		const char *value = scrub_part(whole, whole + (capture->start - line),
		                               whole + (capture->end - line));

		value = one_line(line, value, capture->name[strlen(name)] == '*' ? " " : "");

		*list_add(&hit->values) =
			(struct variable){ name, text_shorten(scrub(without_closing_quote(value)),
			                                      SHOWN_MAX) };
	}
}

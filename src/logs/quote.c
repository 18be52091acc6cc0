/* Turns a sighting into the evidence that is shown. */
#include <string.h>

#include "base/scrub.h"
#include "base/text.h"
#include "logs/pattern.h"
#include "logs/sighting.h"

enum { SHOWN_BEFORE = 100, SHOWN_MAX = 400 };

/*
 * Masks secrets before joining the lines, because the scrubber can follow a key across a line break
 * but not across a blank.
 */
static const char *unwrapped(const char *text, const char *start, const char *end,
                             const char *joint)
{
	struct strings pieces = str_words(scrub_part(text, start, end), "\n");

	foreach (piece, pieces)
		*piece = str_trim(*piece + strspn(*piece, "> "));
	return str_join(pieces, joint);
}

static const char *shown_text(const char *text, const char *start, const char *end)
{
	const char *before = scrub_part(text, text, start);
	size_t len = strlen(before);

	if (len > SHOWN_BEFORE)
		before = format("...%s", strchrnul(before + len - SHOWN_BEFORE, ' '));
	else
		before += strspn(before, "> \t\xef\xbb\xbf");
	return text_shorten(
		format("%s%s", before, unwrapped(text, start, strchrnul(end, '\n'), " ")),
		SHOWN_MAX);
}

/* Drops a closing quote, which a captured gap includes because matching ignores quotes. */
static const char *without_closing_quote(const char *value)
{
	char *text = str_trim(value), *quote = strpbrk(text, "'\"");

	if (quote && !quote[1])
		*quote = '\0';
	return text;
}

void sighting_quote(const struct sighting *sighting, struct log_hit *hit)
{
	const char *text = sighting->text.data, *start = text + sighting->start;
	struct match match;

	/* The text that was kept can end within a very long message. */
	if (!pattern_match(sighting->anchor->pattern, start, &match))
		match = (struct match){ .end = start };
	hit->text = shown_text(text, start, match.end);
	for (const struct capture *capture = match.captures; capture < match.captures + match.count;
	     capture++) {
		const char *name = str_until(capture->name, "}#*");
		const char *value = unwrapped(text, capture->start, capture->end,
		                              capture->name[strlen(name)] == '*' ? " " : "");

		*list_add(&hit->values) =
			(struct variable){ name,
			                   text_shorten(without_closing_quote(value), SHOWN_MAX) };
	}
}

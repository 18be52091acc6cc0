/* Classifies and describes the end of a run that no known message explains. */
#include "model/ending.h"

#include "knowledge.h"

static const char everyday_exceptions[] =
	"KeyError IndexError NameError UnboundLocalError TypeError ValueError AttributeError "
	"ZeroDivisionError SyntaxError IndentationError";

bool ending_is_vague(const struct ending *ending)
{
	if (ending->kind != ENDING_EXCEPTION || ending->echo ||
	    streq(ending->text, "AssertionError"))
		return true;
	if (word_in(str_until(ending->text, ":"), "NameError UnboundLocalError"))
		return false;
	foreach (word, WORDS_OF_DEVICES)
		if (strcasestr(ending->text, *word) || strcasestr(ending->origin, *word))
			return true;
	return false;
}

bool ending_is_ordinary_bug(const struct ending *ending)
{
	return ending->in_own_code && !*ending->origin && !ending_is_vague(ending) &&
	       word_in(str_until(ending->text, ":"), everyday_exceptions);
}

const char *ending_in_words(const struct ending *ending, bool with_source)
{
	const char *source = with_source ? format("%s, ", ending->source) : "";
	const char *place =
		ending->line == UNSEEN ? "" : format("%sline %ld: ", source, ending->line);

	return format("%s%s%s%s%s", place, ending->text, is_empty(ending->more) ? "" : " ",
	              or_else(ending->more, ""),
	              *ending->frame ? format(" (%s)", ending->frame) : "");
}

struct strings ending_last_frame(const struct ending *ending)
{
	size_t start = ending->traceback.len;

	while (start && !contains(ending->traceback.items[start - 1], "File "))
		start--;
	return strings_after(ending->traceback, start ? start - 1 : ending->traceback.len);
}

/* Reads the counters of a line: steps, their totals and progress bars. */
#include <ctype.h>

#include "base/span.h"
#include "logs/line.h"

enum { NUMBER_MAX = 12 };

long line_number_at(const char *text, size_t offset)
{
	long number = 0;
	size_t digits = 0;

	for (text += offset % NUMBER_AT_START; offset && digits < NUMBER_MAX; text++) {
		if (*text >= '0' && *text <= '9')
			number = number * 10 + (*text - '0'), digits++;
		else if (*text != ',' || !digits || SPAN(text + 1, DIGITS) != 3)
			break;
	}
	return digits ? number : UNSEEN;
}

long line_total_at(const char *text, size_t offset)
{
	const char *at = text + offset % NUMBER_AT_START;

	if (!offset)
		return UNSEEN;
	while (isdigit((unsigned char)*at) || (*at == ',' && isdigit((unsigned char)at[1])))
		at++;
	at += *at == ' ';
	at += *at == '/' ? 1 : *at == 'o' && at[1] == 'f' ? 2 : 0;
	if (at == text || (at[-1] != '/' && at[-1] != 'f'))
		return UNSEEN;
	return line_number_at(text, (size_t)(at + SPAN(at, " ") - text));
}

/* The Hugging Face Trainer logs a loss of NaN as 0, beside a gradient of NaN. */
bool line_has_finite_loss(const char *text, const struct line *line)
{
	const char *value = text + line->loss;

	return (unsigned)(value[*value == '-'] - '0') < 10 &&
	       (*value != '0' || char_in(value[SPAN(value, "0.")], DIGITS) ||
	        !contains(value, "nan"));
}

/* tqdm writes " 42%|####  | 420/1000 [07:42<10:40". Returns its count, or NULL. */
const char *line_bar_count(const char *text)
{
	const char *start = strstr(text, "%|"), *end = start ? strchr(start + 2, '|') : NULL;

	return end && end[1] == ' ' ? end + 1 + SPAN(end + 1, " ") : NULL;
}

/* Finds the count in Keras's "12/12 - 2s - loss: 0.4", which line_strip() takes for a prefix. */
static uint16_t leading_count(const char *text, size_t body)
{
	const char *slash = memrchr(text, '/', body + SPAN(text + body, "\b" DIGITS) + 1),
		   *start = slash;

	while (start && start > text && isdigit((unsigned char)start[-1]))
		start--;
	if (start == slash || slash[1 + SPAN(slash + 1, DIGITS)] != ' ' ||
	    start - text > PREFIX_REACH || (start > text && start[-1] == '/'))
		return 0;
	return start == text ? NUMBER_AT_START : (uint16_t)(start - text);
}

/* CLU writes the step as "[700] " between absl's prefix and the metrics. */
static uint16_t bracketed_step(const char *text, const struct line *line)
{
	const char *open = line->time && line->loss ? memrchr(text, '[', line->body) : NULL;
	size_t digits = open ? SPAN(open + 1, DIGITS) : 0;

	return digits && open > text + line->time && has_prefix(open - 2, "] [") &&
	                       open + digits + strlen("[] ") == text + line->body
	               ? (uint16_t)(open + 1 - text)
	               : 0;
}

void line_read_progress(const char *text, struct line *line)
{
	const char *count = line_bar_count(text), *found = text + line->body;

	line->step = line->step ? line->step : bracketed_step(text, line);
	if (count && isdigit((unsigned char)*count) && count - text < CUE_REACH) {
		line->kind = LINE_PROGRESS;
		line->step = line->bar = (uint16_t)(count - text);
		if (line->epoch)
			line->signs |= SIGN_TRAINING;
	} else if (line->kind == LINE_PROGRESS && !line->step && contains(text, "/step")) {
		line->step = leading_count(text, line->body);
		line->signs |= SIGN_BARE_COUNT;
	} else if (line->step &&
	           !has_prefix(text + line->step + SPAN(text + line->step, DIGITS "/"), " : ")) {
		/* Docker's "Step 2/9 : RUN" is no training. */
		line->signs |= SIGN_TRAINING;
	}
	if ((has_prefix(found, "found ") || has_prefix(found, "Found ")) &&
	    isdigit((unsigned char)found[6]) && contains(found, " devices")) {
		line->signs |= SIGN_VARIES;
		line->kind = line_number_at(found, 6) > 1 ? LINE_STARTED : line->kind;
	}
}

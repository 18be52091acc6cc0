/* Lays out paragraphs, commands and fixes for an 80-column screen. */
#include <string.h>

#include "base/text.h"
#include "render/render.h"

void add_wrapped(struct buf *out, const char *lead, size_t indent, const char *text)
{
	struct strings words = str_words(text, " ");
	size_t column = contains(lead, "\x1b") ? indent : text_width(lead);

	buf_add(out, lead);
	foreach (word, words) {
		bool first = word == words.items;

		if (!first && column + 1 + text_width(*word) > SCREEN_WIDTH) {
			buf_printf(out, "\n%*s", (int)indent, "");
			column = indent;
		} else if (!first) {
			buf_add_char(out, ' ');
			column++;
		}
		buf_add(out, *word);
		column += text_width(*word);
	}
	while (out->len && out->data[out->len - 1] == ' ')
		out->len--;
	buf_add_char(out, '\n');
}

/* The last blank outside quotes within `room` columns, else the first one, else NULL. */
static const char *break_point(const char *line, size_t room)
{
	const char *best = NULL;
	char quote = 0;

	for (const char *at = line + strspn(line, " ");
	     *at && (!best || (size_t)(at - line) <= room); at++) {
		if (*at == '\\' && quote != '\'' && at[1])
			at++;
		else if (quote ? *at == quote : char_in(*at, "'\""))
			quote = (char)(quote ? 0 : *at);
		else if (*at == ' ' && !quote)
			best = at;
	}
	return best;
}

static void add_shell_line(struct buf *out, const char *line, size_t indent)
{
	const char *cut;

	for (size_t margin = indent;; margin = indent + 2, line = cut + 1) {
		size_t room = SCREEN_WIDTH - margin;

		cut = strlen(line) > room ? break_point(line, room - 2) : NULL;
		if (!cut) {
			buf_printf(out, "%*s%s\n", (int)margin, "", line);
			return;
		}
		buf_printf(out, "%*s%.*s \\\n", (int)margin, "", (int)(cut - line), line);
	}
}

void add_step(struct buf *out, const struct step *step, size_t indent)
{
	const char *command = step_command(step);
	struct strings lines = str_words(command, "\n");
	bool breakable = !step_is_python(step) && !(step->via.len && lines.len > 1);

	foreach (line, lines) {
		if (breakable)
			add_shell_line(out, *line, indent);
		else
			buf_printf(out, "%*s%s\n", (int)indent, "", *line);
	}
}

const char *workers_prefix(const struct finding *finding)
{
	if (!finding->workers.len)
		return "";
	return format("worker%s %s: ", finding->workers.len == 1 ? "" : "s",
	              words_ranges(finding->workers));
}

void add_fix(struct buf *out, const struct fix *fix, const char *lead)
{
	struct strings snippet = str_words(fix->snippet, "\n");

	if (!fix->summary)
		return;
	add_wrapped(out, lead, 2, fix->summary);
	foreach (line, snippet)
		buf_printf(out, "    %s\n", *line);
	foreach (step, fix->steps) {
		if (step->label || (snippet.len && step == fix->steps.items))
			add_wrapped(
				out, "  ", 2,
				or_else(step->label, "You can also set the limit with a command:"));
		add_step(out, step, 4);
	}
	foreach (note, fix->notes)
		add_wrapped(out, "  ", 2, *note);
}

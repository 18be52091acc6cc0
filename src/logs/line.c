/* Classifies one line of a log as a failure, part of a traceback, progress or plain text. */

/* The signal banners come from Abseil's failure_signal_handler.cc. */
#include "logs/line.h"
#include "base/span.h"

#include <ctype.h>
#include <signal.h>
#include <string.h>

enum { FOLDED_MAX = 120 };

/* clang-format off */
static const struct {
	int number;
	const char *name, *shell_word;
} signals[] = {
	{ SIGKILL, "sigkill", "killed" },
	{ SIGTERM, "sigterm", "terminated" },
	{ SIGABRT, "sigabrt", "aborted" },
	{ SIGSEGV, "sigsegv", "segmentation fault" },
	{ SIGBUS, "sigbus", "bus error" },
	{ SIGILL, "sigill", "illegal instruction" },
	{ SIGFPE, "sigfpe", "floating point exception" },
	{ SIGHUP, "sighup", "hangup" },
	{ SIGINT, "sigint", "keyboardinterrupt" },
};
/* clang-format on */

/*
 * Returns where a shell would name a signal, as in "Killed", "run.sh: line 12: 8812 Killed" or
 * "zsh: killed", or NULL.
 */
static const char *shell_report(const char *body, const char *folded)
{
	const char *numbered = strstr(folded, ": line ");
	const char *at = numbered ? numbered + strlen(": line") : after_prefix(folded, "zsh:");

	if (at)
		return at + SPAN(at, DIGITS ": ");
	return isupper((unsigned char)*body) ? folded : NULL;
}

static bool reports(const char *report, const char *folded, const char *word)
{
	const char *rest = after_prefix(report, word);

	return rest && (!rest[SPAN(rest, " \",")] || has_prefix(rest, "  ") ||
	                has_prefix(rest, " (core dumped") || (report != folded && *rest == ' '));
}

static void read_signal(const char *body, struct line *line)
{
	char folded[FOLDED_MAX + 1];
	size_t len = strnlen(body, FOLDED_MAX);

	if (!char_in(*body, "KTASBIFH*z") && !memmem(body, len, ": line ", strlen(": line ")))
		return;
	for (size_t i = 0; i < len; i++)
		folded[i] = (char)tolower((unsigned char)body[i]);
	folded[len] = '\0';

	const char *banner = after_prefix(folded, "*** "),
		   *python = after_prefix(folded, "fatal python error: ");
	const char *report = shell_report(body, folded);

	foreach_array (row, signals) {
		if ((banner && has_prefix(banner, row->name)) ||
		    (python && has_prefix(python, row->shell_word)) ||
		    (*folded == 's' && streq(folded, row->name)) ||
		    (report && *report == *row->shell_word &&
		     reports(report, folded, row->shell_word))) {
			line->kind = LINE_SIGNAL;
			line->signal = (uint8_t)row->number;
		}
	}
}

static bool ends_with(const char *end, size_t len, const char *suffix)
{
	return len >= strlen(suffix) && has_prefix(end - strlen(suffix), suffix);
}

static enum line_kind exception_kind(const char *body)
{
	size_t len = 0;

	while (isalnum((unsigned char)body[len]) || body[len] == '_' || body[len] == '.')
		len++;

	const char *end = body + len, *dot = memrchr(body, '.', len), *name = dot ? dot + 1 : body;

	/* Ray writes RayTaskError(ValueError). */
	if (*end == '(' && ends_with(end, len, "TaskError"))
		return LINE_EXCEPTION;
	name += *name == '_';
	if ((*end && *end != ':') || end[*end == ':'] == ':' || !isupper((unsigned char)*name) ||
	    !strpbrk(name, LOWER) || ends_with(end, len, "Warning") || has_prefix(body, "Error:"))
		return LINE_PLAIN;
	/* "MeanSquaredError: 0.0123" is a metric. accelerate gives an empty RuntimeError as a
	 * cause. */
	if (streq(body, "Error") || streq(body, "RuntimeError") ||
	    (*end == ':' && strchr(end, '.') && made_of(end + 1, DIGITS " .e-")))
		return LINE_NAMED;
	if (ends_with(end, len, "Error") || ends_with(end, len, "Exception") ||
	    ends_with(end, len, "ExceptionGroup") || (dot && *end && memchr(body, '.', len) != dot))
		return LINE_EXCEPTION;
	return *end || streq(body, "StopIteration") ? LINE_NAMED : LINE_PLAIN;
}

/* Whether the line starts with a status code, as in "RESOURCE_EXHAUSTED: ...". */
static bool is_status(const char *body)
{
	size_t len = isupper((unsigned char)*body) ? SPAN(body, UPPER "_") : 0;

	return body[len] == ':' &&
	       (memchr(body, '_', len) || has_prefix(body, "INTERNAL:") ||
	        has_prefix(body, "UNAVAILABLE:") || has_prefix(body, "UNIMPLEMENTED:") ||
	        has_prefix(body, "UNKNOWN:")) &&
	       (!memchr(body, '_', len) || strpbrk(body + len, LOWER)) &&
	       !has_prefix(body, "TPU_") && !has_prefix(body, "XLA_");
}

static bool is_frame(const char *body)
{
	const char *number = strstr(body, ".py:");

	if (has_prefix(body, "File ") || has_prefix(body, "Cell In"))
		return number || strstr(body, ", line ");
	/* rich writes "t.py:12 in f", and pytest "t.py:12: in f". */
	if (number && !memchr(body, ' ', (size_t)(number - body)))
		return has_prefix(number + 4 + SPAN(number + 4, DIGITS ":"), " in ");
	return char_in(*body, "/~<") &&
	       (strstr(body, ".py in ") || has_prefix(body, "<ipython-input"));
}

static void read_status(const char *text, struct line *line)
{
	long status = line_number_at(text, line->step);

	status += text[line->step - 1] == '-' ? 128 : 0;
	line->kind = status ? LINE_LAUNCHER : LINE_SUCCESS;
	foreach_array (row, signals) {
		if (status == 128 + row->number) {
			line->kind = LINE_SIGNAL;
			line->signal = (uint8_t)row->number;
		}
	}
}

static enum line_kind kind_of_words(const char *text, const struct line *line, enum line_kind kind)
{
	/* wandb's summary repeats the last step and loss even if the run has failed. */
	if (kind == LINE_NAMED ||
	    (kind >= LINE_PROGRESS && has_prefix(text + line->body, "wandb:")))
		return LINE_PLAIN;
	if (kind == LINE_FINISH &&
	    (line->signs & SIGN_UNFINISHED || contains(text + line->body, "%") ||
	     (line->epoch && !contains(text, "train_runtime")) || line->level >= LEVEL_ERROR ||
	     strcasestr(text + line->body, "error") || strcasestr(text + line->body, "fail") ||
	     strcasestr(text + line->body, "tokenizer")))
		return LINE_PLAIN;
	return kind == LINE_PROGRESS && line->signs & SIGN_TROUBLE ? LINE_PLAIN : kind;
}

struct line line_read(const char *text)
{
	struct line line = line_strip(text);
	const char *body = text + line.body;
	enum line_kind by_cue = kind_of_words(text, &line, line_read_cues(text, &line));
	enum line_kind by_name = by_cue == LINE_TRACEBACK ? LINE_PLAIN : exception_kind(body);

	if (is_frame(body) || (*text == '[' && has_prefix(body, "in ") && contains(text, "](http")))
		line.kind = LINE_FRAME;
	else if (by_name == LINE_EXCEPTION)
		line.kind = LINE_EXCEPTION;
	else if (line.level == LEVEL_FATAL)
		line.kind = LINE_FATAL;
	else if (by_cue == LINE_STATUS)
		read_status(text, &line);
	else if ((by_cue == LINE_PLAIN || by_cue == LINE_PROGRESS) &&
	         (line.level == LEVEL_ERROR || is_status(body)))
		line.kind = LINE_ERROR;
	else
		line.kind = (uint8_t)(by_cue ? by_cue : by_name);
	if (line.kind == LINE_PLAIN || line.kind == LINE_NAMED || line.kind == LINE_PROGRESS)
		line_read_progress(text, &line);
	/* A report speaks of steps in Markdown's code spans, and that is no progress. */
	if (line.kind == LINE_PROGRESS && text[strspn(text, "> \t-")] == '`' &&
	    has_suffix(text, "`"))
		line.kind = LINE_PLAIN;
	read_signal(body, &line);
	return line;
}

size_t glued_bar_length(const char *text)
{
	const char *count = line_bar_count(text), *end = count ? strchr(count, ']') : NULL;

	if (end)
		return end[1 + SPAN(end + 1, " ]")] ? (size_t)(end + 1 - text) : 0;
	/* Other bars have no fixed end, but a shell's word for a signal is the end of its line. */
	for (const char *at = text + 1; *text && *(at += SPAN_UNTIL(at, "KTSABI")); at++) {
		struct line rest = { 0 };

		if (char_in(at[-1], DIGITS "]%") && !strchr(at, ':'))
			read_signal(at, &rest);
		if (rest.signal || at - text > CUE_REACH)
			return rest.signal ? (size_t)(at - text) : 0;
	}
	return 0;
}

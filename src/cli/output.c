/* Writes results, errors, status lines and questions to where each belongs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/fs.h"
#include "base/save.h"
#include "base/scrub.h"
#include "base/text.h"
#include "cli/cli.h"

static bool status_shown;

static bool is_capable_terminal(int fd)
{
	return isatty(fd) && !streq(getenv("TERM"), "dumb");
}

void show_status(const char *text)
{
	if (!is_capable_terminal(STDERR_FILENO) || (!*text && !status_shown))
		return;
	fprintf(stderr, "\r%s\x1b[K", text_shorten(text_printable(scrub(text)), SCREEN_WIDTH - 1));
	status_shown = *text != '\0';
}

int fail(const char *message, ...)
{
	va_list args;

	va_start(args, message);
	show_status("");
	fprintf(stderr, "tpudoctor: %s\n", text_printable(scrub(vformat(message, args))));
	va_end(args);
	return EXIT_USAGE;
}

void tell(const char *message, ...)
{
	struct buf out = { 0 };
	va_list args;

	va_start(args, message);
	add_wrapped(&out, "", 2, text_printable(scrub(vformat(message, args))));
	va_end(args);
	show_status("");
	fputs(buf_text(&out), stderr);
}

void show_wait(const char *text)
{
	const double time_between_lines = 15;
	static double next_line;

	if (is_capable_terminal(STDERR_FILENO)) {
		show_status(text);
	} else if (*text && clock_now() >= next_line) {
		next_line = clock_now() + time_between_lines;
		tell("%s.", text);
	}
}

bool can_prompt(const struct model *m)
{
	return isatty(STDIN_FILENO) && isatty(STDERR_FILENO) && !getenv("JPY_PARENT_PID") &&
	       !(m && m->notebook);
}

bool ask_yes(const char *question)
{
	char answer[64];

	fprintf(stderr, "%s [y/N] ", text_printable(scrub(question)));
	return fgets(answer, sizeof(answer), stdin) &&
	       word_in(str_lower(str_trim(answer)), "y yes");
}

static struct style style_for(const struct invocation *call, int fd)
{
	bool screen = !call->output && is_capable_terminal(fd);

	return (struct style){
		.color = call->color == COLOR_ALWAYS ||
		         (call->color == COLOR_AUTO && screen && is_empty(getenv("NO_COLOR"))),
		.verbose = call->verbose,
		.indented = !call->output && isatty(fd),
	};
}

int write_file(const char *path, const char *text)
{
	const char *fault = save_text(path, text);

	return fault ? fail("cannot write %s: %s.", path, fault) : 0;
}

int emit(const struct invocation *call, const char *text, int code)
{
	show_status("");
	if (call->output && !streq(call->output, "-"))
		return write_file(call->output, text) ? EXIT_USAGE : code;

	/* Under `run`, standard output is the command's. */
	bool aside = call->command && call->command->wraps_command && !call->help;
	int result = write_all(aside ? STDERR_FILENO : STDOUT_FILENO, text, strlen(text));

	return result < 0 ? fail("cannot write to standard output: %s.", strerror(-result)) : code;
}

int emit_either(const struct invocation *call, const char *text, const cJSON *json, int code)
{
	if (call->format == FORMAT_JSON)
		text = json_print(json, style_for(call, STDOUT_FILENO).indented);
	return emit(call, text, code);
}

const struct result *shown(const struct invocation *call, const struct result *result)
{
	return publish(result, call->redact, call->remarks);
}

int emit_result(const struct invocation *call, const struct result *result)
{
	static render_fn *const renderers[] = {
		[FORMAT_TEXT] = render_text,
		[FORMAT_JSON] = render_json,
		[FORMAT_MARKDOWN] = render_markdown,
		[FORMAT_JUNIT] = render_junit,
		[FORMAT_PROMETHEUS] = render_prometheus,
		[FORMAT_LINE] = render_line,
	};
	struct style style =
		style_for(call, call->command->wraps_command ? STDERR_FILENO : STDOUT_FILENO);

	return emit(call, renderers[call->format](shown(call, result), &style),
	            verdict_exit_code(result->verdict));
}

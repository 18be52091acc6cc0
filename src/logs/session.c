/* Follows a pytest session, as pytest's terminal.py prints it. */

/*
 * Each test counts as a run of its own. If the session passes, nothing that its tests printed
 * counts as a failure.
 */
#include <ctype.h>
#include <string.h>

#include "logs/source.h"

enum { TEST_NAME_MAX = 200 };

/* Returns the title of "=== title ===", or NULL. */
static const char *title_of(const struct record *record, char rule)
{
	const char *text = record->text + record->line.body, *end = record->text + record->len;

	if (*text != rule || end[-1] != rule)
		return NULL;
	while (*text == rule)
		text++;
	return *text == ' ' && text[1] != rule ? text + 1 : NULL;
}

/*
 * Finds the totals, as in "1 failed, 4 passed in 2.10s". Without the "===" around them,
 * line_strip() has taken the first count for a prefix.
 */
static const char *totals_in(const struct record *record)
{
	const char *title = title_of(record, '='), *body = record->text + record->line.body;
	const char *words = title && isdigit((unsigned char)*title)
	                            ? title + strspn(title, DIGITS " ")
	                    : body - record->text > 1 && isdigit((unsigned char)body[-2]) ? body
	                                                                                  : "";
	const char *time = has_prefix(words, "passed") || has_prefix(words, "failed") ||
	                                   has_prefix(words, "error")
	                           ? strstr(words, " in ")
	                           : NULL;

	return time && isdigit((unsigned char)time[4]) &&
	                       time[4 + strspn(time + 4, DIGITS ".")] == 's'
	               ? words
	               : NULL;
}

static void begin_run(struct source *source, struct writer *writer, const char *test, size_t len)
{
	story_take(source, writer);
	writer->test = test ? str_slice(test, len < TEST_NAME_MAX ? len : TEST_NAME_MAX) : NULL;
}

static void end_session(struct source *source, struct writer *writer, struct record *record,
                        const char *totals)
{
	bool passed = has_prefix(totals, "passed") && !contains(totals, "error") &&
	              !source->writers.was_interrupted;
	/* `pytest -q` prints no opening line, so an earlier crash may be another program's. */
	bool failed_before = writer->session == OUTSIDE_SESSION && writer->state >= FAILED &&
	                     writer->episode->is_uncaught;

	if (!passed || failed_before)
		begin_run(source, writer, NULL, 0);
	writer->session = OUTSIDE_SESSION;
	source->writers.was_interrupted = false;
	record->line.kind = passed ? LINE_PLAIN : LINE_LAUNCHER;
	if (passed) {
		writer_outlive(writer, record->order);
		writer->state = FINISHED;
		writer->open_death = 0;
		writer->started = record->order;
		source->writers.session_passed = source->writers.session_start ? record->order : 0;
	}
}

static void begin_part(struct source *source, struct writer *writer, const struct record *record,
                       const char *title)
{
	bool shows_failures = has_prefix(title, "FAILURES") || has_prefix(title, "ERRORS");

	if (has_prefix(title, "test session starts")) {
		if (writer->state >= FAILED)
			begin_run(source, writer, NULL, 0);
		writer->session = IN_TESTS;
		source->writers.session_start = record->order;
	} else if (shows_failures || writer->session != OUTSIDE_SESSION ||
	           has_prefix(title, "short test summary")) {
		/* What passing tests have printed cannot be the cause of a failure. */
		if (writer->session == IN_TESTS || writer->session == IN_OTHER_PART)
			writer_outlive(writer, record->order);
		if (writer->test || writer->state >= FAILED)
			begin_run(source, writer, NULL, 0);
		writer->session = shows_failures                            ? IN_FAILURE
		                  : has_prefix(title, "short test summary") ? IN_SUMMARY
		                                                            : IN_OTHER_PART;
	}
}

/* Reads "FAILED tests/a.py::test_b - ValueError: text", which is all that --tb=no shows. */
static void take_summary(struct source *source, struct writer *writer, struct record *record)
{
	const char *name = or_else(
		after_prefix(record->text + record->line.body, "FAILED "),
		record->line.level == LEVEL_ERROR ? record->text + record->line.body : NULL);
	const char *reason = name ? strstr(name, " - ") : NULL;

	if (!reason) {
		record->text += record->len;
	} else {
		begin_run(source, writer, name, (size_t)(reason - name));
		record->text = reason + strlen(" - ");
	}
	record->len = strlen(record->text);
	record->line = line_read(record->text);
}

void session_take(struct source *source, struct writer *writer, struct record *record)
{
	bool in_failures = writer->session == IN_FAILURE || writer->session == IN_CAPTURE;
	const char *title;

	if (totals_in(record)) {
		end_session(source, writer, record, totals_in(record));
	} else if (title_of(record, '!')) {
		source->writers.was_interrupted = true;
	} else if ((title = title_of(record, '='))) {
		begin_part(source, writer, record, title);
	} else if (in_failures && (title = title_of(record, '_')) && strstr(title, " _")) {
		begin_run(source, writer, title, (size_t)(strrchr(title, ' ') - title));
		writer->session = IN_FAILURE;
	} else if (in_failures && contains(record->text, "- Captured ")) {
		writer->session = IN_CAPTURE;
	} else if (writer->session == IN_SUMMARY) {
		take_summary(source, writer, record);
	} else if (writer->session == IN_FAILURE && record->line.level == LEVEL_ERROR &&
	           has_prefix(record->text + record->line.body, "assert ")) {
		record->line.kind =
			LINE_EXCEPTION; /* pytest leaves out the name of an AssertionError. */
	} else if (writer->session == IN_CAPTURE && writer->state == FAILED) {
		record->line.kind = LINE_PLAIN; /* The test printed this before it failed. */
	}
}

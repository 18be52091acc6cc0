/*
 * Failures with no sign of life between them are one episode. The ending is the last failure of the
 * last episode that is no echo of another, unless the run outlived that episode too.
 */
#include "logs/story.h"

#include <signal.h>
#include <string.h>

#include "base/scrub.h"
#include "base/text.h"
#include "logs/line.h"

/* Up to one buffer of standard output can be flushed after the traceback that ended a program. */
enum { FLUSHED_LATE = 8192, ENDING_SHOWN = 1000 };

struct failure {
	struct line line;
	struct span span;
	const char *at, *origin;
	long number;
};

struct reader {
	struct story story;
	struct failure ending, error; /* `at` is NULL if there is none */
	struct span traceback;        /* the one that is open, or the first of its chain */
	struct span last_traceback;
	const char *origin; /* the first exception of that chain */
	bool in_frames, chained, ignored, retried;
	size_t progress; /* bytes of it since the last failure */
	long number, time;
};

const char *next_line(const char *at, char line[static LINE_KEPT])
{
	size_t len = strcspn(at, "\r\n"), kept = len < LINE_KEPT ? len : LINE_KEPT - 1;

	memcpy(line, at, kept);
	line[kept] = '\0';
	return at + len + (at[len] != '\0');
}

static void close_span(struct reader *r, struct span next)
{
	if (r->ending.at && !r->ending.span.end && !r->ending.line.echo) {
		r->ending.span.end = next.start;
		r->ending.span.end_line = next.first_line;
	}
}

static void take_failure(struct reader *r, struct line line, const char *at)
{
	struct span span =
		r->traceback.start ? r->traceback : (struct span){ at, .first_line = r->number };
	bool follows = r->ending.at && !r->retried;

	/* An abort or a SIGTERM after a failure is its clean-up. A shell's "Killed" never is.
	 */
	if (follows && line.kind == LINE_SIGNAL)
		line.echo = line.signal != SIGKILL || has_prefix(line.body, "SIG");
	line.echo |= r->ignored ||
	             (follows && line.kind == LINE_FATAL && r->ending.line.kind == LINE_FATAL);
	line.time = r->time;
	if (follows && line.echo)
		close_span(r, span.start > r->ending.at
		                      ? span
		                      : (struct span){ at, .first_line = r->number });
	else if (!r->ignored)
		r->ending = (struct failure){ line, span, at, r->chained ? r->origin : NULL,
			                      r->number };
	/* Such a slip in a handler is a bug of its own, whatever the handler had caught. */
	if (r->chained && r->ending.at == at &&
	    (has_prefix(line.body, "NameError") || has_prefix(line.body, "UnboundLocalError")))
		r->ending.span = r->last_traceback;
	r->origin = r->chained ? r->origin : at;
	r->traceback.start = NULL;
	r->in_frames = r->chained = r->ignored = r->retried = false;
	r->progress = 0;
}

static void take_life(struct reader *r, struct line line, struct span span)
{
	r->progress += (size_t)(span.end - span.start);
	/* A script may say "finished" whatever happened, so after an exception that counts for
	 * nothing. */
	if (r->ending.at && !r->retried && r->progress <= FLUSHED_LATE &&
	    !(line.kind == LINE_COMPLETED && r->ending.line.kind == LINE_LAUNCHER))
		return;
	r->ending.at = r->error.at = r->traceback.start = NULL;
	r->in_frames = r->chained = r->ignored = r->retried = false;
	r->story.last_part = span.end;
	r->story.alive_line = r->number;
	if (line.kind == LINE_STARTED)
		r->story.started_line = r->number;
}

static void take_line(struct reader *r, struct line line, struct span span, bool known)
{
	switch (line.kind) {
	case LINE_TRACEBACK:
	case LINE_FRAME:
		/* The frames behind a signal or a RayTaskError belong to that ending. */
		if (!r->traceback.start && (line.kind == LINE_TRACEBACK || !r->ending.at))
			r->traceback = span;
		r->last_traceback = line.kind == LINE_TRACEBACK || !r->last_traceback.start
		                            ? span
		                            : r->last_traceback;
		r->in_frames = r->traceback.start != NULL;
		break;
	case LINE_CHAIN:
		r->chained = r->ending.at && !r->ending.span.end;
		r->traceback = r->chained ? r->ending.span : r->traceback;
		break;
	case LINE_IGNORED:
		r->ignored = true;
		break;
	case LINE_ERROR:
		if (!known && !r->error.at && !contains(line.body, "dependency resolver does not"))
			r->error = (struct failure){ line, span, span.start, NULL, r->number };
		break;
	case LINE_RETRY:
		r->retried = true;
		break;
	case LINE_PROGRESS:
	case LINE_STARTED:
	case LINE_COMPLETED:
		take_life(r, line, span);
		break;
	case LINE_PLAIN:
		break;
	default:
		take_failure(r, line, span.start);
	}
}

static const char *body_at(const char *at)
{
	char line[LINE_KEPT];

	next_line(at, line);

	char *body = str_trim(line_strip(line).body), *quote = strrchr(body, '"');

	/* The end of a JSON string. */
	if (quote && quote == strchr(body, '"') && !quote[1 + strspn(quote + 1, ",}]")])
		*quote = '\0';
	return scrub_and_cut(body, ENDING_SHOWN);
}

static void tell_ending(struct reader *r, struct failure failure, const char *end)
{
	static const enum ending_kind kinds[] = {
		[LINE_TRACEBACK] = ENDING_CUT_OFF, [LINE_EXCEPTION] = ENDING_EXCEPTION,
		[LINE_FATAL] = ENDING_FATAL,       [LINE_SIGNAL] = ENDING_SIGNAL,
		[LINE_LAUNCHER] = ENDING_LAUNCHER, [LINE_ERROR] = ENDING_ERROR_LINE,
	};

	r->story.span = failure.span;
	if (!failure.span.end || failure.line.kind == LINE_ERROR) {
		r->story.span.end = end;
		r->story.span.end_line = r->number + 1;
	}
	r->story.ending_at = failure.at;
	if (failure.origin && streq(body_at(failure.origin), body_at(failure.at)))
		failure.origin = NULL;
	r->story.ending = (struct ending){
		.kind = kinds[failure.line.kind],
		.line = failure.number,
		.text = body_at(failure.at),
		.origin = failure.origin ? body_at(failure.origin) : "",
		.echo = failure.line.echo,
		.oom_kills = UNSEEN,
		.signal = failure.line.signal,
		.time = failure.line.time == UNSEEN ? r->time : failure.line.time,
	};
}

struct story story_read(const char *text, long first_line, struct numbers known_lines)
{
	struct reader r = { .story.last_part = text, .number = first_line, .time = UNSEEN };
	const char *at = text;

	while (*at) {
		char copy[LINE_KEPT];
		struct span span = { at, next_line(at, copy), .first_line = r.number };
		struct line line = line_read(copy, r.in_frames && !has_prefix(copy, "    "));

		r.time = line.time == UNSEEN ? r.time : line.time;
		at = span.end;
		if (line.kind == LINE_TRACEBACK || line.kind == LINE_FRAME)
			span.end = NULL;
		take_line(&r, line, span,
		          line.kind == LINE_ERROR && numbers_contain(known_lines, r.number));
		r.number += at[-1] == '\n';
	}
	if (!r.ending.at && r.traceback.start && !r.ignored)
		r.ending = (struct failure){
			{ .kind = LINE_TRACEBACK, .signal = UNSEEN, .time = UNSEEN },
			r.traceback,
			r.traceback.start,
			NULL,
			r.traceback.first_line
		};
	if (r.ending.at || r.error.at)
		tell_ending(&r, r.ending.at ? r.ending : r.error, at);
	return r.story;
}

enum log_place story_place(const struct story *story, long line)
{
	if (line < story->alive_line)
		return line < story->started_line ? PLACE_BEFORE_START : PLACE_OUTLIVED;
	if (story->ending.kind <= ENDING_ERROR_LINE || line < story->span.first_line)
		return PLACE_BEFORE_ENDING;
	return line < story->span.end_line ? PLACE_IN_ENDING : PLACE_AFTER_ENDING;
}

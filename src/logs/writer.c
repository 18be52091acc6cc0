/* Tracks whether each writer is running, has finished or has failed. */

/*
 * Only a writer's own records change its state.
 *
 *   State     | Progress                  | A failure of its own        | A finish
 *   ----------+---------------------------+-----------------------------+----------------------
 *   RUNNING   | no change                 | FAILED; an episode opens    | FINISHED
 *   FINISHED  | RUNNING, if it is new (1) | FAILED; an episode opens    | no change
 *   FAILED    | DOUBTFUL                  | it becomes the ending       | no change
 *   DOUBTFUL  | RUNNING, if it is new (1) | FAILED; a new episode opens | FINISHED, unless (2)
 *
 * (1) Python flushes standard output when it exits, so a little progress behind an ending or a
 *     finish may be older than that. is_new_progress() says what shows it to be new.
 * (2) A traceback that reaches the top of the program was not caught, so a finish after it
 *     was flushed late too.
 *
 * A death that a launcher has reported is outlived only by a retry or a new start. An uncaught
 * failure that is outlived without either leaves the verdict open, even if a finish follows.
 * After a failure, echoes and errors at exit change nothing. At the end DOUBTFUL counts as FAILED.
 */
#include "logs/writer.h"

#include <signal.h>
#include <string.h>

#include "base/fs.h"

enum {
	FLUSHED_LATE = 8192, /* the size of Python's buffer for standard output */
	LINE_KEPT = 2047,
	LINES_BEHIND = 16,
	TRACEBACK_MAX = 64 * KIB,
	TRACEBACK_MIN = 512,
	STEPS_WITHIN_TRACEBACK = 8,
};

/* Past this much memory for all writers, only the end of each traceback is kept. */
#define TRACEBACK_BUDGET (4 * MIB)

static struct episode *episode_of(struct writer *writer)
{
	if (!writer->episode)
		writer->episode = pool_alloc(sizeof(*writer->episode));
	return writer->episode;
}

static void set_text(struct buf *buf, const char *text, size_t len)
{
	buf->len = 0;
	buf_add_bytes(buf, text, len < LINE_KEPT ? len : LINE_KEPT);
}

/* When a traceback grows too long, its middle is dropped. */
static void keep_text(struct writers *all, struct buf *lines, const char *text, size_t len)
{
	size_t capacity = lines->capacity,
	       limit = all->kept > TRACEBACK_BUDGET ? TRACEBACK_MIN : TRACEBACK_MAX;

	if (lines->len > limit && lines->len + len >= capacity) {
		char *from = strchrnul(lines->data + limit / 4, '\n'),
		     *to = strchrnul(lines->data + lines->len - limit / 2, '\n');

		lines->len -= (size_t)(to - from);
		memmove(from, to, strlen(to) + 1);
	}
	buf_add_bytes(lines, text, len);
	all->kept += lines->capacity - capacity;
}

static void keep_line(struct writers *all, struct buf *lines, const struct record *record)
{
	keep_text(all, lines, record->text, record->len < LINE_KEPT ? record->len : LINE_KEPT);
	keep_text(all, lines, "\n", 1);
}

static void set_failure(struct failure *failure, enum ending_kind kind, const struct writer *writer,
                        const struct record *record)
{
	struct buf text = failure->text;

	set_text(&text, record->text + record->line.body, record->len - record->line.body);
	*failure = (struct failure){ kind,
		                     .number = record->number,
		                     record->order,
		                     writer->time,
		                     record->line.signal ? record->line.signal : UNSEEN,
		                     record->order,
		                     .text = text };
}

static void close_traceback(struct episode *e)
{
	e->open.kind = ENDING_NONE;
	e->open.text.len = 0;
	e->has_header = e->chained = e->ignored = e->of_thread = e->reaches_module = false;
}

void writer_outlive(struct writer *writer, long order)
{
	struct episode *e = writer->episode;

	writer->state = RUNNING;
	writer->alive = order;
	writer->signs = writer->python = 0;
	if (e) {
		e->ending.kind = e->error.kind = ENDING_NONE;
		close_traceback(e);
	}
}

static bool is_in_traceback(const struct writer *writer)
{
	return writer->episode && writer->episode->open.kind;
}

bool writer_quotes_source(const struct writer *writer, const struct record *record)
{
	if (writer->session == IN_FAILURE)
		return record->line.level != LEVEL_ERROR && record->line.indent >= 4;
	return writer->last.kind == LINE_FRAME && record->line.kind != LINE_FRAME &&
	       record->line.indent >= 4 && record->line.indent > writer->last.indent &&
	       writer->last.indent;
}

static void take_traceback_line(struct writer *writer, const struct record *record)
{
	struct episode *e = episode_of(writer);
	bool is_header = record->line.kind == LINE_TRACEBACK;

	/* The frames behind a signal or a RayTaskError belong to that ending. */
	if (!e->open.kind && !is_header && writer->state == FAILED && !e->chained)
		return;
	if (!e->open.kind) {
		e->open = (struct failure){ ENDING_CUT_OFF,
			                    .number = record->number,
			                    record->order,
			                    writer->time,
			                    UNSEEN,
			                    record->order,
			                    .text = e->open.text };
		e->progress_within = 0;
		e->is_stamped = writer->last.time && !record->line.time;
	}
	if (is_header || e->open.order == record->order)
		e->last_traceback = record->order;
	e->has_header |= is_header;
	/* Only a traceback that nothing caught starts at the top of the program. */
	if (writer->last.kind == LINE_TRACEBACK)
		e->reaches_module = contains(record->text, "in <module>") ||
		                    contains(record->text, "_run_module_as_main") ||
		                    contains(record->text, "multiprocessing/process.py");
}

/* Whether a failure only reports another one, or only follows from the one before it. */
static bool is_echo(const struct writer *writer, const struct record *record)
{
	const struct episode *e = writer->episode;
	const struct line *line = &record->line;
	bool follows = !e->retried &&
	               (writer->state == FAILED || (writer->state == DOUBTFUL && e->is_uncaught));

	/* An abort or a SIGTERM after a failure is clean-up, but a shell's "Killed" never is. */
	if (follows && line->kind == LINE_SIGNAL)
		return line->signal != SIGKILL || line->step ||
		       has_prefix(record->text + line->body, "SIG");
	return line->kind == LINE_LAUNCHER || line->signs & SIGN_ECHO ||
	       (follows &&
	        (e->of_thread || (line->kind == LINE_FATAL && e->ending.kind == ENDING_FATAL)));
}

static void become_ending(struct writers *all, struct writer *writer, const struct record *record,
                          bool echo)
{
	static const enum ending_kind kinds[] = { [LINE_EXCEPTION] = ENDING_EXCEPTION,
		                                  [LINE_FATAL] = ENDING_FATAL,
		                                  [LINE_SIGNAL] = ENDING_SIGNAL,
		                                  [LINE_LAUNCHER] = ENDING_LAUNCHER };
	struct episode *e = writer->episode;
	const char *body = record->text + record->line.body;
	long first = e->chained ? e->ending.first : e->open.kind ? e->open.order : record->order;

	if (writer->state == DOUBTFUL)
		writer->alive = writer->moved;
	if (!e->chained)
		e->origin.len = e->lines.len = 0;
	else if (!e->origin.len)
		set_text(&e->origin, e->ending.text.data, e->ending.text.len);
	keep_text(all, &e->lines, e->open.text.len ? e->open.text.data : "", e->open.text.len);
	keep_line(all, &e->lines, record);
	set_failure(&e->ending, kinds[record->line.kind], writer, record);
	/* A NameError in an except block is a bug of its own, whatever the block had caught. */
	e->ending.first = e->chained && (has_prefix(body, "NameError") ||
	                                 has_prefix(body, "UnboundLocalError"))
	                          ? e->last_traceback
	                          : first;
	e->ending.echo = echo;
	e->has_traceback = e->open.kind || record->line.kind != LINE_EXCEPTION;
	e->is_uncaught = e->reaches_module || (record->line.kind != LINE_EXCEPTION &&
	                                       record->line.kind != LINE_LAUNCHER);
	e->has_own_stamp = e->open.kind && e->is_stamped;
	e->is_warning = e->open.kind && record->line.level == LEVEL_WARNING;
	e->behind = e->progress_bytes = e->progress_lines = 0;
	e->retried = e->is_confirmed = e->was_started = false;
	writer->state = FAILED;
}

static void take_failure(struct writers *all, struct writer *writer, const struct record *record)
{
	struct episode *e = episode_of(writer);
	bool echo = is_echo(writer, record);

	if (e->ignored || record->line.signs & SIGN_AT_EXIT ||
	    (echo && writer_has_failed(writer) && !e->retried)) {
		if (writer_has_failed(writer) && !e->ending.end && !e->ending.echo)
			e->ending.end = e->open.kind ? e->open.order : record->order;
	} else {
		become_ending(all, writer, record, echo);
	}
	e->is_confirmed |= record->line.kind == LINE_LAUNCHER;
	close_traceback(e);
}

static bool is_new_progress(const struct writer *writer, const struct record *record)
{
	const struct episode *e = writer->episode;
	bool is_start = record->line.kind == LINE_STARTED;

	if (!writer_has_failed(writer))
		return is_start || writer->went_back || writer->late_bytes > FLUSHED_LATE ||
		       (!(record->line.signs & SIGN_EVALUATION) &&
		        (writer->finished_by_count
		                 ? record->line.step || record->line.epoch
		                 : record->line.time && writer->time != writer->finish_time &&
		                           record->line.step));
	if (e->is_confirmed)
		return e->retried || is_start;
	/* An exception without a traceback is one that the program caught and printed. */
	return e->retried || e->is_warning || e->progress_bytes > FLUSHED_LATE ||
	       (!e->has_traceback && (is_start || e->progress_lines > 1)) ||
	       (e->has_own_stamp && record->line.time &&
	        time_is_before(e->ending.time, writer->time));
}

/* Without a sign of a restart, the progress may be that of another process in the same stream. */
static bool may_hide_a_death(const struct writer *writer)
{
	const struct episode *e = writer->episode;

	return writer_has_failed(writer) && e->is_uncaught && !e->retried && !e->is_warning &&
	       !e->has_own_stamp && !e->was_started;
}

/*
 * A program may say "finished" on its way out, a script may echo it whatever happened, and an
 * issue's prose may say what should have happened.
 */
static bool doubts_word_of_finish(const struct writers *all, const struct writer *writer)
{
	return (writer->episode && writer->episode->error.kind) || writer->has_parts_left ||
	       (all->fences && all->fences % 2 == 0) || writer->signs & SIGN_TOLD_TO_STOP ||
	       has_prefix(writer->last_text, "echo ") ||
	       (writer_stops_short(writer) && !(writer->signs & SIGN_EARLY_STOP));
}

static void take_finish(struct writer *writer, const struct record *record, bool by_count)
{
	const struct episode *e = writer->episode;

	/* A script may say "finished" whatever happened. */
	if (writer_has_failed(writer) && !e->is_warning &&
	    (writer->state == FAILED || e->is_uncaught || e->is_confirmed))
		return;
	writer->finished_by_count =
		by_count && (writer->state != FINISHED || writer->finished_by_count);
	writer_outlive(writer, record->order);
	writer->state = FINISHED;
	writer->finish_time = writer->time;
	writer->late_bytes = 0;
}

static void take_progress(struct writers *all, struct writer *writer, const struct record *record)
{
	struct episode *e = writer->episode;

	/* Ranks without labels can print their steps into the middle of another's traceback. */
	if ((e && e->has_header && ++e->progress_within < STEPS_WITHIN_TRACEBACK) ||
	    !counting_take(writer, record))
		return;
	writer->moved = record->order;
	writer->has_progress |=
		(record->line.signs & SIGN_TRAINING) || record->line.kind == LINE_STARTED;
	writer->late_bytes += record->len;
	all->revived = all->restart;
	if (all->resumed.step == UNSEEN)
		all->resumed.step = writer->step;
	if (writer_has_failed(writer)) {
		writer->state = DOUBTFUL;
		writer->episode->progress_bytes += record->len;
		writer->episode->progress_lines++;
	}
	if (writer->state == RUNNING || is_new_progress(writer, record)) {
		if (may_hide_a_death(writer))
			writer->open_death = writer_ending(writer)->number;
		writer_outlive(writer, record->order);
		writer->started =
			record->line.kind == LINE_STARTED ? record->order : writer->started;
	}
	if (counting_is_done(writer, record))
		take_finish(writer, record, true);
}

/*
 * Corrects a line's kind by its level: an exception logged as a notice was caught. But some
 * launchers put INFO before every line, which shows when a whole traceback or a signal's report has
 * that level, and then the level is ignored.
 */
static void weigh_level(struct writer *writer, struct record *record)
{
	struct line *line = &record->line;
	bool is_info = line->level == LEVEL_INFO;

	if (line->kind == LINE_NAMED)
		line->kind =
			is_in_traceback(writer) && line->indent < 4 ? LINE_EXCEPTION : LINE_PLAIN;
	writer->has_launcher_level |=
		is_info && line->levels == 1 &&
		(line->kind == LINE_SIGNAL ||
	         (line->kind == LINE_FRAME && writer->last.level == LEVEL_INFO &&
	          writer->last.kind == LINE_TRACEBACK));
	if (is_info && line->levels == 1 && writer->has_launcher_level)
		line->level = LEVEL_UNSTATED;
	/* A script ends its helpers once the job is done, and torchrun's "signal SIGTERM" can be
	 * wrapped. */
	if (line->signal == SIGTERM &&
	    ((writer->state == FINISHED && contains(record->text, "Terminated  ") &&
	      !contains(record->text, "python")) ||
	     (streq(record->text, "SIGTERM") && writer->last.level == LEVEL_WARNING)))
		line->kind = LINE_PLAIN;
	if (line->level != LEVEL_INFO && line->level != LEVEL_WARNING)
		return;
	if (is_info && writer_has_failed(writer) && writer->episode->is_warning)
		writer_outlive(writer, record->order);
	if (line->kind == LINE_LAUNCHER || line->kind == LINE_SIGNAL)
		line->kind = LINE_ERROR;
	else if (line->kind >= LINE_EXCEPTION && line->kind <= LINE_ERROR &&
	         !(line->kind == LINE_EXCEPTION && is_in_traceback(writer)))
		line->kind = LINE_PLAIN;
}

static void keep_context(struct writers *all, struct writer *writer, const struct record *record)
{
	struct episode *e = writer->episode;

	if (e->open.kind || e->chained)
		keep_line(all, &e->open.text, record);
	else if (writer->state == FAILED && !e->ending.end && e->ending.order != record->order &&
	         e->behind < LINES_BEHIND && ++e->behind)
		keep_line(all, &e->lines, record);
}

static void take_restart(struct writers *all, struct writer *writer, const struct record *record)
{
	enum line_kind kind = record->line.kind;

	if (kind == LINE_RESTART) {
		all->restart = record->order;
		writer->open_death = 0;
	}
	if (kind == LINE_RESUME)
		all->resumed = (struct resumption){ record->order, writer->time, UNSEEN };
	writer->has_resumed |= kind == LINE_RESUME && writer->has_progress;
	/* If no step came before the failure, the failed run's own start may be flushed late. */
	if (writer->episode && (kind != LINE_RESUME || writer->has_progress))
		writer->episode->retried = true;
}

static void take_sign_of_life(struct writers *all, struct writer *writer,
                              const struct record *record)
{
	enum line_kind kind = record->line.kind;
	bool succeeds = kind == LINE_SUCCESS && !(writer->signs & SIGN_TOLD_TO_STOP);

	if (kind <= LINE_RESUME)
		take_restart(all, writer, record);
	if (kind != LINE_PROGRESS)
		writer->outer_count = 0;
	if ((kind == LINE_STARTED || kind == LINE_TOTAL) && writer->episode)
		writer->episode->was_started = true;
	if (kind == LINE_TOTAL)
		writer->total = line_number_at(record->text, record->line.step);
	if (kind == LINE_PROGRESS || kind == LINE_STARTED)
		take_progress(all, writer, record);
	if (succeeds && writer == all->all.items[0])
		all->succeeded = record->order;
	if (kind == LINE_NEXT_RUN && writer->state == FINISHED)
		writer->state = RUNNING;
	if ((kind == LINE_FINISH && !doubts_word_of_finish(all, writer)) || succeeds)
		take_finish(writer, record, false);
}

static void take_part(struct writer *writer, enum line_event event)
{
	writer->has_parts_left = event == EVENT_EARLY_PART;
	if (writer->has_parts_left && writer->state == FINISHED && writer->finished_by_count)
		writer->state = RUNNING;
}

void writer_take(struct writers *all, struct writer *writer, struct record *record, bool is_known)
{
	const struct line *line = &record->line;

	writer->time = line->time ? line_time(record->text, line) : writer->time;
	weigh_level(writer, record);
	counting_mark(writer, record);
	if (line->event >= EVENT_EARLY_PART)
		take_part(writer, line->event);
	if (line->kind == LINE_TRACEBACK || line->kind == LINE_FRAME) {
		take_traceback_line(writer, record);
	} else if (line->kind == LINE_CHAIN && writer_has_failed(writer) &&
	           !writer->episode->ending.end) {
		writer->episode->chained = true;
		writer->state = FAILED;
	} else if (line->kind == LINE_IGNORED || line->kind == LINE_THREAD) {
		*(line->kind == LINE_IGNORED ? &episode_of(writer)->ignored
		                             : &episode_of(writer)->of_thread) = true;
	} else if (line->kind >= LINE_EXCEPTION && line->kind <= LINE_LAUNCHER) {
		take_failure(all, writer, record);
	} else if (line->kind == LINE_ERROR) {
		if (!is_known && !episode_of(writer)->error.kind &&
		    !contains(record->text, "dependency resolver does not"))
			set_failure(&writer->episode->error, ENDING_ERROR_LINE, writer, record);
	} else if (line->kind >= LINE_RETRY &&
	           (writer->session <= IN_TESTS || writer->session == IN_OTHER_PART)) {
		take_sign_of_life(all, writer, record);
	}
	if (writer->episode)
		keep_context(all, writer, record);
	writer->signs |= line->signs;
	writer->python =
		line->python ? (uint8_t)line_number_at(record->text, line->python) : writer->python;
}

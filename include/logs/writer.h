/* Tracks each writer of a log, which is a host, a rank, a process or the source itself. */
#pragma once

#include "base/table.h"
#include "logs/line.h"
#include "logs/sighting.h"

enum writer_state { RUNNING, FINISHED, FAILED, DOUBTFUL };

/* A line, with what is known of it. `order` counts the records of a source, and starts at 1. */
struct record {
	const char *text; /* It ends in NUL. */
	size_t len;
	struct line line;
	long number, order;
};

struct failure {
	enum ending_kind kind;
	bool echo;
	long number, order, time, signal;
	long first, end; /* the orders of its traceback's first record, and of the next failure's */
	struct buf text;
};

/* What a writer has logged since its last progress that may be how it ended. */
struct episode {
	struct failure ending, error; /* the second is the first error that no message knows */
	struct buf origin;            /* the first exception of the ending's chain */
	struct buf lines;    /* the ending with its traceback, and a little of what follows */
	size_t behind;       /* how many lines follow it there */
	struct failure open; /* the traceback that has not reached its exception yet */
	long last_traceback; /* the order of the first record of a chain's last traceback */
	bool has_header, chained, ignored, of_thread, reaches_module, is_stamped;
	/* These describe the ending. */
	bool has_traceback, is_uncaught, is_warning, has_own_stamp, retried;
	bool was_started;  /* a program has announced its start since */
	bool is_confirmed; /* a launcher has reported it, so a process really died */
	size_t progress_bytes, progress_lines; /* behind the ending */
	size_t progress_within;                /* the lines of it within the open traceback */
};

enum session_part { OUTSIDE_SESSION, IN_TESTS, IN_FAILURE, IN_CAPTURE, IN_SUMMARY, IN_OTHER_PART };

enum { LAST_TEXT_MAX = 120 };

struct writer {
	const char *key; /* its host, a line break, and its process */
	enum writer_state state;
	enum session_part session;
	bool has_launcher_level; /* a launcher puts INFO before each of its lines */
	bool in_last_epoch, counts_epochs, finished_by_count, has_progress;
	bool is_evaluating;
	bool has_parts_left; /* as in "Fold 2/5" */
	bool has_resumed;    /* it restored a checkpoint after it had made progress */
	uint8_t python;      /* the minor version, or 0 */
	uint16_t signs;      /* of the lines since its last progress */
	struct line last;    /* what its last line was */
	bool says_finished;  /* since its last step, whether or not that is believed */
	long time, finish_time, step, first_step, total;
	long serial; /* It tells the writers of all sources apart, and starts at 1. */
	long epoch, epochs;
	long stride, counted_total; /* its last step size, and the 60 of "59/60" */
	long outer_count; /* While training is under way, a count to less than this is an inner one.
	                   */
	long nan_step, nan_lines; /* its loss has not been finite since that step */
	bool went_back;           /* its last step or epoch is lower than the one before */
	long open_death; /* the line of an uncaught failure that mere progress has outlived, or 0 */
	size_t late_bytes;   /* of progress since it finished */
	long alive, started; /* the orders of the last progress that counts, and of its start */
	long moved, order, number; /* orders of its last progress and record; its last line */
	const char *test;          /* the test whose failure is being shown */
	struct episode *episode;   /* NULL until it needs one */
	struct sightings sightings;
	size_t last_len;
	char last_text[LAST_TEXT_MAX];
};

/* The last line that restores a checkpoint, and the first step that followed it. */
struct resumption {
	long order, time, step;
};

/* The writers of one source, and what concerns them all. */
struct writers {
	struct LIST_OF(struct writer *) all; /* the first is the source itself */
	struct table by_key;
	struct writer *previous; /* whose record came last */
	bool is_mid_line; /* a launcher labels a line once, however often a bar is redrawn in it */
	long order;
	long restart, revived; /* a launcher's last restart, and the last that led to progress */
	struct resumption resumed;
	long succeeded;                     /* the last report of exit status 0 */
	long session_start, session_passed; /* pytest's last session, if it passed */
	size_t kept;                        /* the bytes that all tracebacks take */
	struct strings prefixes;            /* unknown ones, learnt from the frames of tracebacks */
	const char *section;                /* the file or the host that a heading has named last */
	long fences;          /* the lines of Markdown that have begun or ended a block of code */
	bool was_interrupted; /* pytest's current session was interrupted */
	bool overflowed;      /* there were too many to keep apart */
	bool is_history;      /* the records are older than those that were held back */
};

static inline bool writer_has_failed(const struct writer *writer)
{
	return writer->episode && (writer->state == FAILED || writer->state == DOUBTFUL);
}

/* Returns an empty failure if the writer has no ending. */
static inline const struct failure *writer_ending(const struct writer *writer)
{
	static const struct failure none;

	return writer->episode && writer->episode->ending.kind ? &writer->episode->ending : &none;
}

/* Applies a record to the state of its writer. */
void writer_take(struct writers *all, struct writer *writer, struct record *record, bool is_known);
/* Forgets the writer's failures, because it has gone on running after them. */
void writer_outlive(struct writer *writer, long order);
/* Whether its counter is well short of the total that it names. */
bool writer_stops_short(const struct writer *writer);
/* Whether the record is a line of source code that a traceback quotes. */
bool writer_quotes_source(const struct writer *writer, const struct record *record);

/* Marks a count that is not the training's own as an evaluation's. */
void counting_mark(struct writer *writer, struct record *record);
bool counting_take(struct writer *writer, const struct record *record);
bool counting_is_done(const struct writer *writer, const struct record *record);

struct source;

/* Follows pytest's output. It may replace the record by the part of it that names a failure. */
void session_take(struct source *source, struct writer *writer, struct record *record);

/* Fills in an ending's traceback and frames from the lines that were kept for it. */
void traceback_describe(struct ending *ending, const char *lines, size_t behind);
/* Returns a file's package: NULL for the user's code, and "" for Python and the frameworks. */
const char *library_of(const char *path);

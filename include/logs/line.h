/* Describes one line of a log: the prefixes of launchers and loggers, and its kind. */
#pragma once

#include <stdint.h>

#include "facts/facts.h"

enum line_kind {
	LINE_PLAIN,
	LINE_STATUS, /* it gives an exit status, by which line_read() settles its kind */
	/* These are the parts of a traceback. */
	LINE_TRACEBACK,
	LINE_FRAME,
	LINE_CHAIN,   /* it joins two tracebacks */
	LINE_IGNORED, /* the next traceback is one that Python itself ignored */
	LINE_THREAD,  /* the next traceback is a thread's, and need not end the program */
	LINE_NAMED,   /* "Word: text", which is an exception if frames came before it */
	/* These are failures. */
	LINE_EXCEPTION,
	LINE_FATAL,
	LINE_SIGNAL,
	LINE_LAUNCHER,
	LINE_ERROR, /* an error that need not end anything */
	/* These are signs of life. */
	LINE_RETRY,
	LINE_RESTART,
	LINE_RESUME,   /* a program loads the checkpoint that it goes on from */
	LINE_NEXT_RUN, /* a script or a sweep starts another run */
	LINE_TOTAL,    /* it says how many steps are planned */
	LINE_PROGRESS,
	LINE_STARTED, /* the TPU's devices are listed, or a server is up */
	LINE_FINISH,
	LINE_SUCCESS, /* a launcher reports exit status 0 */
};

/* What a line reports of a training run, besides its kind. */
enum line_event {
	EVENT_NONE,
	EVENT_SAVED,
	EVENT_SAVING,
	EVENT_SAVING_IN_LINE, /* The save blocks, so a later step shows that it has ended. */
	EVENT_EVALUATING,
	EVENT_COMPILING,
	EVENT_ROUNDED_STEP, /* Levanter writes "12.3kit/50.0kit". */
	EVENT_RANGE,        /* T5X writes "over steps 0-1000". */
	EVENT_EARLY_PART,   /* "Fold 2/5" says that more is to come. */
	EVENT_LAST_PART,
};

/* What the words of a line show. */
enum sign {
	SIGN_TPU = 1 << 0,
	SIGN_JAX = 1 << 1,
	SIGN_TORCH = 1 << 2,
	SIGN_SERVING = 1 << 3,
	SIGN_ECHO = 1 << 4, /* a failure here reports that of a child, a peer or an earlier line */
	SIGN_AT_EXIT = 1 << 5,
	SIGN_TROUBLE = 1 << 6, /* a step named here failed, or is only being saved */
	SIGN_TRAINING = 1 << 7,
	SIGN_EVALUATION = 1 << 8,
	SIGN_UNFINISHED = 1 << 9, /* talk of a finish here is about a part, or about the future */
	SIGN_VARIES = 1 << 10,    /* other digits would make it another kind of line */
	SIGN_EARLY_STOP = 1 << 11,
	SIGN_BUSY = 1 << 12,         /* it announces work that may still be under way */
	SIGN_TOLD_TO_STOP = 1 << 13, /* after this, a clean exit is no finish */
	SIGN_OTHER_LOSS = 1 << 14,   /* its loss has a longer name, such as "aux_loss" */
	SIGN_BARE_COUNT = 1 << 15,   /* no word names its count, as in Keras's "7/12" */
};

/* The body of a line, which is what follows its prefixes, starts before this offset. */
enum { PREFIX_REACH = 2048 };

/* Only this much of a body is searched for cues and counters. */
enum { CUE_REACH = 400 };

/* This stands for a number at the very start of a line, because offset 0 means "no number". */
enum { NUMBER_AT_START = UINT16_MAX };

struct label {
	uint16_t start, len;
};

/* Places are offsets, so that one description serves all lines that differ only in their digits. */
struct line {
	uint16_t body, indent;
	struct label host, process;
	uint16_t time, step, epoch, python, loss,
		seconds; /* the offset behind which that number stands, or 0 */
	uint16_t signs;
	uint8_t kind, level, levels; /* `level` is the innermost, and `levels` counts them */
	uint8_t signal, event;
	uint16_t bar; /* the offset of a progress bar's count, or 0 */
};

/* Finds the prefixes, and what they hold. Like line_read(), it allocates nothing. */
struct line line_strip(const char *text);
struct line line_read(const char *text);
/* These are the steps of line_read(). */
enum line_kind line_read_cues(const char *text, struct line *line);

void line_read_progress(const char *text, struct line *line);
/* Returns the count of a progress bar, or NULL. */
const char *line_bar_count(const char *text);
/* Returns the length of a progress bar that another writer has continued, or 0. */
size_t glued_bar_length(const char *text);

/* Returns the number that stands at an offset of a line, or UNSEEN if that offset is 0. */
long line_number_at(const char *text, size_t offset);
/* Returns the total behind that number, as in "59/60", or UNSEEN. */
long line_total_at(const char *text, size_t offset);
/* Whether the line, which must have a loss, gives a finite one. */
bool line_has_finite_loss(const char *text, const struct line *line);
/* Returns the seconds since midnight, or UNSEEN. */
long line_time(const char *text, const struct line *line);

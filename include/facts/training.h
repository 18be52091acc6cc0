/* Defines what a log shows of a training run: how far it got, how fast, and what was saved. */
#pragma once

#include "facts/record.h"

enum { TRAINING_POINTS_MAX = 56 };

/* One stretch of the run. All stretches have the same number of step lines. */
struct training_point {
	long step;         /* its first */
	double pace, loss; /* seconds a step, and the loss at its start; NaN if not known */
	bool is_restart, is_not_finite;
};

enum training_pause { PAUSE_NONE, PAUSE_SAVE, PAUSE_EVALUATION };

/* It is empty, with `step` UNSEEN, unless the log has training steps. Times are in seconds. */
struct training {
	long attempts;
	double seconds; /* from the first stamp to the last */
	long step, total;
	double loss;
	double pace, gap; /* the recent medians for a step, and from one step line to the next */
	long checkpoint;  /* the last that is known to be complete */
	long saving;      /* a later one whose end the log does not show */
	/* The loss has not been finite since this step, on this many lines. */
	long nan_step, nan_lines, checkpoint_before_nan;
	const char *nan_source; /* the file or the process, if the others' loss is finite */
	/* This function still compiles between recent steps, and this argument of it changes. */
	const char *recompiling, *argument;
	/* These are for a job that still runs. */
	long moves;   /* the lines of training or evaluation steps, so far */
	double quiet; /* from the last of those, or the end of a save, to the log's last stamp */
	enum training_pause pause; /* what began after the last step */
	double longest_pause;      /* of that kind, before */
	struct LIST_OF(struct training_point) points;
};

extern const struct record_type training_type;

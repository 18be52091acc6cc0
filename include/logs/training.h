/* Follows the steps, saves and compilations of a training run through all its sources, in fixed
 * memory. */
#pragma once

#include "logs/writer.h"

enum { RECENT_LINES = 15, FUNCTIONS_MAX = 32 };

/* The time that a log's stamps tell, in seconds since the midnight before the first. */
struct clock {
	double first, last, now; /* NaN until a stamp has been seen */
	long days, day, seconds; /* the days since the first stamp, and the last stamp's own */
};

/* Keeps the whole run in a few points, by merging neighbours whenever they fill up. */
struct series {
	struct stretch {
		struct training_point point;
		double seconds, steps;
	} stretches[TRAINING_POINTS_MAX];
	size_t count;
	long lines_each, lines_left;
};

struct compilations {
	struct compiled {
		char name[64];
		struct buf arguments, change;
		uint32_t gaps; /* a bit for each recent gap between step lines in which it compiled
		                */
		long line;     /* the count of step lines for bit 0 */
	} functions[FUNCTIONS_MAX];
};

/* A loss that has stayed NaN, of a writer whose steps are not the ones that are followed. */
struct other_loss {
	const char *source;
	long attempt, step, nan_step, nan_lines;
};

struct trainer {
	struct training facts;
	long lead; /* the serial number of the writer whose steps are followed */
	long lines, attempt_lines, first_step, loss_step, last_count, last_epoch, epoch_length,
		least_epoch, planned;
	long restored;  /* the step that a resume line has named since the last step */
	long resumer;   /* the writer of that line, or 0 */
	bool has_break; /* a failure or a start has come since the last step */
	bool counts_per_epoch, counts_only_epochs, has_loss, save_blocks, is_restart, has_resumed;
	bool epoch_is_saved; /* before its count was logged */
	bool was_paused;     /* a save has ended since the last step */
	struct clock clock;
	double step_time, active_time; /* of the last step, and of the last sign of work */
	double longest[PAUSE_EVALUATION + 1];
	struct {
		double seconds, steps;
	} recent[RECENT_LINES];
	long timed; /* how many entries `recent` has had */
	char loss[24];
	struct other_loss other;
	struct series series;
	struct compilations compilations;
};

void trainer_start(struct trainer *trainer);
void trainer_take(struct trainer *trainer, const struct writer *writer,
                  const struct record *record);
/* Takes note of a writer whose output has ended, in the current pool. */
void trainer_leave(struct trainer *trainer, const struct writer *writer, const char *source);
/* Fills in the facts, in the current pool. */
void trainer_finish(const struct trainer *trainer, struct training *facts);

long saves_named_step(const struct record *record);
void saves_complete(struct training *facts, long step);
void saves_take(struct trainer *trainer, const struct record *record);
/* Moves the clock to a line's stamp, and returns whether it has one. */
bool clock_take(struct clock *clock, const char *text, const struct line *line);
/* Returns the stretch that the next step line belongs to. `*is_new` says that it has just begun. */
struct stretch *series_next(struct series *series, bool *is_new);
void compilations_take(struct compilations *all, const char *text, long lines);
void compilations_finish(const struct compilations *all, long lines, struct training *facts);

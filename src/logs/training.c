/* Follows a training run's attempts, steps and losses. */

/*
 * Every rank may log the same steps, in one stream or file after file. So the steps of one writer
 * are followed, and another takes over only when it gets further, or resumes a later attempt.
 */
#include "logs/training.h"

#include <math.h>
#include <stdlib.h>

#include "base/span.h"

/* The first steps of an attempt include compiling, and say nothing of its pace. */
enum { WARM_UP_LINES = 2, COUNT_MAX = 1000000000 };

void trainer_start(struct trainer *t)
{
	*t = (struct trainer){ .planned = UNSEEN,
		               .restored = UNSEEN,
		               .least_epoch = COUNT_MAX,
		               .clock = { NAN, NAN, NAN, .day = UNSEEN },
		               .step_time = NAN,
		               NAN,
		               { NAN, NAN, NAN },
		               .series.lines_each = 1 };
	t->facts = (struct training){ .step = UNSEEN,
		                      .total = UNSEEN,
		                      .checkpoint = UNSEEN,
		                      .saving = UNSEEN,
		                      .nan_step = UNSEEN,
		                      .checkpoint_before_nan = UNSEEN,
		                      .nan_source = "" };
}

static void trainer_forget(struct trainer *t)
{
	t->facts.attempts = t->lines = 0;
	t->facts.step = UNSEEN;
	t->series = (struct series){ .lines_each = 1 };
}

static void begin_attempt(struct trainer *t, long step)
{
	struct training *facts = &t->facts;

	t->is_restart = facts->attempts++ > 0;
	t->attempt_lines = t->timed = 0;
	t->first_step = step;
	facts->saving = facts->nan_step = facts->checkpoint_before_nan = UNSEEN;
	facts->nan_lines = 0;
	facts->pause = PAUSE_NONE;
	if (t->restored > 0 && t->restored <= step)
		facts->checkpoint = t->restored;
	else if (facts->checkpoint > step)
		facts->checkpoint = UNSEEN;
}

/* Returns the seconds of a step as the line states them: "3.77it/s", "2.00s/it" or "268ms/step". */
static double stated_pace(const struct record *record)
{
	const struct line *line = &record->line;
	const char *count = record->text + line->step % NUMBER_AT_START;
	const char *at = line->bar                       ? strstr(count, ", ")
	                 : line->signs & SIGN_BARE_COUNT ? strstr(count, "/step")
	                                                 : NULL;
	char *unit;

	if (line->seconds)
		return strtod(record->text + line->seconds, NULL);
	if (!at)
		return NAN;
	while (!line->bar && at > count && at[-1] != ' ')
		at--;

	double number = strtod(at + (line->bar ? 1 : 0), &unit);

	if (!(number > 0))
		return NAN;
	if (has_prefix(unit, "s/") || has_prefix(unit, "ms/") || has_prefix(unit, "us/"))
		return number * (*unit == 's' ? 1 : *unit == 'm' ? 1e-3 : 1e-6);
	return has_prefix(unit + SPAN(unit, LOWER), "/s") ? 1 / number : NAN;
}

/* Returns the seconds since the last step line, by the stamps or else by its own word, or NaN. */
static double time_step(struct trainer *t, const struct record *record, long steps)
{
	double seconds = record->line.time ? t->clock.now - t->step_time
	                                   : stated_pace(record) * (double)steps;

	t->step_time = t->active_time = t->clock.now;
	return seconds >= 0 && seconds < COUNT_MAX ? seconds : NAN;
}

static void take_loss(struct trainer *t, const struct record *record)
{
	struct training *facts = &t->facts;
	const char *value = record->text + record->line.loss;
	struct stretch *stretch =
		t->series.count ? &t->series.stretches[t->series.count - 1] : NULL;
	bool is_finite = line_has_finite_loss(record->text, &record->line);

	/* Only a new step can recover. A summary of the run may still be finite. */
	if (facts->nan_lines && t->loss_step == facts->step)
		return;
	t->loss_step = facts->step;
	/* Parsing a number is slow, so the text is kept, and read only where a stretch needs it. */
	*(char *)mempcpy(t->loss, value, strnlen(value, sizeof(t->loss) - 1)) = '\0';
	t->has_loss = true;
	if (stretch && is_finite && isnan(stretch->point.loss))
		stretch->point.loss = strtod(t->loss, NULL);
	if (stretch && !is_finite)
		stretch->point.is_not_finite = true;
	if (!is_finite && !facts->nan_lines++) {
		facts->nan_step = facts->step;
		facts->checkpoint_before_nan =
			facts->checkpoint < facts->step ? facts->checkpoint : UNSEEN;
	} else if (is_finite) {
		facts->nan_step = facts->checkpoint_before_nan = UNSEEN;
		facts->nan_lines = 0;
	}
}

static void advance(struct trainer *t, const struct record *record, long step)
{
	struct training *facts = &t->facts;
	long steps = step - facts->step;
	double seconds = time_step(t, record, steps);
	bool is_new;
	struct stretch *stretch = series_next(&t->series, &is_new);

	if (facts->pause)
		t->longest[facts->pause] = fmax(t->longest[facts->pause], seconds);
	if (t->attempt_lines++ >= WARM_UP_LINES && steps > 0 && !isnan(seconds) && !facts->pause &&
	    !t->was_paused) {
		stretch->seconds += t->recent[t->timed % RECENT_LINES].seconds = seconds;
		stretch->steps += t->recent[t->timed++ % RECENT_LINES].steps = (double)steps;
	}
	if (t->save_blocks && facts->saving != UNSEEN && step > facts->saving)
		saves_complete(facts, facts->saving);
	stretch->point.step = is_new ? step : stretch->point.step;
	stretch->point.is_restart |= t->is_restart;
	facts->step = step;
	facts->pause = PAUSE_NONE;
	facts->moves++;
	t->lines++;
	t->is_restart = t->has_break = t->was_paused = false;
	t->resumer = 0;
	t->restored = UNSEEN;
}

struct count {
	long step, total;
};

/* Most programs number their epochs from 1. Lightning's bars start at 0, and name no total. */
static long first_epoch(const struct trainer *t, const struct writer *writer,
                        const struct line *line)
{
	return writer->epoch > 0 && t->least_epoch > 0 &&
	       (writer->epochs > 0 || !line->bar || (t->least_epoch == 1 && !t->has_resumed));
}

/* Keras and Lightning count again in each epoch. */
static struct count count_over_epochs(struct trainer *t, const struct writer *writer,
                                      const struct line *line)
{
	struct count count = { writer->step, writer->counted_total };
	bool is_keras = writer->counts_epochs && !line->bar && line->signs & SIGN_BARE_COUNT;

	/* Lightning empties its full bar, before it renames it for the next epoch. */
	if (line->bar && line->epoch && t->lines && !count.step && writer->epoch == t->last_epoch &&
	    t->last_count == count.total && !t->has_break)
		return (struct count){ UNSEEN, UNSEEN };
	t->counts_per_epoch |=
		count.total > 0 && (is_keras || (line->epoch && line->bar) ||
	                            (writer->serial == t->lead && count.step < t->last_count &&
	                             writer->epoch == t->last_epoch + 1) ||
	                            (line->epoch && count.step == count.total &&
	                             writer->epoch <= 1 && writer->epochs > 1));
	if (writer->counts_epochs && writer->epoch < t->least_epoch)
		t->least_epoch = writer->epoch;
	t->last_count = count.step;
	t->epoch_length = count.total;
	t->last_epoch = writer->epoch;
	if (!t->counts_per_epoch || count.total <= 0 || count.total > COUNT_MAX ||
	    writer->epoch > COUNT_MAX || writer->epochs > COUNT_MAX)
		return count;
	return (struct count){ count.step +
		                       (writer->epoch - first_epoch(t, writer, line)) * count.total,
		               writer->epochs > 0 ? writer->epochs * count.total : UNSEEN };
}

static long rounded_count(const char *text)
{
	char *end;
	double count = strtod(text, &end);

	count *= *end == 'k' ? 1e3 : *end == 'M' ? 1e6 : 1;
	return end > text && count >= 0 && count < COUNT_MAX ? (long)count : UNSEEN;
}

/* A bar without a name is the Hugging Face Trainer's. Its evaluations, and Keras's, have another
 * total. */
static bool is_other_bar(const struct trainer *t, const struct writer *writer,
                         const struct record *record)
{
	const char *name = record->text + record->line.body;

	if (record->line.signs & SIGN_BARE_COUNT)
		return t->lines && writer->epoch == t->last_epoch &&
		       writer->counted_total != t->epoch_length;
	if (!record->line.bar || record->line.signs & SIGN_TRAINING)
		return false;
	return name[SPAN(name, DIGITS)] != '%' ||
	       (t->lines && writer->counted_total != t->facts.total &&
	        (t->facts.step < t->facts.total || t->has_loss));
}

static void take_step(struct trainer *t, const struct writer *writer, const struct record *record,
                      struct count count)
{
	struct training *facts = &t->facts;
	bool is_lead = writer->serial == t->lead, falls = count.step < facts->step;
	/* A peer of the same attempt resumes where that attempt did. */
	bool resumes = t->resumer == writer->serial && (is_lead || count.step > t->first_step);

	t->resumer = t->resumer == writer->serial ? 0 : t->resumer;
	if (count.step == UNSEEN || (!is_lead && !resumes && count.step <= facts->step))
		return;
	/* A bar that was full without any loss only prepared the data. */
	if (falls && is_lead && !t->has_loss && facts->step == facts->total && !t->has_break)
		trainer_forget(t);
	if (!facts->attempts || resumes || (falls && (t->has_break || t->counts_per_epoch)))
		begin_attempt(t, count.step);
	else if (count.step == facts->step &&
	         (!record->line.loss || (t->has_loss && t->loss_step == count.step &&
	                                 record->line.signs & SIGN_OTHER_LOSS)))
		return;
	t->lead = writer->serial;
	facts->total = count.total > 0 ? count.total : t->planned;
	if (count.step != facts->step || !t->attempt_lines)
		advance(t, record, count.step);
	if (record->line.loss)
		take_loss(t, record);
	if (t->epoch_is_saved)
		saves_complete(facts, count.step);
	t->epoch_is_saved = false;
}

static void take_progress(struct trainer *t, const struct writer *writer,
                          const struct record *record)
{
	const struct line *line = &record->line;
	const char *rounded =
		line->event == EVENT_ROUNDED_STEP ? strstr(record->text, "on:train ") : NULL;

	if (line->signs & SIGN_EVALUATION || is_other_bar(t, writer, record)) {
		t->facts.moves += line->step && t->lines;
		t->facts.pause = line->step && t->lines ? PAUSE_EVALUATION : t->facts.pause;
		t->active_time = line->step ? t->clock.now : t->active_time;
	} else if (rounded && strchr(rounded, '/')) {
		take_step(t, writer, record,
		          (struct count){ rounded_count(rounded + strlen("on:train ")),
		                          rounded_count(strchr(rounded, '/') + 1) });
	} else if (line->step && (line->bar || line->signs & SIGN_TRAINING)) {
		take_step(t, writer, record, count_over_epochs(t, writer, line));
	} else if (line->epoch && line->loss && (!t->lines || t->counts_only_epochs)) {
		t->counts_only_epochs = true;
		take_step(t, writer, record, (struct count){ writer->epoch, writer->epochs });
	} else if (line->epoch && writer->epoch <= 1 && writer->epochs > 1 &&
	           !t->counts_per_epoch && t->lines && t->facts.step == t->facts.total) {
		t->facts.total = UNSEEN; /* That count was only the first epoch's. */
	} else if (line->loss && writer->serial == t->lead &&
	           !contains(record->text, "train_runtime")) {
		take_loss(t, record);
	}
}

void trainer_take(struct trainer *t, const struct writer *writer, const struct record *record)
{
	const struct line *line = &record->line;

	clock_take(&t->clock, record->text, line);
	if (line->event == EVENT_COMPILING) {
		compilations_take(&t->compilations, record->text, t->lines);
	} else if (line->event == EVENT_RANGE) {
		t->planned = strtol(strrchr(record->text, '-') + 1, NULL, 10);
	} else if (line->event == EVENT_EVALUATING) {
		t->facts.pause = PAUSE_EVALUATION;
	} else if (line->event && line->event <= EVENT_SAVING_IN_LINE) {
		saves_take(t, record);
	} else if (line->kind == LINE_PROGRESS) {
		take_progress(t, writer, record);
	} else if (line->kind == LINE_RESUME) {
		t->resumer = writer->serial;
		t->has_resumed = true;
		t->restored = line->signs & SIGN_UNFINISHED || saves_named_step(record) == UNSEEN
		                      ? t->restored
		                      : saves_named_step(record);
	} else if (line->kind == LINE_FINISH && t->save_blocks && t->facts.saving != UNSEEN) {
		saves_complete(&t->facts, t->facts.saving);
	} else if (line->kind >= LINE_EXCEPTION && line->kind != LINE_ERROR &&
	           line->kind != LINE_RETRY) {
		t->planned = line->kind == LINE_TOTAL ? line_number_at(record->text, line->step)
		                                      : t->planned;
		t->has_break = true;
	}
}

void trainer_leave(struct trainer *t, const struct writer *writer, const char *source)
{
	if (writer->serial == t->lead || writer->nan_lines <= t->other.nan_lines ||
	    t->counts_per_epoch)
		return;
	t->other = (struct other_loss){ str_copy(source), t->facts.attempts, writer->step,
		                        writer->nan_step, writer->nan_lines };
}

/* Each rank may log the loss of its own batch. An earlier attempt's does not count. */
static void take_other_loss(const struct other_loss *other, struct training *facts)
{
	if (facts->nan_lines || !other->nan_lines || other->attempt != facts->attempts ||
	    other->step < facts->step)
		return;
	facts->nan_step = other->nan_step;
	facts->nan_lines = other->nan_lines;
	facts->nan_source = other->source;
	facts->checkpoint_before_nan =
		facts->checkpoint < other->nan_step ? facts->checkpoint : UNSEEN;
}

static int compare_reals(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* Stamps may be too coarse for quick steps, whose median is then 0. The mean serves there. */
static double typical(double *values, size_t count)
{
	double sum = 0;

	qsort(values, count, sizeof(*values), compare_reals);
	for (size_t i = 0; i < count; i++)
		sum += values[i];
	return !count                                   ? NAN
	       : values[count / 2] > 0 && values[0] > 0 ? values[count / 2]
	                                                : sum / (double)count;
}

void trainer_finish(const struct trainer *t, struct training *facts)
{
	size_t count = (size_t)(t->timed < RECENT_LINES ? t->timed : RECENT_LINES);
	double gaps[RECENT_LINES] = { 0 }, paces[RECENT_LINES] = { 0 };

	if (!t->lines || (t->counts_only_epochs && !t->facts.nan_lines))
		return;
	for (size_t i = 0; i < count; i++) {
		gaps[i] = t->recent[i].seconds;
		paces[i] = t->recent[i].seconds / t->recent[i].steps;
	}
	*facts = t->facts;
	facts->seconds = t->clock.last - t->clock.first;
	facts->quiet = t->clock.now - t->active_time;
	facts->loss = t->has_loss && !facts->nan_lines && isfinite(strtod(t->loss, NULL))
	                      ? strtod(t->loss, NULL)
	                      : NAN;
	take_other_loss(&t->other, facts);
	facts->gap = typical(gaps, count);
	facts->pace = typical(paces, count);
	facts->longest_pause = t->longest[facts->pause];
	for (const struct stretch *stretch = t->series.stretches;
	     stretch < t->series.stretches + t->series.count; stretch++) {
		struct training_point *point = list_add(&facts->points);

		*point = stretch->point;
		point->pace = stretch->steps > 0 ? stretch->seconds / stretch->steps : NAN;
		point->loss = isfinite(point->loss) ? point->loss : NAN;
	}
	compilations_finish(&t->compilations, t->lines, facts);
}

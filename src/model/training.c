/* Works out a training run's lost work and its changes of pace, and puts its figures in words. */
#include "model/training.h"

#include <math.h>
#include <stdlib.h>

#include "base/words.h"

/* A pace has fallen once this many stretches in a row, up to the end, are this much slower. */
enum { STRETCHES_MIN = 4 };
static const double slower = 1.5;

long training_unsaved_steps(const struct training *training)
{
	if (training->checkpoint == UNSEEN)
		return UNSEEN;
	return training->step > training->checkpoint ? training->step - training->checkpoint : 0;
}

/* Returns the median of the known paces of the first `count` stretches, or NaN if there are too
 * few. */
static double usual_pace(const struct training *training, size_t count)
{
	struct numbers micros = { 0 };

	for (size_t i = 0; i < count; i++)
		if (training->points.items[i].pace > 0 && training->points.items[i].pace < 1e9)
			numbers_add(&micros, (long)(training->points.items[i].pace * 1e6));
	numbers_sort(&micros);

	size_t middle = micros.len / 2;

	return micros.len < STRETCHES_MIN ? NAN : (double)micros.items[middle] / 1e6;
}

struct slowdown training_slowdown(const struct training *training)
{
	const struct training_point *points = training->points.items;
	struct slowdown found = { UNSEEN, NAN, training->pace };
	double fastest = training->pace;

	for (size_t first = training->points.len; first-- && !isnan(fastest);) {
		double before = usual_pace(training, first);

		fastest = fmin(fastest, points[first].pace);
		if (training->points.len - first >= STRETCHES_MIN && fastest > slower * before)
			found = (struct slowdown){ points[first].step, before, training->pace };
	}
	return found;
}

const char *step_in_words(long step)
{
	const char *text = "";

	for (; step >= 1000; step /= 1000)
		text = format(",%03ld%s", step % 1000, text);
	return format("%ld%s", step, text);
}

const char *pace_in_words(double seconds)
{
	return format(seconds >= 10 ? "%.0f s" : "%.2g s", seconds);
}

static const char *duration_in_words(double seconds)
{
	const double minute = 60, longest = 1e10;

	/* Lost work is weighed in minutes for longer than other times are. */
	if (seconds >= minute && seconds < 120 * minute)
		return format("%.0f min", seconds / minute);
	return words_duration((long)fmin(seconds, longest));
}

static const char *progress_in_words(const struct training *t, bool is_running)
{
	const char *reach =
		format("step %s%s%s", step_in_words(t->step),
	               t->total > 0 ? format(" of %s", step_in_words(t->total)) : "",
	               t->pace > 0 ? format(", at %s a step", pace_in_words(t->pace)) : "");

	if (is_running)
		return format("Its log has reached %s.", reach);
	if (t->attempts < 2)
		return format("The run reached %s.", reach);
	return format("%ld attempts%s. The last reached %s.", t->attempts,
	              t->seconds >= 1
	                      ? format(" in %s", words_duration((long)fmin(t->seconds, 1e10)))
	                      : "",
	              reach);
}

static const char *checkpoint_in_words(const struct training *t, bool has_lost)
{
	long unsaved = training_unsaved_steps(t);
	const char *time =
		t->pace > 0 ? format(" (%s)", duration_in_words(t->pace * (double)unsaved)) : "";

	if (!has_lost || !unsaved)
		return format("The last complete checkpoint is step %s.",
		              step_in_words(t->checkpoint));
	return format("The last complete checkpoint is step %s, so %s step%s%s %s lost.",
	              step_in_words(t->checkpoint), step_in_words(unsaved), unsaved == 1 ? "" : "s",
	              time, unsaved == 1 ? "is" : "are");
}

struct strings training_in_words(const struct log_facts *log, bool is_running)
{
	const struct training *t = &log->training;
	struct strings sentences = { 0 };

	if (t->step == UNSEEN)
		return sentences;
	strings_add(&sentences, progress_in_words(t, is_running));

	if (t->checkpoint != UNSEEN)
		strings_add(&sentences,
		            checkpoint_in_words(t, !is_running && !log_proves_finish(log)));
	if (t->saving != UNSEEN && !is_running && !log_proves_finish(log))
		strings_add(&sentences,
		            format("A save began at step %s, but the log does not show %s.",
		                   step_in_words(t->saving),
		                   t->checkpoint == UNSEEN ? "the end of any" : "its end"));
	return sentences;
}

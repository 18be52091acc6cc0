/* Shows a training run: its story, its pace and its loss as one line each, and its figures in JSON.
 */
#include <math.h>

#include "model/training.h"
#include "render/render.h"

enum { POINTS_MIN = 8 };

static double value_of(const struct training_point *point, bool of_loss)
{
	return of_loss ? point->loss : point->pace;
}

/* Returns NULL if too few values are known. A bar marks a restart, and "!" a loss that is not
 * finite. */
static const char *line_of(const struct training *t, bool of_loss)
{
	static const char *const blocks[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	double low = NAN, high = NAN;
	struct buf line = { 0 };
	size_t known = 0;

	foreach (point, t->points) {
		low = fmin(low, value_of(point, of_loss));
		high = fmax(high, value_of(point, of_loss));
		known += isnan(value_of(point, of_loss)) ? 0U : 1U;
	}
	/* A pace is drawn from zero, so that jitter stays flat. */
	double base = of_loss ? low : 0;

	foreach (point, t->points) {
		double share = high > base ? (value_of(point, of_loss) - base) / (high - base) : 0;

		if (point->is_restart || (of_loss && point->is_not_finite))
			buf_add(&line, point->is_restart ? "|" : "!");
		else
			buf_add(&line, share >= 0 && share <= 1 ? blocks[lround(share * 7)] : " ");
	}
	if (known < POINTS_MIN)
		return NULL;

	const char *from = format("%.3g", low), *to = format("%.3g", high);

	return format("%s %s %s%s", of_loss ? "loss" : "time", buf_text(&line),
	              streq(from, to) ? from : format("%s-%s", from, to), of_loss ? "" : " s");
}

struct strings training_lines(const struct training *training)
{
	struct strings lines = STRINGS(line_of(training, false));

	strings_extend(&lines, STRINGS(line_of(training, true)));
	return lines;
}

/* A difference of two stamps has digits that mean nothing. */
static double in_microseconds(double seconds)
{
	return round(seconds * 1e6) / 1e6;
}

void training_to_json(cJSON *parent, const struct result *result)
{
	const struct log_facts *log = &result->model->facts->log;
	const struct training *t = &log->training;
	cJSON *json = json_add(parent, "training",
	                       t->step == UNSEEN ? cJSON_CreateNull() : cJSON_CreateObject());
	long lost = log_proves_finish(log) || result->model->has_job ? UNSEEN
	                                                             : training_unsaved_steps(t);

	if (t->step == UNSEEN)
		return;
	json_add_number(json, "attempts", t->attempts);
	json_add_real(json, "seconds", in_microseconds(t->seconds));
	json_add_number(json, "step", t->step);
	json_add_number(json, "total", t->total);
	json_add_real(json, "seconds_per_step", in_microseconds(t->pace));
	json_add_real(json, "loss", t->loss);
	json_add_number(json, "checkpoint", t->checkpoint);
	json_add_number(json, "lost_steps", lost);
	json_add_real(json, "lost_seconds",
	              lost == UNSEEN ? NAN : in_microseconds(t->pace * (double)lost));
}

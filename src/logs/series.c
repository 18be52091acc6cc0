/* Keeps the pace and the loss of a whole run in a fixed number of stretches. */
#include <math.h>

#include "logs/training.h"

static void merge_pairs(struct series *series)
{
	for (size_t i = 0; i < series->count / 2; i++) {
		struct stretch first = series->stretches[2 * i];
		const struct stretch *second = &series->stretches[2 * i + 1];

		first.seconds += second->seconds;
		first.steps += second->steps;
		first.point.is_restart |= second->point.is_restart;
		first.point.is_not_finite |= second->point.is_not_finite;
		first.point.loss = isnan(first.point.loss) ? second->point.loss : first.point.loss;
		series->stretches[i] = first;
	}
	series->count /= 2;
	series->lines_each *= 2;
}

struct stretch *series_next(struct series *series, bool *is_new)
{
	*is_new = !series->lines_left;
	if (*is_new) {
		if (series->count == TRAINING_POINTS_MAX)
			merge_pairs(series);
		series->lines_left = series->lines_each;
		series->stretches[series->count++] =
			(struct stretch){ .point = { .pace = NAN, .loss = NAN } };
	}
	series->lines_left--;
	return &series->stretches[series->count - 1];
}

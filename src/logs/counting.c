/* Follows a writer's steps and epochs, and tells training's own count from other counts. */
#include "logs/writer.h"

/* A script that installs things may print "Step 3/3" too. */
enum { STEPS_OF_A_SCRIPT = 10 };

bool writer_stops_short(const struct writer *writer)
{
	return writer->step != UNSEEN &&
	       writer->step + 2 * writer->stride + 1 < writer->counted_total;
}

/*
 * Whether the step is the last. A count from 0 ends one short of its total, and a count that
 * restarts each epoch must be in the last epoch.
 */
bool counting_is_done(const struct writer *writer, const struct record *record)
{
	const struct line *line = &record->line;
	long total = writer->counted_total == UNSEEN ? writer->total : writer->counted_total;

	if (!line->step || total < 1 || writer->step < total - 1 ||
	    (total < STEPS_OF_A_SCRIPT && !contains(record->text, "loss")) ||
	    (line->signs & (SIGN_TRAINING | SIGN_EVALUATION)) != SIGN_TRAINING ||
	    (writer->counts_epochs && !writer->in_last_epoch) || writer->has_parts_left)
		return false;
	return writer->step == total || (writer->step == total - 1 && writer->first_step != 1 &&
	                                 total > 2 && !contains(record->text, "%|"));
}

static void take_step(struct writer *writer, const struct record *record, long step)
{
	const struct line *line = &record->line;
	long total = line_total_at(record->text, line->step);

	/* A heartbeat repeats the step, without its total. */
	if (step == writer->step && total == UNSEEN && !line->epoch)
		return;
	writer->first_step = writer->step == UNSEEN ? step : writer->first_step;
	writer->stride = step > writer->step ? step - (writer->step == UNSEEN ? 0 : writer->step)
	                                     : writer->stride;
	writer->counted_total = total;
	writer->step = step;
	if (!line->loss)
		writer->outer_count = total == UNSEEN ? writer->outer_count : 0;
	else
		writer->outer_count = total == UNSEEN              ? step
		                      : writer_stops_short(writer) ? total
		                                                   : 0;
	if (line->loss && line_has_finite_loss(record->text, line))
		writer->nan_lines = 0;
	else if (line->loss && !writer->nan_lines++)
		writer->nan_step = step;
}

/* Updates the counters. Returns false if a failed writer only redraws its progress bar. */
bool counting_take(struct writer *writer, const struct record *record)
{
	const struct line *line = &record->line;
	long step = line_number_at(record->text, line->step);
	bool moves = step != writer->step || line->kind == LINE_STARTED || !line->step ||
	             line->epoch || !writer_has_failed(writer);

	writer->went_back =
		!(line->signs & SIGN_EVALUATION) &&
		((line->step && step < writer->step) ||
	         (line->epoch && line_number_at(record->text, line->epoch) < writer->epoch));
	if (line->epoch) {
		writer->epoch = line_number_at(record->text, line->epoch);
		writer->counts_epochs = true;
		/* Keras names the total only in the line that begins an epoch. */
		if (line_total_at(record->text, line->epoch) != UNSEEN)
			writer->epochs = line_total_at(record->text, line->epoch);
		writer->in_last_epoch = writer->epochs > 0 && writer->epoch == writer->epochs;
	}
	if (line->step && !(line->signs & SIGN_EVALUATION))
		take_step(writer, record, step);
	return moves;
}

/* A bar without a name is an evaluation's if one was announced, and if its total is not the
 * training's. */
static void mark_evaluation(struct writer *writer, struct record *record)
{
	struct line *line = &record->line;

	if (line->event == EVENT_EVALUATING)
		writer->is_evaluating = true;
	else if (line->bar && !(line->signs & SIGN_TRAINING) &&
	         line_total_at(record->text, line->step) != writer->counted_total)
		line->signs |= SIGN_EVALUATION;
	else if (line->step && !(line->signs & SIGN_EVALUATION))
		writer->is_evaluating = false;
}

/* A short count in the middle of training is a validation's, or that of a step's own parts. */
static void mark_inner_count(const struct writer *writer, struct record *record)
{
	long total = line_total_at(record->text, record->line.step);

	if (total != UNSEEN && total < writer->outer_count && !writer_has_failed(writer))
		record->line.signs |= SIGN_EVALUATION;
}

void counting_mark(struct writer *writer, struct record *record)
{
	const struct line *line = &record->line;

	if (writer->is_evaluating || line->event == EVENT_EVALUATING)
		mark_evaluation(writer, record);
	if (line->kind == LINE_PROGRESS && writer->outer_count)
		mark_inner_count(writer, record);
}

/* Follows a training run's checkpoints: which step each holds, and whether its save has ended. */
#include <math.h>

#include "base/span.h"
#include "logs/training.h"

/* Returns the digits of a name such as "700" or "ckpt_700.pt", but not of "seed-42" or a date. */
static const char *step_in_name(const char *name)
{
	static const char *const words[] = { "step", "ckpt", "chkpt", "checkpoint", "iter" };
	size_t len = SPAN(name, LOWER "_-");
	const char *end = name + len + SPAN(name + len, DIGITS);
	bool is_named = !len;

	foreach_array (word, words)
		is_named |= memmem(name, len, *word, strlen(*word)) != NULL;
	if (!is_named || end == name + len || char_in(*end, LOWER UPPER) ||
	    (*end == '-' && char_in(end[1], DIGITS)) || memmem(name, len, "epoch", strlen("epoch")))
		return NULL;
	return name + len;
}

/* Returns the step that a line about a checkpoint names, or else the number that ends its path. */
long saves_named_step(const struct record *record)
{
	const char *slash = strrchr(record->text + record->line.body, '/');
	long number = line_number_at(record->text, record->line.step);

	/* Orbax keeps the parts of a checkpoint in folders within its own. */
	for (int tries = 0; number == UNSEEN && slash && tries < 2; tries++) {
		const char *digits = step_in_name(slash + 1);

		if (has_prefix(slash + 1, "epoch"))
			return UNSEEN;
		if (digits && digits - record->text < UINT16_MAX)
			return has_prefix(digits + SPAN(digits, DIGITS), ".orbax-checkpoint-tmp")
			               ? 0
			               : line_number_at(record->text,
			                                (size_t)(digits - record->text));
		slash = memrchr(record->text, '/', (size_t)(slash - record->text));
	}
	return number;
}

void saves_complete(struct training *facts, long step)
{
	facts->checkpoint = step > facts->checkpoint ? step : facts->checkpoint;
	facts->saving = facts->saving > facts->checkpoint ? facts->saving : UNSEEN;
	if (facts->nan_step != UNSEEN && step < facts->nan_step &&
	    step > facts->checkpoint_before_nan)
		facts->checkpoint_before_nan = step;
}

void saves_take(struct trainer *t, const struct record *record)
{
	struct training *facts = &t->facts;
	long named = record->line.epoch && !record->line.step ? UNSEEN : saves_named_step(record);

	if (record->line.signs & SIGN_UNFINISHED || record->line.level >= LEVEL_WARNING ||
	    strcasestr(record->text, "fail") || !named)
		return;
	/* With verbose=2, Keras saves before it prints the epoch's only count. */
	if (record->line.epoch && !record->line.step &&
	    (!t->lines || (t->counts_per_epoch &&
	                   line_number_at(record->text, record->line.epoch) > t->last_epoch))) {
		t->epoch_is_saved = record->line.event == EVENT_SAVED;
		return;
	}
	if (!t->lines)
		return;
	/* A number beyond the steps so far is a date or the like, and one far below counts runs or
	 * epochs. */
	if (named > 2 * facts->step + 1 ||
	    (!record->line.step && named < facts->step / 10 && named != facts->saving &&
	     named != facts->checkpoint && !contains(record->text, "finalized")))
		named = UNSEEN;
	if (record->line.event == EVENT_SAVED) {
		saves_complete(facts, named != UNSEEN           ? named
		                      : facts->saving != UNSEEN ? facts->saving
		                                                : facts->step);
		t->active_time = facts->pause == PAUSE_SAVE ? t->clock.now : t->active_time;
		t->longest[PAUSE_SAVE] =
			facts->pause == PAUSE_SAVE
				? fmax(t->longest[PAUSE_SAVE], t->clock.now - t->step_time)
				: t->longest[PAUSE_SAVE];
		facts->pause = facts->pause == PAUSE_SAVE ? PAUSE_NONE : facts->pause;
		t->was_paused = true;
	} else if ((named != UNSEEN ? named : facts->step) > facts->checkpoint) {
		facts->saving = named != UNSEEN ? named : facts->step;
		facts->pause = PAUSE_SAVE;
		t->save_blocks = record->line.event == EVENT_SAVING_IN_LINE;
	}
}

/* Checks a training run's log for a lost loss, recompilation and a pace that has fallen. */
#include "model/training.h"
#include "finding/finding.h"
#include "knowledge.h"

/* A loop may skip one bad batch. And if the run ended with an error of its own, that comes first.
 */
void check_loss(const struct model *m, struct finding *f)
{
	enum { LINES_OF_A_FAULT = 3, STEPS_OF_A_FAULT = 10 };
	const struct training *t = &m->facts->log.training;
	bool has_stayed = t->nan_lines >= LINES_OF_A_FAULT ||
	                  (t->nan_lines > 1 && t->step - t->nan_step >= STEPS_OF_A_FAULT);
	bool ended_for_it = m->ending && (strcasestr(m->ending->text, "nan") ||
	                                  strcasestr(m->ending->text, "loss"));

	if (t->nan_step == UNSEEN || t->nan_lines < 1)
		return;
	raise_finding(f, ended_for_it || (has_stayed && !m->ending) ? SEV_ERROR : SEV_WARNING,
	              t->nan_step == t->step
	                      ? "The loss is NaN or infinite at step %s, which is the last."
	                      : "The loss has been NaN or infinite since step %s.",
	              step_in_words(t->nan_step));
	if (!is_empty(t->nan_source))
		add_evidence(f, "That is in the output of %s. Another process logs a finite loss.",
		             t->nan_source);
	foreach (seat, m->roster.seats)
		if (seat->worker->reach.has_lost_loss)
			numbers_add(&f->workers, seat->number);
	if (m->facts->output.from > 0 && t->points.len && t->points.items[0].step >= t->nan_step)
		add_evidence(f, "Only the end of the log was read, so it may have begun earlier. "
		                "`tpudoctor explain` reads all of it.");
	if (t->checkpoint_before_nan != UNSEEN)
		add_evidence(f, "The last checkpoint before that is step %s.",
		             step_in_words(t->checkpoint_before_nan));
}

void check_recompiles(const struct model *m, struct finding *f)
{
	const struct training *t = &m->facts->log.training;

	if (is_empty(t->recompiling))
		return;
	raise_finding(f, SEV_WARNING, "%s still compiles between the last steps.", t->recompiling);
	if (*t->argument)
		add_evidence(f, "Among its arguments, %s.", t->argument);
}

void check_pace(const struct model *m, struct finding *f)
{
	enum { SECONDS_MIN = 120 }; /* In less, a busy host can slow any job. */
	const struct training *t = &m->facts->log.training;
	struct slowdown slow = training_slowdown(t);

	if (slow.step != UNSEEN && is_empty(t->recompiling) &&
	    slow.after * (double)(t->step - slow.step) >= SECONDS_MIN)
		raise_finding(f, SEV_WARNING,
		              "From about step %s, a step takes %s. Before, it took %s.",
		              step_in_words(slow.step), pace_in_words(slow.after),
		              pace_in_words(slow.before));
}

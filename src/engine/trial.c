/* Judges a trial start of the framework, which outweighs what the host's checks predicted. */
#include "engine/stages.h"

static bool log_names_an_error(const struct result *r)
{
	foreach (f, r->findings)
		if (f->citations.len && is_error(f))
			return true;
	return false;
}

static void run_checks(struct result *r)
{
	bool explained = log_names_an_error(r);

	foreach (f, r->findings) {
		size_t said = f->evidence.len;

		if (f->rule->check[ON_TRIAL] && !(explained && f->rule->traits & IS_CATCH_ALL))
			f->rule->check[ON_TRIAL](r->model, f);
		f->in_run |= f->evidence.len > said;
	}
}

void check_trial(struct result *r)
{
	const struct trial_facts *trial = &r->model->facts->trial;

	run_checks(r);
	foreach (f, r->findings) {
		if (trial->outcome == TRIAL_DECLINED && f->rule->traits & MEANS_CHIPS_TAKEN &&
		    f->severity == SEV_WARNING)
			f->severity = SEV_ERROR;
		if (trial->outcome == TRIAL_COMPUTED && is_error(f) &&
		    !(f->rule->traits & STANDS_AFTER_GOOD_TRIAL))
			f->severity = SEV_WARNING;
	}
	if (trial->outcome == TRIAL_COMPUTED)
		r->stopped &= ~trial->framework;
}

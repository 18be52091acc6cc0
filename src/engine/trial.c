/* Judges a trial start of the framework, which outweighs what the host's checks predicted. */
#include "engine/stages.h"

void check_trial(struct result *r)
{
	const struct trial_facts *trial = &r->model->facts->trial;
	bool explained = false;

	foreach (f, r->findings)
		explained |= f->citations.len && is_error(f);
	foreach (f, r->findings) {
		if (!(explained && f->rule->traits & IS_CATCH_ALL))
			f->in_run |= run_check(r, f, ON_TRIAL);
		if (trial->outcome == TRIAL_DECLINED && f->rule->traits & MEANS_CHIPS_TAKEN &&
		    f->severity == SEV_WARNING)
			f->severity = SEV_ERROR;
		/* The log also holds the tracebacks of the libraries that could not be imported. */
		if (trial->outcome == TRIAL_COMPUTED && is_error(f) &&
		    !(f->rule->traits & STANDS_AFTER_GOOD_TRIAL) &&
		    !(trial->broken.len && f->in_run && f->rule->area == AREA_FRAMEWORKS))
			f->severity = SEV_WARNING;
	}
	if (trial->outcome == TRIAL_COMPUTED)
		r->stopped &= ~r->model->wanted;
}

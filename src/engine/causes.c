/* Works out which error explains which, so that only a root cause becomes the diagnosis. */
#include "engine/stages.h"

/*
 * Returns the finding on the host that explains `effect`, or NULL. The first choice is the
 * likeliest of the effect's candidates that is an error. For a symptom, any error of the host comes
 * next. The last choice is a candidate that would be only a warning if nothing had failed.
 */
static struct finding *cause_on_host(const struct result *r, const struct finding *effect)
{
	struct finding *warning = NULL;

	foreach (id, effect->candidates) {
		struct finding *cause = finding_for(r, rule_find(*id));

		if (cause->on_host && is_error(cause))
			return cause;
		if (cause->on_host && !warning &&
		    (cause->severity == SEV_WARNING || cause->rule->traits & BLAMES_THE_CALLER))
			warning = cause;
	}
	foreach (cause, r->findings)
		if (effect->rule->traits & IS_SYMPTOM && cause->on_host && is_error(cause))
			return cause;
	return warning;
}

static void say_host_is_clear(struct finding *f)
{
	if (f->rule->traits & GONE_IF_HOST_IS_CLEAR && !f->skip.reason) {
		add_evidence(f, "The host no longer shows this fault. Either it is gone, or the "
		                "log is from another machine.");
		f->fix = (struct fix){ .summary = "Run the program again." };
		f->candidates.len = 0;
	} else if (f->candidates.len) {
		add_evidence(f, "The host shows none of the usual causes now. The cause may be "
		                "gone, or it may be in the program or its launcher.");
		if (f->rule->area == AREA_SYMPTOMS)
			f->fix = (struct fix){
				.summary = "Start the program under `tpudoctor run`, which looks "
					   "again when it fails, or try `tpudoctor verify`."
			};
	} else if (f->rule->check[ON_HOST] && !f->skip.reason &&
	           !(f->rule->traits & HOST_SHOWS_ONLY_PART)) {
		add_evidence(f, "The check of this machine did not find this fault. The cause may "
		                "be gone, or it may be in the program or its launcher.");
	}
}

static void compare_with_host(const struct result *r, struct finding *f)
{
	const struct finding *no_tpu = finding_with(r, MEANS_NO_TPU, SEV_INFO);
	struct finding *cause = cause_on_host(r, f);

	if (cause) {
		cause->severity = SEV_ERROR;
		cause->fix.summary = or_else(cause->fix.summary, cause->rule->advice);
		f->caused_by = cause->rule;
	} else if (no_tpu && no_tpu->on_host && f->rule->traits & NEEDS_LOCAL_TPU &&
	           f->rule->area != AREA_FRAMEWORKS) {
		add_evidence(f, "This fault is impossible here, since this machine has no TPU. The "
		                "line is harmless, or it is from another machine.");
		f->caused_by = no_tpu->rule;
	} else if (f->citations.len || f->candidates.len) {
		say_host_is_clear(f);
	}
}

void compare_run_with_host(struct result *r)
{
	foreach (f, r->findings)
		if (is_error(f) && !f->on_host)
			compare_with_host(r, f);
	foreach (f, r->findings)
		if (is_error(f) && f->on_host && !f->stopped &&
		    r->model->facts->trial.outcome != TRIAL_COMPUTED)
			r->stopped = FW_ALL;
}

/* A library that waited for a dead task raises an error of its own from the one that names it. */
static bool was_raised_from_a_death(const struct finding *effect, const struct finding *cause)
{
	foreach (death, cause->citations)
		foreach (c, effect->citations)
			if (effect != cause && hit_value(death->hit, "dead") &&
			    death->hit->place == PLACE_IN_ENDING &&
			    c->hit->place == PLACE_IN_ENDING &&
			    streq(death->hit->source, c->hit->source) &&
			    death->hit->line < c->hit->line)
				return true;
	return false;
}

static bool explains(const struct finding *cause, const struct finding *effect)
{
	if (was_raised_from_a_death(effect, cause) || was_raised_from_a_death(cause, effect))
		return was_raised_from_a_death(effect, cause);
	/* Even where a rule names its cause, one framework's fault cannot explain another's. */
	if (word_in(cause->rule->id, effect->rule->follows))
		return !cause->stopped || !(effect->stopped & ~cause->stopped);
	if (!(effect->rule->traits & IS_SYMPTOM))
		return false;
	/* Of two symptoms, the earlier in the catalogue says more. */
	if (cause->rule->traits & IS_SYMPTOM)
		return cause < effect && effect->rule->area == AREA_SYMPTOMS &&
		       !word_in(effect->rule->id, cause->rule->follows);
	/* A symptom that has candidates was already compared with the host. */
	return effect->in_run && (cause->in_run || !effect->candidates.len);
}

static const struct finding *root_of(const struct result *r, const struct finding *f)
{
	while (f->caused_by)
		f = finding_for(r, f->caused_by);
	return f;
}

void link_causes(struct result *r)
{
	foreach (effect, r->findings)
		foreach (cause, r->findings)
			if (is_error(effect) && !effect->caused_by && is_error(cause) &&
			    root_of(r, cause) != effect && explains(cause, effect))
				effect->caused_by = cause->rule;
	foreach (f, r->findings)
		if (f->caused_by)
			f->caused_by = root_of(r, f)->rule;
}

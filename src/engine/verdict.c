/* Chooses the diagnosis among the findings, and decides the verdict. */
#include "engine/stages.h"

static bool is_selected(const struct criteria *criteria, const struct rule *rule)
{
	if (criteria->awaiting)
		return rule->traits & AWAITED;
	return !criteria->only.len || strings_contain(criteria->only, rule->id);
}

static void drop_unselected(struct result *r)
{
	const struct model *m = r->model;

	foreach (f, r->findings) {
		if (is_selected(m->criteria, f->rule))
			continue;
		*f = (struct finding){ f->rule, .skip.reason = f->skip.reason };
		if (m->has_host && f->rule->check[ON_HOST] && !f->skip.reason)
			f->skip.reason =
				m->criteria->awaiting ? "not waited for" : "not named by --only";
	}
	foreach (f, r->findings)
		if (f->caused_by && !is_raised(finding_for(r, f->caused_by)))
			f->caused_by = NULL;
}

static unsigned weight_of(const struct result *r, const struct finding *f)
{
	bool ended_run = f->in_run;

	foreach (effect, r->findings)
		ended_run |= effect->in_run && effect->caused_by == f->rule;
	return 2 * f->severity + (ended_run && r->model->ending);
}

/*
 * Returns the diagnosis: the gravest finding that fails the check and that no other explains. Among
 * equals, the one that ended the run wins, and then the one that comes first in the catalogue.
 */
static const struct finding *gravest(const struct result *r)
{
	const struct finding *best = NULL;

	foreach (f, r->findings)
		if (finding_fails(r, f) && !f->caused_by &&
		    (!best || weight_of(r, f) > weight_of(r, best)))
			best = f;
	return best;
}

static bool checked_nothing_asked_for(const struct result *r)
{
	foreach (id, r->model->criteria->only) {
		const struct rule *rule = rule_find(*id);
		const struct finding *f = rule ? finding_for(r, rule) : NULL;

		if (!f || !f->skip.reason || !f->skip.unseen)
			return false;
	}
	return r->model->criteria->only.len > 0;
}

/* A failed probe leaves the answer open, unless no selected rule needed it. */
static bool host_was_seen(const struct result *r)
{
	const struct model *m = r->model;

	if (!facts_incomplete(m->facts))
		return !checked_nothing_asked_for(r);
	foreach (f, r->findings)
		if (is_selected(m->criteria, f->rule) &&
		    ((f->skip.reason && f->skip.unseen) || facts_gap(m->facts, f->rule->needs)))
			return false;
	return m->criteria->awaiting || m->criteria->only.len;
}

static bool workers_were_seen(const struct result *r)
{
	foreach (worker, r->model->facts->workers.all)
		if (!is_settled(worker))
			return false;
	return r->model->roster.of_logs ? log_proves_finish(&r->model->facts->log)
	                                : !r->model->ending;
}

static bool run_is_explained(const struct result *r)
{
	foreach (f, r->findings)
		if (f->in_run && is_error(f) && is_selected(r->model->criteria, f->rule))
			return true;
	return false;
}

/* Whether enough was seen to answer `ok` rather than `unknown` when there is no diagnosis. */
static bool saw_enough(const struct result *r)
{
	const struct model *m = r->model;

	if (m->has_trial)
		return m->facts->trial.outcome != TRIAL_DECLINED &&
		       is_empty(m->facts->trial.unfinished);
	if (m->criteria->watching && !m->has_workers)
		return m->job.progress == PROGRESS_SEEN && !m->job.is_in_doubt;
	if (m->has_workers)
		return workers_were_seen(r) ||
		       (m->roster.of_logs && run_is_explained(r) && !m->facts->log.unread.len);
	if (m->has_log && m->facts->log.unread.len)
		return false;
	/* A run is ok if it finished, or if the user chose to ignore why it failed. */
	if (m->has_log && !run_is_explained(r) &&
	    (r->has_doubt || !log_proves_finish(&m->facts->log)))
		return false;
	return !m->has_host || host_was_seen(r);
}

static void keep_raised(struct result *r, const struct finding *diagnosis)
{
	struct findings all = r->findings;

	r->findings = (struct findings){ 0 };
	if (diagnosis)
		*list_add(&r->findings) = *diagnosis;
	foreach (f, all) {
		if (is_raised(f) && f != diagnosis)
			*list_add(&r->findings) = *f;
		else if (!is_raised(f) && f->skip.reason)
			*list_add(&r->skipped) = *f;
	}
	r->diagnosis = diagnosis ? r->findings.items : NULL;
	pool_free(all.items);
}

/* Someone whose run has failed must not be sent off to change what had no part in that. */
static void shorten_bystanders(struct result *r)
{
	foreach (f, r->findings) {
		if (!r->model->ending || r->model->has_workers || f->severity != SEV_WARNING ||
		    f->in_run || finding_fails(r, f))
			continue;
		f->evidence.len = 1;
		f->fix = (struct fix){ .summary = "Nothing shows that this led to the failure. "
			                          "`tpudoctor check` says more." };
	}
}

void choose_diagnosis(struct result *r)
{
	struct strings ignore = r->model->criteria->ignore;
	bool seen = saw_enough(r);

	drop_unselected(r);
	if (!r->model->has_workers) /* one worker's fault does not explain another's */
		link_causes(r);
	foreach (f, r->findings) {
		f->ignored = strings_contain(ignore, f->rule->id) ||
		             (f->caused_by && strings_contain(ignore, f->caused_by->id));
		fix_settle(&f->fix);
	}
	shorten_bystanders(r);
	keep_raised(r, gravest(r));
	r->verdict = r->diagnosis ? VERDICT_PROBLEM : seen ? VERDICT_OK : VERDICT_UNKNOWN;
}

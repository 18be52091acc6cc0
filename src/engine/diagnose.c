/* Turns facts into a result by running the engine's stages in order. */
#include "engine/stages.h"

const struct result *diagnose(const struct facts *facts, const struct criteria *criteria)
{
	const struct model *m = model_build(facts, criteria, frameworks_in_log(facts));
	struct result *r = pool_alloc(sizeof(*r));

	r->model = m;
	foreach_rule (rule)
		list_add(&r->findings)->rule = rule;
	if (m->has_host)
		check_host(r);
	if (m->has_host && criteria->watching)
		check_job(r);
	else if (m->has_host)
		cite_driver_log(r);
	if (m->has_log)
		read_log(r);
	if (m->has_pasted_versions)
		check_pasted_versions(r);
	if (m->has_trial)
		check_trial(r);
	advise_on_run(r);
	if (m->has_host && !criteria->watching)
		compare_run_with_host(r);
	if (m->has_workers)
		check_workers(r);
	choose_diagnosis(r);
	choose_next(r);
	if (m->has_workers) {
		describe_workers(r);
	} else if (criteria->watching) {
		write_notes(r);
		describe_job(r);
	} else {
		write_overview(r);
		write_notes(r);
	}
	return r;
}

/* Checks whether the runtime of a running job has itself reported a hang. */
#include "finding/finding.h"
#include "knowledge.h"

void check_reported(const struct model *m, struct finding *f)
{
	const struct facts *facts = m->facts;

	if (m->job.progress == PROGRESS_SEEN) {
		foreach (error, facts->metrics.errors)
			raise_finding(f, SEV_WARNING, "The runtime of PID %ld reports: %s",
			              m->job.ranks.items[0]->pid, *error);
		if (!is_raised(f))
			return;
		add_evidence(f, "The job still makes progress here, so the fault may be past or on "
		                "another worker.");
		fix_summary(f, "Make sure that a recent checkpoint exists, and look at the other "
		               "workers with `tpudoctor slice --why`.");
		return;
	}
	foreach (error, facts->metrics.errors)
		raise_finding(f, SEV_ERROR, "The runtime of PID %ld reports: %s",
		              m->job.ranks.items[0]->pid, *error);
	/* By default only the driver log has the summary of a hang. Skip an older run's log. */
	foreach (hit, facts->driver_log.hits)
		foreach (message, f->rule->messages)
			if (streq(hit->signature, message->id) &&
			    facts->last_run.started >= facts->job.started - 1)
				raise_finding(f, SEV_ERROR, "Its driver log says: %s", hit->text);
	fix_summary(f, "Most workers only wait for the one at fault. Find it with `tpudoctor slice "
	               "--why`, and then start the job again.");
}

/* Checks whether this VM is about to be stopped, and whether it can meet the other workers. */
#include "finding/advice.h"
#include "finding/frames.h"
#include "knowledge.h"

void check_preempted(const struct model *m, struct finding *f)
{
	const struct metadata_facts *metadata = &m->facts->metadata;

	if (*metadata->failure) {
		skip_as_unseen(f, "the metadata server cannot be reached");
	} else if (metadata->preempted) {
		raise_finding(f, SEV_ERROR,
		              "The metadata server says that this VM has been preempted.");
		fix_summary(f, "Save a checkpoint if there is time, and resume on a new VM.");
		advise_new_vm(m, f, NULL);
	} else if (*metadata->maintenance && !streq(metadata->maintenance, "NONE")) {
		raise_finding(f, SEV_WARNING, "The metadata server announces maintenance: %s.",
		              metadata->maintenance);
		fix_summary(f, "Save a checkpoint now, and expect the job to be interrupted.");
	} else if (*metadata->upcoming) {
		raise_finding(f, SEV_WARNING, "Maintenance is scheduled for this VM, from %s.",
		              metadata->upcoming);
		fix_summary(f,
		            "Save a checkpoint before then, and expect the job to be interrupted.");
	}
}

void check_needs_all(const struct model *m, struct finding *f)
{
	const struct variable *bounds = first_variable(m->facts, PROCESS_BOUNDS_VARIABLES);
	const struct topology *topology = &m->topology;

	if (topology->workers < 2 || (bounds && bounds_product(bounds->value) == 1))
		return;
	raise_finding(f, SEV_INFO,
	              "This is %s of %ld%s%s. A program started here alone waits for the others "
	              "for ever.",
	              topology->worker == UNSEEN ? "one worker"
	                                         : format("worker %ld", topology->worker),
	              topology->workers, *topology->type ? " in a " : "", topology->type);
	fix_summary(f, m->facts->platform.kubernetes
	                       ? "Start the program in one Pod on every node of the slice."
	                       : "Start your program on every worker at the same time.");
	advise_all_workers(m, f);
}

void check_logged_port(const struct model *m, struct finding *f)
{
	if (!raise_if_ended_at(m, f, "coordinator_address.rsplit(", "IndexError"))
		return;
	add_evidence(f, "JAX raises that when the coordinator's address has no port.");
	fix_summary(f, "Write the address as HOST:PORT, in JAX_COORDINATOR_ADDRESS or in the call. "
	               "Any free port will do, if every process names the same.");
}

void check_waited_alone(const struct model *m, struct finding *f)
{
	const struct trial_facts *trial = &m->facts->trial;

	if (trial->outcome == TRIAL_TIMED_OUT && m->topology.workers > 1)
		raise_finding(f, SEV_ERROR, "After %g s the framework was still %s.",
		              trial->seconds, trial->step);
}

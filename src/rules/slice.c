/* The host as one worker among several. */
#include "rules/advice.h"
#include "rules/catalogue.h"

static void judge_preempted(struct inquiry *q)
{
	const struct metadata_facts *metadata = &q->facts->metadata;

	if (*metadata->failure) {
		skip_rule(q, "the metadata server cannot be reached");
	} else if (metadata->preempted) {
		found(q, SEV_ERROR, "The metadata server says that this VM has been preempted.");
		fix_summary(q, "Save a checkpoint if there is time, and resume on a new VM.");
		advise_new_vm(q, NULL);
	} else if (*metadata->maintenance && !streq(metadata->maintenance, "NONE")) {
		found(q, SEV_WARNING, "The metadata server announces maintenance: %s.",
		      metadata->maintenance);
		fix_summary(q, "Save a checkpoint now, and expect the job to be interrupted.");
	}
}

static void judge_needs_all(struct inquiry *q)
{
	const struct variable *bounds = first_variable(q->facts, PROCESS_BOUNDS_VARIABLES);
	const struct topology *topology = &q->topology;

	if (topology->workers < 2 || (bounds && bounds_product(bounds->value) == 1))
		return;
	found(q, SEV_INFO,
	      "This is %s of %ld%s%s. A program started here alone waits for the others for ever.",
	      topology->worker == UNSEEN ? "one worker" : format("worker %ld", topology->worker),
	      topology->workers, *topology->type ? " in a " : "", topology->type);
	fix_summary(q,
	            q->facts->platform.kubernetes
	                    ? "Start the program in one Pod on every node of the slice."
	                    : "Start the program on every worker at once, as this starts a check.");
	advise_all_workers(q);
}

static const struct rule rules[] = {
	{
		.id = "preempted",
		.title = "this VM is about to be stopped",
		.severity = SEV_ERROR,
		.about = "The metadata server reports preemption, or, as a warning, pending "
			 "maintenance.",
		.needs = SECTION(METADATA),
		.traits = LOCAL_TPU | NODE_SCOPE,
		.judge = judge_preempted,
	},
	{
		.id = "slice-needs-all-workers",
		.title = "the program must run on every worker of the slice",
		.severity = SEV_INFO,
		.about = "Start-up completes only when all workers have joined. A log's 60-second "
			 "message makes this an error.",
		.traits = LOCAL_TPU | SYMPTOM,
		.judge = judge_needs_all,
		.advice = "Start the program on every worker at once. If you did, one of them "
			  "failed: check them all, and combine the results with `tpudoctor slice`.",
		.advise = advise_all_workers,
	},
	{
		.id = "distributed-init",
		.title = "jax.distributed.initialize() is missing, late or lacks its arguments",
		.severity = SEV_ERROR,
		.about = "It must run once, before any other JAX call, and must be able to detect "
			 "the cluster.",
		.follows = "metadata-unreachable",
		.advice = "Call jax.distributed.initialize() once, before any other use of JAX. "
			  "Outside a TPU VM or GKE, pass coordinator_address, num_processes and "
			  "process_id.",
	},
	{
		.id = "peer-unreachable",
		.title = "another worker died, never started or cannot be reached",
		.severity = SEV_ERROR,
		.about = "The cause is on another host or in the network, not in this log.",
		.traits = SYMPTOM,
		.advice =
			"Find the worker that failed first: give all workers' logs or results to "
			"`tpudoctor slice`. If none failed, look for a firewall rule between them.",
		.advise = advise_all_workers,
	},
	{
		.id = "worker-missing",
		.title = "a worker gave no result",
		.severity = SEV_ERROR,
		.about = "A worker of the slice did not answer, its result is damaged, or another "
			 "claims its ID.",
		.traits = ACROSS_WORKERS,
	},
	{
		.id = "worker-idle",
		.title = "the job is not running on every worker",
		.severity = SEV_ERROR,
		.about = "One job holds the chips on most workers. On these it is gone, suspended "
			 "or stuck in the kernel, and the rest wait for them.",
		.traits = ACROSS_WORKERS,
	},
	{
		.id = "worker-drift",
		.title = "a worker differs from the others",
		.severity = SEV_ERROR,
		.about = "Framework and libtpu versions, chips and the topology must agree across "
			 "a slice. Differences in kernel, flags and clock are warnings.",
		.traits = ACROSS_WORKERS,
	},
};

RULE_GROUP(slice_rules, AREA_SLICE, rules);

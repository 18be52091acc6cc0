/* Advises on the machine that a program runs on: its VM, container, Pod, nodes and slice. */
#include "finding/advice.h"

static const char *word_or_none(const char *text)
{
	return text && shape_fits(SHAPE_WORD, text) ? text : "";
}

void advise_new_vm(const struct model *m, struct finding *f, const char *label)
{
	const struct generation *generation = m->tpu.generation;
	/* Without the option gcloud makes an on-demand TPU, which has another quota and price. */
	bool spot = m->facts->metadata.spot || m->facts->metadata.preempted;
	size_t first = f->fix.steps.len;

	if (m->hosted_notebook) {
		fix_note(f, "In a hosted notebook, delete the runtime and connect again to get "
		            "another machine.");
		return;
	}
	if (m->facts->platform.kubernetes) {
		fix_note(f, "On GKE, drain this node and let its pool replace it.");
		return;
	}
	if (!generation)
		generation = generation_of_type(m->topology.type);

	/* Google offers 7x through Compute Engine, so the TPU API is only for a VM that it made. */
	bool is_7x = generation && generation->functions == 2;

	/* The image families are those of https://docs.cloud.google.com/tpu/docs/tpu-os-images */
	if (m->topology.instance || (is_7x && !*m->topology.name))
		fix_step(m, f, spot ? ACT_CREATE_SPOT_INSTANCE : ACT_CREATE_INSTANCE,
		         STRINGS(word_or_none(m->topology.zone),
		                 is_7x ? "ubuntu-accel-2404-amd64-tpu-tpu7x"
		                       : "ubuntu-accel-2204-amd64-tpu-v5e-v5p-v6e"));
	else
		fix_step(m, f, spot ? ACT_CREATE_SPOT_VM : ACT_CREATE_VM,
		         STRINGS(format("%s-new", or_else(word_or_none(m->topology.name), "tpu")),
		                 word_or_none(m->topology.zone), word_or_none(m->topology.type),
		                 word_or_none(generation ? generation->runtime_version : "")));
	fix_optional(f, first, label);
}

const char *notebook_accelerator_steps(const struct model *m)
{
	return m->facts->platform.kaggle ? "choose Settings > Accelerator > TPU"
	                                 : "choose Runtime > Change runtime type > TPU";
}

void advise_pod_chips(const struct model *m, struct finding *f)
{
	long chips = m->tpu.chips ? container_share(m) : 4;

	fix_step(m, f, ACT_REQUEST_CHIPS, STRINGS(format("%ld", chips)))->optional = true;
	f->fix.snippet = format("nodeSelector:  # the labels of your TPU node pool\n"
	                        "  cloud.google.com/gke-tpu-accelerator: ...\n"
	                        "  cloud.google.com/gke-tpu-topology: ...\n"
	                        "containers:\n"
	                        "- resources:\n"
	                        "    limits:\n"
	                        "      google.com/tpu: %ld",
	                        chips);
}

void advise_on_host(const struct model *m, struct finding *f, size_t first)
{
	struct steps *steps = &f->fix.steps;

	if (!m->facts->platform.container)
		return;
	for (size_t i = first; i < steps->len; i++) {
		steps->items[i].sudo = true;
		steps->items[i].in_cell = false;
	}
	fix_optional(f, first, "On the host, outside this container:");
}

void advise_container_restart(const struct model *m, struct finding *f, const char *summary)
{
	size_t first = f->fix.steps.len;

	if (m->hosted_notebook) {
		fix_summary(f,
		            "Only the notebook service can change this. If it stops your program, "
		            "delete the runtime, connect again and %s.",
		            notebook_accelerator_steps(m));
		return;
	}
	fix_summary(f, "%s", summary);
	fix_step(m, f, ACT_DOCKER_RUN, NO_ARGS)->optional = true;
	advise_on_host(m, f, first);
}

void advise_grant(const struct model *m, struct finding *f, struct strings nodes)
{
	const struct subject_facts *subject = &m->facts->subject;
	bool listed = shape_fits(SHAPE_WORD, subject->user);
	struct strings args = STRINGS(listed ? subject->user : format("%ld", subject->uid));

	strings_extend(&args, nodes);
	if (nodes.len)
		fix_step(m, f, ACT_GRANT_NODES, args);
}

void advise_check(const struct model *m, struct finding *f)
{
	if (!m->has_host)
		fix_step(m, f, ACT_CHECK, NO_ARGS)->label =
			"On that machine, this shows the cause and the exact commands:";
}

void advise_all_workers(const struct model *m, struct finding *f)
{
	if (m->topology.instance)
		fix_step(m, f, ACT_CHECK_SLICE, NO_ARGS)->label = "To check every worker:";
	else if (!m->facts->platform.kubernetes)
		fix_step(m, f, ACT_ON_ALL_WORKERS,
		         STRINGS(word_or_none(m->topology.name), word_or_none(m->topology.zone)))
			->label = "To check every worker:";
}

/* Wraps a step so that it runs on just the workers that need it. */
#include "finding/advice.h"

enum { SEPARATE_COMMANDS_MAX = 8 };

static struct strings gcloud_via(const struct model *m, struct numbers members)
{
	const struct workers_facts *slice = &m->facts->workers;
	const struct worker *first = &slice->all.items[members.items[0]];
	const char *name = or_else(slice->tpu, first->tpu_name),
		   *zone = or_else(slice->zone, first->zone);
	struct numbers locals = { 0 };

	foreach (member, members) {
		const struct worker *worker = &slice->all.items[*member];

		if (worker->slice != first->slice || worker->origin.via.len)
			return NO_ARGS;
		numbers_add(&locals, m->roster.seats.items[*member].local);
	}
	if (!shape_fits(SHAPE_WORD, name) || !shape_fits(SHAPE_WORD, zone))
		return NO_ARGS;

	struct strings via = STRINGS("gcloud", slice->iap ? "alpha" : NULL);

	strings_extend(&via,
	               STRINGS("compute", "tpus", "tpu-vm", "ssh", name, format("--zone=%s", zone),
	                       format("--worker=%s", words_ranges(locals))));
	if (slice->iap)
		strings_add(&via, "--tunnel-through-iap");
	else if (slice->internal_ip)
		strings_add(&via, "--internal-ip");
	if (slice->project)
		strings_add(&via, format("--project=%s", slice->project));
	return via;
}

static struct strings own_via(const struct worker *worker)
{
	struct strings pod = str_words(after_prefix(worker->origin.name, "pod/"), "/");
	bool in_pod = pod.len && shape_fits(SHAPE_WORD, pod.items[0]);

	if (worker->origin.via.len)
		return worker->origin.via;
	if (in_pod && pod.len > 1 && shape_fits(SHAPE_WORD, pod.items[1]))
		return STRINGS("kubectl", "exec", pod.items[0], "-c", pod.items[1], "--", "sh",
		               "-c");
	if (in_pod)
		return STRINGS("kubectl", "exec", pod.items[0], "--", "sh", "-c");
	if (worker->instance && shape_fits(SHAPE_WORD, worker->host) &&
	    shape_fits(SHAPE_WORD, worker->zone))
		return STRINGS("gcloud", "compute", "ssh", str_until(worker->host, "."),
		               format("--zone=%s", worker->zone), "--");
	return shape_fits(SHAPE_WORD, worker->host) ? STRINGS("ssh", worker->host) : NO_ARGS;
}

void advise_remotely(const struct model *m, struct finding *f, struct step step,
                     struct numbers members)
{
	struct steps *steps = &f->fix.steps;

	step.in_cell = false;
	step.via = gcloud_via(m, members);
	if (step.via.len) {
		step.via_option = "--command=";
		*list_add(steps) = step;
		return;
	}
	for (size_t i = 0; i < members.len && i < SEPARATE_COMMANDS_MAX; i++) {
		const struct seat *seat = &m->roster.seats.items[members.items[i]];

		step.via = own_via(seat->worker);
		step.label = step.via.len ? NULL : format("On worker %ld:", seat->number);
		*list_add(steps) = step;
	}
	if (members.len > SEPARATE_COMMANDS_MAX)
		fix_note(f, "Do the same on the other affected workers.");
}

/* Wraps a step so that it runs on just the workers that need it. */
#include "slice/slice.h"

enum { SEPARATE_COMMANDS_MAX = 8 };

const char *slice_workers_text(struct numbers numbers)
{
	const char *ranges = words_ranges(numbers);

	return format("worker%s %s", made_of(ranges, DIGITS) ? "" : "s", ranges);
}

static struct strings gcloud_via(const struct slice *slice, struct numbers members)
{
	const struct worker *first = &slice->workers.items[members.items[0]];
	const char *name = or_else(slice->tpu, first->tpu_name),
		   *zone = or_else(slice->zone, first->zone);
	struct numbers locals = { 0 };

	foreach (member, members) {
		const struct worker *worker = &slice->workers.items[*member];

		if (worker->slice != first->slice || worker->source->via.len)
			return NO_ARGS;
		numbers_add(&locals, worker->local);
	}
	if (!shape_fits(SHAPE_WORD, name) || !shape_fits(SHAPE_WORD, zone))
		return NO_ARGS;

	struct strings via =
		STRINGS("gcloud", "compute", "tpus", "tpu-vm", "ssh", name,
	                format("--zone=%s", zone), format("--worker=%s", words_ranges(locals)));

	if (slice->project && !slice->redact)
		strings_add(&via, format("--project=%s", slice->project));
	return via;
}

static struct strings own_via(const struct slice *slice, const struct worker *worker)
{
	struct strings pod = str_words(after_prefix(worker->source->name, "pod/"), "/");

	if (slice->redact)
		return STRINGS("ssh", format("worker%ld", worker->number));
	if (worker->source->via.len)
		return worker->source->via;
	if (pod.len && shape_fits(SHAPE_WORD, pod.items[0]))
		return STRINGS("kubectl", "exec", pod.items[0], "--", "sh", "-c");
	return shape_fits(SHAPE_WORD, worker->host) ? STRINGS("ssh", worker->host) : NO_ARGS;
}

void slice_add_remote_step(const struct slice *slice, struct inquiry *q, struct step step,
                           struct numbers members)
{
	struct steps *steps = &q->finding->fix.steps;

	step.in_cell = false;
	step.via = slice->redact ? NO_ARGS : gcloud_via(slice, members);
	if (step.via.len) {
		step.via_option = "--command=";
		*list_add(steps) = step;
		return;
	}
	for (size_t i = 0; i < members.len && i < SEPARATE_COMMANDS_MAX; i++) {
		const struct worker *worker = &slice->workers.items[members.items[i]];

		step.via = own_via(slice, worker);
		step.label = step.via.len ? NULL : format("On worker %ld:", worker->number);
		*list_add(steps) = step;
	}
	if (members.len > SEPARATE_COMMANDS_MAX)
		fix_note(q, "Do the same on the other affected workers.");
}

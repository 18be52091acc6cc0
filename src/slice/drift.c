/* Workers that differ from the majority. */
#include <stdlib.h>

#include "slice/slice.h"

/* Launchers reach workers up to a minute or so apart, so less proves nothing. */
enum { CLOCK_SKEW_MAX = 120, VALUES_SHOWN = 3 };

static const struct {
	const char *name;
	enum severity severity;
	bool of_environment;
} traits[TRAIT_COUNT] = {
	[TRAIT_JAX] = { "jax", SEV_ERROR, true },
	[TRAIT_JAXLIB] = { "jaxlib", SEV_ERROR, true },
	[TRAIT_LIBTPU] = { "libtpu", SEV_ERROR, true },
	[TRAIT_TORCH] = { "torch", SEV_ERROR, true },
	[TRAIT_TORCH_XLA] = { "torch_xla", SEV_ERROR, true },
	[TRAIT_TENSORFLOW] = { "TensorFlow", SEV_ERROR, true },
	[TRAIT_CHIPS] = { "the chip count", SEV_ERROR, false },
	[TRAIT_TYPE] = { "the accelerator type", SEV_ERROR, false },
	[TRAIT_TOPOLOGY] = { "the topology", SEV_ERROR, true },
	[TRAIT_WORKERS] = { "the host bounds", SEV_ERROR, true },
	[TRAIT_SLICES] = { "the number of slices", SEV_ERROR, true },
	[TRAIT_KERNEL] = { "the kernel", SEV_WARNING, false },
	[TRAIT_LIBTPU_ARGS] = { "LIBTPU_INIT_ARGS", SEV_WARNING, true },
	[TRAIT_XLA_FLAGS] = { "XLA_FLAGS", SEV_WARNING, true },
};

const char *slice_majority(const struct slice *slice, size_t offset, size_t *votes)
{
	struct strings values = { 0 };
	const char *best = NULL;

	*votes = 0;
	foreach (worker, slice->workers) {
		const char *value =
			*(const char *const *)(const void *)((const char *)worker + offset);

		if (!is_empty(value))
			strings_add(&values, value);
	}

	/* A tie goes to the first worker's value. */
	const char *first = values.len ? values.items[0] : NULL;

	strings_sort(&values);
	for (size_t start = 0, end = 0; start < values.len; start = end) {
		while (end < values.len && streq(values.items[end], values.items[start]))
			end++;
		if (end - start > *votes ||
		    (end - start == *votes && streq(values.items[start], first))) {
			*votes = end - start;
			best = values.items[start];
		}
	}
	pool_free(values.items);
	return best;
}

static void judge_trait(const struct slice *slice, struct inquiry *q, enum trait trait)
{
	size_t votes;
	const char *usual = slice_majority(
		slice, offsetof(struct worker, traits) + trait * sizeof(char *), &votes);
	struct strings shown = { 0 };

	foreach (worker, slice->workers) {
		const char *value = worker->traits[trait];

		if (!value || streq(value, usual))
			continue;
		numbers_add(&q->finding->workers, worker->number);
		if (shown.len < VALUES_SHOWN)
			strings_add_once(&shown, value);
	}
	foreach (value, shown) {
		struct numbers workers = { 0 };

		foreach (worker, slice->workers)
			if (streq(worker->traits[trait], *value))
				numbers_add(&workers, worker->number);
		found(q, traits[trait].severity, "On %s, %s is %s; on %s it is %s.",
		      slice_workers_text(workers), traits[trait].name, *value,
		      words_count((long)votes, "other"), usual);
	}
}

static void judge_clocks(const struct slice *slice, struct inquiry *q)
{
	struct numbers times = { 0 }, skewed = { 0 };
	long worst = 0;

	foreach (worker, slice->workers)
		if (worker->time != UNSEEN)
			numbers_add(&times, worker->time);
	numbers_sort(&times);
	foreach (worker, slice->workers) {
		long skew = worker->time == UNSEEN || !times.len
		                    ? 0
		                    : labs(worker->time - times.items[times.len / 2]);

		if (skew <= CLOCK_SKEW_MAX)
			continue;
		numbers_add(&skewed, worker->number);
		numbers_add(&q->finding->workers, worker->number);
		worst = skew > worst ? skew : worst;
	}
	if (skewed.len)
		found(q, SEV_WARNING,
		      "On %s the clock is up to %s off the others', or the result is from another "
		      "time.",
		      slice_workers_text(skewed), words_duration(worst));
}

/* A job's environment and a login shell's rightly differ, so only the commoner kind is compared. */
static void drop_unlike_environments(const struct slice *slice)
{
	size_t own = 0, all = 0;

	foreach (worker, slice->workers) {
		own += worker->own_environment;
		all += !worker->damage;
	}
	foreach (worker, slice->workers)
		for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
			if (traits[trait].of_environment &&
			    worker->own_environment != (2 * own > all))
				worker->traits[trait] = NULL;
}

void slice_judge_drift(const struct slice *slice, struct inquiry *q)
{
	drop_unlike_environments(slice);
	for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
		judge_trait(slice, q, trait);
	judge_clocks(slice, q);
	if (has_fired(q))
		fix_summary(q,
		            "Make %s like the others, by running there the set-up that they had.",
		            slice_workers_text(q->finding->workers));
}

/* Which worker each result is, and which workers gave none. */
#include "slice/combining.h"

static long larger(long a, long b)
{
	return a > b ? a : b;
}

/* The count that most workers give; one with a wrong idea of the slice must not invent workers. */
static long usual_count(const struct slice *slice, bool of_slices)
{
	struct numbers counts = { 0 };

	foreach (worker, slice->workers)
		if ((of_slices ? worker->slices : worker->workers) != UNSEEN)
			numbers_add(&counts, of_slices ? worker->slices : worker->workers);
	numbers_sort(&counts);
	return counts.len ? counts.items[counts.len / 2] : 0;
}

static bool names_are_distinct(const struct slice *slice)
{
	struct numbers numbers = { 0 };

	foreach (worker, slice->workers)
		if (worker->local == UNSEEN && !worker->damage)
			numbers_add(&numbers, worker->source->number);
	numbers_sort(&numbers);
	for (size_t i = 0; i < numbers.len; i++)
		if (numbers.items[i] == UNSEEN || (i && numbers.items[i] == numbers.items[i - 1]))
			return false;
	return true;
}

void roster_number(struct combining *c)
{
	const struct slice *slice = c->slice;
	long per_slice = usual_count(slice, false), next = 0;
	bool by_name = names_are_distinct(slice), counted = per_slice > 0;

	foreach (worker, slice->workers)
		per_slice = counted ? per_slice : larger(per_slice, worker->local + 1);
	c->total = per_slice * larger(usual_count(slice, true), 1);
	foreach (worker, slice->workers) {
		if (worker->local == UNSEEN)
			worker->local = by_name || worker->damage ? worker->source->number : next++;
		worker->number = worker->local == UNSEEN
		                         ? UNSEEN
		                         : larger(worker->slice, 0) * per_slice + worker->local;
		/* A name's number is a hint, and cannot enlarge a slice of known size. */
		if (worker->number >= WORKERS_MAX ||
		    (worker->damage && counted && worker->number >= c->total))
			worker->number = UNSEEN;
		c->total = larger(c->total, worker->number + 1);
	}
	c->total = c->total < WORKERS_MAX ? larger(c->total, 1) : WORKERS_MAX;
	c->claims = pool_alloc((size_t)c->total * sizeof(long));
	foreach (worker, slice->workers)
		if (worker->number != UNSEEN && !worker->damage)
			c->claims[worker->number]++;
}

static void describe_damage(struct combining *c, struct numbers *explained)
{
	struct strings reasons = { 0 };

	foreach (worker, c->slice->workers)
		if (worker->damage && reasons.len < DETAILS_MAX)
			strings_add_once(&reasons, worker->damage);
	foreach (reason, reasons) {
		struct numbers numbers = { 0 };
		bool nameless = false;

		foreach (worker, c->slice->workers) {
			if (!streq(worker->damage, *reason))
				continue;
			nameless |= worker->number == UNSEEN;
			if (worker->number != UNSEEN && !c->claims[worker->number]) {
				numbers_add(&numbers, worker->number);
				numbers_add(explained, worker->number);
			}
		}
		if (numbers.len || nameless)
			found(&c->q, SEV_ERROR, "For %s, %s.",
			      numbers.len ? slice_workers_text(numbers)
			                  : "a worker that cannot be named",
			      *reason);
	}
}

void roster_judge(struct combining *c)
{
	struct numbers explained = { 0 }, silent = { 0 }, doubled = { 0 }, lacking = { 0 };
	struct inquiry *q = &c->q;
	bool *known = pool_alloc((size_t)c->total);

	finding_begin(c, "worker-missing");
	describe_damage(c, &explained);
	foreach (number, explained)
		known[*number] = true;
	for (long number = 0; number < c->total; number++) {
		/* Logs do not say how large the slice is, nor need their names start at 0. */
		if (c->claims[number] == 1 ||
		    (!c->claims[number] && c->slice->workers.items[0].from_log))
			continue;
		numbers_add(&q->finding->workers, number);
		if (c->claims[number])
			numbers_add(&doubled, number);
		else if (!known[number])
			numbers_add(numbers_contain(c->slice->lacking_program, number) ? &lacking
			                                                               : &silent,
			            number);
	}
	if (lacking.len)
		found(q, SEV_ERROR, "For %s, " LACKS_PROGRAM ".", slice_workers_text(lacking));
	if (silent.len)
		found(q, SEV_ERROR, "No result came from %s of %ld.", slice_workers_text(silent),
		      c->total);
	if (doubled.len)
		found(q, SEV_ERROR,
		      "Several results claim to be %s. Each host needs a TPU_WORKER_ID of its own.",
		      slice_workers_text(doubled));
	if (contains(str_join(q->finding->evidence, ""), LACKS_PROGRAM))
		fix_summary(q, "Install tpudoctor on those workers; when collecting, --copy puts "
		               "this program there.");
	fix_summary(q, "Check that each of them is up, reachable and numbered correctly. Without "
	               "any one worker, all the others hang.");
	finding_end(c);
}

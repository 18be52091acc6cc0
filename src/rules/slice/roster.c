/* Checks that every worker of the slice gave exactly one usable result. */
#include "finding/finding.h"
#include "knowledge.h"

/* Sets `explained` for each number that an unusable answer accounts for. */
static void describe_damage(const struct roster *roster, struct finding *f, bool *explained)
{
	struct strings reasons = { 0 };

	foreach (seat, roster->seats)
		if (!has_answered(seat->worker) && reasons.len < WORKERS_DESCRIBED)
			strings_add_once(&reasons, seat->worker->damage);
	foreach (reason, reasons) {
		struct numbers numbers = { 0 };
		bool nameless = false;

		foreach (seat, roster->seats) {
			if (!streq(seat->worker->damage, *reason))
				continue;
			nameless |= seat->number == UNSEEN;
			if (seat->number != UNSEEN && !roster->claims[seat->number]) {
				numbers_add(&numbers, seat->number);
				explained[seat->number] = true;
			}
		}
		if (numbers.len || nameless)
			raise_finding(f, SEV_ERROR, "For %s, %s.",
			              numbers.len ? workers_in_words(numbers)
			                          : "a worker that cannot be named",
			              *reason);
	}
}

/*
 * A silent host's number is guessed from the launcher's list. If another worker has claimed that
 * number, the host is described by its name instead.
 */
static void describe_misplaced(const struct model *m, struct finding *f)
{
	foreach (seat, m->roster.seats) {
		const struct worker *worker = seat->worker;

		if (!has_answered(worker) && worker->origin.via.len && seat->number != UNSEEN &&
		    m->roster.claims[seat->number] && f->evidence.len < WORKERS_DESCRIBED)
			add_evidence(f, "For %s, %s.", worker->origin.name, worker->damage);
	}
}

void check_worker_missing(const struct model *m, struct finding *f)
{
	const struct roster *roster = &m->roster;
	struct numbers silent = { 0 }, doubled = { 0 }, lacking = { 0 };
	bool *explained = pool_alloc((size_t)roster->total);

	describe_damage(roster, f, explained);
	for (long number = 0; number < roster->total; number++) {
		/* Logs do not say how large the slice is, nor need their names start at 0. */
		if (roster->claims[number] == 1 || (!roster->claims[number] && roster->of_logs))
			continue;
		numbers_add(&f->workers, number);
		if (roster->claims[number])
			numbers_add(&doubled, number);
		else if (!explained[number])
			numbers_add(numbers_contain(m->facts->workers.lacking_program, number)
			                    ? &lacking
			                    : &silent,
			            number);
	}
	if (lacking.len)
		raise_finding(f, SEV_ERROR, "For %s, " LACKS_PROGRAM ".",
		              workers_in_words(lacking));
	if (silent.len)
		raise_finding(f, SEV_ERROR, "No result came from %s of %ld.",
		              workers_in_words(silent), roster->total);
	if (silent.len)
		describe_misplaced(m, f);
	if (doubled.len)
		raise_finding(f, SEV_ERROR,
		              "Several results claim to be %s. Each host needs a TPU_WORKER_ID of "
		              "its own.",
		              workers_in_words(doubled));
	if (any_lacks_program(&m->facts->workers))
		fix_summary(f, "Install tpudoctor on those workers. If `slice` collects the "
		               "results itself, --copy does that for you.");
	fix_summary(f, "Check that each of them is up, reachable and numbered correctly. If even "
	               "one worker is missing, all the others hang.");
}

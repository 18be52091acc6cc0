/* Numbers the workers that answered, groups them into teams, and finds each team's job. */
#include "model/roster.h"

#include "base/words.h"

bool has_answered(const struct worker *worker)
{
	return worker->answer == ANSWER_RESULT || worker->answer == ANSWER_LOG;
}

bool is_settled(const struct worker *worker)
{
	return !worker->incomplete && !worker->merely_stops && !worker->ending &&
	       (!worker->activity || worker->progresses);
}

bool any_lacks_program(const struct workers_facts *workers)
{
	foreach (worker, workers->all)
		if (worker->answer == ANSWER_LACKS_PROGRAM)
			return true;
	return workers->lacking_program.len > 0;
}

const char *workers_in_words(struct numbers numbers)
{
	const char *ranges = words_ranges(numbers);

	return format("worker%s %s", made_of(ranges, DIGITS) ? "" : "s", ranges);
}

const char *majority_of(struct strings *values, size_t *votes)
{
	const char *first = values->len ? values->items[0] : NULL, *best = NULL;

	*votes = 0;
	strings_sort(values);
	for (size_t start = 0, end = 0; start < values->len; start = end) {
		while (end < values->len && streq(values->items[end], values->items[start]))
			end++;
		if (end - start > *votes ||
		    (end - start == *votes && streq(values->items[start], first))) {
			*votes = end - start;
			best = values->items[start];
		}
	}
	return best;
}

/* At start-up, to come first or alone is no fault. */
long came_alone(const struct roster *roster)
{
	foreach (seat, roster->seats)
		if (seat->number == roster->missed.first && roster->missed.reached == 1 &&
		    roster->missed.all > 2 &&
		    (seat->worker->reach.step != UNSEEN || roster->missed.is_at_exit))
			return seat->number;
	return UNSEEN;
}

bool has_left_early(const struct roster *roster, const struct seat *seat)
{
	const struct worker *worker = seat->worker;
	const struct missed_barrier *missed = &roster->missed;
	bool has_total = worker->reach.step != UNSEEN && worker->reach.total > 0;

	if (worker->answer != ANSWER_LOG || worker->ending ||
	    (worker->has_error && !worker->lost_peer) ||
	    (has_total && worker->reach.step >= worker->reach.total - 1))
		return false;
	if (missed->is_at_exit && seat->number == missed->first)
		return 2 * missed->reached < missed->all ||
		       (2 * missed->reached == missed->all && has_total);
	return has_total && worker->reach.says_finished && worker->merely_stops &&
	       2 * roster->finishers <= roster->seats.len;
}

static long larger(long a, long b)
{
	return a > b ? a : b;
}

/* Takes the median, so that one worker that reports a wrong size cannot add missing workers. */
static long usual_count(const struct workers_facts *workers, bool of_slices)
{
	struct numbers counts = { 0 };

	foreach (worker, workers->all)
		if ((of_slices ? worker->slices : worker->workers) != UNSEEN)
			numbers_add(&counts, of_slices ? worker->slices : worker->workers);
	numbers_sort(&counts);
	return counts.len ? counts.items[counts.len / 2] : 0;
}

static bool names_are_distinct(const struct workers_facts *workers)
{
	struct numbers numbers = { 0 };

	foreach (worker, workers->all)
		if (worker->local == UNSEEN && has_answered(worker))
			numbers_add(&numbers, worker->origin.number);
	numbers_sort(&numbers);
	for (size_t i = 0; i < numbers.len; i++)
		if (numbers.items[i] == UNSEEN || (i && numbers.items[i] == numbers.items[i - 1]))
			return false;
	return true;
}

static void number_workers(const struct workers_facts *workers, struct roster *roster)
{
	long per_slice = usual_count(workers, false), next = 0;
	bool by_name = names_are_distinct(workers), counted = per_slice > 0;

	foreach (worker, workers->all)
		per_slice = counted ? per_slice : larger(per_slice, worker->local + 1);
	/* gcloud reaches one slice of a multislice job, since each is a TPU of its own. */
	roster->total = per_slice * (workers->tpu ? 1 : larger(usual_count(workers, true), 1));
	roster->per_slice = roster->total > per_slice ? per_slice : 0;
	foreach (worker, workers->all) {
		struct seat seat = { worker, worker->local, .number = UNSEEN };

		if (seat.local == UNSEEN)
			seat.local =
				by_name || !has_answered(worker) ? worker->origin.number : next++;
		if (seat.local != UNSEEN)
			seat.number = (workers->tpu ? 0 : larger(worker->slice, 0)) * per_slice +
			              seat.local;
		/* A number taken from a name is only a hint, so it must not enlarge the slice. */
		if (seat.number >= WORKERS_MAX ||
		    (!has_answered(worker) && counted && seat.number >= roster->total))
			seat.number = UNSEEN;
		roster->total = larger(roster->total, seat.number + 1);
		*list_add(&roster->seats) = seat;
	}
	roster->total = roster->total < WORKERS_MAX ? larger(roster->total, 1) : WORKERS_MAX;
}

static bool knows_its_slice(const struct worker *worker)
{
	return worker->slice_name && worker->slices <= 1 && worker->local >= 0 &&
	       worker->local < worker->workers;
}

/* Worker IDs start at 0 in each slice, so the slices' numbers are laid end to end. */
static struct team *team_of(struct roster *roster, const struct worker *worker)
{
	foreach (team, roster->teams)
		if (streq(team->name, worker->slice_name))
			return team;
	*list_add(&roster->teams) =
		(struct team){ worker->slice_name, roster->total, .size = worker->workers };
	roster->total += worker->workers;
	return &roster->teams.items[roster->teams.len - 1];
}

/* Makes a team of each slice. Returns false unless the hosts are in several independent ones. */
static bool number_slices(const struct workers_facts *workers, struct roster *roster)
{
	enum { SLICES_MAX = 4096 };
	struct roster apart = { 0 };

	foreach (worker, workers->all)
		*list_add(&apart.seats) = (struct seat){ worker, worker->local, .number = UNSEEN };
	foreach (seat, apart.seats) {
		if (!has_answered(seat->worker))
			continue;
		if (!knows_its_slice(seat->worker) || apart.teams.len == SLICES_MAX)
			return false;

		struct team *team = team_of(&apart, seat->worker);

		if (seat->local >= team->size)
			return false;
		seat->number = team->first + seat->local;
		*list_add(&team->seats) = seat;
	}
	if (apart.teams.len < 2 || apart.total > WORKERS_MAX)
		return false;
	*roster = apart;
	return true;
}

static bool runs(const struct worker *worker, const char *job)
{
	return job && worker->job && (!*worker->job || streq(worker->job, job));
}

static const char *job_of(const struct team *team)
{
	struct strings jobs = { 0 };
	size_t votes, running = 0, answering = 0;

	foreach (seat, team->seats)
		if (!is_empty((*seat)->worker->job))
			strings_add(&jobs, (*seat)->worker->job);

	const char *job = or_else(majority_of(&jobs, &votes), "");

	foreach (seat, team->seats) {
		const struct worker *worker = (*seat)->worker;

		answering += has_answered(worker);
		running += runs(worker, job) && !char_in(worker->job_state, STOPPED_STATES);
	}
	return 2 * running > answering ? job : NULL;
}

static void find_jobs(struct roster *roster)
{
	foreach (team, roster->teams) {
		const char *job = job_of(team);

		foreach (seat, team->seats) {
			(*seat)->slice_job = job;
			(*seat)->runs_job = runs((*seat)->worker, job);
		}
		roster->job = job && is_empty(roster->job) ? job : roster->job;
	}
}

struct roster roster_find(const struct workers_facts *workers)
{
	struct roster roster = { .of_logs = workers->all.items[0].answer == ANSWER_LOG };

	if (!number_slices(workers, &roster)) {
		number_workers(workers, &roster);
		*list_add(&roster.teams) = (struct team){ .size = roster.total };
		foreach (seat, roster.seats)
			*list_add(&roster.teams.items[0].seats) = seat;
	}
	roster.claims = pool_alloc((size_t)roster.total * sizeof(*roster.claims));
	foreach (seat, roster.seats)
		if (seat->number != UNSEEN && has_answered(seat->worker))
			roster.claims[seat->number]++;
	foreach (worker, workers->all) {
		roster.finishers += worker->reach.says_finished;
		roster.missed = roster.missed.all ? roster.missed : worker->missed;
	}
	find_jobs(&roster);
	return roster;
}

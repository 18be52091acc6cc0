/* Finds the worker for which the others wait: one that is stuck elsewhere, or that is slower. */
#include <math.h>

#include "finding/finding.h"
#include "knowledge.h"

enum { SAMPLES_MIN = 5 };

/* In percent. Chance must not open such a gap between like workers, even among thousands. */
enum { GAP_MIN = 45, DEVIATIONS_MIN = 4, VARIANCE_MIN = 500, DUTY_GAP_MIN = 30 };

/* The other workers' logs show nothing of a barrier that they never came to. */
static void blame_for_barrier(const struct model *m, struct finding *f)
{
	const struct missed_barrier *missed = &m->roster.missed;
	long alone = missed->is_at_exit ? UNSEEN : came_alone(&m->roster);

	foreach (seat, m->roster.seats)
		if (seat->worker->ending || seat->worker->blames.len)
			return;
	if (alone == UNSEEN)
		return;
	numbers_add(&f->workers, alone);
	raise_finding(f, SEV_ERROR,
	              "Worker %ld waited at a barrier until it timed out, and none of the other "
	              "%ld came.",
	              alone, missed->all - 1);
	fix_summary(f,
	            "It likely began something alone that needs every worker, such as a save. Make "
	            "that call on all of them. If they do make it, they were stuck before it.");
}

static const char *callers_of(const struct worker *worker)
{
	return worker->whereabouts.function ? str_join(worker->whereabouts.callers, "\n") : NULL;
}

/* Returns a worker that does what more than half do, and has their stack if they agree on one. */
static const struct worker *typical_worker(const struct team *team, size_t *votes, bool *same_stack)
{
	struct strings activities = { 0 }, stacks = { 0 };
	const struct worker *typical = NULL;
	size_t stack_votes;

	foreach (seat, team->seats) {
		if ((*seat)->worker->activity)
			strings_add(&activities, (*seat)->worker->activity);
		if (callers_of((*seat)->worker))
			strings_add(&stacks, callers_of((*seat)->worker));
	}

	const char *activity = majority_of(&activities, votes),
		   *stack = majority_of(&stacks, &stack_votes);

	*same_stack = 2 * stack_votes > activities.len;
	foreach (seat, team->seats)
		if (streq((*seat)->worker->activity, activity) &&
		    (!typical || streq(callers_of((*seat)->worker), stack)))
			typical = (*seat)->worker;
	*same_stack &= typical && streq(callers_of(typical), stack);
	if (2 * *votes <= activities.len)
		return NULL;
	*votes = *same_stack && stack_votes < *votes ? stack_votes : *votes;
	return typical;
}

/* Names the innermost caller that `other` does not share, since all may wait in one function. */
static const char *doing(const struct worker *worker, const struct worker *other)
{
	const struct whereabouts *own = &worker->whereabouts;

	if (!own->function)
		return worker->activity;

	const char *caller = own->callers.items[0];

	for (size_t i = own->callers.len; i--;)
		if (!strings_contain(other->whereabouts.callers, own->callers.items[i]))
			caller = own->callers.items[i];
	if (streq(str_until(caller, " "), own->function))
		return format("%s in %s", worker->activity, caller);
	return format("%s in %s, under %s", worker->activity, own->function, caller);
}

/* Without a stack, nothing shows that a worker is elsewhere. */
static bool is_elsewhere(const struct worker *worker, const struct worker *typical)
{
	const struct whereabouts *own = &worker->whereabouts;

	return own->function
	               ? !streq(callers_of(worker), callers_of(typical))
	               : own->places.len && !strings_contain(own->places,
	                                                     typical->whereabouts.callers.items[0]);
}

static void list_places(const struct team *team, struct finding *f)
{
	const struct worker *first = team->seats.items[0]->worker, *odd = NULL;

	foreach (seat, team->seats) {
		if (!callers_of((*seat)->worker))
			return;
		odd = streq(callers_of((*seat)->worker), callers_of(first)) ? odd : (*seat)->worker;
	}
	if (!odd)
		return;
	raise_finding(f, SEV_WARNING,
	              "The workers stay in different places, and none has a majority, so any of "
	              "them may be at fault.");
	foreach (seat, team->seats) {
		numbers_add(&f->workers, (*seat)->number);
		if (f->evidence.len <= WORKERS_DESCRIBED)
			add_evidence(
				f, "Worker %ld is %s.", (*seat)->number,
				doing((*seat)->worker, (*seat)->worker == first ? odd : first));
	}
}

/* In one long step, a worker that reads the loss waits at another line than those that do not. */
static enum severity gravity(const struct worker *worker, const struct worker *typical)
{
	return typical->has_error || !streq(worker->activity, typical->activity) ? SEV_ERROR
	                                                                         : SEV_WARNING;
}

static void find_odd_activity(const struct team *team, struct finding *f)
{
	size_t votes, blamed = f->workers.len;
	bool same_stack;
	const struct worker *typical = typical_worker(team, &votes, &same_stack);

	foreach (seat, team->seats) {
		const struct worker *worker = (*seat)->worker;

		if (!typical || !worker->activity || !worker->job ||
		    (streq(worker->activity, typical->activity) &&
		     !(same_stack && is_elsewhere(worker, typical))))
			continue;
		numbers_add(&f->workers, (*seat)->number);
		if (f->evidence.len < WORKERS_DESCRIBED)
			raise_finding(f, gravity(worker, typical),
			              "%zu workers are %s; worker %ld is %s.", votes,
			              same_stack ? doing(typical, worker) : typical->activity,
			              (*seat)->number, doing(worker, typical));
	}
	if (f->workers.len == blamed && !same_stack)
		list_places(team, f);
}

/* If one worker makes progress, so do its peers. The same holds if most go round their loop. */
static bool moves(const struct team *team)
{
	size_t circling = 0;

	foreach (seat, team->seats) {
		const struct whereabouts *own = &(*seat)->worker->whereabouts;

		if ((*seat)->worker->progresses)
			return true;
		circling += !own->function && own->in_framework > 0;
	}
	return 2 * circling > team->seats.len;
}

void check_stuck(const struct model *m, struct finding *f)
{
	if (m->roster.of_logs) {
		blame_for_barrier(m, f);
		return;
	}
	foreach (team, m->roster.teams)
		if (team->seats.len && !moves(team))
			find_odd_activity(team, f);
	fix_summary(f, f->severity == SEV_ERROR
	                       ? "The others likely wait for that worker. Run `tpudoctor why` "
	                         "there, and read its log. If it is in a collective or a save, "
	                         "every worker must make that call."
	                       : "Unless one long step explains that, compare those places in the "
	                         "program. Every worker must make the "
	                         "same collective calls, in the same order.");
}

/* Counts the samples in which a worker waited: at `place`, or with NULL within a framework. */
static long waits(const struct worker *worker, const char *place)
{
	long count = 0;

	foreach (sample, worker->whereabouts.places)
		count += streq(*sample, place);
	return place ? count : worker->whereabouts.in_framework;
}

/* In percent, or UNSEEN if there are too few samples to tell. */
static long share_waiting(const struct worker *worker, const char *place)
{
	long samples = (long)worker->whereabouts.places.len;

	return samples < SAMPLES_MIN ? UNSEEN : 100 * waits(worker, place) / samples;
}

static long upper_median(struct numbers numbers)
{
	numbers_sort(&numbers);
	return numbers.len < 2 ? UNSEEN : numbers.items[numbers.len / 2];
}

static long usual_share(const struct team *team, const char *place)
{
	struct numbers shares = { 0 };

	foreach (seat, team->seats)
		if (share_waiting((*seat)->worker, place) != UNSEEN)
			numbers_add(&shares, share_waiting((*seat)->worker, place));
	return upper_median(shares);
}

static const char *commonest_place(struct strings places, const char *except)
{
	struct strings kept = { 0 };
	size_t votes;

	foreach (place, places)
		if (**place && !streq(*place, except))
			strings_add(&kept, *place);
	return majority_of(&kept, &votes);
}

static bool waits_far_less(const struct worker *worker, const char *place, long usual)
{
	long share = share_waiting(worker, place), gap = usual - share,
	     variance = usual * (100 - usual);

	/* One that waits within the framework while the rest do not is their victim. */
	return share != UNSEEN && gap >= GAP_MIN && share_waiting(worker, NULL) < 50 &&
	       gap * gap * (long)worker->whereabouts.places.len >=
	               (long)DEVIATIONS_MIN * DEVIATIONS_MIN *
	                       (variance > VARIANCE_MIN ? variance : VARIANCE_MIN);
}

/* Returns false if there are too few samples to compare. */
static bool compare_samples(const struct team *team, struct finding *f)
{
	struct strings all = { 0 };

	foreach (seat, team->seats)
		strings_extend(&all, (*seat)->worker->whereabouts.places);

	/* A call of a compiled function can block without any frame of the framework. */
	const char *common = commonest_place(all, NULL),
		   *place = usual_share(team, NULL) >= 50 || team->seats.len < 3 ? NULL : common;
	long usual = usual_share(team, place);

	foreach (seat, team->seats) {
		const struct worker *worker = (*seat)->worker;

		if (usual == UNSEEN || !waits_far_less(worker, place, usual))
			continue;
		numbers_add(&f->workers, (*seat)->number);
		if (f->evidence.len < WORKERS_DESCRIBED)
			raise_finding(f, SEV_WARNING,
			              "Worker %ld is likely a straggler. The others wait %s for "
			              "%ld%% of the time, and it did so in %ld of %zu samples. It "
			              "was mostly in %s.",
			              (*seat)->number,
			              place ? format("in %s", place) : "in the framework", usual,
			              waits(worker, place), worker->whereabouts.places.len,
			              or_else(commonest_place(worker->whereabouts.places, place),
			                      "other code"));
	}
	return usual != UNSEEN;
}

/* Chips that wait in a collective should count as busy, so the slow worker's are the idle ones. */
static void compare_duties(const struct team *team, struct finding *f)
{
	struct numbers duties = { 0 };

	foreach (seat, team->seats)
		if ((*seat)->worker->whereabouts.duty >= 0 &&
		    (*seat)->worker->whereabouts.duty <= 100)
			numbers_add(&duties, (long)(*seat)->worker->whereabouts.duty);

	double usual = (double)upper_median(duties);

	foreach (seat, team->seats) {
		double duty = (*seat)->worker->whereabouts.duty;

		if (!(*seat)->worker->progresses ||
		    !(duty >= 0 && duty <= fmin(usual / 2, usual - DUTY_GAP_MIN)))
			continue;
		numbers_add(&f->workers, (*seat)->number);
		if (f->evidence.len < WORKERS_DESCRIBED)
			raise_finding(f, SEV_WARNING,
			              "Worker %ld is likely a straggler. Its chips are busy for "
			              "%.0f%% of the time, and the others' for %.0f%%. With py-spy "
			              "on the workers, this would say where it spends the rest.",
			              (*seat)->number, duty, usual);
	}
}

void check_straggler(const struct model *m, struct finding *f)
{
	foreach (team, m->roster.teams)
		if (moves(team) && !compare_samples(team, f))
			compare_duties(team, f);
	fix_summary(f, "Look at that worker's input, its storage and whatever else uses its CPUs: "
	               "`tpudoctor why` there says more. Ask again first, since a save or a slow "
	               "batch can hold one worker up for a moment.");
}

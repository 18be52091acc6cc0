/* Finds in logs the worker that parted from the others: it died, left, or took another turn. */
#include "base/text.h"
#include "finding/advice.h"
#include "finding/finding.h"
#include "knowledge.h"
#include "model/peers.h"
#include "model/training.h"

enum { QUOTE_MAX = 220 };

/* These lines are long, and the task's name is what matters in them. */
static const char *quote(const struct log_facts *log, const struct log_hit *hit)
{
	return format("%s%s%s: %s", log->sources.len > 1 ? hit->source : "",
	              log->sources.len > 1 ? ", " : "",
	              hit->line == UNSEEN ? "near the end" : format("line %ld", hit->line),
	              text_shorten(hit->text, QUOTE_MAX));
}

/* One death makes the others print many messages. They give way to the one that names the task. */
void advise_on_peer(const struct model *m, struct finding *f)
{
	struct peer_news news = peer_news(&m->facts->log);
	const struct missed_barrier *missed = &news.missed;
	const char *tasks = words_ranges(news.dead);

	if (f->severity != SEV_ERROR ||
	    !(news.dead.len || (missed->is_at_exit && 2 * missed->reached < missed->all &&
	                        missed->first != UNSEEN))) {
		advise_all_workers(m, f);
		return;
	}
	f->evidence.len = 0;
	f->fix = (struct fix){ 0 };
	if (news.dead.len == 1) {
		add_evidence(f, "Task %s died or froze. The others only noticed that.", tasks);
		fix_summary(f,
		            "Read the end of the log of task %s. If it has no error, that process "
		            "was killed or frozen: look at its VM's events and its kernel log.",
		            tasks);
	} else if (news.dead.len) {
		add_evidence(f, "These tasks died or froze: %s. The others only noticed that.",
		             tasks);
		fix_summary(f, "Read the logs of tasks %s, and their VMs' events.", tasks);
	} else {
		add_evidence(f, "Task %ld exited while the others ran on.", missed->first);
		fix_summary(f,
		            "Read the end of the log of task %ld. An error of its own or the end "
		            "of its data made it exit. If its work was done, the others are stuck.",
		            missed->first);
	}
	add_evidence(f, "%s", quote(&m->facts->log, news.witness));
	/* Once a job has trained, a check of whether each worker can start tells nothing new. */
	if (m->facts->log.training.step == UNSEEN)
		advise_all_workers(m, f);
}

static const char *reach_in_words(struct reach reach)
{
	if (reach.step == UNSEEN)
		return "";
	return format(" after step %s%s", step_in_words(reach.step),
	              reach.total > 0 ? format(" of %s", step_in_words(reach.total)) : "");
}

void check_left(const struct model *m, struct finding *f)
{
	bool is_noticed = false;

	foreach (seat, m->roster.seats) {
		if (seat->worker->ending || seat->worker->blames.len ||
		    (seat->worker->has_error && !seat->worker->lost_peer))
			return;
		is_noticed |= seat->worker->lost_peer;
	}
	foreach (seat, m->roster.seats) {
		struct reach reach = seat->worker->reach;

		if (!has_left_early(&m->roster, seat))
			continue;
		numbers_add(&f->workers, seat->number);
		if (f->evidence.len < WORKERS_DESCRIBED)
			raise_finding(f, is_noticed ? SEV_ERROR : SEV_WARNING,
			              "Worker %ld %s%s, and most others did not. It likely %s.",
			              seat->number,
			              reach.says_finished ? "says that it finished"
			                                  : "exited without an error",
			              reach_in_words(reach),
			              reach.step == UNSEEN ? "took another path through the program"
			                                   : "ran out of data first");
	}
	if (is_raised(f) && !is_noticed)
		add_evidence(f, "If only that worker prints such a line, all may have stopped "
		                "early together.");
	fix_summary(f,
	            "Give every worker the same number of batches: repeat or pad the data, or loop "
	            "over a fixed number of steps. End the program on all workers together.");
}

static struct numbers workers_at(const struct roster *roster, const char *barrier)
{
	struct numbers numbers = { 0 };

	foreach (seat, roster->seats)
		if (streq(seat->worker->barrier, barrier))
			numbers_add(&numbers, seat->number);
	numbers_sort(&numbers);
	return numbers;
}

/* All raise the same error, each with its own name. The minority's name marks the odd worker. */
void check_barriers(const struct model *m, struct finding *f)
{
	struct strings all = { 0 }, names = { 0 };
	size_t votes;

	foreach (seat, m->roster.seats) {
		if (seat->worker->barrier)
			strings_add(&all, seat->worker->barrier);
		if (seat->worker->barrier && names.len < WORKERS_DESCRIBED)
			strings_add_once(&names, seat->worker->barrier);
	}

	const char *usual = majority_of(&all, &votes);

	if (names.len < 2 || f->severity != SEV_ERROR)
		return;
	f->evidence.len = 0;
	foreach (name, names)
		add_evidence(f, "The barrier '%s' was entered by %s.", *name,
		             workers_in_words(workers_at(&m->roster, *name)));
	if (2 * votes <= all.len) {
		add_evidence(f, "No name has a majority. One with a time or a random part in it "
		                "differs from worker to worker.");
		return;
	}
	f->workers.len = 0;
	foreach (seat, m->roster.seats)
		if (seat->worker->barrier && !streq(seat->worker->barrier, usual))
			numbers_add(&f->workers, seat->number);
}

void check_signalled(const struct model *m, struct finding *f)
{
	struct numbers signalled = { 0 };

	foreach (seat, m->roster.seats)
		if (seat->worker->was_signalled)
			numbers_add(&signalled, seat->number);
	if (!signalled.len || signalled.len == m->roster.seats.len || !is_raised(f))
		return;
	numbers_sort(&signalled);
	f->workers = signalled;
	f->evidence.len = 0;
	add_evidence(f,
	             "Only %s got SIGTERM, as at a preemption. The others agreed to stop at the "
	             "same step.",
	             workers_in_words(signalled));
}

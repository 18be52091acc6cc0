/* Gathers the tasks and barriers that the messages of a log name, by their captures. */
#include "model/peers.h"

#include <string.h>

/* All stop a step or two after the signal, so one from further back was an earlier attempt's. */
enum { LINES_AFTER_SIGNAL = 500 };

static const char *capture(const struct log_hit *hit, const char *name)
{
	foreach (value, hit->values)
		if (streq(value->name, name))
			return value->value;
	return NULL;
}

static const struct log_hit *hit_with(const struct log_facts *log, const char *name,
                                      enum log_place place)
{
	foreach (hit, log->hits)
		if (hit->place >= place && capture(hit, name))
			return hit;
	return NULL;
}

/* A task is "3", or "/job:jax_worker/replica:0/task:3". */
static long task_number(const char *task)
{
	return parse_number(contains(task, ":") ? strrchr(task, ':') + 1 : task, 10);
}

static struct missed_barrier missed_barrier(const struct log_facts *log, const struct log_hit *hit)
{
	struct missed_barrier missed = { parse_number(capture(hit, "reached"), 10),
		                         parse_number(capture(hit, "all"), 10),
		                         task_number(capture(hit, "first")),
		                         .late = task_number(capture(hit, "late")) };

	foreach (other, log->hits)
		missed.is_at_exit |= other->place >= PLACE_BEFORE_ENDING &&
		                     contains(other->text, "Id: Shutdown");
	return missed.reached > 0 && missed.reached < missed.all ? missed
	                                                         : (struct missed_barrier){ 0 };
}

struct peer_news peer_news(const struct log_facts *log)
{
	const struct log_hit *late = hit_with(log, "reached", PLACE_BEFORE_ENDING),
			     *named = hit_with(log, "barrier", PLACE_IN_ENDING),
			     *signal = hit_with(log, "caught", PLACE_OUTLIVED),
			     *stop = hit_with(log, "agreed", PLACE_BEFORE_ENDING);
	struct peer_news news = {
		.barrier = named ? str_join(str_words(capture(named, "barrier"), "'\""), "") : NULL
	};

	foreach (hit, log->hits) {
		struct strings tasks = str_words(
			hit->place >= PLACE_BEFORE_ENDING ? capture(hit, "dead") : "", " ,");

		foreach (task, tasks) {
			if (task_number(*task) == UNSEEN)
				continue;
			numbers_add_once(&news.dead, task_number(*task));
			news.witness = news.witness ? news.witness : hit;
		}
	}
	numbers_sort(&news.dead);
	if (late && !news.witness) {
		news.missed = missed_barrier(log, late);
		news.witness = late;
	}
	news.was_signalled = signal && stop && stop->line - signal->line < LINES_AFTER_SIGNAL;
	return news;
}

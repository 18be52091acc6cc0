/* Lets runs share a host: picks free chips, and makes waiting runs take turns. */
#include "wrap/turn.h"

#include <math.h>

#include "base/deadline.h"
#include "base/words.h"
#include "probe/claims.h"

enum { FIRST_METRICS_PORT = 8431, FIRST_PROCESS_PORT = 8476 };

/*
 * The shapes and the port are as vLLM sets them for independent processes on one host. Its
 * examples say that four chips of eight fail as 2,2,1. Ray has the same shapes for one and two.
 * https://github.com/vllm-project/tpu-inference/blob/HEAD/tpu_inference/worker/tpu_worker.py
 * https://github.com/ray-project/ray/blob/HEAD/python/ray/_private/accelerators/tpu.py
 */
static struct strings settings_for(struct numbers chips)
{
	struct strings names = { 0 };
	long port = FIRST_PROCESS_PORT + chips.items[0];

	foreach (chip, chips)
		strings_add(&names, format("%ld", *chip));
	return STRINGS(
		format("TPU_VISIBLE_CHIPS=%s", str_join(names, ",")),
		format("TPU_CHIPS_PER_PROCESS_BOUNDS=1,%zu,1", chips.len),
		"TPU_PROCESS_BOUNDS=1,1,1", format("TPU_PROCESS_PORT=%ld", port),
		format("TPU_PROCESS_ADDRESSES=localhost:%ld", port), "CLOUD_TPU_TASK_ID=0",
		format("TPU_RUNTIME_METRICS_PORTS=%ld", FIRST_METRICS_PORT + chips.items[0]));
}

struct turn {
	const struct turn_request *request;
	struct ticket ticket;
	chip_set wanted;
	chip_set free, offered; /* at the last look: without a holder, and without a claim */
	double next_look, pause;
};

/* A look is costly, so it is taken when a claim has ended, and otherwise ever less often. */
static void look_if_due(struct turn *turn, chip_set offered)
{
	const double shortest_pause = 0.05, longest_pause = 1;
	bool has_news = offered & ~turn->offered;

	if (!has_news && clock_now() < turn->next_look)
		return;

	const struct probe_request *look = &turn->request->look;

	turn->free = chips_as_set(free_chips(model_build(probe_host(look), look->criteria, 0)));
	turn->pause =
		has_news ? shortest_pause : fmin(2 * turn->pause + shortest_pause, longest_pause);
	turn->next_look = clock_now() + turn->pause;
}

/* Returns the chips that it has claimed, or none. */
static chip_set try_to_claim(struct turn *turn)
{
	long count = turn->request->count;
	chip_set offered = turn->wanted & ~queue_awaited(&turn->ticket), chosen = 0;

	offered &= ~claims_among(offered);
	if (count && chips_neighbouring(offered, count)) {
		look_if_due(turn, offered);
		chosen = chips_neighbouring(offered & turn->free, count);
	} else if (!count && offered == turn->wanted) {
		chosen = offered;
	}
	turn->offered = offered;
	return chosen && claims_take(chosen) ? chosen : 0;
}

const char *turn_check_count(const struct model *m, long count)
{
	long own = (long)wanted_chips(m).len;
	struct strings counts = { 0 };

	for (long valid = 1; valid <= own; valid *= 2)
		strings_add(&counts, format("%ld", valid));
	if (!count || strings_contain(counts, format("%ld", count)))
		return NULL;
	return format("--chips must be %s here, because %s %s.", words_list(counts, "or"),
	              m->visible_chips.len ? "TPU_VISIBLE_CHIPS selects"
	              : own < m->tpu.chips ? "this container has"
	                                   : "this host has",
	              words_count(own, "chip"));
}

struct strings turn_await(const struct turn_request *request, const struct model *m)
{
	/* A run far back in the queue has no need to ask often. */
	const double pause_per_place = 0.02, longest_pause = 0.5;
	chip_set wanted = chips_as_set(wanted_chips(m)), taken;
	struct turn turn = { request, queue_join(wanted), wanted,
		             .next_look = clock_now() + pause_per_place };
	struct strings settings = { 0 };

	turn.free = chips_as_set(free_chips(m));
	turn.offered = wanted & ~chips_as_set(m->facts->holders.claimed_chips);
	for (;;) {
		struct pool scratch = { 0 }, *outer = pool_use(&scratch);

		taken = try_to_claim(&turn);
		request->show(taken || clock_now() >= request->deadline
		                      ? ""
		                      : "Waiting for a turn on the chips");
		pool_use(outer);
		pool_clear(&scratch);
		if (taken || clock_now() >= request->deadline)
			break;
		sleep_until(
			clock_now() +
			fmin(pause_per_place * (double)(turn.ticket.ahead.len + 1), longest_pause));
	}
	queue_leave(&turn.ticket);
	if (!taken)
		return settings;
	if (request->count &&
	    (chips_listed(taken).len < wanted_chips(m).len || m->visible_chips.len))
		settings = settings_for(chips_listed(taken));
	strings_add(&settings, claims_turn_setting());
	return settings;
}

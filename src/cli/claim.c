/* Lets runs share a host: picks free chips, and makes waiting runs take turns. */
#include <stdlib.h>

#include "base/deadline.h"
#include "cli/cli.h"
#include "probe/claims.h"

enum { FIRST_METRICS_PORT = 8431, FIRST_PROCESS_PORT = 8476 };

/* Picking chips needs a fresh look at the host, and waiting for a turn does not. */
static const double time_between_looks = 1, time_between_tries = 0.25;

static struct numbers run_of_chips(long first, long count)
{
	struct numbers chips = { 0 };

	for (long chip = first; chip < first + count; chip++)
		numbers_add(&chips, chip);
	return chips;
}

/*
 * The shapes and the port are as vLLM sets them for independent processes on one host. Its
 * examples say that four chips of eight fail as 2,2,1. Ray has the same shapes for one and two.
 * https://github.com/vllm-project/tpu-inference/blob/HEAD/tpu_inference/worker/tpu_worker.py
 * https://github.com/ray-project/ray/blob/HEAD/python/ray/_private/accelerators/tpu.py
 */
static void select_chips(long first, struct numbers chips)
{
	struct strings names = { 0 };
	long port = FIRST_PROCESS_PORT + first;

	foreach (chip, chips)
		strings_add(&names, format("%ld", *chip));
	setenv("TPU_VISIBLE_CHIPS", str_join(names, ","), 1);
	setenv("TPU_CHIPS_PER_PROCESS_BOUNDS", format("1,%zu,1", chips.len), 1);
	setenv("TPU_PROCESS_BOUNDS", "1,1,1", 1);
	setenv("TPU_PROCESS_PORT", format("%ld", port), 1);
	setenv("TPU_PROCESS_ADDRESSES", format("localhost:%ld", port), 1);
	setenv("CLOUD_TPU_TASK_ID", "0", 1);
	setenv("TPU_RUNTIME_METRICS_PORTS", format("%ld", FIRST_METRICS_PORT + first), 1);
}

static size_t count_within(struct numbers chips, struct numbers set)
{
	size_t count = 0;

	foreach (chip, chips)
		count += numbers_contain(set, *chip);
	return count;
}

static const struct model *look(const struct invocation *call)
{
	struct facts *facts = look_at_host(call, SET_WAIT);

	return facts ? model_build(facts, &call->criteria, 0) : NULL;
}

static bool take_free_chips(const struct model *m, long count, struct numbers awaited)
{
	struct numbers free = free_chips(m), own = wanted_chips(m);

	for (long first = 0; first + count <= m->tpu.chips; first += count) {
		struct numbers chips = run_of_chips(first, count);

		if (count_within(chips, own) < chips.len || count_within(chips, free) < chips.len ||
		    count_within(chips, awaited) || !claims_take(chips))
			continue;
		if (chips.len < own.len || m->visible_chips.len)
			select_chips(first, chips);
		return true;
	}
	return false;
}

static bool try_to_take(const struct invocation *call, const struct model *m,
                        const struct ticket *ticket)
{
	struct numbers awaited = queue_ahead_of(ticket);

	if (call->chips)
		return take_free_chips(m, call->chips, awaited);
	return !count_within(wanted_chips(m), awaited) && claims_take(wanted_chips(m));
}

static int check_count(const struct model *m, long count)
{
	long own = (long)wanted_chips(m).len;
	struct strings counts = { 0 };

	for (long valid = 1; valid <= own; valid *= 2)
		strings_add(&counts, format("%ld", valid));
	if (!count || strings_contain(counts, format("%ld", count)))
		return 0;
	return fail("--chips must be %s here, because %s %s.", words_list(counts, "or"),
	            m->visible_chips.len ? "TPU_VISIBLE_CHIPS selects"
	            : own < m->tpu.chips ? "this container has"
	                                 : "this host has",
	            words_count(own, "chip"));
}

static bool await_turn(const struct invocation *call, const struct model *m, double deadline)
{
	CLEANUP(queue_leave)
	struct ticket ticket = queue_join(call->wait > 0 ? wanted_chips(m) : (struct numbers){ 0 });
	bool taken = try_to_take(call, m, &ticket);

	while (!taken && clock_now() < deadline) {
		show_status("Waiting for a turn on the chips");
		sleep_until(clock_now() + (call->chips ? time_between_looks : time_between_tries));

		struct pool scratch = { 0 }, *outer = pool_use(&scratch);
		const struct model *now = call->chips ? look(call) : m;

		taken = now && try_to_take(call, now, &ticket);
		pool_use(outer);
		pool_clear(&scratch);
	}
	show_status("");
	return taken;
}

int claim_chips(const struct invocation *call, double deadline)
{
	const struct model *m = look(call);

	if (!m || !wanted_chips(m).len) /* the check will say why there are none */
		return m ? 0 : EXIT_USAGE;
	if (check_count(m, call->chips))
		return EXIT_USAGE;
	if (await_turn(call, m, deadline)) {
		claims_enter_turn();
		return 0;
	}
	if (call->force && !call->chips)
		return 0;
	tell("tpudoctor: the command was not started, because %s. `tpudoctor ps` shows who has the "
	     "chips%s.",
	     call->chips ? "too few neighbouring chips are free"
	                 : "another `tpudoctor run` still has its turn",
	     call->wait > 0 ? "" : ", and --wait SECONDS waits for them");
	return EXIT_REFUSED;
}

/* The command wait, which returns once the wanted chips are there and free. */
#include <math.h>

#include "base/deadline.h"
#include "base/fs.h"
#include "cli/cli.h"

static const double shortest_pause = 0.25, longest_pause = 30;
/* Pausing this many times as long as a look took keeps the CPU use near 1 %. */
static const double pause_per_look = 100;

static const struct result *look(const struct invocation *call)
{
	struct criteria *criteria = criteria_copy(&call->criteria);
	struct facts *facts = look_at_host(call, SET_WAIT);

	criteria->launching = criteria->awaiting = true;
	return facts ? diagnose(facts, criteria) : NULL;
}

static bool is_final(const struct result *result)
{
	return !result || result->verdict == VERDICT_OK ||
	       finding_with(result, BLAMES_THE_CALLER, SEV_INFO);
}

/* Between looks only the known holder is watched, which costs one system call. */
static void pause_until(const struct result *result, double start, double until)
{
	const struct processes *holders = &result->model->facts->holders.processes;
	const char *reason =
		result->diagnosis ? result->diagnosis->rule->title : "not everything can be seen";
	long watched = holders->len ? holders->items[0].pid : 0;

	if (watched)
		reason = format("PID %ld (%s) has the TPU", watched, holders->items[0].name);
	while (clock_now() < until) {
		show_status(format("Waiting for %s: %s",
		                   words_duration((long)(clock_now() - start)), reason));
		sleep_until(fmin(clock_now() + shortest_pause, until));
		if (watched && !fs_is_dir(format("/proc/%ld", watched)))
			return;
	}
}

const struct result *wait_for_chips(const struct invocation *call, double deadline)
{
	double start = clock_now();

	while (clock_now() < deadline) {
		struct pool scratch = { 0 }, *outer = pool_use(&scratch);
		double before = clock_now();
		const struct result *result = look(call);
		double pause = (clock_now() - before) * pause_per_look;

		if (is_final(result)) {
			pool_use(outer);
			pool_adopt(&scratch);
			return result;
		}
		pause = fmin(fmax(pause, shortest_pause), longest_pause);
		pause_until(result, start, fmin(clock_now() + pause, deadline));
		pool_use(outer);
		pool_clear(&scratch);
	}
	return look(call);
}

static int await(struct invocation *call)
{
	const struct result *result =
		wait_for_chips(call, call->timeout < 0 ? INFINITY : clock_now() + call->timeout);

	if (!result)
		return EXIT_USAGE;
	if (result->verdict == VERDICT_OK && call->format == FORMAT_TEXT)
		return emit(call,
		            result->model->chips
		                    ? "The TPU is free.\n"
		                    : "The TPU is remote, so there is nothing to wait for here.\n",
		            EXIT_OK);
	if (!is_final(result))
		strings_add(&call->remarks, format("Gave up waiting after %g s.", call->timeout));

	int code = emit_result(call, result);

	return code == EXIT_UNKNOWN ? EXIT_PROBLEM : code;
}

const struct cli_command wait_command = {
	.name = "wait",
	.run = await,
	.options = OUTPUT_OPTIONS PROBE_OPTIONS "framework python pid expect-chips timeout redact",
	.formats = "text json line",
	.summary = "return once the wanted chips are free",
	.details = "Exits 0 when the chips that this environment would use are there and free. "
		   "Exits 1 after --timeout. It exits 1 at once if you run it from a notebook or a "
		   "program that holds the chips.",
	.examples = "tpudoctor wait --timeout 600 && python train.py",
};

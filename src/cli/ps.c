/* The command ps, which shows each chip with its holder and its load. */
#include <math.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/deadline.h"
#include "cli/cli.h"

/* Pausing this many times as long as a look took keeps the CPU use under 1 %. */
static const double pause_per_look = 120, shortest_pause = 1;

static int list_once(const struct invocation *call)
{
	const struct model *m =
		shown(call, diagnose(look_at_host(call, SET_CHIPS), &call->criteria))->model;
	const char *text =
		call->format == FORMAT_PROMETHEUS
			? render_chip_gauges(m)
			: render_chips(m, !call->watch && (call->verbose || !isatty(STDOUT_FILENO)),
	                               call->watch);
	int code = m->tpu.chips ? EXIT_OK : EXIT_PROBLEM;

	if (!facts_seen(m->facts, m->tpu.chips ? SEC_HOLDERS : SEC_PCI))
		code = EXIT_UNKNOWN;
	if (call->watch && call->format == FORMAT_TEXT && !call->output && isatty(STDOUT_FILENO))
		text = format("\x1b[H%s\x1b[J", str_replace(text, "\n", "\x1b[K\n"));
	return emit_either(call, text, chips_to_json(m), code);
}

static double cpu_seconds(void)
{
	struct rusage usage[2];
	double seconds = 0;

	getrusage(RUSAGE_SELF, &usage[0]);
	getrusage(RUSAGE_CHILDREN, &usage[1]);
	foreach_array (used, usage)
		seconds += (double)(used->ru_utime.tv_sec + used->ru_stime.tv_sec) +
		           (double)(used->ru_utime.tv_usec + used->ru_stime.tv_usec) / 1e6;
	return seconds;
}

static int list_chips(struct invocation *call)
{
	for (;;) {
		struct pool scratch = { 0 }, *outer = pool_use(&scratch);
		double before = cpu_seconds();
		int code = list_once(call);
		double pause = (cpu_seconds() - before) * pause_per_look;

		pool_use(outer);
		pool_clear(&scratch);
		if (!call->watch || code == EXIT_USAGE)
			return code;
		sleep_until(clock_now() + fmax(pause, shortest_pause));
	}
}

const struct cli_command ps_command = {
	.name = "ps",
	.run = list_chips,
	.options = OUTPUT_OPTIONS PROBE_OPTIONS "watch redact",
	.formats = "text json prometheus",
	.summary = "list the chips, their load and who holds them",
	.details = "Run it with sudo to be sure of seeing other users' processes.",
	.examples = "sudo tpudoctor ps\ntpudoctor ps --watch",
};

/* The command slice, which gathers the workers' results or logs into one diagnosis. */
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"

#define NAME_THE_WORKERS                                                                           \
	"name the workers in one way: with files to read, or with --tpu, --queued-resource, "      \
	"--instances, --hosts or --selector."

static void override(const void *call, struct criteria *criteria)
{
	override_criteria(call, criteria);
}

static struct slice slice_for(const struct invocation *call)
{
	const struct launcher *launcher = &call->launcher;

	return (struct slice){ { .tpu = launcher->queued_resource ? NULL : launcher->tpu,
		                 .zone = launcher->zone,
		                 .project = launcher->project,
		                 .iap = launcher->iap,
		                 .internal_ip = launcher->internal_ip },
		               .override = override,
		               .context = call,
		               .redact = call->redact };
}

/* Returns what each worker runs, with those of the options that bear on its check. */
static struct strings check_arguments(const struct invocation *call)
{
	const struct criteria *criteria = &call->criteria;
	struct strings argv = STRINGS("tpudoctor", "check", "--json");
	const char *const options[][2] = {
		{ "--framework", framework_choices.items[criteria->framework] },
		{ "--python", criteria->python },
		{ "--pid", criteria->pid },
		{ "--scope", scope_choices.items[criteria->scope] },
		{ "--expect-chips", format("%ld", criteria->expect_chips) },
		{ "--probe-timeout", format("%g", call->probe_timeout) },
		{ "--allow-busy", NULL },
		{ "--offline", NULL },
	};

	if (call->why)
		return STRINGS("tpudoctor", "why", "--json", "--window", format("%g", call->window),
		               criteria->offline ? "--offline" : NULL);
	foreach_array (option, options)
		if (option_given(call, after_prefix((*option)[0], "--")))
			strings_extend(&argv, STRINGS((*option)[0], (*option)[1]));
	return argv;
}

static bool may_copy(const struct invocation *call)
{
	return call->copy ||
	       (can_prompt(NULL) &&
	        ask_yes("tpudoctor is missing on some workers. Copy this program to them?"));
}

static const char *collect(struct invocation *call, struct slice *slice)
{
	*slice = slice_for(call);
	call->launcher.command = check_arguments(call);
	return launch_collect(&call->launcher, slice);
}

static int ask_workers(struct invocation *call)
{
	struct slice slice, again;
	const char *fault = collect(call, &slice);

	if (!fault && any_lacks_program(&slice.workers) && may_copy(call)) {
		fault = launch_copy(&call->launcher, &slice.workers);
		fault = fault ? fault : collect(call, &slice);
	}
	if (fault)
		return fail("%s", fault);

	const struct result *result = diagnose(slice_facts(&slice), &call->criteria);

	/* With a job running, the environment that matters is the job's own, if it can be read. */
	if (!is_empty(result->model->roster.job) && !*call->criteria.pid && !call->why) {
		call->criteria.pid = PID_OF_HOLDER;
		strings_add(&call->given, "pid");
		if (!collect(call, &again) &&
		    slice_count_unseen(&again) <= slice_count_unseen(&slice))
			result = diagnose(slice_facts(&again), &call->criteria);
	}
	return emit_result(call, result);
}

static int show_plan(struct invocation *call)
{
	struct tasks tasks = { 0 };
	struct buf out = { 0 };

	if (option_given(call, "redact"))
		return fail("--dry-run prints commands that need the true names, so --redact "
		            "cannot apply.");
	call->launcher.command = check_arguments(call);

	const char *fault = launch_plan(&call->launcher, true, &tasks);

	foreach (task, tasks)
		buf_printf(&out, "%s\n", shell_join(task->argv));
	return fault ? fail("%s", fault) : emit(call, buf_text(&out), EXIT_OK);
}

/* Results can be piped in, but none come from a terminal, /dev/null or a pipe that ends empty. */
static bool has_input(void)
{
	struct pollfd input = { STDIN_FILENO, .events = POLLIN };
	int waiting = 0;

	return !isatty(STDIN_FILENO) && poll(&input, 1, -1) > 0 &&
	       ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting;
}

static int compare_workers(struct invocation *call)
{
	struct launcher *launcher = &call->launcher;
	int ways = !!launcher->tpu + !!launcher->queued_resource + !!launcher->instances +
	           !!launcher->hosts + !!launcher->selector + (call->operands.len > 0);
	bool from_input = !ways && !call->dry_run && !call->why && has_input();

	if (ways > 1)
		return fail(NAME_THE_WORKERS);
	if (!ways && !from_input) {
		const struct facts *facts = look_at_host(call, SET_START);

		if (!facts)
			return EXIT_USAGE;
		if (!launch_find_own_slice(launcher, facts))
			return fail(NAME_THE_WORKERS);
	}
	launcher->timeout = call->timeout;
	launcher->show = show_status;

	const char *fault = launch_settle(launcher);

	if (fault)
		return fail("%s", fault);
	if (!from_input && !call->operands.len)
		return call->dry_run ? show_plan(call) : ask_workers(call);

	struct slice slice = slice_for(call);

	fault = slice_read_paths(&slice, from_input ? STRINGS("-") : call->operands, show_status);
	if (fault)
		return fail("%s", fault);
	return emit_result(call, diagnose(slice_facts(&slice), &call->criteria));
}

const struct cli_command slice_command = {
	.name = "slice",
	.run = compare_workers,
	.operands = "[FILE|DIR|-]...",
	.operands_max = MANY,
	.options = OUTPUT_OPTIONS HOST_OPTIONS
	"why window pid timeout dry-run tpu queued-resource zone project hosts "
	"instances tunnel-through-iap internal-ip ssh-option selector namespace jobs copy redact "
	"no-redact",
	.formats = "text json markdown junit line",
	.summary = "find the one bad worker of a slice",
	.details = "It reads the workers' logs, or their results from `check --json`. With --tpu, "
		   "--queued-resource, --instances, --hosts or --selector, it collects the results "
		   "itself through gcloud, ssh or kubectl. On a worker, plain `tpudoctor slice` "
		   "checks that worker's own slice.",
	.examples = "tpudoctor slice --tpu my-tpu --zone us-east5-a\ntpudoctor slice --hosts "
		    "w0,w1,w2,w3\ntpudoctor slice results/",
};

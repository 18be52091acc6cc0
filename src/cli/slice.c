/* The command slice, which gathers the workers' results or logs into one diagnosis. */
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/text.h"
#include "cli/cli.h"
#include "logs/decode.h"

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

static struct strings check_arguments(const struct invocation *call)
{
	const struct criteria *criteria = &call->criteria;
	struct strings argv = STRINGS("tpudoctor", "check", "--json");

	if (call->why)
		return STRINGS("tpudoctor", "why", "--json", "--window", format("%g", call->window),
		               criteria->offline ? "--offline" : NULL);
	if (criteria->framework)
		strings_extend(&argv, STRINGS("--framework",
		                              framework_choices.items[criteria->framework]));
	if (*criteria->python)
		strings_extend(&argv, STRINGS("--python", criteria->python));
	if (*criteria->pid)
		strings_extend(&argv, STRINGS("--pid", criteria->pid));
	if (option_given(call, "scope"))
		strings_extend(&argv, STRINGS("--scope", scope_choices.items[criteria->scope]));
	if (criteria->expect_chips != UNSEEN)
		strings_extend(&argv,
		               STRINGS("--expect-chips", format("%ld", criteria->expect_chips)));
	if (option_given(call, "probe-timeout"))
		strings_extend(&argv,
		               STRINGS("--probe-timeout", format("%g", call->probe_timeout)));
	if (criteria->allow_busy)
		strings_add(&argv, "--allow-busy");
	if (criteria->offline)
		strings_add(&argv, "--offline");
	return argv;
}

static int read_operands(struct slice *slice, struct strings operands)
{
	const char *first = operands.items[0];
	struct strings names = fs_names(first);
	struct reader *reader = slice_reader(slice, show_status);
	int code = 0;

	foreach (operand, operands)
		strings_add(&slice->operands, path_dir(path_join(*operand, "file")));
	slice->is_one_stream =
		operands.len == 1 &&
		(!names.len || (names.len == 1 && fs_is_file(path_join(first, names.items[0]))));
	foreach (path, operands) {
		const char *fault = code ? NULL : reader_read_path(reader, *path);
		const char *error = fault ? after_prefix(fault, UNREADABLE) : NULL;

		if (error)
			code = fail("cannot read %s: %s.%s", fs_input_name(*path), error,
			            made_of(*path, ALNUM "-")
			                    ? " If that is a TPU's name, use --tpu NAME."
			                    : "");
		else if (fault && operands.len == 1)
			code = fail("%s is %s.", fs_input_name(*path), fault);
		else if (fault)
			reader_gap(reader, *path, fault);
	}
	reader_finish(reader);
	if (code)
		return code;
	slice_finish_intake(slice);
	if (slice->workers.all.len >= WORKERS_MAX || slice->senders.len >= WORKERS_MAX)
		return fail("there are %d workers or more, which is past the limit.", WORKERS_MAX);
	if (!slice->workers.all.len)
		return fail("found no result of `tpudoctor check --json`, and no logs of several "
		            "workers, in %s.",
		            fs_input_name(operands.items[0]));
	return 0;
}

static bool may_copy(const struct invocation *call)
{
	return call->copy ||
	       (can_prompt(NULL) &&
	        ask_yes("tpudoctor is missing on some workers. Copy this program to them?"));
}

static size_t count_unseen(const struct slice *slice)
{
	size_t count = 0;

	foreach (worker, slice->workers.all)
		count += worker->incomplete || !has_answered(worker);
	return count;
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
		if (!collect(call, &again) && count_unseen(&again) <= count_unseen(&slice))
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

/* The list of hosts is read once, since it may be a pipe and collecting can take several rounds. */
static int read_host_list(struct invocation *call)
{
	const char *path = after_prefix(call->launcher.hosts, "@");
	const char *fault = path ? decode_file(path, &call->launcher.hosts) : NULL;

	return fault ? fail("--hosts: %s is %s.", fs_input_name(path), fault) : 0;
}

/* On a worker, the metadata says which slice is meant. */
static int find_own_slice(struct invocation *call)
{
	struct facts *facts = look_at_host(call, SET_START);
	struct launcher *launcher = &call->launcher;

	if (!facts)
		return EXIT_USAGE;

	struct topology own = topology_find(facts);

	launcher->zone = or_else(launcher->zone, or_else(own.zone, NULL));
	if (own.instance)
		launcher->hosts = launcher->instances = or_else(str_join(own.hosts, ","), NULL);
	else if (!facts->platform.kubernetes)
		launcher->tpu = or_else(own.name, NULL);
	return launcher->tpu || launcher->hosts ? 0 : fail(NAME_THE_WORKERS);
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
	launcher->hosts = or_else(launcher->hosts, launcher->instances);
	launcher->tpu = or_else(launcher->tpu, launcher->queued_resource);
	if ((!ways && !from_input && find_own_slice(call)) || read_host_list(call))
		return EXIT_USAGE;
	launcher->timeout = call->timeout;
	launcher->show = show_status;
	if (!from_input && !call->operands.len)
		return call->dry_run ? show_plan(call) : ask_workers(call);

	struct slice slice = slice_for(call);

	if (read_operands(&slice, from_input ? STRINGS("-") : call->operands))
		return EXIT_USAGE;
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

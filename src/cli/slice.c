/* tpudoctor slice: read or collect the workers' results, and print one diagnosis. */
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "cli/launch.h"
#include "logs/decode.h"

static struct result *judge_worker(const void *context, struct facts *facts,
                                   struct criteria criteria)
{
	override_criteria(context, &criteria);
	return judge(context, facts, criteria);
}

static struct slice slice_for(const struct invocation *call)
{
	return (struct slice){ .judge = judge_worker,
		               .context = call,
		               .tpu = call->tpu,
		               .zone = call->zone,
		               .project = call->project,
		               .redact = call->redact };
}

static int read_file(struct slice *slice, const char *path, bool shared)
{
	CLEANUP(fs_close) int fd = fs_open_input(path);
	const char *name = fs_input_name(path);

	if (fd < 0)
		return fail("cannot read %s: %s.", name, strerror(-fd));

	const char *refusal = slice_take_stream(slice, name, fd, shared);

	/* Among several, an unreadable file is one worker's trouble. */
	if (refusal && !shared)
		slice_source(slice, name)->failure = format("its file is %s", refusal);
	return refusal && shared ? fail("%s is %s.", name, refusal) : 0;
}

static int read_operands(struct slice *slice, struct strings operands)
{
	struct strings paths = { 0 };

	foreach (operand, operands) {
		struct strings names = fs_names(*operand);

		if (!fs_is_dir(*operand))
			strings_add(&paths, *operand);
		foreach (name, names)
			if (**name != '.' && fs_is_file(path_join(*operand, *name)))
				strings_add(&paths, path_join(*operand, *name));
	}
	foreach (path, paths)
		if (read_file(slice, *path, paths.len == 1))
			return EXIT_USAGE;
	slice_finish_intake(slice);
	if (!slice->workers.len)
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

	foreach (worker, slice->workers)
		count += worker->incomplete || worker->damage;
	return count;
}

static struct result *collect(struct invocation *call)
{
	struct slice slice = slice_for(call), again = slice_for(call);

	if (launch_collect(call, &slice))
		return NULL;
	if (launch_found_lacking(&slice) && may_copy(call)) {
		if (launch_copy(call, &slice))
			return NULL;
		slice = slice_for(call);
		if (launch_collect(call, &slice))
			return NULL;
	}

	struct result *result = slice_combine(&slice, &call->criteria);

	/* With a job running, the environment that matters is the job's own, if it can be read. */
	if (is_empty(slice.job) || *call->criteria.pid)
		return result;
	call->criteria.pid = "holder";
	if (launch_collect(call, &again) == 0 && count_unseen(&again) <= count_unseen(&slice))
		return slice_combine(&again, &call->criteria);
	call->criteria.pid = "";
	return result;
}

/* Read once, since collecting can take several rounds and the file may be a pipe. */
static int read_host_list(struct invocation *call)
{
	const char *path = after_prefix(call->hosts, "@");
	const char *fault = path ? decode_file(path, &call->hosts) : NULL;

	return fault ? fail("--hosts: %s is %s.", fs_input_name(path), fault) : 0;
}

int command_slice(struct invocation *call)
{
	int ways = !!call->tpu + !!call->hosts + !!call->selector + (call->operands.len > 0);
	struct slice slice = slice_for(call);

	if (ways > 1 || (!ways && isatty(STDIN_FILENO)))
		return fail("'slice' takes one of: results or logs to read, --tpu, --hosts or "
		            "--selector.");
	if (read_host_list(call))
		return EXIT_USAGE;
	if (call->tpu || call->hosts || call->selector) {
		if (call->dry_run)
			return launch_dry_run(call);

		const struct result *result = collect(call);

		return result ? emit_result(call, result) : EXIT_USAGE;
	}
	if (read_operands(&slice, ways ? call->operands : STRINGS("-")))
		return EXIT_USAGE;
	return emit_result(call, slice_combine(&slice, &call->criteria));
}

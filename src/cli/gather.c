/* Turns options into facts, in the steps that the commands share. */
#include "base/deadline.h"
#include "base/fs.h"
#include "cli/cli.h"
#include "logs/reader.h"
#include "probe/watching.h"
#include "rules/catalogue.h"

static long find_holder(struct probe_request request)
{
	request.set = SET_HOLDERS;
	request.seconds /= 2;
	return oldest_holder(model_build(probe_host(&request), request.criteria, 0));
}

struct probe_request request_for(const struct invocation *call, enum probe_set set)
{
	return (struct probe_request){
		.criteria = &call->criteria,
		.set = call->criteria.scope == SCOPE_NODE ? SET_NODE : set,
		.messages = catalogue_messages(),
		.pid = parse_number(call->criteria.pid, 10),
		.environment = call->environment,
		.ignore_sudo = call->command->wraps_command,
		.seconds = call->probe_timeout,
	};
}

struct facts *look_at_host(const struct invocation *call, enum probe_set set)
{
	const struct criteria *criteria = &call->criteria;
	struct probe_request request = request_for(call, set);
	double start = clock_now();

	if (request.pid != UNSEEN && fs_is_dir("/proc/self") &&
	    !fs_is_dir(format("/proc/%ld", request.pid))) {
		fail("there is no process %ld, or it is hidden from this user.", request.pid);
		return NULL;
	}
	if (streq(criteria->pid, PID_OF_HOLDER))
		request.pid = find_holder(request);
	request.seconds -= clock_now() - start;

	struct facts *facts = probe_host(&request);

	if (*criteria->python && facts->outcomes[SEC_PYTHON].status == PROBE_ABSENT) {
		fail("--python: %s.", facts->outcomes[SEC_PYTHON].reason);
		return NULL;
	}
	return facts;
}

static int read_paths(struct reader *reader, struct strings paths)
{
	foreach (path, paths) {
		const char *fault = reader_read_path(reader, *path), *name = fs_input_name(*path);
		const char *error = fault ? after_prefix(fault, UNREADABLE) : NULL;

		if (error)
			return fail("cannot read %s: %s.%s", name, error,
			            contains(*path, ": ") ? " To diagnose a message, run "
			                                    "`tpudoctor explain` and paste it."
			                                  : "");
		if (fault)
			return fail("%s is %s.", name, fault);
	}
	return 0;
}

int read_logs(struct facts *facts, struct strings paths, struct kept_text *kept)
{
	double start = clock_now();

	if (!paths.len)
		return 0;

	struct reader *reader = reader_new(catalogue_messages(), &facts->log,
	                                   (struct reader_hooks){ .show = show_status });
	int code = read_paths(reader, paths);
	struct kept_text found = reader_finish(reader);

	if (kept)
		*kept = found;
	facts->outcomes[SEC_LOG] =
		(struct outcome){ PROBE_OK, "", .ms = milliseconds(clock_now() - start) };
	return code;
}

int read_saved(const char *path, struct saved *saved)
{
	const char *fault = saved_from_file(path, saved);

	return fault ? fail("%s is %s.", fs_input_name(path), fault) : 0;
}

void override_criteria(const struct invocation *call, struct criteria *criteria)
{
	const struct criteria *given = &call->criteria;

	criteria->framework =
		option_given(call, "framework") ? given->framework : criteria->framework;
	criteria->scope = option_given(call, "scope") ? given->scope : criteria->scope;
	criteria->fail_on = option_given(call, "fail-on") ? given->fail_on : criteria->fail_on;
	criteria->expect_chips =
		option_given(call, "expect-chips") ? given->expect_chips : criteria->expect_chips;
	criteria->only = option_given(call, "only") ? given->only : criteria->only;
	criteria->allow_busy |= given->allow_busy;
	strings_extend(&criteria->ignore, given->ignore);
}

/* From options to facts, and from facts to a result: the steps that the commands share. */
#include <string.h>

#include "base/deadline.h"
#include "base/fs.h"
#include "cli/cli.h"
#include "facts/redact.h"
#include "logs/scan.h"
#include "rules/holding.h"

/* The oldest holder is the job itself, as opposed to its forked workers. */
static long find_holder(struct probe_request request)
{
	request.sections = SECTIONS_HOLDERS;
	request.deadline -= (request.deadline - clock_now()) / 2;

	struct inquiry q = inquiry_new(probe_host(&request), request.criteria);
	struct holding holding = holding_find(&q);
	const struct process *best = NULL;

	foreach (holder, holding.holders)
		if (holder->nodes.len &&
		    (!best || holder->process->start_ticks < best->start_ticks))
			best = holder->process;
	return best ? best->pid : UNSEEN;
}

struct facts *look_at_host(const struct invocation *call, unsigned sections)
{
	const struct criteria *criteria = &call->criteria;
	struct probe_request request = {
		.criteria = criteria,
		.sections = streq(criteria->scope, "node") ? sections & SECTIONS_NODE : sections,
		.pid = parse_number(criteria->pid, 10),
		.ignore_sudo = call->command->bit == CMD_RUN,
		.deadline = clock_now() + call->probe_timeout,
	};

	if (request.pid != UNSEEN && fs_is_dir("/proc/self") &&
	    !fs_is_dir(format("/proc/%ld", request.pid))) {
		fail("there is no process %ld, or it is hidden from this user.", request.pid);
		return NULL;
	}
	if (streq(criteria->pid, "holder"))
		request.pid = find_holder(request);

	struct facts *facts = probe_host(&request);

	if (*criteria->python && facts->outcomes[SEC_PYTHON].status == PROBE_ABSENT) {
		fail("--python: %s.", facts->outcomes[SEC_PYTHON].reason);
		return NULL;
	}
	return facts;
}

static int read_log(struct facts *facts, const char *path)
{
	CLEANUP(fs_close) int fd = fs_open_input(path);
	const char *name = fs_input_name(path);

	if (fd < 0)
		return fail("cannot read %s: %s.", name, strerror(-fd));

	const char *refusal = scan_stream(&facts->log, name, fd);

	return refusal ? fail("%s is %s.", name, refusal) : 0;
}

int read_logs(struct facts *facts, struct strings paths)
{
	double start = clock_now();

	foreach (path, paths)
		if (read_log(facts, *path))
			return EXIT_USAGE;
	if (paths.len)
		facts->outcomes[SEC_LOG] =
			(struct outcome){ PROBE_OK, "", (clock_now() - start) * 1000 };
	return 0;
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

struct result *judge(const struct invocation *call, struct facts *facts, struct criteria criteria)
{
	struct criteria *kept = memcpy(pool_alloc(sizeof(criteria)), &criteria, sizeof(criteria));

	facts_mask_secrets(facts, kept);
	if (call->redact && !kept->redacted)
		facts_redact(facts, kept);

	struct result *result = diagnose(facts, kept);

	if (streq(kept->pid, "holder") && facts_seen(facts, SEC_SUBJECT) &&
	    !streq(facts->subject.source, "pid"))
		strings_add(&result->notes,
		            "No holder could be seen, so this is the caller's own environment.");
	return result;
}

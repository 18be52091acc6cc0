/* Runs the probes in child processes, because a read can block for ever. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/child.h"
#include "base/deadline.h"
#include "base/fs.h"
#include "model/chips.h"
#include "probe/identity.h"
#include "probe/probe.h"
#include "probe/procfs.h"

/*
 * A child reports each probe as a line of JSON. When a probe stalls or crashes, the child is
 * abandoned and a fresh one runs the rest.
 */

enum probe_trait {
	AS_SUBJECT = 1 << 0, /* it runs with the subject's rights and view of files */
	NEEDS_CHIPS = 1 << 1,
};

#define EVERY_SET (SET_START | SET_NODE | SET_WAIT | SET_HOLDERS | SET_CHIPS)
#define WITH_HOLDERS (SET_START | SET_WAIT | SET_HOLDERS | SET_SAMPLE | SET_CHIPS)

/* clang-format off */
static const struct probe {
	probe_fn *run;
	unsigned sets;
	double budget; /* its share of the limit; few probes use theirs, so the sum is above 1 */
	unsigned traits;
	section_set needs;
} probes[SEC_COUNT] = {
	[SEC_SUBJECT]     = { probe_subject,     EVERY_SET,            0.4, 0, 0 },
	[SEC_PLATFORM]    = { probe_platform,    EVERY_SET,            0.3, 0, 0 },
	[SEC_PCI]         = { probe_pci,         EVERY_SET,            0.4, 0, 0 },
	[SEC_DRIVER]      = { probe_driver,      EVERY_SET,            0.4, 0, SECTION(PCI) },
	[SEC_KERNELS]     = { probe_kernels,     SET_START | SET_NODE | SET_WAIT,
	                                                               0.3, NEEDS_CHIPS, SECTION(PLATFORM) },
	[SEC_KERNEL_LOG]  = { probe_kernel_log,  SET_START | SET_NODE, 0.3, NEEDS_CHIPS, 0 },
	[SEC_NODES]       = { probe_nodes,       SET_START | SET_WAIT, 0.3, AS_SUBJECT | NEEDS_CHIPS, SECTION(DRIVER) },
	[SEC_LOCKFILE]    = { probe_lockfile,    SET_START,            0.3, AS_SUBJECT | NEEDS_CHIPS, 0 },
	[SEC_HOLDERS]     = { probe_holders,     WITH_HOLDERS,         0.7, NEEDS_CHIPS, SECTION(DRIVER) },
	[SEC_MAPPINGS]    = { probe_mappings,    WITH_HOLDERS,         0.5, NEEDS_CHIPS, SECTION(HOLDERS) },
	[SEC_COMMANDS]    = { probe_commands,    WITH_HOLDERS,         0.3, NEEDS_CHIPS, SECTION(HOLDERS) },
	[SEC_CALLER]      = { probe_caller,      SET_START | SET_WAIT, 0.3, 0, SECTION(SUBJECT) },
	[SEC_ENVIRONMENT] = { probe_environment, SET_START | SET_AROUND_JOB,
	                                                               0.3, AS_SUBJECT | NEEDS_CHIPS, 0 },
	[SEC_PYTHON]      = { probe_python,      SET_START | SET_WAIT, 0.6, AS_SUBJECT, 0 },
	[SEC_NEARBY]      = { probe_nearby,      SET_START,            0.3, AS_SUBJECT | NEEDS_CHIPS, SECTION(PYTHON) },
	[SEC_JOB]         = { probe_job,         SET_JOB,              0.7, 0, 0 },
	[SEC_METRICS]     = { probe_metrics,     SET_JOB | SET_CHIPS,  0.7, 0, 0 },
	[SEC_OUTPUT]      = { probe_output,      SET_JOB,              0.7, 0, SECTION(JOB) },
	[SEC_STACKS]      = { probe_stacks,      SET_STACKS,           1.0, 0, SECTION(JOB) },
	[SEC_DRIVER_LOG]  = { probe_driver_log,  SET_START | SET_AROUND_JOB,
	                                                               0.3, AS_SUBJECT | NEEDS_CHIPS, SECTION(ENVIRONMENT) },
	[SEC_LAST_RUN]    = { probe_last_run,    SET_AROUND_JOB,       0.5, 0, 0 },
	[SEC_TPU_ENV]     = { probe_tpu_env,     SET_START | SET_NODE | SET_WAIT | SET_AROUND_JOB,
	                                                               0.3, 0, 0 },
	[SEC_METADATA]    = { probe_metadata,    SET_START | SET_NODE | SET_AROUND_JOB,
	                                                               0.6, NEEDS_CHIPS, SECTION(PLATFORM) | SECTION(SUBJECT) },
	[SEC_IMPORTS]     = { probe_imports,     SET_START,            0.6, AS_SUBJECT | NEEDS_CHIPS, SECTION(PYTHON) },
};
/* clang-format on */

#define REPORT_MAX (16 * MIB)

static enum section next_requested(const struct probe_request *request, enum section section)
{
	while (section < SEC_COUNT && !(probes[section].sets & request->set))
		section++;
	return section;
}

/* No probe gets all the time that is left, so several can stall and the rest still run. */
static double time_for(const struct probing *run, enum section section)
{
	return fmin(probes[section].budget * run->request->seconds, (run->end - clock_now()) * 0.7);
}

static enum probe_status attempt(struct probing *run, const struct probe *probe)
{
	section_set needs = probe->needs | (probe->traits & AS_SUBJECT ? SECTION(SUBJECT) : 0) |
	                    (probe->traits & NEEDS_CHIPS ? SECTION(PCI) : 0);
	const char *unseen = facts_unseen_reason(run->facts, needs);
	const struct subject_facts *subject = &run->facts->subject;

	if (probe->traits & NEEDS_CHIPS && facts_seen(run->facts, SEC_PCI) &&
	    !tpu_find(run->facts).chips)
		return probe_end(run, PROBE_NOT_RUN, "there is no local TPU");
	if (unseen)
		return probe_end(run, PROBE_NOT_RUN, "%s", unseen);
	if (probe->traits & AS_SUBJECT && !run->became_subject && subject_differs(subject)) {
		int result = become_subject(subject);

		if (result < 0)
			return probe_end(
				run, PROBE_ERROR,
				"cannot take on the rights and root directory of user %s: %s",
				subject->user, strerror(-result));
		run->became_subject = true;
	}

	enum probe_status status = probe->run(run);
	const char *trouble = or_else(run->trouble, fs_take_trouble());

	return trouble ? probe_end(run, PROBE_ERROR, "%s", trouble) : status;
}

static const char *run_one(struct probing *run, enum section section)
{
	const struct record_type *type = section_type(section);
	struct outcome *outcome = &run->facts->outcomes[section];
	void *data = section_data(run->facts, section);
	double start = clock_now();

	/* The margin lets a probe report its own time-out before the parent gives up on it. */
	run->deadline = start + time_for(run, section) * 0.9;
	run->trouble = NULL;
	run->outcome = outcome;
	*outcome = (struct outcome){ .reason = "" };
	record_reset(type, data);
	outcome->status = attempt(run, &probes[section]);
	outcome->ms = milliseconds(clock_now() - start);
	if (!facts_seen(run->facts, section))
		record_reset(type, data);
	record_complete(type, data);

	cJSON *report = outcome_to_json(run->facts, section);

	json_add(report, "facts", record_to_json(type, data));
	return json_print(report, false);
}

static _Noreturn void run_in_child(struct probing *run, enum section section, int output)
{
	fs_take_trouble();
	for (; section < SEC_COUNT; section = next_requested(run->request, section + 1)) {
		/* Dropped rights cannot be regained, so the parent must start a fresh child. */
		if (run->became_subject && !(probes[section].traits & AS_SUBJECT))
			break;

		const char *report = run_one(run, section);

		if (write_all(output, report, strlen(report)) < 0)
			_exit(1);
	}
	_exit(0);
}

static int accept_report(struct facts *facts, enum section section, const char *line)
{
	const char *end, *fault;
	const cJSON *report = json_parse(line, &end);

	if (outcome_from_json(facts, report) != (int)section)
		return -EPROTO;
	return record_from_json(section_type(section), section_data(facts, section),
	                        json_get(report, "facts"), &fault);
}

/* Takes the next report from `pending`, reading more as needed. Returns 0 or a negative errno. */
static int receive(struct probing *run, enum section section, int input, struct buf *pending)
{
	double deadline = clock_now() + time_for(run, section);
	const char *end;

	for (size_t searched = 0; !(end = strchr(buf_text(pending) + searched, '\n'));) {
		searched = pending->len;

		long len = pending->len > REPORT_MAX ? -EFBIG : read_some(input, pending, deadline);

		if (len <= 0)
			return len ? (int)len : -EPIPE;
	}

	int result = accept_report(run->facts, section, pending->data);

	pending->len = strlen(end + 1);
	memmove(pending->data, end + 1, pending->len + 1);
	return result;
}

static void record_failure(struct facts *facts, enum section section, int error, int status,
                           double seconds)
{
	if (error == -ETIMEDOUT)
		section_fail(facts, section, PROBE_TIMEOUT,
		             format("a read did not return within %.2g s", seconds));
	else if (error == -EPIPE)
		section_fail(facts, section, PROBE_ERROR, format("it %s", child_fate(status)));
	else
		section_fail(facts, section, PROBE_ERROR, "its facts are too large");
	facts->outcomes[section].ms = milliseconds(seconds);
}

/* Runs one child from `section` on, and returns the section at which the next must start. */
static enum section run_batch(struct probing *run, enum section section)
{
	const enum section first = section;
	const double time_to_exit = 0.2;
	struct buf pending = { 0 };
	struct child child;
	double start = clock_now();
	int result = child_fork(&child);

	if (result < 0) {
		section_fail(run->facts, section, PROBE_ERROR,
		             format("cannot start a process: %s", strerror(-result)));
		return next_requested(run->request, section + 1);
	}
	if (child.pid == 0)
		run_in_child(run, section, child.output);
	while (section < SEC_COUNT &&
	       (result = receive(run, section, child.output, &pending)) == 0) {
		section = next_requested(run->request, section + 1);
		start = clock_now();
	}

	double seconds = clock_now() - start;
	int status = child_end(&child, result == -ETIMEDOUT ? 0 : clock_now() + time_to_exit);

	if (result == 0 || (result == -EPIPE && status == 0 && section != first))
		return section;
	record_failure(run->facts, section, result, status, seconds);
	return next_requested(run->request, section + 1);
}

struct facts *probe_host(const struct probe_request *request)
{
	struct probing run = {
		.facts = request->earlier ? facts_copy(request->earlier) : facts_new(),
		.request = request,
		.owner = proc_self(),
		.end = clock_now() + request->seconds,
	};
	enum section section = next_requested(request, 0);

	while (section < SEC_COUNT)
		section = run_batch(&run, section);
	return run.facts;
}

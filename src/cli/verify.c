/*
 * tpudoctor verify: start the framework in a child. Whatever goes wrong there becomes a line of its
 * log, so the log rules do all the judging.
 */
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/deadline.h"
#include "base/text.h"
#include "cli/cli.h"
#include "logs/scan.h"
#include "probe/identity.h"
#include "probe/procfs.h"
#include "rules/catalogue.h"
#include "rules/place.h"

#define MARK "tpudoctor-verify: "
#define TIMEOUT_DEFAULT 120.0

extern const char verify_script[];
__asm__(".pushsection .rodata\nverify_script:\n.incbin \"src/cli/verify.py\"\n.byte "
        "0\n.popsection");

struct trial {
	struct scanner *scanner;
	struct buf line;
	const char *step, *last_line;
	long devices;
	bool gave_reason, timed_out;
	int status;
};

static _Noreturn void start_framework(const struct facts *facts, const char *framework, int output)
{
	const struct subject_facts *subject = &facts->subject;
	struct strings environment = { 0 };

	if (streq(subject->source, "sudo") && subject->variables_seen)
		proc_environment(subject->pid, &environment);
	if (dup2(output, STDOUT_FILENO) < 0 || dup2(output, STDERR_FILENO) < 0 ||
	    become_subject(subject) < 0)
		_exit(126);
	child_exec(STRINGS(facts->python.interpreter, "-B", "-c", verify_script, framework, "tpu"),
	           environment.len ? strings_vector(environment) : NULL);
}

static void take_line(struct trial *trial, const char *line)
{
	const char *marked = after_prefix(line, MARK);

	if (has_prefix(marked, "step ")) {
		trial->step = str_copy(marked + strlen("step "));
		tell("  %s", trial->step);
	} else if (has_prefix(marked, "done ")) {
		trial->devices = parse_number(marked + strlen("done "), 10);
	} else if (marked) {
		trial->gave_reason = true;
	} else if (*line) {
		pool_free((char *)trial->last_line);
		trial->last_line = str_copy(line);
	}
}

static void take_output(struct trial *trial, const struct buf *output)
{
	enum { LINE_KEPT = 400 };

	scanner_feed(trial->scanner, output->data, output->len);
	for (size_t i = 0; i < output->len; i++) {
		if (output->data[i] == '\n') {
			buf_add(&trial->line, "");
			take_line(trial, trial->line.data);
			trial->line.len = 0;
		} else if (trial->line.len < LINE_KEPT) {
			buf_add_char(&trial->line, output->data[i]);
		}
	}
}

/* As a subreaper this process inherits whatever the child left, even in a new session. */
static void end_orphans(void)
{
	enum { GENERATIONS_MAX = 16 };
	bool any = true;

	for (int round = 0; any && round < GENERATIONS_MAX; round++) {
		struct numbers pids;
		struct proc_stat stat;

		any = false;
		proc_list("/proc", &pids);
		foreach (pid, pids) {
			if (proc_self() != getpid() || proc_read_stat(*pid, &stat) < 0 ||
			    stat.ppid != getpid())
				continue;
			any = true;
			kill((pid_t)*pid, SIGKILL);
			child_end(&(struct child){ (pid_t)*pid, -1 }, clock_now() + 1);
		}
	}
}

static bool has_exited(pid_t pid)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid;
}

static void follow(struct trial *trial, struct child *child, double deadline)
{
	const double tick = 0.1;
	struct buf output = { 0 };

	while (!interrupted() && !(trial->timed_out = clock_now() >= deadline)) {
		bool over = has_exited(child->pid);
		long len = read_some(child->output, &output, over ? 0 : clock_now() + tick);

		if (len > 0)
			take_output(trial, &output);
		else if (over)
			break;
		else if (len == 0)
			sleep_until(clock_now() + tick / 10);
		output.len = 0;
	}
	trial->status = child_end(child, 0);
	end_orphans();
}

/* UNSEEN where the count depends on more than is known. */
static long expected_devices(const struct inquiry *q, unsigned framework)
{
	struct numbers visible = visible_chips(q);
	long chips = visible.len ? (long)visible.len : q->tpu.chips;

	if (!q->tpu.generation || !q->tpu.generation->jax_devices ||
	    first_variable(q->facts, "TPU_CHIPS_PER_PROCESS_BOUNDS") ||
	    (framework == FW_TORCH && !importable(q->facts, "torch-xla")))
		return UNSEEN;
	return chips * q->tpu.generation->jax_devices;
}

static const char *closing_line(const struct trial *trial, const struct inquiry *q,
                                unsigned framework, double limit)
{
	long expected = expected_devices(q, framework);

	if (trial->timed_out)
		return format("no answer%s after %g s, while %s",
		              q->topology.workers > 1 ? " on a slice" : "", limit, trial->step);
	if (trial->gave_reason)
		return NULL;
	if (trial->devices == UNSEEN || trial->status != 0)
		return format("the framework %s while %s: %s", child_fate(trial->status),
		              trial->step, or_else(trial->last_line, "no message"));
	/* More are no fault: a chip's cores can show as devices. */
	return trial->devices < expected
	               ? format("saw %ld devices where %ld were expected", trial->devices, expected)
	               : NULL;
}

static int try_framework(const struct invocation *call, struct facts *facts, unsigned framework,
                         struct trial *trial)
{
	struct inquiry q = inquiry_new(facts, &call->criteria);
	double limit = call->timeout < 0 ? TIMEOUT_DEFAULT : call->timeout;
	struct child child;

	if (q.topology.workers > 1)
		tell("This is one of %ld workers. Unless every worker runs verify now, start-up "
		     "will hang.",
		     q.topology.workers);
	tell("Starting %s, for at most %g s:", framework_titles(framework), limit);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	catch_interrupts();

	int result = child_fork(&child);

	if (result < 0)
		return fail("cannot start a process: %s.", strerror(-result));
	if (child.pid == 0)
		start_framework(facts, framework_names(framework).items[0], child.output);
	*trial = (struct trial){ .scanner = scanner_new(&facts->log, "the framework's output"),
		                 .step = "starting Python",
		                 .devices = UNSEEN };
	follow(trial, &child, clock_now() + limit);
	if (interrupted())
		return 128 + interrupted();

	const char *closing = closing_line(trial, &q, framework, limit);

	if (closing) {
		closing = format("\n" MARK "%s\n", closing);
		scanner_feed(trial->scanner, closing, strlen(closing));
	}
	scanner_finish(trial->scanner);
	facts->outcomes[SEC_LOG].status = PROBE_OK;
	trial->devices = closing || trial->gave_reason ? UNSEEN : trial->devices;
	return 0;
}

static const char *reason_not_as_root(const struct facts *facts)
{
	if (facts->subject.uid != 0)
		return NULL;
	const char *weak = changeable_by_others(facts->python.interpreter);
	foreach (dir, facts->python.search_path)
		weak = weak ? weak : changeable_by_others(*dir);
	return weak ? format("it would run as root, and another user can change %s; run verify as "
	                     "an ordinary user",
	                     weak)
	            : NULL;
}

static const char *reason_to_decline(const struct result *result, unsigned framework)
{
	foreach (finding, result->findings)
		if (rule_area(finding->rule) == AREA_HOLDERS && finding->severity > SEV_INFO &&
		    !streq(finding->rule->id, "lockfile-unopenable"))
			return "the chips are busy";
	if (result->chips < 1)
		return "no local TPU can be seen";
	if (!facts_seen(result->facts, SEC_HOLDERS))
		return "it is not known whether the chips are free";
	return framework ? reason_not_as_root(result->facts) : "there is no framework to start";
}

/* The first framework that the check expects to start, else the first there is. */
static unsigned choose_framework(const struct result *result, unsigned wanted)
{
	unsigned choices = result->installed & (wanted ? wanted : FW_ALL);

	if (choices & ~result->blocked)
		choices &= ~result->blocked;
	return choices & -choices;
}

/* What the trial showed overrides what looking predicted. */
static void conclude(struct result *result, const struct trial *trial, unsigned framework)
{
	if (trial->devices == UNSEEN) {
		result->conclusion =
			result->diagnosis
				? NULL
				: "The framework did not start, for a reason that was ignored.";
		return;
	}
	foreach (finding, result->findings)
		if (finding->severity == SEV_ERROR && !streq(finding->rule->id, "preempted") &&
		    !streq(finding->rule->id, "chips-missing")) {
			finding->severity = SEV_WARNING;
			finding->caused_by = NULL;
		}
	foreach (line, result->overview)
		line->mark = line->mark == MARK_FAILED ? MARK_WARNING : line->mark;
	result->blocked &= ~framework;
	result_conclude(result);
	if (result->verdict == VERDICT_UNKNOWN)
		result->verdict = VERDICT_OK;
	result->conclusion = NULL;
	strings_add(&result->notes,
	            format("Verified: %s computed correctly on %s.", framework_titles(framework),
	                   words_count(trial->devices, "TPU device")));
}

int command_verify(struct invocation *call)
{
	struct facts *facts = look_at_host(call, SECTIONS_HOST);
	struct trial trial = { 0 };

	if (!facts)
		return EXIT_USAGE;
	call->criteria.launching = true;

	const struct result *before = diagnose(facts, &call->criteria);
	unsigned framework =
		choose_framework(before, framework_from_name(call->criteria.framework));
	const char *refusal = reason_to_decline(before, framework);

	if (refusal) {
		call->criteria.fail_on = before->diagnosis ? call->criteria.fail_on : "warning";

		struct result *result = judge(call, facts, call->criteria);

		result->verdict = result->diagnosis ? VERDICT_PROBLEM : VERDICT_UNKNOWN;
		result->conclusion = NULL;
		strings_add(&result->notes,
		            text_printable(format("Nothing was started, because %s.", refusal)));
		return emit_result(call, result);
	}

	int code = try_framework(call, facts, framework, &trial);

	if (code)
		return code;
	call->criteria.framework = framework_names(framework).items[0];

	struct result *result = judge(call, facts, call->criteria);

	conclude(result, &trial, framework);
	return emit_result(call, result);
}

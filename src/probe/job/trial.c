/* Runs trial.py in the subject's Python, and records how far the framework got. */
#include "probe/trial.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/deadline.h"
#include "base/scrub.h"
#include "logs/reader.h"
#include "model/frameworks.h"
#include "probe/identity.h"
#include "probe/keeper.h"
#include "probe/procfs.h"

extern const char trial_script[];
__asm__(".pushsection .rodata\ntrial_script:\n.incbin \"src/probe/job/trial.py\"\n.byte "
        "0\n.popsection");

#define MARK "tpudoctor-verify: "

/* The script's last report starts with one of these, and the detail follows. */
static const struct {
	const char *words;
	enum trial_outcome outcome;
} reports[] = {
	{ MARK "done ", TRIAL_COMPUTED },
	{ MARK "fell back to ", TRIAL_FELL_BACK },
	{ MARK "wrong result on ", TRIAL_MISCOMPUTED },
};

struct trial {
	struct trial_facts *facts;
	struct source *source;
	void (*show)(const char *step);
	struct buf line;
	const char *last_line;
	bool timed_out;
	int status;
};

static _Noreturn void start_framework(const struct facts *facts, const char *framework, int output)
{
	const struct subject_facts *subject = &facts->subject;
	struct strings environment = { 0 };

	if (subject->source == SUBJECT_SUDO && subject->variables_seen)
		proc_environment(subject->pid, &environment);
	if (dup2(output, STDOUT_FILENO) < 0 || dup2(output, STDERR_FILENO) < 0 ||
	    become_subject(subject) < 0)
		_exit(126);
	child_exec(STRINGS(facts->python.interpreter, "-B", "-c", trial_script, framework, "tpu"),
	           environment.len ? strings_vector(environment) : NULL);
}

static void take_line(struct trial *trial, const char *line)
{
	if (has_prefix(line, MARK "step ")) {
		trial->facts->step = str_copy(after_prefix(line, MARK "step "));
		trial->show(trial->facts->step);
	} else if (*line && !has_prefix(line, MARK)) {
		pool_free((char *)trial->last_line);
		trial->last_line = str_copy(line);
	}
	foreach_array (report, reports) {
		if (has_prefix(line, report->words)) {
			trial->facts->outcome = report->outcome;
			trial->facts->detail = str_copy(after_prefix(line, report->words));
		}
	}
}

static void take_output(struct trial *trial, const struct buf *output)
{
	enum { LINE_KEPT = 8192 };

	reader_feed(trial->source, output->data, output->len);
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

static void follow(struct trial *trial, struct child *child, double deadline)
{
	const double tick = 0.1;
	struct buf output = { 0 };

	while (!interrupted() && !(trial->timed_out = clock_now() >= deadline)) {
		bool over = child_has_exited(child->pid);
		long len = read_some(child->output, &output, over ? 0 : clock_now() + tick);

		if (len > 0)
			take_output(trial, &output);
		else if (over)
			break;
		else if (len == 0)
			sleep_until(clock_now() + tick / 10);
		output.len = 0;
	}
	trial->status = keeper_end(child);
}

static void record_ending(struct trial *trial)
{
	struct trial_facts *facts = trial->facts;

	if (trial->timed_out) {
		facts->outcome = TRIAL_TIMED_OUT;
	} else if (facts->outcome == TRIAL_COMPUTED && trial->status == 0) {
		facts->devices = parse_number(facts->detail, 10);
		facts->detail = "";
	} else if (facts->outcome == TRIAL_COMPUTED || facts->outcome == TRIAL_EXITED) {
		facts->outcome = WIFSIGNALED(trial->status) ? TRIAL_KILLED : TRIAL_EXITED;
		facts->detail = format("%s: %s", child_fate(trial->status),
		                       scrub_and_cut(or_else(trial->last_line, "no message"), 400));
	}
}

int trial_run(struct facts *facts, struct messages known, void (*show)(const char *step))
{
	struct trial trial = { &facts->trial, .show = show };
	struct child child;

	catch_interrupts();

	int result = keeper_fork(&child);

	if (result < 0)
		return result;
	if (child.pid == 0)
		start_framework(facts, framework_names(facts->trial.framework).items[0],
		                child.output);
	facts->trial.outcome = TRIAL_EXITED;
	facts->trial.step = "starting Python";

	struct reader *reader = reader_new(known, &facts->log, (struct reader_hooks){ 0 });

	trial.source = reader_open(reader, TRIAL_OUTPUT, SOURCE_OUTPUT);
	follow(&trial, &child, clock_now() + facts->trial.seconds);
	reader_close(trial.source);
	reader_finish(reader);
	record_ending(&trial);
	/* A frame in "<string>" belongs to the trial's script, not to the user's code. */
	if (has_prefix(facts->log.ending.frame, "<string>")) {
		facts->log.ending.frame = "";
		facts->log.ending.in_own_code = false;
	}
	facts->outcomes[SEC_LOG].status = PROBE_OK;
	return interrupted() ? -EINTR : 0;
}

const char *trial_danger(const struct facts *facts)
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

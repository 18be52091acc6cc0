/* Runs trial.py in the subject's Python, and records how far the framework got. */
#include "probe/trial.h"

#include <errno.h>
#include <sys/wait.h>

#include "base/child.h"
#include "base/deadline.h"
#include "base/scrub.h"
#include "model/frameworks.h"
#include "probe/identity.h"
#include "probe/script.h"

EMBEDDED_SCRIPT(trial_script, "src/probe/job/trial.py");

/* The script's last report starts with one of these, and the detail follows. */
static const struct {
	const char *words;
	enum trial_outcome outcome;
} reports[] = {
	{ SCRIPT_MARK "done ", TRIAL_COMPUTED },
	{ SCRIPT_MARK "fell back to ", TRIAL_FELL_BACK },
	{ SCRIPT_MARK "wrong result on ", TRIAL_MISCOMPUTED },
};

struct trial {
	struct trial_facts *facts;
	void (*show)(const char *step);
	const char *last_line;
};

static void take_line(void *context, const char *line)
{
	struct trial *trial = context;
	if (has_prefix(line, SCRIPT_MARK "step ")) {
		trial->facts->step = str_copy(after_prefix(line, SCRIPT_MARK "step "));
		trial->show(trial->facts->step);
	} else if (*line && !has_prefix(line, SCRIPT_MARK)) {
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

static void record_ending(struct trial *trial, const struct script *script)
{
	struct trial_facts *facts = trial->facts;

	if (script->timed_out) {
		facts->outcome = TRIAL_TIMED_OUT;
	} else if (facts->outcome == TRIAL_COMPUTED && script->status == 0) {
		facts->devices = parse_number(facts->detail, 10);
		facts->detail = "";
	} else if (facts->outcome == TRIAL_COMPUTED || facts->outcome == TRIAL_EXITED) {
		facts->outcome = WIFSIGNALED(script->status) ? TRIAL_KILLED : TRIAL_EXITED;
		facts->detail = format("%s: %s", child_fate(script->status),
		                       scrub_and_cut(or_else(trial->last_line, "no message"), 400));
	}
}

int trial_run(struct facts *facts, struct messages known, void (*show)(const char *step))
{
	struct trial trial = { &facts->trial, .show = show };
	struct reader *reader = reader_new(known, &facts->log, (struct reader_hooks){ 0 });
	struct script script = { trial_script,
		                 STRINGS(framework_names(facts->trial.framework).items[0], "tpu"),
		                 facts->trial.seconds,
		                 reader_open(reader, TRIAL_OUTPUT, SOURCE_OUTPUT),
		                 take_line,
		                 .context = &trial };

	catch_interrupts();
	facts->trial.outcome = TRIAL_EXITED;
	facts->trial.step = "starting Python";

	int result = script_run(&script, facts);

	reader_close(script.source);
	reader_finish(reader);
	record_ending(&trial, &script);
	if (result == 0 && with_runtimes(facts->trial.framework) & FW_JAX && !interrupted() &&
	    (facts->trial.outcome == TRIAL_COMPUTED || facts->trial.outcome == TRIAL_FELL_BACK))
		result = trial_import_libraries(facts, known, show);
	/* A frame in "<string>" belongs to the trial's script, not to the user's code. */
	if (has_prefix(facts->log.ending.frame, "<string>")) {
		facts->log.ending.frame = "";
		facts->log.ending.in_own_code = false;
	}
	facts->outcomes[SEC_LOG].status = PROBE_OK;
	return interrupted() ? -EINTR : result;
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

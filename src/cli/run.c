/* The command run, which checks the host, starts a job and diagnoses its failure. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/child.h"
#include "base/deadline.h"
#include "base/fs.h"
#include "cli/cli.h"
#include "logs/reader.h"
#include "probe/watching.h"
#include "wrap/prepare.h"
#include "wrap/turn.h"
#include "wrap/wrap.h"

/* Returns NULL after a usage error. */
static const struct result *check(const struct invocation *call, const struct log_facts *log)
{
	struct facts *facts = look_at_host(call, SET_START);

	if (facts && log) {
		facts->log = *log;
		facts->outcomes[SEC_LOG].status = PROBE_OK;
	}
	return facts ? diagnose(facts, &call->criteria) : NULL;
}

static bool is_for_people(const struct invocation *call)
{
	return call->format == FORMAT_TEXT && !call->output;
}

static void write_report(const struct invocation *call, const struct result *result)
{
	if (!call->report)
		return;
	result = publish(result, !call->no_redact, call->remarks);
	if (write_file(call->report, render_markdown(result, &(struct style){ 0 })) == 0)
		tell("tpudoctor: wrote %s; " READ_BEFORE_POSTING, call->report);
}

static void warn_of_cpu_run(const struct invocation *call, const struct log_facts *log)
{
	const struct result *result = check(call, log);

	if (is_for_people(call))
		tell("tpudoctor: the command succeeded, but on the CPU.");
	if (result)
		emit_result(call, result);
}

static const char *upshot(const struct result *result)
{
	if (!result || result->diagnosis)
		return ".";
	return facts_incomplete(result->model->facts)
	               ? ". Not everything could be seen: try `tpudoctor check`."
	               : ", and no known TPU fault explains it.";
}

static void mention_warnings(const struct result *result)
{
	foreach (finding, result->findings)
		if (finding->severity == SEV_WARNING && finding->on_host && !finding->ignored)
			tell("tpudoctor: this warning may be related: %s [%s]. %s",
			     finding->rule->title, finding->rule->id, finding->evidence.items[0]);
}

/* Returns whether a restart cannot help. */
static bool diagnose_failure(const struct invocation *call, const struct log_facts *log, int status)
{
	const struct result *result = check(call, log);
	bool for_people = is_for_people(call);

	if (for_people)
		tell("tpudoctor: the command %s%s", child_fate(status), upshot(result));
	if (!result)
		return false;
	if (result->diagnosis || !for_people) {
		emit_result(call, result);
	} else {
		mention_warnings(shown(call, result));
		if (result->next.owner != OWNER_UNKNOWN && !ending_is_ordinary_bug(&log->ending) &&
		    log->ending.kind)
			tell("tpudoctor: %s", shown(call, result)->next.step);
	}
	write_report(call, result);
	return result->next.restart == RESTART_NO;
}

static void explain_stall(const void *context, long pid, struct stall stall)
{
	struct invocation call = *(const struct invocation *)context;

	call.criteria.watching = true;

	double window = fmin(fmax(call.stall, 1), call.window);
	struct facts *facts = watch_job(request_for(&call, SET_HOLDERS), pid, window, show_status);
	const char *what =
		format("command has %s for %g s. It is left running.",
	               stall.of_steps ? "logged no step" : "printed nothing", stall.seconds);

	/* A program that reads the result from standard error must find nothing else there. */
	if (call.format == FORMAT_TEXT || (call.output && !streq(call.output, "-")))
		tell("tpudoctor: the %s", what);
	if (!is_for_people(&call))
		strings_add(&call.remarks, format("The %s", what));
	emit_result(&call, diagnose(facts, &call.criteria));
}

/* Whether -o names a file, which keeps an earlier result until another replaces it. */
static bool keeps_result(const struct invocation *call)
{
	const char *path = call->output;
	struct stat status;

	return path && !streq(path, "-") && !has_prefix(path, "/dev/std") &&
	       !has_prefix(path, "/dev/fd/") && !has_prefix(path, "/proc/") &&
	       (stat(path, &status) < 0 || S_ISREG(status.st_mode));
}

/* The log's own failure may be the ending, and a job that saves when told to stop may exit 0. */
static void note_signal(struct invocation *call, struct log_facts *log, int status, int told)
{
	const struct training *training = &log->training;
	const char *sentence =
		told ? format("The command was sent %s, and then %s.",
	                      told == SIGTERM ? "SIGTERM" : "SIGHUP", child_fate(status))
		     : format("The command %s.", child_fate(status));

	if (!status && told == SIGTERM && training->step != UNSEEN &&
	    training->step < training->total - 1) {
		log_add_status(log, W_EXITCODE(0, told));
		log->ending.text = sentence;
	} else if ((told || ended_on_request(status)) &&
	           log->ending.signal != child_exit_code(status) - 128) {
		strings_add(&call->remarks, sentence);
	}
}

/* Records a success or a stop. The log's account is written first, since SIGKILL may come before
 * the host has been checked. */
static void record_end(const struct invocation *call, const struct facts *output, int status)
{
	int signal = child_exit_code(status) - 128;

	if (keeps_result(call))
		emit_result(call, diagnose(output, &call->criteria));
	if (call->output && (signal == SIGTERM || signal == SIGHUP))
		diagnose_failure(call, &output->log, status);
}

static void hint_at_script(const char *program)
{
	if (has_suffix(program, ".py") && fs_is_file(program))
		tell("tpudoctor: to run a Python script, write `tpudoctor run -- python3 %s`.",
		     program);
}

static int run_command_itself(struct invocation *call, const struct outlook *outlook)
{
	struct wrapping wrapping = { call->operands,
		                     outlook,
		                     call->ignored_signals,
		                     .keep_descriptors = call->output || call->report,
		                     .records_any_end = call->output != NULL,
		                     .on_stall = call->stall > 0 ? explain_stall : NULL,
		                     .context = call,
		                     .stall = call->stall };
	const char *program = call->operands.items[0];
	struct facts *output = facts_new();
	int told = 0, status = wrap_command(&wrapping, &output->log, &told);

	if (status < 0) {
		fail("cannot start %s: %s.", program, strerror(-status));
		return EXIT_REFUSED;
	}
	output->outcomes[SEC_LOG].status = PROBE_OK;
	if (call->output)
		note_signal(call, &output->log, status, told);
	if (output->log.ending.kind == ENDING_STATUS && !find_here(program)) {
		output->log.ending.kind = ENDING_FATAL;
		output->log.ending.text = format("%s: command not found", program);
	}
	if (status == 0 &&
	    finding_with(diagnose(output, &call->criteria), MEANS_CPU_RUN, SEV_ERROR))
		warn_of_cpu_run(call, &output->log);
	else if (status == 0 || ended_on_request(status))
		record_end(call, output, status);
	else if (is_for_people(call) && !call->report && !find_here(program))
		hint_at_script(program);
	else if (diagnose_failure(call, &output->log, status) && call->stop_status > 0)
		return (int)call->stop_status;
	return exit_as(status);
}

static void leave_python_to_command(struct invocation *call, const struct outlook *outlook)
{
	call->criteria.python_unknown = true;
	tell("tpudoctor: %s chooses its own Python, so the packages were not checked.",
	     outlook->program);
}

/* Only a fault that the command is sure to meet may keep it from starting. */
static const struct result *check_before(struct invocation *call, const struct outlook *outlook)
{
	enum python_source source = *call->criteria.python ? PYTHON_IS_NAMED : outlook->source;

	call->criteria.python = or_else(call->criteria.python, outlook->python);
	call->criteria.script = outlook->script;
	if (source == PYTHON_IS_UNKNOWN)
		leave_python_to_command(call, outlook);

	const struct result *result = check(call, NULL);

	if (source == PYTHON_IS_UP_TO_IT && result && result->diagnosis &&
	    result->diagnosis->rule->area == AREA_FRAMEWORKS) {
		leave_python_to_command(call, outlook);
		result = check(call, NULL);
	}

	struct criteria *lenient = criteria_copy(&call->criteria);

	while (result && result->diagnosis && command_may_avoid(result, outlook)) {
		const struct rule *rule = result->diagnosis->rule;

		tell("tpudoctor: %s [%s]. %s may change that, so it is started.", rule->title,
		     rule->id, outlook->program);
		strings_add(&lenient->ignore, rule->id);
		result = diagnose(result->model->facts, lenient);
	}
	return result;
}

/* Returns 0 or the exit code. */
static int claim_chips(struct invocation *call, struct outlook *outlook, double deadline)
{
	struct turn_request request = { call->chips, deadline, request_for(call, SET_WAIT),
		                        show_status };
	const struct facts *facts = look_at_host(call, SET_WAIT);
	const struct model *m = facts ? model_build(facts, &call->criteria, 0) : NULL;

	if (!m || !wanted_chips(m).len) /* The check will say why there are none. */
		return m ? 0 : EXIT_USAGE;

	const char *fault = turn_check_count(m, call->chips);

	if (fault)
		return fail("%s", fault);

	struct strings settings = turn_await(&request, m);

	if (settings.len)
		pass_settings(&call->operands, outlook, settings);
	if (settings.len || (call->force && !call->chips))
		return 0;
	tell("tpudoctor: the command was not started, because %s. `tpudoctor ps` shows who has the "
	     "chips%s.",
	     call->chips ? "too few neighbouring chips are free"
	                 : "another `tpudoctor run` still has its turn",
	     call->wait > 0 ? "" : ", and --wait SECONDS waits for them");
	return EXIT_REFUSED;
}

static int run(struct invocation *call)
{
	double deadline = clock_now() + call->wait;
	static struct outlook outlook; /* `call` keeps a pointer into it. */

	if (call->stop_status > UINT8_MAX)
		return fail("--stop-status takes an exit status from 1 to 255, not %ld.",
		            call->stop_status);
	outlook = command_outlook(call->operands);
	if (call->output || call->report)
		protect_operands(call->operands);
	call->environment = &outlook.environment;
	call->criteria.launching = true;
	call->criteria.offline |= getenv("TPU_SKIP_MDS_QUERY") &&
	                          !environment_value(outlook.environment, "TPU_SKIP_MDS_QUERY");

	int refusal = call->chips || call->wait > 0 ? claim_chips(call, &outlook, deadline) : 0;

	if (refusal)
		return refusal;
	if (call->wait > 0 && !wait_for_chips(call, deadline))
		return EXIT_USAGE;
	show_status("");

	const struct result *result = check_before(call, &outlook);

	if (!result)
		return EXIT_USAGE;
	if (result->diagnosis && !call->force) {
		strings_add(&call->remarks,
		            "The command was not started. --force starts it anyway.");
		emit_result(call, result);
		write_report(call, result);
		return result->next.restart == RESTART_NO && call->stop_status > 0
		               ? (int)call->stop_status
		               : EXIT_REFUSED;
	}
	if (result->diagnosis)
		tell("tpudoctor: the check found %s, but --force starts the command anyway.",
		     result->diagnosis->rule->id);
	return run_command_itself(call, &outlook);
}

const struct cli_command run_command = {
	.name = "run",
	.run = run,
	.operands = "-- COMMAND...",
	.operands_min = 1,
	.operands_max = MANY,
	.wraps_command = true,
	.options = OUTPUT_OPTIONS HOST_OPTIONS
	"wait chips stall stop-status force report redact no-redact",
	.formats = RESULT_FORMATS,
	.summary = "check, run a command, and diagnose its failure",
	.details = "If the check finds an error, the command is not started and the exit status is "
		   "125. Otherwise it is the command's own. The diagnosis goes to standard error.",
	.examples = "tpudoctor run -- python train.py\ntpudoctor run --wait 600 --report bug.md -- "
		    "python train.py",
};

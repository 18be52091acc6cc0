/* The commands check, explain and report, which judge the host, a log or a saved result. */
#include <unistd.h>

#include "base/scrub.h"
#include "base/text.h"
#include "cli/cli.h"
#include "logs/reader.h"
#include "probe/command.h"
#include "rules/catalogue.h"

static int judge_saved(struct invocation *call, struct saved *saved)
{
	override_criteria(call, &saved->criteria);

	const struct result *result = diagnose(saved->facts, &saved->criteria);
	const char *now =
		result->diagnosis ? result->diagnosis->rule->id : verdict_name(result->verdict);
	const char *then = or_else(saved->diagnosis, saved->verdict);

	strings_add(&call->remarks,
	            "This is a replay of saved facts; this host was not looked at.");
	if (!streq(now, then))
		strings_add(&call->remarks,
		            format("The verdict differs. When tpudoctor %s saved these facts it "
		                   "was '%s', and now it is '%s'.",
		                   scrub_and_cut(saved->version, 20), scrub_and_cut(then, 40),
		                   now));
	return emit_result(call, result);
}

static int replay(struct invocation *call)
{
	struct saved saved;

	if (*call->criteria.python || *call->criteria.pid)
		return fail("--from judges saved facts, so --python and --pid cannot apply.");
	if (read_saved(call->from, &saved))
		return EXIT_USAGE;
	if (call->logs.len)
		record_reset(&log_type, &saved.facts->log);
	saved.criteria.redacted &= !call->logs.len;
	return read_logs(saved.facts, call->logs, NULL) ? EXIT_USAGE : judge_saved(call, &saved);
}

/* `uv run` and its like use the project's environment, whether or not it is active. */
static void note_project(struct invocation *call, const struct facts *facts)
{
	struct invocation inner = *call;
	const char *prefix = facts_seen(facts, SEC_PYTHON) && !*call->criteria.python &&
	                                     !*call->criteria.pid && !call->redact
	                             ? project_environment()
	                             : NULL;

	if (!prefix || streq(prefix, facts->python.prefix))
		return;
	inner.criteria.python = prefix;

	struct facts *project = look_at_host(&inner, SET_START);
	struct findings findings =
		project ? diagnose(project, &inner.criteria)->findings : (struct findings){ 0 };
	struct strings faults = { 0 };

	foreach (finding, findings)
		if (finding->severity >= SEV_WARNING && !finding->ignored &&
		    finding->rule->area == AREA_FRAMEWORKS)
			strings_add(&faults,
			            format("%s [%s]", finding->rule->title, finding->rule->id));
	strings_add(&call->remarks,
	            format("This project has an environment of its own, which is not active. %s To "
	                   "check that environment, run `tpudoctor check --python %s`.",
	                   faults.len ? format("There, %s.", words_list(faults, "and"))
	                              : "No fault was found in its packages.",
	                   shell_quote(prefix)));
}

static int check(struct invocation *call)
{
	if (call->from)
		return replay(call);

	struct facts *facts = call->no_host ? facts_new() : look_at_host(call, SET_START);

	if (!facts || read_logs(facts, call->logs, NULL))
		return EXIT_USAGE;
	note_project(call, facts);
	return emit_result(call, diagnose(facts, &call->criteria));
}

/* A report quotes lines of its own log, and those are no second log. So the rest is read again. */
static void leave_out_report(struct facts *facts, const char *text, const struct saved *saved)
{
	const struct result *reported =
		publish(diagnose(saved->facts, &saved->criteria), false, NO_ARGS);
	const char *rest = text_beside_report(text, reported), *name = facts->log.sources.items[0];

	record_reset(&log_type, &facts->log);
	reader_read_text(catalogue_messages(), &facts->log, name, rest, strlen(rest));
}

/* An issue may paste a clean result beside the traceback, and a job may print one before it starts.
 */
static bool log_adds_to(const struct saved *saved, const struct log_facts *log)
{
	bool is_a_run =
		log->ending.kind || log->stop.had_progress || log->has_finish || log->unread.len;

	return is_a_run && (!facts_seen(saved->facts, SEC_LOG) || log->files > 1 ||
	                    streq(saved->verdict, "ok"));
}

static int explain_text(struct invocation *call)
{
	struct facts *facts = facts_new();
	struct saved saved;
	struct kept_text kept;

	if (read_logs(facts, call->logs, &kept))
		return EXIT_USAGE;

	const char *fault = contains(kept.text, "\"probes") || contains(kept.text, "\"verdict")
	                            ? saved_from_text(kept.text, &saved)
	                            : "";

	if (!is_empty(fault))
		strings_add(&call->remarks, format("The text seems to hold a report of "
		                                   "tpudoctor's, which was not replayed: it is %s.",
		                                   fault));
	if (fault)
		return emit_result(call, diagnose(facts, &call->criteria));
	if (kept.is_whole && facts->log.files == 1 && !facts->log.unread.len)
		leave_out_report(facts, kept.text, &saved);
	if (log_adds_to(&saved, &facts->log)) {
		saved.facts->log = facts->log;
		saved.facts->outcomes[SEC_LOG] = facts->outcomes[SEC_LOG];
		saved.facts->outcomes[SEC_TRIAL].status = PROBE_NOT_RUN;
		saved.criteria.redacted = saved.criteria.watching = false;
	}
	return judge_saved(call, &saved);
}

static int explain(struct invocation *call)
{
	call->logs = call->operands.len ? call->operands : STRINGS("-");
	if (!call->operands.len && isatty(STDIN_FILENO)) {
		if (!can_prompt(NULL))
			return fail("nothing can be pasted here in a notebook. Name a log file, or "
			            "use %%tpudoctor.");
		tell("Paste the error or the log, then press Enter and Ctrl-D.");
	}
	return explain_text(call);
}

static int report(struct invocation *call)
{
	if (call->no_host && !call->logs.len)
		return fail("--no-host leaves nothing to report on: add --log FILE.");
	call->redact = !call->no_redact;

	int code = check(call);

	if (code != EXIT_USAGE && (call->logs.len || call->from))
		tell("tpudoctor: " READ_BEFORE_POSTING);
	return code;
}

const struct cli_command check_command = {
	.name = "check",
	.heading = "It will not start:",
	.run = check,
	.options = OUTPUT_OPTIONS HOST_OPTIONS "pid log from redact no-redact",
	.formats = RESULT_FORMATS,
	.summary = "find out why the TPU would not start here (the default)",
	.details = "Looks at the chips, the driver, the device nodes, the holders, the variables "
		   "and the installed frameworks, and names one cause and its fix. It opens no TPU "
		   "node, takes no lock and writes no file.",
	.examples =
		"tpudoctor check\ntpudoctor check --framework torch --python ~/venv/bin/python\n"
		"tpudoctor check --log train.log\nsudo tpudoctor check --pid 4121\ntpudoctor check "
		"--from issue.md",
};

const struct cli_command explain_command = {
	.name = "explain",
	.heading = "It failed:",
	.run = explain,
	.operands = "[FILE...]",
	.operands_max = MANY,
	.options = OUTPUT_OPTIONS RULE_OPTIONS "offline redact no-redact",
	.formats = RESULT_FORMATS,
	.summary = "diagnose an error message or a log, on any machine",
	.details = "Reads the files and folders, or standard input, and never looks at this host. "
		   "If the text holds a report of tpudoctor's, that is replayed. The verdict is ok "
		   "only if the log shows that the run finished.",
	.examples = "tpudoctor explain train.log\nkubectl logs trainer-0 | tpudoctor explain",
};

const struct cli_command report_command = {
	.name = "report",
	.run = report,
	.options = OUTPUT_OPTIONS HOST_OPTIONS "pid log from no-host redact no-redact",
	.formats = "markdown json text",
	.summary = "write a bug report, with names and secrets left out",
	.details = "The report is Markdown, and ends with the facts as JSON. Names and addresses "
		   "are replaced, and secrets masked.",
	.examples = "tpudoctor report --log train.log --output bug.md",
};

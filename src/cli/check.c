/* check, explain and report: one pipeline, fed by the host, a log or a saved result. */
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"
#include "saved/saved.h"

static void note_replay(struct result *result, const struct saved *saved)
{
	const char *now =
		result->diagnosis ? result->diagnosis->rule->id : verdict_name(result->verdict);
	const char *then = or_else(saved->diagnosis, saved->verdict);

	strings_add(&result->notes,
	            "This is a replay of saved facts; this host was not looked at.");
	if (!streq(now, then))
		strings_add(&result->notes,
		            text_printable(format("The verdict differs: the saved one, of "
		                                  "tpudoctor %s, was '%s', and now it is '%s'.",
		                                  text_shorten(saved->version, 20),
		                                  text_shorten(then, 40), now)));
}

static int replay(struct invocation *call)
{
	struct saved saved;

	if (*call->criteria.python || *call->criteria.pid)
		return fail("--from judges saved facts, so --python and --pid cannot apply.");

	const char *fault = saved_from_file(call->from, &saved);

	if (fault)
		return fail("%s is %s.", fs_input_name(call->from), fault);
	if (call->logs.len)
		record_reset(section_type(SEC_LOG), &saved.facts->log);
	saved.criteria.redacted &= !call->logs.len;
	if (read_logs(saved.facts, call->logs))
		return EXIT_USAGE;
	override_criteria(call, &saved.criteria);

	struct result *result = judge(call, saved.facts, saved.criteria);

	note_replay(result, &saved);
	return emit_result(call, result);
}

int command_check(struct invocation *call)
{
	if (call->from)
		return replay(call);

	struct facts *facts = call->no_host ? facts_new() : look_at_host(call, SECTIONS_HOST);

	if (!facts || read_logs(facts, call->logs))
		return EXIT_USAGE;
	return emit_result(call, judge(call, facts, call->criteria));
}

int command_explain(struct invocation *call)
{
	call->no_host = true;
	call->logs = call->operands.len ? call->operands : STRINGS("-");
	if (!call->operands.len && isatty(STDIN_FILENO)) {
		if (!can_prompt(NULL))
			return fail("a notebook delivers no input: name a log file, or use "
			            "%%tpudoctor.");
		tell("Paste the error or the log, then press Enter and Ctrl-D.");
	}
	return command_check(call);
}

int command_report(struct invocation *call)
{
	if (call->no_host && !call->logs.len)
		return fail("--no-host leaves nothing to report on: add --log FILE.");
	call->redact = !call->no_redact;
	return command_check(call);
}

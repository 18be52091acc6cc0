/* tpudoctor run: check, start the command, and diagnose its failure. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/child.h"
#include "base/deadline.h"
#include "base/fs.h"
#include "cli/cli.h"
#include "cli/relay.h"

static const char *find_here(const char *name)
{
	return find_program(name, or_else(getenv("PATH"), "/usr/bin:/bin"), fs_resolve("."));
}

/* The Python that a command is, or that its first line names; "" if it is something else. */
static const char *interpreter_of(const char *command)
{
	const char *path = find_here(command);
	struct strings words = str_words(after_prefix(path ? fs_line(path) : "", "#!"), BLANKS);

	if (path && has_prefix(path_base(path), "python"))
		return path;
	foreach (word, words)
		if (has_prefix(path_base(*word), "python"))
			return or_else(find_here(*word), "");
	return "";
}

/* `env NAME=VALUE COMMAND` is judged with those variables, by doing env's work here. */
static void take_env_prefix(struct strings *argv)
{
	size_t at = 1;

	while (at < argv->len && contains(argv->items[at], "=") && argv->items[at][0] != '-')
		at++;
	if (!streq(path_base(argv->items[0]), "env") || at == argv->len ||
	    argv->items[at][0] == '-')
		return;
	for (size_t i = 1; i < at; i++)
		setenv(str_until(argv->items[i], "="), strchr(argv->items[i], '=') + 1, 1);
	*argv = (struct strings){ argv->items + at, argv->len - at };
}

static struct result *check(const struct invocation *call, const struct log_facts *log)
{
	struct facts *facts = look_at_host(call, SECTIONS_HOST);

	if (facts && log) {
		facts->log = *log;
		facts->outcomes[SEC_LOG].status = PROBE_OK;
	}
	return facts ? judge(call, facts, call->criteria) : NULL;
}

static void write_report(const struct invocation *call, const struct log_facts *log)
{
	struct invocation reporting = *call;

	reporting.redact = !call->no_redact;

	const struct result *result = call->report ? check(&reporting, log) : NULL;

	if (result && write_file(call->report, render_markdown(result, &(struct style){ 0 })) == 0)
		tell("tpudoctor: wrote a report to %s.", call->report);
}

static void diagnose_failure(const struct invocation *call, const struct log_facts *log, int status)
{
	const struct result *result = check(call, log);
	bool for_people = streq(call->format, "text") && !call->output;

	if (for_people)
		tell("tpudoctor: the command %s%s", child_fate(status),
		     result && result->diagnosis ? "." : ", and no TPU fault shows.");
	if (result && (result->diagnosis || !for_people))
		emit_result(call, result);
	write_report(call, log);
}

static bool ended_on_request(int status)
{
	int code = child_exit_code(status);

	return code == 128 + SIGINT || code == 128 + SIGTERM || code == 128 + SIGHUP ||
	       code == 128 + SIGPIPE;
}

int command_run(struct invocation *call)
{
	struct log_facts *log = &facts_new()->log;

	take_env_prefix(&call->operands);
	call->criteria.launching = true;
	call->criteria.python =
		or_else(call->criteria.python, interpreter_of(call->operands.items[0]));
	if (call->wait > 0 && !wait_for_chips(call, clock_now() + call->wait))
		return EXIT_USAGE;
	show_status("");

	struct result *result = check(call, NULL);

	if (!result)
		return EXIT_USAGE;
	if (result->diagnosis && !call->force) {
		strings_add(&result->notes,
		            "The command was not started. --force starts it anyway.");
		emit_result(call, result);
		write_report(call, NULL);
		return EXIT_REFUSED;
	}
	if (result->diagnosis)
		tell("tpudoctor: starting in spite of %s.", result->diagnosis->rule->id);

	int status = relay_command(call->operands, log);

	if (status < 0) {
		fail("cannot start %s: %s.", call->operands.items[0], strerror(-status));
		return EXIT_REFUSED;
	}
	if (status != 0 && !ended_on_request(status))
		diagnose_failure(call, log, status);
	return relay_exit(status);
}

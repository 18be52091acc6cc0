/* Runs a script in the subject's Python, as the subject, and hands on what it prints. */
#include "probe/script.h"

#include <unistd.h>

#include "base/child.h"
#include "base/deadline.h"
#include "probe/identity.h"
#include "probe/keeper.h"
#include "probe/procfs.h"

static _Noreturn void start(const struct script *script, const struct facts *facts, int output)
{
	const struct subject_facts *subject = &facts->subject;
	struct strings environment = { 0 },
		       argv = STRINGS(facts->python.interpreter, "-B", "-c", script->text);

	if (subject->source == SUBJECT_SUDO && subject->variables_seen)
		proc_environment(subject->pid, &environment);
	if (dup2(output, STDOUT_FILENO) < 0 || dup2(output, STDERR_FILENO) < 0 ||
	    become_subject(subject) < 0)
		_exit(126);
	strings_extend(&argv, script->args);
	child_exec(argv, environment.len ? strings_vector(environment) : NULL);
}

static void take_output(struct script *script, const struct buf *output)
{
	enum { LINE_KEPT = 8192 };

	if (script->source)
		reader_feed(script->source, output->data, output->len);
	for (size_t i = 0; i < output->len; i++) {
		if (output->data[i] == '\n') {
			buf_add(&script->line, "");
			script->take_line(script->context, script->line.data);
			script->line.len = 0;
		} else if (script->line.len < LINE_KEPT) {
			buf_add_char(&script->line, output->data[i]);
		}
	}
}

int script_run(struct script *script, const struct facts *facts)
{
	const double tick = 0.1, deadline = clock_now() + script->seconds;
	struct buf output = { 0 };
	struct child child;
	int result = keeper_fork(&child);

	if (result < 0)
		return result;
	if (child.pid == 0)
		start(script, facts, child.output);
	while (!interrupted() && !(script->timed_out = clock_now() >= deadline)) {
		bool over = child_has_exited(child.pid);
		long len = read_some(child.output, &output, over ? 0 : clock_now() + tick);

		if (len > 0)
			take_output(script, &output);
		else if (over)
			break;
		else if (len == 0)
			sleep_until(clock_now() + tick / 10);
		output.len = 0;
	}
	script->status = keeper_end(&child);
	return 0;
}

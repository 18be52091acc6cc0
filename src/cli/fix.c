/* The command fix, which shows its plan, has it carried out and checks again. */
#include <string.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/fs.h"
#include "base/scrub.h"
#include "base/text.h"
#include "cli/cli.h"
#include "fix/plan.h"

enum { ROUNDS_MAX = 8 };

static const double time_to_come_free = 30;

struct fix_run {
	struct invocation *call;
	struct fixing fixing;
	const struct result *result;
	const struct finding *repairing;
	cJSON *repairs;
};

static void print(const struct fix_run *run, const char *text)
{
	write_all(run->call->format == FORMAT_JSON ? STDERR_FILENO : STDOUT_FILENO, text,
	          strlen(text));
}

static void print_line(const struct fix_run *run, const char *lead, const char *text)
{
	struct buf out = { 0 };

	add_wrapped(&out, lead, 4, text_printable(scrub(text)));
	print(run, out.data);
}

static void print_step(const struct fix_run *run, const struct step *step)
{
	struct buf out = { 0 };

	add_step(&out, step, 4);
	print(run, scrub(out.data));
}

static void announce(void *run, struct steps steps)
{
	print(run, "\nStep:\n");
	foreach (step, steps)
		print_step(run, step);
}

static void report(void *context, const char *command, const char *outcome, const char *detail)
{
	const struct fix_run *run = context;
	cJSON *json = json_add_object(run->repairs, NULL);

	json_add_string(json, "command", scrub(command));
	json_add_string(json, "outcome", outcome);
	json_add_string(json, "detail", scrub(detail));
	print_line(run, format("  %s: ", outcome), detail);
}

static const char *find_harm(void *context)
{
	const struct fix_run *run = context;
	const struct facts *after = look_at_host(run->call, SET_START);

	return after ? harm_between(run->result, after, run->repairing)
	             : "the Python no longer runs";
}

/* Chips stay busy for a while after their holder has gone. Returns false after a usage error. */
static bool look(struct fix_run *run)
{
	struct fixing *fixing = &run->fixing;
	double deadline = clock_now() + (fixing->ended_process ? time_to_come_free : 0);
	const struct facts *facts;

	fixing->changed = fixing->ended_process = false;
	while ((facts = look_at_host(run->call, SET_START))) {
		run->result = diagnose(facts, fixing->criteria);
		fixing->model = run->result->model;
		if (!fixing->model->holding.hidden_nodes.len || clock_now() >= deadline ||
		    interrupted())
			break;
		show_status("Waiting for the chips to come free");
		sleep_until(clock_now() + 0.5);
	}
	show_status("");
	return facts != NULL;
}

static bool is_actionable(const struct finding *finding)
{
	return finding->severity >= SEV_WARNING && !finding->ignored && !finding->caused_by;
}

static struct steps advised_steps(const struct result *result)
{
	struct steps steps = { 0 };

	foreach (finding, result->findings)
		foreach (step, finding->fix.steps)
			if (is_actionable(finding))
				*list_add(&steps) = *step;
	return steps;
}

static bool print_plan(const struct fix_run *run)
{
	bool any = false;

	foreach (finding, run->result->findings) {
		struct steps steps = plan_steps(&run->fixing, &finding->fix);

		if (!is_actionable(finding) || !steps.len)
			continue;
		any = true;
		print_line(run,
		           "Plan: ", format("%s [%s]", finding->rule->title, finding->rule->id));
		foreach (step, steps) {
			print_step(run, step);
			if (run->call->dry_run)
				print_line(run, "  ", step_terms(step));
		}
	}
	return any;
}

/* Returns whether anything has changed. */
static bool repair(struct fix_run *run)
{
	plan_end_holders(&run->fixing, advised_steps(run->result));
	foreach (finding, run->result->findings) {
		run->repairing = finding;
		if (is_actionable(finding))
			plan_carry_out(&run->fixing, &finding->fix,
			               finding_fails(run->result, finding));
	}
	return run->fixing.changed;
}

/* The output is for `eval`, so it has the true values, secrets too. */
static int print_variables(const struct invocation *call, const struct result *result)
{
	struct steps steps = advised_steps(result);
	struct buf out = { 0 };

	foreach (finding, result->findings)
		if (is_actionable(finding) && finding->fix.withheld)
			tell("tpudoctor: %s is left as it is, because %s.", finding->rule->id,
			     finding->fix.withheld);
	foreach (step, steps)
		if (!step->optional && changes_variable(step))
			buf_printf(
				&out, "%s\n",
				step_command(&(struct step){ step->action, .args = step->args }));
	return emit(call, buf_text(&out), EXIT_OK);
}

static int finish(const struct fix_run *run)
{
	struct invocation *call = run->call;
	const struct result *result = run->result;
	struct steps steps = advised_steps(result);

	call->remarks = run->fixing.remarks;
	foreach (step, steps)
		if (changes_variable(step) && !step->in_cell)
			strings_add_once(&call->remarks,
			                 "Only your shell can change its variables: "
			                 "eval \"$(tpudoctor fix --shell)\"");
	if (interrupted())
		strings_add(&call->remarks, "Interrupted: the remaining steps were not taken.");
	else if (call->dry_run)
		strings_add(&call->remarks, "This was a dry run: nothing was changed.");
	else if (!run->fixing.considered.len)
		strings_add(&call->remarks,
		            result->diagnosis ? "Nothing was changed. tpudoctor does not make this "
		                                "kind of change itself, so follow the fix above."
		                              : "There was nothing to repair.");
	if (call->format != FORMAT_JSON) {
		print(run, run->fixing.considered.len ? "\n" : "");
		return emit_result(call, result);
	}

	cJSON *json = result_to_json(shown(call, result));

	json_add(json, "repairs", run->repairs);
	return emit_either(call, "", json, verdict_exit_code(result->verdict));
}

static int fix(struct invocation *call)
{
	struct fix_run run = { call, .repairs = cJSON_CreateArray() };

	run.fixing = (struct fixing){
		.allowed = { call->dry_run, call->yes, call->install, .kill = call->kill },
		.ending = { call->timeout, request_for(call, SET_SAMPLE), show_wait },
		.criteria = &call->criteria,
		.context = &run,
		.announce = announce,
		.report = report,
		.find_harm = find_harm,
	};
	if (!look(&run))
		return EXIT_USAGE;

	const char *fault = plan_check_kills(&run.fixing);

	if (fault)
		return fail("%s", fault);
	if (call->shell)
		return print_variables(call, run.result);
	run.fixing.allowed.ask = can_prompt(run.result->model) ? ask_yes : NULL;
	catch_interrupts();
	for (int round = 0; round < ROUNDS_MAX; round++) {
		bool has_work = print_plan(&run) || (!round && call->kill.len);

		if (!has_work || !repair(&run))
			break;
		if (!look(&run))
			return EXIT_USAGE;
	}
	return finish(&run);
}

const struct cli_command fix_command = {
	.name = "fix",
	.run = fix,
	.options = BASIC_OPTIONS HOST_OPTIONS "json verbose dry-run yes install kill timeout shell",
	.formats = "text json",
	.summary = "apply the fix, and check again",
	.details = "Shows the plan and asks before each step. It never reboots, edits the boot "
		   "loader or deletes a VM. It exits 0 only if the check passes afterwards.",
	.examples =
		"tpudoctor fix --dry-run\nsudo tpudoctor fix\neval \"$(tpudoctor fix --shell)\"",
};

/* The command fix, which shows its plan, asks before each step, acts and checks again. */
#include <string.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/fs.h"
#include "base/scrub.h"
#include "base/text.h"
#include "cli/cli.h"
#include "fix/ending.h"
#include "fix/perform.h"
#include "fix/undo.h"
#include "model/frameworks.h"
#include "probe/procfs.h"

enum { ROUNDS_MAX = 8 };

static const double time_to_come_free = 30;

enum effect { NOT_DONE, DONE, FAILED };

struct fixing {
	struct invocation *call;
	const struct facts *facts;
	const struct result *result;
	struct strings considered;
	cJSON *repairs;
	bool interactive, changed, ended_process;
};

static void print(const struct fixing *fixing, const char *text)
{
	write_all(fixing->call->format == FORMAT_JSON ? STDERR_FILENO : STDOUT_FILENO, text,
	          strlen(text));
}

static void print_line(const struct fixing *fixing, const char *lead, const char *text)
{
	struct buf out = { 0 };

	add_wrapped(&out, lead, 4, text_printable(scrub(text)));
	print(fixing, out.data);
}

static void record(struct fixing *fixing, const char *command, enum effect effect,
                   const char *detail)
{
	static const char *const names[] = { "not done", "done", "failed" };
	cJSON *json = json_add_object(fixing->repairs, NULL);

	json_add_string(json, "command", scrub(command));
	json_add_string(json, "outcome", names[effect]);
	json_add_string(json, "detail", scrub(detail));
	print_line(fixing, format("  %s: ", names[effect]), detail);
	fixing->changed |= effect == DONE;
}

static bool look(struct fixing *fixing)
{
	fixing->facts = look_at_host(fixing->call, SET_START);
	if (fixing->facts)
		fixing->result = diagnose(fixing->facts, &fixing->call->criteria);
	return fixing->facts != NULL;
}

static bool is_actionable(const struct finding *finding)
{
	return finding->severity >= SEV_WARNING && !finding->ignored && !finding->caused_by;
}

static bool is_repair(const struct step *step)
{
	return !step->optional && action_of(step->action)->consent != CONSENT_NEVER;
}

/* Returns why the step must not be taken, or NULL. */
static const char *withheld(const struct fixing *fixing, bool allowed, const char *flag,
                            const char *question)
{
	if (fixing->call->dry_run)
		return "this is a dry run";
	if (allowed)
		return NULL;
	if (fixing->interactive && !(fixing->call->yes && !flag))
		return ask_yes(question) ? NULL : "you declined";
	if (!flag)
		return "this step makes the host less secure, so it needs a yes typed at the "
		       "prompt";
	return format("there is no terminal to ask you on; run it again with %s to allow it", flag);
}

static bool is_running(long pid)
{
	struct proc_stat stat;

	return proc_read_stat(pid, &stat) == 0 && stat.state != 'Z';
}

static const struct model *look_at_holders(const void *context)
{
	const struct fixing *fixing = context;

	return model_build(look_again(fixing->call, fixing->facts), &fixing->call->criteria, 0);
}

/* Adds the holder to `chosen` if the user allows it to be ended. */
static void choose_holder(struct fixing *fixing, const char *pid, struct processes *chosen)
{
	const struct holder *holder =
		holder_by_pid(&fixing->result->model->holding, parse_number(pid, 10));
	const char *command = format("end PID %s", pid), *fault;

	if (strings_contain(fixing->considered, command) || !holder || interrupted())
		return;
	strings_add(&fixing->considered, command);
	fault = withheld(fixing, strings_contain(fixing->call->kill, pid), format("--kill %s", pid),
	                 format("End PID %s of %s (%s)? It loses the work that it does not save.",
	                        pid, holder->process->user, holder->command));
	if (fault)
		record(fixing, command, NOT_DONE,
		       format("PID %s is left running: %s.", pid, fault));
	else
		*list_add(chosen) = *holder->process;
}

/* All the questions come first, since the processes may need each other to save. */
static void end_holders(struct fixing *fixing)
{
	struct ending_request request = {
		.limit = fixing->call->timeout, look_at_holders, fixing, show_wait
	};

	foreach (pid, fixing->call->kill)
		choose_holder(fixing, *pid, &request.processes);
	foreach (finding, fixing->result->findings)
		foreach (step, finding->fix.steps)
			foreach (pid, step->args)
				if (is_actionable(finding) && !step->optional &&
				    !fixing->call->dry_run &&
				    action_of(step->action)->consent == CONSENT_PROCESS)
					choose_holder(fixing, *pid, &request.processes);
	if (!request.processes.len)
		return;

	struct numbers forced = { 0 };

	request.forced = &forced;

	struct strings faults = end_processes(&request);

	fixing->changed = true; /* A process may also have let go by itself. */
	for (size_t i = 0; i < faults.len; i++) {
		long pid = request.processes.items[i].pid;

		fixing->ended_process |= !faults.items[i];
		record(fixing, format("end PID %ld", pid), faults.items[i] ? FAILED : DONE,
		       faults.items[i] ? format("PID %ld still runs: %s", pid, faults.items[i])
		                       : format("PID %ld has ended%s.", pid,
		                                numbers_contain(forced, pid)
		                                        ? ". It ran on after SIGTERM with no sign "
		                                          "of a save, so it was sent SIGKILL"
		                                        : ""));
	}
}

static const char *durability(const struct step *step)
{
	const char *lasting = action_of(step->action)->lasting;

	return lasting ? format("A reboot undoes this. To make it last, %s.", lasting)
	               : "This change survives a reboot.";
}

/* Returns whether the user allows the step, and records why not. */
static bool may_take(struct fixing *fixing, const struct finding *finding, const struct step *step)
{
	const struct invocation *call = fixing->call;
	enum consent consent = action_of(step->action)->consent;
	bool needed = finding_fails(fixing->result, finding);
	const char *fault;

	if (step->sudo && geteuid() != 0)
		fault = "it needs root; run `sudo tpudoctor fix` with the same options";
	else if (consent == CONSENT_PACKAGES)
		fault = withheld(fixing, call->install && needed,
		                 needed ? "--install" : "--install with --fail-on warning",
		                 "Change these packages?");
	else
		fault = withheld(fixing, call->yes && consent == CONSENT_SAFE,
		                 consent == CONSENT_SAFE ? "--yes" : NULL, "Do this?");
	if (fault)
		record(fixing, step_command(step), NOT_DONE, format("%s.", fault));
	return !fault;
}

static bool take_step(struct fixing *fixing, const struct step *step)
{
	const char *fault = step_perform(step, fixing->facts);

	record(fixing, step_command(step), fault ? FAILED : DONE,
	       fault ? format("%s.", fault) : durability(step));
	if (!fault && step->action == ACT_MAKE_VENV) {
		fixing->call->criteria.python = step->args.items[1];
		strings_add(&fixing->call->remarks,
		            format("To use the new environment, run: . %s/bin/activate",
		                   shell_join(STRINGS(step->args.items[1]))));
	}
	return !fault;
}

static const char *harm_to_other_frameworks(const struct fixing *fixing,
                                            const struct finding *repaired)
{
	const struct facts *after = look_at_host(fixing->call, SET_START);

	return after ? harm_between(fixing->result, after, repaired) : "the Python no longer runs";
}

/* The steps are taken as one, and are undone unless all of them succeed and break nothing. */
static bool change_packages(struct fixing *fixing, const struct finding *finding,
                            struct steps steps)
{
	struct undo undo;
	const char *fault = undo_begin(&undo, steps, fixing->facts),
		   *outcome = "Nothing was changed.";

	if (!fault) {
		foreach (step, steps)
			fault = fault           ? fault
			        : interrupted() ? "it was interrupted"
			                        : step_perform(step, fixing->facts);
		fault = fault ? fault : harm_to_other_frameworks(fixing, finding);

		const char *loss = undo_end(&undo, !fault);

		outcome = loss ? format("The change could not be undone: %s.", loss)
		               : "The environment is back as it was.";
		fixing->changed |= loss != NULL;
	}
	foreach (step, steps)
		record(fixing, step_command(step), fault ? FAILED : DONE,
		       fault ? format("%s. %s", fault, outcome) : durability(step));
	return !fault;
}

static struct steps new_repairs(const struct fixing *fixing, const struct finding *finding)
{
	struct steps steps = { 0 };

	foreach (step, finding->fix.steps)
		if (is_actionable(finding) && is_repair(step) &&
		    !strings_contain(fixing->considered, step_command(step)))
			*list_add(&steps) = *step;
	return steps;
}

static void print_step(const struct fixing *fixing, const char *lead, const struct step *step)
{
	struct buf out = { 0 };

	buf_add(&out, lead);
	add_step(&out, step, 4);
	print(fixing, scrub(out.data));
}

static const char *terms_of(const struct step *step)
{
	static const char *const flags[] = {
		[CONSENT_SAFE] = ", unless you give --yes",
		[CONSENT_ASK] = ", and no option skips the question",
		[CONSENT_PACKAGES] = ", unless you give --install",
		[CONSENT_PROCESS] = ", unless you give --kill PID",
	};

	enum consent consent = action_of(step->action)->consent;

	return format("This step asks first%s. %s", flags[consent],
	              consent == CONSENT_PROCESS ? "The process is given time to save its work."
	                                         : durability(step));
}

static bool print_plan(const struct fixing *fixing)
{
	bool any = false;

	foreach (finding, fixing->result->findings) {
		struct steps steps = new_repairs(fixing, finding);

		if (steps.len)
			print_line(fixing, "Plan: ",
			           format("%s [%s]", finding->rule->title, finding->rule->id));
		foreach (step, steps) {
			print_step(fixing, "", step);
			if (fixing->call->dry_run)
				print_line(fixing, "      ", terms_of(step));
		}
		any |= steps.len > 0;
	}
	return any;
}

/* Later steps build on earlier ones, so the first that is not taken ends a finding's turn. */
static void repair_finding(struct fixing *fixing, const struct finding *finding)
{
	struct steps steps = new_repairs(fixing, finding);
	bool going = !fixing->call->dry_run;

	foreach (step, steps)
		strings_add(&fixing->considered, step_command(step));
	for (size_t at = 0, count; going && at < steps.len && !interrupted(); at += count) {
		const struct step *first = &steps.items[at];

		count = 1;
		if (action_of(first->action)->consent == CONSENT_PROCESS)
			continue;
		while (runs_installer(first) && at + count < steps.len &&
		       runs_installer(first + count))
			count++;
		for (size_t i = 0; i < count; i++)
			print_step(fixing, i ? "" : "\nStep:\n", first + i);
		going = may_take(fixing, finding, first) &&
		        (runs_installer(first)
		                 ? change_packages(fixing, finding,
		                                   (struct steps){ steps.items + at, count })
		                 : take_step(fixing, first));
	}
}

static int check_kills(const struct fixing *fixing)
{
	foreach (text, fixing->call->kill) {
		long pid = parse_number(*text, 10);
		const char *reason = reason_to_spare(fixing->result->model, pid);

		if (!shape_fits(SHAPE_PID, *text))
			return fail("--kill takes a process ID above 1, not '%s'.", *text);
		if (reason &&
		    (holder_by_pid(&fixing->result->model->holding, pid) || is_running(pid)))
			return fail("PID %ld is not ended, because it %s.", pid, reason);
	}
	return 0;
}

/* Chips stay busy for a while after their holder has gone. */
static bool recheck(struct fixing *fixing)
{
	double deadline = clock_now() + (fixing->ended_process ? time_to_come_free : 0);

	fixing->changed = fixing->ended_process = false;
	while (look(fixing) && fixing->result->model->holding.hidden_nodes.len &&
	       clock_now() < deadline && !interrupted()) {
		show_status("Waiting for the chips to come free");
		sleep_until(clock_now() + 0.5);
	}
	show_status("");
	return fixing->facts != NULL;
}

/* The output is for `eval`, so it has the true values, secrets too. */
static int print_variables(const struct fixing *fixing)
{
	struct buf out = { 0 };

	foreach (finding, fixing->result->findings) {
		if (is_actionable(finding) && finding->fix.withheld)
			tell("tpudoctor: %s is left as it is, because %s.", finding->rule->id,
			     finding->fix.withheld);
		foreach (step, finding->fix.steps)
			if (is_actionable(finding) && !step->optional && changes_variable(step))
				buf_printf(&out, "%s\n",
				           step_command(&(struct step){ step->action,
				                                        .args = step->args }));
	}
	return emit(fixing->call, buf_text(&out), EXIT_OK);
}

static int finish(struct fixing *fixing)
{
	struct invocation *call = fixing->call;
	const struct result *result = fixing->result;
	bool variables = false;

	foreach (finding, result->findings)
		foreach (step, finding->fix.steps)
			variables |=
				is_actionable(finding) && changes_variable(step) && !step->in_cell;
	if (variables)
		strings_add(&call->remarks, "Only your shell can change its variables: eval "
		                            "\"$(tpudoctor fix --shell)\"");
	if (interrupted())
		strings_add(&call->remarks, "Interrupted: the remaining steps were not taken.");
	else if (call->dry_run)
		strings_add(&call->remarks, "This was a dry run: nothing was changed.");
	else if (!fixing->considered.len)
		strings_add(&call->remarks,
		            result->diagnosis ? "Nothing was changed. tpudoctor does not make this "
		                                "kind of change itself, so follow the fix above."
		                              : "There was nothing to repair.");
	if (call->format != FORMAT_JSON) {
		print(fixing, fixing->considered.len ? "\n" : "");
		return emit_result(call, result);
	}

	cJSON *json = result_to_json(shown(call, result));

	json_add(json, "repairs", fixing->repairs);
	return emit_either(call, "", json, verdict_exit_code(result->verdict));
}

static int fix(struct invocation *call)
{
	struct fixing fixing = { .call = call, .repairs = cJSON_CreateArray() };

	if (!look(&fixing) || check_kills(&fixing))
		return EXIT_USAGE;
	if (call->shell)
		return print_variables(&fixing);
	fixing.interactive = can_prompt(fixing.result->model);
	catch_interrupts();
	for (int round = 0;
	     round < ROUNDS_MAX && (print_plan(&fixing) || (!round && call->kill.len)); round++) {
		end_holders(&fixing);
		foreach (finding, fixing.result->findings)
			repair_finding(&fixing, finding);
		if (!fixing.changed)
			break;
		if (!recheck(&fixing))
			return EXIT_USAGE;
	}
	return finish(&fixing);
}

const struct cli_command fix_command = {
	.name = "fix",
	.run = fix,
	.operands = "",
	.options = BASIC_OPTIONS HOST_OPTIONS "json verbose dry-run yes install kill timeout shell",
	.formats = "text json",
	.summary = "apply the fix, and check again",
	.details = "Shows the plan and asks before each step. It never reboots, edits the boot "
		   "loader or deletes a VM. It exits 0 only if the check passes afterwards.",
	.examples =
		"tpudoctor fix --dry-run\nsudo tpudoctor fix\neval \"$(tpudoctor fix --shell)\"",
};

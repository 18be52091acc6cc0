/* tpudoctor fix: show the plan, get consent for each step, act, and check again. */
#include <string.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/fs.h"
#include "base/text.h"
#include "cli/cli.h"
#include "probe/procfs.h"
#include "repair/repair.h"
#include "rules/holding.h"

enum { ROUNDS_MAX = 8 };

static const double time_to_come_free = 30;

struct fixing {
	const struct invocation *call;
	struct facts *facts;
	struct result *result;
	struct strings considered;
	cJSON *repairs;
	bool interactive, changed, ended_process;
};

static void print(const struct fixing *fixing, const char *text)
{
	write_all(streq(fixing->call->format, "json") ? STDERR_FILENO : STDOUT_FILENO, text,
	          strlen(text));
}

static void print_line(const struct fixing *fixing, const char *lead, const char *text)
{
	struct buf out = { 0 };

	add_wrapped(&out, lead, 4, text_printable(text));
	print(fixing, out.data);
}

static void record(struct fixing *fixing, const char *command, const char *outcome,
                   const char *detail)
{
	cJSON *json = json_add_object(fixing->repairs, NULL);

	json_add_string(json, "command", command);
	json_add_string(json, "outcome", outcome);
	json_add_string(json, "detail", detail);
	print_line(fixing, format("  %s: ", outcome), detail);
	fixing->changed |= streq(outcome, "done");
}

static bool look(struct fixing *fixing)
{
	fixing->facts = look_at_host(fixing->call, SECTIONS_HOST);
	if (fixing->facts)
		fixing->result = judge(fixing->call, fixing->facts, fixing->call->criteria);
	return fixing->facts != NULL;
}

static bool is_actionable(const struct finding *finding)
{
	return finding->severity >= SEV_WARNING && !finding->ignored && !finding->caused_by;
}

static bool is_repair(const struct step *step)
{
	return !step->optional && repair_consent(step->action) != CONSENT_NEVER;
}

/* NULL if the step may go ahead. */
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
		return "this weakens a protection, so only a yes at the prompt allows it";
	return format("there is no terminal to ask on; %s allows it", flag);
}

static const struct holder *find_holder(const struct holding *holding, long pid)
{
	foreach (holder, holding->holders)
		if (holder->process->pid == pid)
			return holder;
	return NULL;
}

static void end_holder(struct fixing *fixing, const char *pid)
{
	struct inquiry q = inquiry_new(fixing->facts, fixing->result->criteria);
	struct holding holding = holding_find(&q);
	const struct holder *holder = find_holder(&holding, parse_number(pid, 10));
	const char *command = format("end PID %s", pid), *fault;

	if (strings_contain(fixing->considered, command) || !holder || interrupted())
		return;
	strings_add(&fixing->considered, command);
	fault = withheld(fixing, strings_contain(fixing->call->kill, pid), format("--kill %s", pid),
	                 format("End PID %s of %s (%s)? Its unsaved work is lost.", pid,
	                        holder->process->user, holder_command(&q, holder)));
	if (fault) {
		record(fixing, command, "not done",
		       format("PID %s is left running: %s.", pid, fault));
		return;
	}
	fault = repair_end_process(holder->process);
	fixing->ended_process |= !fault;
	record(fixing, command, fault ? "failed" : "done",
	       fault ? format("PID %s: %s.", pid, fault) : format("PID %s has ended.", pid));
}

/* Before anything is removed, the installation that follows must be known to work. */
static const char *rehearse_installs(const struct fixing *fixing, const struct finding *finding,
                                     const struct step *step)
{
	if (step->action != ACT_PIP_UNINSTALL && step->action != ACT_UV_UNINSTALL)
		return NULL;
	foreach (later, finding->fix.steps)
		if (later->action == ACT_PIP_INSTALL || later->action == ACT_UV_INSTALL)
			return repair_rehearse(later, fixing->facts);
	return NULL;
}

static const char *durability(const struct step *step)
{
	const char *lasting = action_of(step->action)->lasting;

	return lasting ? format("A reboot undoes this. To make it last, %s.", lasting)
	               : "A reboot does not undo this.";
}

static bool take_step(struct fixing *fixing, const struct finding *finding, const struct step *step)
{
	const struct invocation *call = fixing->call;
	const char *command = step_command(step), *fault;
	enum consent consent = repair_consent(step->action);
	bool needed = finding_fails(fixing->result, finding);

	if (step->sudo && geteuid() != 0)
		fault = "it needs root; run `sudo tpudoctor fix`";
	else if (consent == CONSENT_PACKAGES)
		fault = withheld(fixing, call->install && needed,
		                 needed ? "--install" : "--install with --fail-on warning",
		                 "Change these packages?");
	else
		fault = withheld(fixing, call->yes && consent == CONSENT_SAFE,
		                 consent == CONSENT_SAFE ? "--yes" : NULL, "Do this?");
	if (fault) {
		record(fixing, command, "not done", format("%s.", fault));
		return false;
	}
	fault = rehearse_installs(fixing, finding, step);
	fault = fault ? fault : repair_perform(step, fixing->facts);
	if (fault)
		record(fixing, command, "failed", format("%s.", fault));
	else
		record(fixing, command, "done", durability(step));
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
	print(fixing, out.data);
}

static const char *terms_of(const struct step *step)
{
	static const char *const flags[] = {
		[CONSENT_SAFE] = " or --yes",
		[CONSENT_ASK] = "",
		[CONSENT_PACKAGES] = " or --install",
		[CONSENT_PROCESS] = " or --kill PID",
	};

	enum consent consent = repair_consent(step->action);

	return format("Needs a yes at the prompt%s. %s", flags[consent],
	              consent == CONSENT_PROCESS ? "Its unsaved work is lost." : durability(step));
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

	foreach (step, steps) {
		going &= !interrupted();
		if (going && repair_consent(step->action) == CONSENT_PROCESS) {
			foreach (pid, step->args)
				end_holder(fixing, *pid);
		} else if (going) {
			print_step(fixing, "\nStep:\n", step);
			going = take_step(fixing, finding, step);
		}
		strings_add(&fixing->considered, step_command(step));
	}
}

static int check_kills(const struct fixing *fixing)
{
	struct inquiry q = inquiry_new(fixing->facts, fixing->result->criteria);
	struct holding holding = holding_find(&q);

	foreach (pid, fixing->call->kill) {
		const struct holder *holder = find_holder(&holding, parse_number(*pid, 10));
		struct proc_stat stat;

		if (!shape_fits(SHAPE_PID, *pid))
			return fail("--kill takes a process ID above 1, not '%s'.", *pid);
		if (!holder && proc_read_stat(parse_number(*pid, 10), &stat) == 0 &&
		    stat.state != 'Z')
			return fail("PID %s is not seen to hold the TPU, so it is not ended.",
			            *pid);
		if (holder && holder->role == HOLDER_RUNTIME)
			return fail("PID %s is one of the image's own services, which are never "
			            "signalled.",
			            *pid);
		if (holder &&
		    (holder->role == HOLDER_CALLER || fixing->facts->holders.foreign_pids))
			return fail("PID %s %s, so it is not ended.", *pid,
			            holder->role == HOLDER_CALLER
			                    ? "belongs to this command's caller"
			                    : "is of another PID namespace");
	}
	return 0;
}

/* Chips stay busy for a while after their holder has gone. */
static bool look_again(struct fixing *fixing)
{
	double deadline = clock_now() + (fixing->ended_process ? time_to_come_free : 0);

	fixing->changed = fixing->ended_process = false;
	while (look(fixing) && result_finding(fixing->result, "holder-hidden") &&
	       clock_now() < deadline && !interrupted()) {
		show_status("Waiting for the chips to come free");
		sleep_until(clock_now() + 0.5);
	}
	show_status("");
	return fixing->facts != NULL;
}

static int print_variables(const struct fixing *fixing)
{
	struct buf out = { 0 };

	foreach (finding, fixing->result->findings) {
		foreach (step, finding->fix.steps) {
			step->in_cell = false;
			if (is_actionable(finding) && !step->optional && changes_variable(step))
				buf_printf(&out, "%s\n", step_command(step));
		}
	}
	return emit(fixing->call, buf_text(&out), EXIT_OK);
}

static int finish(struct fixing *fixing)
{
	const struct invocation *call = fixing->call;
	struct result *result = fixing->result;
	bool variables = false;

	foreach (finding, result->findings)
		foreach (step, finding->fix.steps)
			variables |=
				is_actionable(finding) && changes_variable(step) && !step->in_cell;
	if (variables)
		strings_add(&result->notes, "Only your shell can change its variables: eval "
		                            "\"$(tpudoctor fix --shell)\"");
	if (interrupted())
		strings_add(&result->notes, "Interrupted: the remaining steps were not taken.");
	else if (call->dry_run)
		strings_add(&result->notes, "This was a dry run: nothing was changed.");
	else if (!fixing->considered.len)
		strings_add(&result->notes,
		            result->diagnosis ? "Nothing was changed: this fix is yours to make."
		                              : "There was nothing to repair.");
	if (!streq(call->format, "json")) {
		print(fixing, fixing->considered.len ? "\n" : "");
		return emit_result(call, result);
	}

	cJSON *json = result_to_json(result);

	json_add(json, "repairs", fixing->repairs);
	return emit_either(call, "", json, verdict_exit_code(result->verdict));
}

int command_fix(struct invocation *call)
{
	struct fixing fixing = { .call = call, .repairs = cJSON_CreateArray() };

	if (!look(&fixing) || check_kills(&fixing))
		return EXIT_USAGE;
	if (call->shell)
		return print_variables(&fixing);
	fixing.interactive = can_prompt(fixing.facts);
	catch_interrupts();
	for (int round = 0;
	     round < ROUNDS_MAX && (print_plan(&fixing) || (!round && call->kill.len)); round++) {
		foreach (pid, call->kill)
			end_holder(&fixing, *pid);
		foreach (finding, fixing.result->findings)
			repair_finding(&fixing, finding);
		if (!fixing.changed)
			break;
		if (!look_again(&fixing))
			return EXIT_USAGE;
	}
	return finish(&fixing);
}

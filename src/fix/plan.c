/* Chooses the steps of a fix that tpudoctor takes itself, and takes those that are allowed. */
#include "fix/plan.h"

#include "base/deadline.h"
#include "base/text.h"
#include "fix/perform.h"
#include "probe/procfs.h"

enum effect { NOT_DONE, DONE, FAILED };

static void record(struct fixing *fixing, const char *command, enum effect effect,
                   const char *detail)
{
	static const char *const names[] = { "not done", "done", "failed" };

	fixing->report(fixing->context, command, names[effect], detail);
	fixing->changed |= effect == DONE;
}

const char *plan_check_kills(const struct fixing *fixing)
{
	foreach (text, fixing->allowed.kill) {
		long pid = parse_number(*text, 10);
		const char *reason = reason_to_spare(fixing->model, pid);
		struct proc_stat stat;

		if (!shape_fits(SHAPE_PID, *text))
			return format("--kill takes a process ID above 1, not '%s'.", *text);
		if (reason && (holder_by_pid(&fixing->model->holding, pid) ||
		               (proc_read_stat(pid, &stat) == 0 && stat.state != 'Z')))
			return format("PID %ld is not ended, because it %s.", pid, reason);
	}
	return NULL;
}

struct steps plan_steps(const struct fixing *fixing, const struct fix *fix)
{
	struct steps steps = { 0 };

	foreach (step, fix->steps)
		if ((!step->optional ||
		     (step->is_fallback && fix->modules.len && runs_installer(step))) &&
		    !step->is_manual && action_of(step->action)->consent != CONSENT_NEVER &&
		    !strings_contain(fixing->considered, step_command(step)))
			*list_add(&steps) = *step;
	return steps;
}

/* Adds the holder to `chosen` if the user allows it to be ended. */
static void choose_holder(struct fixing *fixing, const char *pid, struct processes *chosen)
{
	const struct holder *holder = holder_by_pid(&fixing->model->holding, parse_number(pid, 10));
	const char *command = format("end PID %s", pid), *refusal;

	if (strings_contain(fixing->considered, command) || !holder || interrupted())
		return;
	strings_add(&fixing->considered, command);
	refusal = refusal_to_end(&fixing->allowed, holder, pid);
	if (refusal)
		record(fixing, command, NOT_DONE,
		       format("PID %s is left running: %s.", pid, refusal));
	else
		*list_add(chosen) = *holder->process;
}

/* All the questions come first, since the processes may need each other to save. */
void plan_end_holders(struct fixing *fixing, struct steps steps)
{
	struct strings pids = { 0 };
	struct processes chosen = { 0 };

	strings_extend(&pids, fixing->allowed.kill);
	foreach (step, steps)
		if (!step->optional && !fixing->allowed.dry_run &&
		    action_of(step->action)->consent == CONSENT_PROCESS)
			strings_extend(&pids, step->args);
	foreach (pid, pids)
		choose_holder(fixing, *pid, &chosen);
	if (!chosen.len)
		return;
	fixing->ending.sample.earlier = fixing->model->facts;
	fixing->changed = true; /* A process may also have let go by itself. */

	struct fates fates = end_processes(&fixing->ending, chosen);

	foreach (fate, fates) {
		fixing->ended_process |= fate->has_ended;
		record(fixing, format("end PID %ld", fate->pid), fate->has_ended ? DONE : FAILED,
		       fate->detail);
	}
}

static bool take_step(struct fixing *fixing, const struct step *step)
{
	const char *fault = step_perform(step, fixing->model->facts);

	record(fixing, step_command(step), fault ? FAILED : DONE,
	       fault ? format("%s.", fault) : step_durability(step));
	if (!fault && step->action == ACT_MAKE_VENV) {
		fixing->criteria->python = step->args.items[1];
		strings_add(&fixing->remarks,
		            format("To use the new environment, run: . %s/bin/activate",
		                   shell_quote(step->args.items[1])));
	}
	return !fault;
}

/* The steps are taken as one, and are undone unless all of them succeed and break nothing. */
static bool change_packages(struct fixing *fixing, struct steps steps)
{
	const struct facts *facts = fixing->model->facts;
	struct undo undo;
	const char *fault = undo_begin(&undo, steps, facts), *outcome = "Nothing was changed.";

	if (!fault) {
		for (size_t i = 0; !fault && i < steps.len; i++)
			fault = interrupted() ? "it was interrupted"
			                      : step_perform(&steps.items[i], facts);
		fault = fault ? fault : fixing->find_harm(fixing->context);

		const char *loss = undo_end(&undo, !fault);

		outcome = loss ? format("The change could not be undone: %s.", loss)
		               : "The environment is back as it was.";
		fixing->changed |= loss != NULL;
	}
	foreach (step, steps)
		record(fixing, step_command(step), fault ? FAILED : DONE,
		       fault ? format("%s. %s", fault, outcome) : step_durability(step));
	return !fault;
}

static bool take_if_allowed(struct fixing *fixing, struct steps steps, bool needed)
{
	const struct step *first = steps.items;

	fixing->announce(fixing->context, steps);

	const char *refusal = refusal_of_step(&fixing->allowed, first, needed);

	if (refusal) {
		record(fixing, step_command(first), NOT_DONE, format("%s.", refusal));
		return false;
	}
	return runs_installer(first) ? change_packages(fixing, steps) : take_step(fixing, first);
}

/* Each step is a plan of its own. The first that proves itself aside is taken, and no other. */
static void take_first_that_helps(struct fixing *fixing, struct steps plans, struct strings modules,
                                  bool needed)
{
	foreach (plan, plans) {
		fixing->announce(fixing->context, (struct steps){ plan, 1 });

		const char *refusal = interrupted()
		                              ? "it was interrupted"
		                              : refusal_of_step(&fixing->allowed, plan, needed);
		const char *fault =
			refusal ? refusal : step_try_aside(plan, modules, fixing->model->facts);

		if (fault)
			record(fixing, step_command(plan), NOT_DONE, format("%s.", fault));
		if (refusal || (!fault && change_packages(fixing, (struct steps){ plan, 1 })))
			return;
	}
}

/* Later steps build on earlier ones, so the first that is not taken ends a fix's turn. */
void plan_carry_out(struct fixing *fixing, const struct fix *fix, bool needed)
{
	struct steps steps = plan_steps(fixing, fix);
	bool going = !fixing->allowed.dry_run;

	foreach (step, steps)
		strings_add(&fixing->considered, step_command(step));
	if (going && fix->modules.len && steps.len && runs_installer(steps.items)) {
		take_first_that_helps(fixing, steps, fix->modules, needed);
		return;
	}
	for (size_t at = 0, count; going && at < steps.len && !interrupted(); at += count) {
		struct step *first = &steps.items[at];

		count = 1;
		while (runs_installer(first) && at + count < steps.len &&
		       runs_installer(first + count) && !first[count].is_fallback)
			count++;
		if (action_of(first->action)->consent != CONSENT_PROCESS && !first->is_fallback)
			going = take_if_allowed(fixing, (struct steps){ first, count }, needed);
	}
}

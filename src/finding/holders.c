/* Describes a process that holds the chips, and advises how to free them. */
#include "finding/holders.h"

#include "base/scrub.h"

enum { COMMAND_SHOWN = 72 };

/* People start jobs by hand under these services, so stopping one would end more than the job. */
static const char shared_units[] =
	"ssh sshd cron crond atd getty serial-getty docker containerd kubelet slurmd tmux screen "
	"rc-local code-server jupyter jupyterhub jupyterlab google-guest-agent tailscaled ray";

static const char *what_it_holds(const struct holder *holder)
{
	const struct process *process = holder->process;
	struct strings things = { 0 };

	if (holder->nodes.len)
		strings_add(&things,
		            format("%s%s%s%s",
		                   holder->inferred && !process->vfio_device ? "likely " : "",
		                   words_names(holder->nodes),
		                   process->nodes_deleted ? " (deleted since)" : "",
		                   process->by_mapping ? " (by a memory mapping alone)" : ""));
	if (process->holds_lock)
		strings_add(&things, "the libtpu lock");
	if (things.len == 2 && holder->inferred)
		things = STRINGS(things.items[1], things.items[0]);
	return words_list(things, "and");
}

const char *describe_holder(const struct model *m, const struct holder *holder)
{
	const struct process *process = holder->process;
	long now = m->facts->platform.time;
	bool dated = now != UNSEEN && process->started != UNSEEN;
	const char *age =
		dated ? format(", started %s ago", words_duration(now - process->started)) : "";

	return format("PID %ld (%s, %s%s) holds %s.", process->pid, process->user,
	              scrub_and_cut(holder->command, COMMAND_SHOWN), age, what_it_holds(holder));
}

static bool in_other_container(const struct model *m, const struct process *process)
{
	return *process->placement.container &&
	       !streq(process->placement.container, m->facts->subject.placement.container);
}

static bool is_own_service(const struct model *m, const struct process *process)
{
	const char *unit = process->placement.unit;

	return *unit && !word_in(str_until(unit, "@."), shared_units) &&
	       !streq(unit, m->facts->subject.placement.unit);
}

void describe_circumstances(const struct model *m, struct finding *f, const struct holder *holder)
{
	const struct process *process = holder->process;
	const struct placement *placement = &process->placement;

	if (*process->state == 'T')
		add_evidence(f, "It is suspended (Ctrl-Z), so it will never finish by itself.");
	else if (*process->state == 'Z')
		add_evidence(
			f, "Its main thread has exited, but another thread keeps the chips open.");
	else if (*process->state == 'D')
		add_evidence(
			f, "It is waiting inside the kernel, and cannot end until that wait does.");
	if (in_other_container(m, process) && *placement->pod)
		add_evidence(f, "It runs in Pod %s, container %s.", placement->pod,
		             placement->container);
	else if (in_other_container(m, process))
		add_evidence(f, "It runs in container %s.", placement->container);
	else if (*placement->unit && !word_in(placement->unit, "ssh.service sshd.service"))
		add_evidence(f, "It belongs to the service %s.", placement->unit);
	else if (holder->looks_orphaned)
		add_evidence(f,
		             "Its parent is PID 1 and the lock is free, so it may be a worker that "
		             "outlived its job. A live job under nohup can look the same, so read "
		             "its log first.");
	if (contains(holder->command, "ipykernel"))
		add_evidence(
			f,
			"It is a notebook's kernel: shutting that notebook down frees the chips.");
	else if (strings_contain(holder->libraries, "tensorflow"))
		add_evidence(
			f, "It has TensorFlow loaded, whose TPU build takes the chips at import.");
}

/* Advises stopping the holder's container or service. Returns false if it needs a signal. */
static bool advise_stopping_owner(const struct model *m, struct finding *f,
                                  const struct process *process)
{
	static const char *const stoppers[] = { "", "docker", "podman", "crictl" };
	const struct placement *placement = &process->placement;

	if (in_other_container(m, process) && *placement->pod_namespace)
		fix_step(m, f, ACT_DELETE_POD, STRINGS(placement->pod_namespace, placement->pod));
	else if (in_other_container(m, process))
		fix_step(m, f, ACT_STOP_CONTAINER,
		         STRINGS(stoppers[placement->runtime], placement->container));
	else if (is_own_service(m, process) && !placement->user_unit)
		fix_step(m, f, ACT_STOP_SERVICE, STRINGS(placement->unit));
	else if (is_own_service(m, process) && process->uid == m->facts->subject.uid)
		fix_step(m, f, ACT_STOP_USER_SERVICE, STRINGS(placement->unit));
	else if (process->pid <= 1)
		fix_note(f, "PID 1 is this container's main process: stop the container to free "
		            "the chips.");
	else if (m->facts->holders.foreign_pids)
		fix_note(f, "/proc belongs to another PID namespace, so end it from there.");
	else
		return false;
	return true;
}

void offer_free_chips(const struct model *m, struct finding *f)
{
	if (free_chips(m).len)
		fix_note(f,
		         "These chips are free: %s. `tpudoctor run --chips 1 -- COMMAND` runs a "
		         "command on one of them.",
		         words_ranges(free_chips(m)));
}

void advise_signals(const struct model *m, struct finding *f, enum action_id action,
                    struct strings pids, bool of_others)
{
	struct step *step = fix_step(m, f, action, pids);

	step->sudo &= of_others;
	if (action == ACT_END_STOPPED)
		step->label = "To end it (the second command wakes it, so that it can exit):";
	/* After jax.distributed.initialize(), JAX takes SIGTERM for a notice of preemption. */
	fix_note(f, "A job may save for minutes before it exits, and a multi-host JAX job survives "
	            "a plain kill. If it stays, `tpudoctor fix --kill PID` forces it "
	            "unless it is saving.");
}

void advise_ending_holders(const struct model *m, struct finding *f)
{
	struct strings pids = { 0 }, others = { 0 };
	bool stopped = false;

	foreach (holder, m->holding.holders) {
		const struct process *process = holder->process;

		if (holder->role != HOLDER_OTHER || !holder->conflicts)
			continue;
		if (process->uid != m->facts->subject.uid)
			strings_add_once(&others, process->user);
		stopped |= char_in(*process->state, STOPPED_STATES);
		if (!advise_stopping_owner(m, f, process))
			strings_add(&pids, format("%ld", process->pid));
	}
	if (others.len)
		fix_summary(f, "Ask %s before ending it, or wait for it with `tpudoctor wait`.",
		            words_list(others, "and"));
	else if (stopped)
		fix_summary(f, "Resume it with `fg` in its terminal, or end it.");
	else
		fix_summary(
			f,
			"Wait for it with `tpudoctor wait`, or end it if you no longer need it.");
	if (pids.len)
		advise_signals(m, f, stopped ? ACT_END_STOPPED : ACT_END, pids, others.len > 0);
	if (!others.len && !stopped)
		fix_note(f, "If it is your job and seems stuck, `tpudoctor why` says what it waits "
		            "for.");
	if (m->facts->holders.lock_held)
		fix_note(f, "Deleting " LOCKFILE " would not free the chips.");
}

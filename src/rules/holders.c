/* Whether something else has the chips or the lock. */
#include "base/text.h"
#include "rules/advice.h"
#include "rules/catalogue.h"
#include "rules/holding.h"

enum { DESCRIBED_MAX = 4, COMMAND_SHOWN = 72 };

/* Services under which people start jobs by hand. Stopping one would end far more than the job. */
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

static const char *describe(const struct inquiry *q, const struct holder *holder)
{
	const struct process *process = holder->process;
	long now = q->facts->platform.time;
	const char *age =
		now == UNSEEN || process->started == UNSEEN
			? ""
			: format(", started %s ago", words_duration(now - process->started));

	return format("PID %ld (%s, %s%s) holds %s.", process->pid, process->user,
	              text_shorten(holder_command(q, holder), COMMAND_SHOWN), age,
	              what_it_holds(holder));
}

static bool in_other_container(const struct inquiry *q, const struct process *process)
{
	return *process->placement.container &&
	       !streq(process->placement.container, q->facts->subject.placement.container);
}

static bool is_own_service(const struct inquiry *q, const struct process *process)
{
	const char *unit = process->placement.unit;

	return *unit && !word_in(str_until(unit, "@."), shared_units) &&
	       !streq(unit, q->facts->subject.placement.unit);
}

static void describe_circumstances(struct inquiry *q, const struct holder *holder)
{
	const struct process *process = holder->process;
	const struct placement *placement = &process->placement;

	if (streq(process->state, "T"))
		evidence(q, "It is suspended (Ctrl-Z), so it will never finish by itself.");
	else if (streq(process->state, "Z"))
		evidence(q, "Its main thread has exited, but another thread keeps the chips open.");
	else if (streq(process->state, "D"))
		evidence(q,
		         "It is waiting inside the kernel, and cannot end until that wait does.");
	if (in_other_container(q, process) && *placement->pod)
		evidence(q, "It runs in Pod %s, container %s.", placement->pod,
		         placement->container);
	else if (in_other_container(q, process))
		evidence(q, "It runs in container %s.", placement->container);
	else if (*placement->unit && !word_in(placement->unit, "ssh.service sshd.service"))
		evidence(q, "It belongs to the service %s.", placement->unit);
	else if (holder_looks_orphaned(q, holder))
		evidence(q, "Its parent is PID 1 and the lock is free, so it may be a worker that "
		            "outlived its job.");
	if (contains(holder_command(q, holder), "ipykernel"))
		evidence(q,
		         "It is a notebook's kernel: shutting that notebook down frees the chips.");
	else if (holder_maps(q, holder, "tensorflow"))
		evidence(q, "It has TensorFlow loaded, whose TPU build takes the chips at import.");
}

/* Returns false if the process itself is what to stop. */
static bool advise_stopping_owner(struct inquiry *q, const struct process *process)
{
	const struct placement *placement = &process->placement;

	if (in_other_container(q, process) && *placement->pod_namespace)
		fix_step(q, ACT_DELETE_POD, STRINGS(placement->pod_namespace, placement->pod));
	else if (in_other_container(q, process))
		fix_step(q, ACT_STOP_CONTAINER,
		         STRINGS(streq(placement->runtime, "cri") ? "crictl" : placement->runtime,
		                 placement->container));
	else if (is_own_service(q, process) && !placement->user_unit)
		fix_step(q, ACT_STOP_SERVICE, STRINGS(placement->unit));
	else if (is_own_service(q, process) && process->uid == q->facts->subject.uid)
		fix_step(q, ACT_STOP_USER_SERVICE, STRINGS(placement->unit));
	else if (process->pid <= 1)
		fix_note(q, "PID 1 is this container's main process: stop the container to free "
		            "the chips.");
	else if (q->facts->holders.foreign_pids)
		fix_note(q, "/proc belongs to another PID namespace, so end it from there.");
	else
		return false;
	return true;
}

static void advise_ending(struct inquiry *q, const struct holding *holding)
{
	struct strings pids = { 0 }, others = { 0 };
	bool stopped = false;

	foreach (holder, holding->holders) {
		const struct process *process = holder->process;

		if (holder->role != HOLDER_OTHER || !holder_conflicts(holding, holder))
			continue;
		if (process->uid != q->facts->subject.uid)
			strings_add_once(&others, process->user);
		stopped |= word_in(process->state, "T t");
		if (!advise_stopping_owner(q, process))
			strings_add(&pids, format("%ld", process->pid));
	}
	if (others.len)
		fix_summary(q, "Ask %s before ending it, or wait for it with `tpudoctor wait`.",
		            words_list(others, "and"));
	else if (stopped)
		fix_summary(q, "Resume it with `fg` in its terminal, or end it.");
	else
		fix_summary(q, "Wait for it with `tpudoctor wait`, or end it if it is a leftover.");
	if (pids.len)
		fix_step(q, stopped ? ACT_END_STOPPED : ACT_END, pids)->sudo &= others.len > 0;
	if (q->facts->holders.lock_held)
		fix_note(q, "Deleting " LOCKFILE " would not free the chips.");
}

/* Whether a conflict is an error depends on --allow-busy, and on who would take the lock. */
static void found_conflict(struct inquiry *q, const struct holding *holding, bool chips,
                           const char *fact)
{
	if (q->criteria->allow_busy)
		found(q, SEV_INFO, "%s", fact);
	else if (chips)
		found(q, SEV_ERROR, "%s", fact);
	else
		blocks(q, holding->lock_takers, "%s", fact);
}

static void judge_runtime_service(struct inquiry *q)
{
	const struct holder *holder = runtime_service_holder(q);
	bool tensorflow = relevant_frameworks(q) == FW_TENSORFLOW ||
	                  (!q->wanted && !(q->installed & (FW_JAX | FW_TORCH)) &&
	                   tensorflow_package(q->facts));
	bool client = tensorflow && streq(variable(q, "TPU_LOAD_LIBRARY"), "0");

	if (!holder)
		return;
	found(q, client || q->criteria->allow_busy ? SEV_INFO : SEV_ERROR, "%s",
	      describe(q, holder));
	evidence(q, "It is the image's own TPU worker, which serves TensorFlow clients.");
	if (q->finding->severity == SEV_INFO)
		return;
	if (tensorflow) {
		fix_summary(q, "Connect to that worker as a client, without loading libtpu.");
		advise_export(q, "TPU_LOAD_LIBRARY", "0");
	} else {
		fix_summary(q, "This image is made for TensorFlow pods. Use one that leaves the "
		               "chips free.");
		advise_new_vm(q, NULL);
	}
}

static void judge_busy(struct inquiry *q)
{
	struct holding holding = holding_find(q);
	struct numbers undescribed = { 0 };
	size_t described = 0;
	bool any_chip = false;

	foreach (holder, holding.holders) {
		if (holder->role != HOLDER_OTHER || !holder_conflicts(&holding, holder))
			continue;
		any_chip |= holder->has_wanted_chip;
		if (described++ < DESCRIBED_MAX) {
			found_conflict(q, &holding, holder->has_wanted_chip, describe(q, holder));
			describe_circumstances(q, holder);
		} else {
			numbers_add(&undescribed, holder->process->pid);
		}
	}
	if (undescribed.len)
		found_conflict(q, &holding, any_chip,
		               format("More holders: PID %s.", words_ranges(undescribed)));
	if (described && !q->criteria->allow_busy)
		advise_ending(q, &holding);
}

static const char *own_command(const struct inquiry *q)
{
	return shape_fits(SHAPE_SELF, q->facts->subject.program) ? q->facts->subject.program
	                                                         : "tpudoctor";
}

static void advise_logged_holder(struct inquiry *q)
{
	const char *pid = log_value(q, "pid");

	if (pid && shape_fits(SHAPE_PID, pid) && !q->has_host) {
		fix_step(q, ACT_SHOW_PROCESS, STRINGS(pid));
		fix_step(q, ACT_END, STRINGS(pid))->label =
			"If it is a leftover of yours, end it, from the shell or container that "
			"printed this:";
		q->finding->fix.steps.items[1].sudo = false;
	} else {
		fix_step(q, ACT_SHOW_HOLDERS, STRINGS(own_command(q)));
	}
	fix_note(q, "Deleting " LOCKFILE ", chmod and sudo do not free a busy chip.");
}

static void explain_hiding(struct inquiry *q)
{
	const struct holders_facts *holders = &q->facts->holders;
	bool denied = root_would_see_more(q);

	if (denied)
		evidence(q, "%s",
		         holders->hidepid
		                 ? "/proc is mounted with hidepid, which hides other users' "
		                   "processes."
		                 : "Other users' descriptors cannot be read without root.");
	if (q->facts->platform.container)
		evidence(q, "Processes outside this container cannot be seen from inside it.");
	else if (!denied)
		evidence(q, "No process in this PID namespace has them open%s.",
		         holders->unreadable > 0 ? ", though some cannot be inspected" : "");
	if (q->criteria->allow_busy)
		return;
	if (hosted_notebook(q)) {
		fix_summary(q, "Restart the session; if that does not help, delete the runtime and "
		               "connect again.");
		return;
	}
	fix_summary(q, "Find the holder, then wait for it or end it.");
	if (q->facts->platform.container || !denied) {
		fix_step(q, ACT_SHOW_HOLDERS, STRINGS("tpudoctor"))->label =
			"From the host's own PID namespace:";
		advise_on_host(q, 0);
	} else {
		fix_step(q, ACT_SHOW_HOLDERS, STRINGS(own_command(q)));
	}
	fix_note(q, "After a job is killed, its chips can stay busy for up to 30 s.");
}

static void judge_hidden(struct inquiry *q)
{
	struct holding holding = holding_find(q);

	if (holding.wanted_chip_hidden)
		found_conflict(q, &holding, true,
		               format("The kernel shows %s as in use.",
		                      words_names(holding.hidden_nodes)));
	if (holding.lock_hidden && holding.lock_takers)
		found_conflict(q, &holding, false,
		               "A live process holds the libtpu lock, so deleting the file would "
		               "free nothing.");
	if (has_fired(q))
		explain_hiding(q);
}

static void judge_caller(struct inquiry *q)
{
	struct holding holding = holding_find(q);
	bool named = streq(q->facts->subject.source, "pid");

	foreach (holder, holding.holders)
		if (holder->role == HOLDER_CALLER && holder_conflicts(&holding, holder) &&
		    q->finding->evidence.len < DESCRIBED_MAX)
			found(q, q->criteria->launching ? SEV_ERROR : SEV_INFO, "%s",
			      describe(q, holder));
	if (!has_fired(q))
		return;
	if (named)
		evidence(q, "That is the job being judged, so it has its TPU.");
	else if (q->facts->caller.notebook)
		evidence(q, "That is this notebook's kernel. Its cells can use the TPU; programs "
		            "that it starts cannot.");
	else
		evidence(q, "That process started this command. It can use the TPU; programs that "
		            "it starts cannot.");
	if (q->criteria->launching)
		fix_summary(q, "%s", q->finding->rule->advice);
}

static const struct rule rules[] = {
	{
		.id = "runtime-service-owns-tpu",
		.title = "the image's own TPU worker has the chips",
		.severity = SEV_ERROR,
		.about = "On TensorFlow pod images the tpu-runtime service rightly owns the chips, "
			 "and clients set TPU_LOAD_LIBRARY=0. For such a client this is only "
			 "information.",
		.needs = SECTION(HOLDERS),
		.traits = LOCAL_TPU,
		.judge = judge_runtime_service,
	},
	{
		.id = "tpu-busy",
		.title = "another process is using the TPU",
		.severity = SEV_ERROR,
		.about = "A chip serves one process. A second gets \"Device or resource busy\", or "
			 "\"Operation not permitted\" on /dev/accel*. Only chips that this "
			 "environment would use count. With --allow-busy this is only information.",
		.needs = SECTION(HOLDERS),
		.traits = LOCAL_TPU | PASSING,
		.follows = "gpu-cpu-jaxlib no-tpu",
		.judge = judge_busy,
		.advice = "See who the holder is, then wait for it or end it.",
		.advise = advise_logged_holder,
	},
	{
		.id = "holder-hidden",
		.title = "the TPU is held by a process that cannot be seen from here",
		.severity = SEV_ERROR,
		.about = "The kernel shows a chip or the lock as taken, by another user's process "
			 "or one in another container. With --allow-busy this is only information.",
		.needs = SECTION(HOLDERS),
		.traits = LOCAL_TPU | PASSING,
		.follows = "gpu-cpu-jaxlib no-tpu tpu-busy",
		.judge = judge_hidden,
		.advice = "Look for the holder as root, on the host and outside any container.",
		.advise = advise_logged_holder,
	},
	{
		.id = "held-by-caller",
		.title = "the calling process has the TPU",
		.severity = SEV_INFO,
		.about = "The holder is an ancestor of this command, such as a notebook's kernel. "
			 "That is an error only for run, wait and verify, which are about a new "
			 "process.",
		.needs = SECTION(HOLDERS),
		.traits = LOCAL_TPU,
		.follows = "tensorflow-conflict",
		.judge = judge_caller,
		.advice = "Start the program before its caller uses the TPU. In a notebook, "
			  "restart the kernel first.",
	},
};

RULE_GROUP(holder_rules, AREA_HOLDERS, rules);

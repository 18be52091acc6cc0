#include "rules/holding.h"

#include "rules/place.h"

/* The image's own agents. A process name is cut to 15 characters. */
static const char runtime_names[] =
	"grpc_tpu_worker healthagent instance_agent monitoringagent vbar_control_ag "
	"vbarcontrolagen google-runtime- google-collectd";

/* The steps by which libtpu decides whether to take its lock at all. */
static bool lock_skipped(const struct inquiry *q)
{
	const char *allow = or_else(variable(q, "ALLOW_MULTIPLE_LIBTPU_LOAD"), "");
	const struct variable *bounds = first_variable(q->facts, CHIP_BOUNDS_VARIABLES);

	return word_in(variable(q, "TPU_LOAD_LIBRARY"), "0 1") || streq(allow, "true") ||
	       parse_number(allow + (*allow == '-'), 10) > 0 ||
	       (bounds && !streq(bounds->value, "2,2,1"));
}

static unsigned lock_takers(const struct inquiry *q)
{
	/* torch_xla sets ALLOW_MULTIPLE_LIBTPU_LOAD for itself, unless the user has set it. */
	bool torch_skips =
		importable(q->facts, "torch-xla") && !variable(q, "ALLOW_MULTIPLE_LIBTPU_LOAD");

	return lock_skipped(q) ? 0
	                       : relevant_frameworks(q) & ~(torch_skips ? (unsigned)FW_TORCH : 0);
}

const char *holder_command(const struct inquiry *q, const struct holder *holder)
{
	const struct command *command = facts_command(q->facts, holder->process->pid);

	return or_else(command ? command->line : NULL, holder->process->name);
}

bool holder_maps(const struct inquiry *q, const struct holder *holder, const char *library)
{
	const struct command *command = facts_command(q->facts, holder->process->pid);

	return command && strings_contain(command->libraries, library);
}

bool holder_looks_orphaned(const struct inquiry *q, const struct holder *holder)
{
	return holder->process->ppid == 1 && !q->facts->holders.lock_held &&
	       holder_maps(q, holder, "libtpu") && !holder_maps(q, holder, "torch");
}

static enum holder_role own_role(const struct inquiry *q, const struct holder *holder)
{
	const struct process *process = holder->process;

	if (numbers_contain(q->facts->subject.lineage, process->pid))
		return HOLDER_CALLER;
	if (streq(process->user, "tpu-runtime") ||
	    streq(process->placement.unit, "tpu-runtime.service") ||
	    word_in(process->name, runtime_names) ||
	    (process->uid != q->facts->subject.uid &&
	     contains(holder_command(q, holder), "grpc_tpu_worker")))
		return HOLDER_RUNTIME;
	return HOLDER_OTHER;
}

/* A caller's forked workers are its own. Under --pid, so are its children and its fellow ranks. */
static bool joins_caller(const struct inquiry *q, const struct holding *holding,
                         const struct process *process)
{
	bool named = streq(q->facts->subject.source, "pid");

	if (named && process->ppid == q->facts->subject.pid)
		return true;
	foreach (holder, holding->holders) {
		const struct process *caller = holder->process;

		if (holder->role == HOLDER_CALLER &&
		    (process->ppid == caller->pid ||
		     (named && process->ppid > 1 && process->ppid == caller->ppid &&
		      streq(process->name, caller->name))))
			return true;
	}
	return false;
}

static void add_process(const struct inquiry *q, struct holding *holding,
                        const struct process *process)
{
	struct holder *holder = NULL;

	foreach (known, holding->holders)
		if (known->process->pid == process->pid)
			holder = known;
	if (!holder) {
		holder = list_add(&holding->holders);
		holder->process = process;
		holder->role = own_role(q, holder);
	}
	strings_extend(&holder->nodes, process->nodes);
	holder->inferred |= process->vfio_device && !holder->nodes.len;
}

static struct strings unexplained_nodes(const struct inquiry *q, const struct holding *holding)
{
	struct strings nodes = { 0 };

	foreach (node, q->facts->holders.busy_nodes) {
		bool explained = false;

		foreach (holder, holding->holders)
			explained |= strings_contain(holder->nodes, *node);
		if (!explained)
			strings_add(&nodes, *node);
	}
	return nodes;
}

/* Unexplained busy chips go to those with some chip open, else to an opaque locker. */
static void attribute_busy_nodes(const struct inquiry *q, struct holding *holding)
{
	struct strings unexplained = unexplained_nodes(q, holding);
	bool any_inferred = false;

	foreach (holder, holding->holders)
		any_inferred |= holder->inferred;
	foreach (holder, holding->holders) {
		const struct process *process = holder->process;

		holder->inferred |= !any_inferred && process->holds_lock &&
		                    !process->descriptors_seen && !holder->nodes.len;
		if (holder->inferred)
			strings_extend(&holder->nodes, unexplained);
	}
	holding->hidden_nodes = unexplained_nodes(q, holding);
}

struct holding holding_find(const struct inquiry *q)
{
	struct holding holding = { .lock_hidden = q->facts->holders.lock_held,
		                   .lock_takers = lock_takers(q) };
	struct strings wanted = wanted_nodes(q);
	size_t kept = 0;

	foreach (process, q->facts->holders.processes)
		add_process(q, &holding, process);
	foreach (process, q->facts->mappings.processes)
		add_process(q, &holding, process);
	attribute_busy_nodes(q, &holding);
	foreach (holder, holding.holders) {
		if (holder->role == HOLDER_OTHER && joins_caller(q, &holding, holder->process))
			holder->role = HOLDER_CALLER;
		holder->has_wanted_chip = strings_overlap(holder->nodes, wanted);
		holding.lock_hidden &= !holder->process->holds_lock;
		strings_sort(&holder->nodes);
	}
	/* An open VFIO device beside no busy chip is some other device. */
	foreach (holder, holding.holders)
		if (holder->nodes.len || holder->process->holds_lock)
			holding.holders.items[kept++] = *holder;
	holding.holders.len = kept;
	holding.wanted_chip_hidden = strings_overlap(holding.hidden_nodes, wanted);
	return holding;
}

bool root_would_see_more(const struct inquiry *q)
{
	const struct holders_facts *holders = &q->facts->holders;

	return !holders->as_root && (holders->unreadable > 0 || holders->hidepid);
}

bool holder_conflicts(const struct holding *holding, const struct holder *holder)
{
	return holder->has_wanted_chip || (holder->process->holds_lock && holding->lock_takers);
}

const struct holder *runtime_service_holder(const struct inquiry *q)
{
	struct holding holding = holding_find(q);

	foreach (holder, holding.holders)
		if (holder->role == HOLDER_RUNTIME && holder_conflicts(&holding, holder))
			return holder;
	return NULL;
}

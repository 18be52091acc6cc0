/* Assigns busy chips to processes, and decides which of those are in the subject's way. */
#include "model/holding.h"

#include "model/model.h"

/* These are the TPU image's own services. The kernel cuts process names to 15 characters. */
static const char runtime_names[] =
	"grpc_tpu_worker healthagent instance_agent monitoringagent vbar_control_ag "
	"vbarcontrolagen google-runtime- google-collectd";

bool skips_lock(const char *allow_multiple, const char *load_library, const char *chip_bounds)
{
	const char *allow = or_else(allow_multiple, "");

	return word_in(load_library, "0 1") || streq(allow, "true") ||
	       parse_number(allow + (*allow == '-'), 10) > 0 ||
	       (!is_empty(chip_bounds) && !streq(chip_bounds, "2,2,1"));
}

static unsigned lock_takers(const struct model *m)
{
	const char *allow = variable(m, "ALLOW_MULTIPLE_LIBTPU_LOAD");
	const struct variable *bounds = first_variable(m->facts, CHIP_BOUNDS_VARIABLES);
	/* torch_xla sets ALLOW_MULTIPLE_LIBTPU_LOAD for itself, unless the user has set it. */
	bool torch_skips = importable(m->facts, "torch-xla") && !allow;

	/* Without the packages it is not known who would take it. */
	if (facts_failed(m->facts, SEC_PYTHON) ||
	    skips_lock(allow, variable(m, "TPU_LOAD_LIBRARY"), bounds ? bounds->value : NULL))
		return 0;
	return m->relevant & ~(torch_skips ? (unsigned)FW_TORCH : 0);
}

static enum holder_role own_role(const struct model *m, const struct holder *holder)
{
	const struct process *process = holder->process;

	if (numbers_contain(m->facts->subject.lineage, process->pid))
		return HOLDER_CALLER;
	if (streq(process->user, "tpu-runtime") ||
	    streq(process->placement.unit, "tpu-runtime.service") ||
	    word_in(process->name, runtime_names) ||
	    (process->uid != m->facts->subject.uid && contains(holder->command, "grpc_tpu_worker")))
		return HOLDER_RUNTIME;
	return HOLDER_OTHER;
}

/* A caller's children belong to its job. With --pid, so do the other ranks of its launcher. */
static bool joins_caller(const struct model *m, const struct holding *holding,
                         const struct process *process)
{
	bool named = m->facts->subject.source == SUBJECT_PID;

	if (named && process->ppid == m->facts->subject.pid)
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

static void add_process(const struct model *m, struct holding *holding,
                        const struct process *process)
{
	struct holder *holder = NULL;

	foreach (known, holding->holders)
		if (known->process->pid == process->pid)
			holder = known;
	if (!holder) {
		const struct command *command = facts_command(m->facts, process->pid);

		holder = list_add(&holding->holders);
		holder->process = process;
		holder->command = or_else(command ? command->line : NULL, process->name);
		holder->libraries = command ? command->libraries : holder->libraries;
		holder->role = own_role(m, holder);
	}
	strings_extend(&holder->nodes, process->nodes);
	holder->inferred |= process->vfio_device && !holder->nodes.len;
}

static bool has_holder(const struct holding *holding, const char *node)
{
	foreach (holder, holding->holders)
		if (strings_contain(holder->nodes, node))
			return true;
	return false;
}

static struct strings unexplained_nodes(const struct model *m, const struct holding *holding)
{
	struct strings nodes = { 0 };

	foreach (node, m->facts->holders.busy_nodes)
		if (!has_holder(holding, *node))
			strings_add(&nodes, *node);
	return nodes;
}

/*
 * A busy chip with no known holder is assigned to the processes that have an unidentified VFIO
 * device open. If there are none, it goes to a lock holder whose descriptors cannot be read.
 */
static void attribute_busy_nodes(const struct model *m, struct holding *holding)
{
	struct strings unexplained = unexplained_nodes(m, holding);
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
	holding->hidden_nodes = unexplained_nodes(m, holding);
}

static void weigh_holder(const struct model *m, struct holding *holding, struct holder *holder)
{
	const struct process *process = holder->process;
	const struct command *command = facts_command(m->facts, process->pid);

	if (holder->role == HOLDER_OTHER && joins_caller(m, holding, process))
		holder->role = HOLDER_CALLER;
	holder->has_wanted_chip = strings_overlap(holder->nodes, m->wanted_nodes);
	holder->conflicts =
		holder->has_wanted_chip || (process->holds_lock && holding->lock_takers);
	/*
	 * A free lock suggests that the parent, which held it, has died. That does not follow for
	 * torch_xla or for a job on only some chips, because they never take the lock.
	 */
	holder->looks_orphaned = process->ppid == 1 && !m->facts->holders.lock_held &&
	                         holder->nodes.len == tpu_nodes(&m->tpu).len &&
	                         !(command && command->skips_lock) &&
	                         strings_contain(holder->libraries, "libtpu") &&
	                         !strings_contain(holder->libraries, "torch");
	holding->lock_hidden &= !process->holds_lock;
	strings_sort(&holder->nodes);
}

struct holding holding_find(const struct model *m)
{
	const struct holders_facts *seen = &m->facts->holders;
	struct holding holding = {
		.lock_hidden = seen->lock_held,
		.lock_takers = lock_takers(m),
		.root_would_see_more = !seen->as_root && (seen->unreadable > 0 || seen->hidepid),
	};
	size_t kept = 0;

	foreach (process, seen->processes)
		add_process(m, &holding, process);
	foreach (process, m->facts->mappings.processes)
		add_process(m, &holding, process);
	attribute_busy_nodes(m, &holding);
	foreach (holder, holding.holders)
		weigh_holder(m, &holding, holder);
	/* Drop holders with no chip and no lock: the VFIO device that they have open is no TPU. */
	foreach (holder, holding.holders)
		if (holder->nodes.len || holder->process->holds_lock)
			holding.holders.items[kept++] = *holder;
	holding.holders.len = kept;
	foreach (holder, holding.holders)
		if (!holding.runtime_service && holder->role == HOLDER_RUNTIME && holder->conflicts)
			holding.runtime_service = holder;
	holding.wanted_chip_hidden = strings_overlap(holding.hidden_nodes, m->wanted_nodes);
	return holding;
}

const struct holder *holder_by_pid(const struct holding *holding, long pid)
{
	foreach (holder, holding->holders)
		if (holder->process->pid == pid)
			return holder;
	return NULL;
}

struct numbers free_chips(const struct model *m)
{
	struct numbers busy = { 0 }, free = { 0 };
	bool all_taken = m->facts->holders.lock_held; /* only a job on every chip takes the lock */

	foreach (function, m->tpu.functions) {
		const char *path = function->binding->node;
		const struct node *node = facts_node(m->facts, path);

		if (has_holder(&m->holding, path) ||
		    strings_contain(m->holding.hidden_nodes, path) || (node && !node->exists))
			numbers_add(&busy, function->chip);
	}
	for (long chip = 0; chip < m->tpu.chips && !all_taken; chip++)
		if (!numbers_contain(busy, chip) &&
		    !numbers_contain(m->facts->holders.claimed_chips, chip))
			numbers_add(&free, chip);
	return free;
}

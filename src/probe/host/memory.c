/* Learns about the holders from their memory, whose reads can block: mappings and commands. */
#include "base/child.h"
#include "base/scrub.h"
#include "model/chips.h"
#include "model/holding.h"
#include "probe/library.h"
#include "probe/probe.h"
#include "probe/procfs.h"

#define VFIO_DEVICE "anon_inode:[vfio-device]"

enum { NOTEBOOK_MAX = 512, CHILDREN_DESCRIBED = 64 };

static bool is_device_mapping(const char *path)
{
	return streq(path, VFIO_DEVICE) || has_prefix(path, "/dev/accel") || is_vfio_node(path);
}

static bool all_explained(const struct holders_facts *holders)
{
	struct strings held = { 0 };

	foreach (process, holders->processes)
		strings_extend(&held, process->nodes);
	foreach (node, holders->busy_nodes)
		if (!strings_contain(held, *node))
			return false;
	return true;
}

static void note_mappings(struct facts *facts, long pid)
{
	const struct process *known = processes_find(facts->holders.processes, pid);
	struct process process = { .by_mapping = true, .descriptors_seen = true };
	struct strings files = { 0 };

	if (known && (known->nodes.len || known->vfio_device))
		return;
	proc_mapped_files(pid, is_device_mapping, &files);
	foreach (file, files) {
		const char *node = str_until(*file, " ");

		process.vfio_device |= streq(*file, VFIO_DEVICE);
		if (strings_contain(facts->holders.busy_nodes, node))
			strings_add_once(&process.nodes, node);
	}
	if ((process.nodes.len || process.vfio_device) && proc_describe(pid, &process) == 0)
		*list_add(&facts->mappings.processes) = process;
}

/* Finds the processes that hold a chip only through a memory mapping. */
enum probe_status probe_mappings(struct probing *run)
{
	if (all_explained(&run->facts->holders))
		return PROBE_OK;

	struct numbers pids = proc_list("/proc");

	foreach (pid, pids) {
		item_begin(run);
		note_mappings(run->facts, *pid);
		item_failed(run, ITEM_MATTERS);
	}
	return PROBE_OK;
}

static void read_variables(struct command *command)
{
	struct strings variables;

	proc_environment(command->pid, &variables);

	const char *notebook = environment_value(variables, "JPY_SESSION_NAME");

	command->skips_lock =
		skips_lock(environment_value(variables, "ALLOW_MULTIPLE_LIBTPU_LOAD"),
	                   environment_value(variables, "TPU_LOAD_LIBRARY"),
	                   or_else(environment_value(variables, "TPU_CHIPS_PER_PROCESS_BOUNDS"),
	                           environment_value(variables, "TPU_CHIPS_PER_HOST_BOUNDS")));
	if (notebook && contains(command->line, "ipykernel"))
		command->notebook = scrub_and_cut(notebook, NOTEBOOK_MAX);
}

/* A job can have thousands of forked workers, and they tell nothing that their parent does not. */
static void note_commands(struct commands_facts *commands, struct processes processes)
{
	foreach (process, processes) {
		struct command command = { .pid = process->pid };
		struct strings files = { 0 };

		if (commands->commands.len >= CHILDREN_DESCRIBED &&
		    processes_find(processes, process->ppid))
			continue;
		command.line = proc_command_line(process->pid);
		read_variables(&command);
		proc_mapped_files(process->pid, is_framework_library, &files);
		foreach (file, files)
			strings_add_once(&command.libraries, library_owner(*file));
		*list_add(&commands->commands) = command;
	}
}

enum probe_status probe_commands(struct probing *run)
{
	note_commands(&run->facts->commands, run->facts->holders.processes);
	note_commands(&run->facts->commands, run->facts->mappings.processes);
	return PROBE_OK;
}

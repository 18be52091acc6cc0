/* Reads each holder's command line and frameworks from its memory, which can block. */
#include <string.h>

#include "base/scrub.h"
#include "base/text.h"
#include "probe/library.h"
#include "probe/probe.h"
#include "probe/procfs.h"

enum { NOTEBOOK_MAX = 512, CHILDREN_DESCRIBED = 64 };

static void read_variables(struct command *command)
{
	struct strings variables = { 0 };

	proc_environment(command->pid, &variables);
	foreach (variable, variables) {
		/*
		 * Either variable can make libtpu skip its lock: see tpu_initialize_util.cc in XLA.
		 */
		command->skips_lock |=
			word_in(str_until(*variable, "="),
		                "ALLOW_MULTIPLE_LIBTPU_LOAD TPU_CHIPS_PER_PROCESS_BOUNDS");
		if (has_prefix(*variable, "JPY_SESSION_NAME=") &&
		    contains(command->line, "ipykernel"))
			command->notebook = scrub_and_cut(strchr(*variable, '=') + 1, NOTEBOOK_MAX);
	}
}

static bool is_child_of_any(struct processes processes, const struct process *child)
{
	foreach (process, processes)
		if (process->pid == child->ppid)
			return true;
	return false;
}

/* A job can have thousands of forked workers, and they tell nothing that their parent does not. */
static void note_commands(struct commands_facts *commands, struct processes processes)
{
	foreach (process, processes) {
		struct command command = { .pid = process->pid };
		struct strings files = { 0 };

		if (commands->commands.len >= CHILDREN_DESCRIBED &&
		    is_child_of_any(processes, process))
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

/*
 * What only a process's memory shows: its mappings and its command line. Reading these waits for
 * the process's memory lock and can block for ever, so each use is a probe of its own.
 */
#include <string.h>
#include <unistd.h>

#include "base/secrets.h"
#include "base/text.h"
#include "facts/chips.h"
#include "probe/probe.h"
#include "probe/procfs.h"

#define VFIO_DEVICE "anon_inode:[vfio-device]"

enum { COMMAND_MAX = 512, DESCRIBED_MAX = 64 };

static const struct {
	const char *name, *path_part;
} libraries[] = {
	{ "libtpu", "/libtpu.so" },
	{ "jax", "/jaxlib/" },
	{ "jax", "/~axlib/" }, /* pip renames a folder so before it deletes it */
	{ "torch", "/_XLAC" },
	{ "torch", "/torch_tpu/" },
	{ "tensorflow", "/libtensorflow_" },
	{ "tensorflow", "/_pywrap_tensorflow" },
};

static const char *library_of(const char *path)
{
	foreach_array (library, libraries)
		if (contains(path, library->path_part))
			return library->name;
	return NULL;
}

static bool is_framework_library(const char *path)
{
	return library_of(path) != NULL;
}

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
	struct process process = { .by_mapping = true, .descriptors_seen = true };
	struct strings files = { 0 };

	foreach (known, facts->holders.processes)
		if (known->pid == pid && (known->nodes.len || known->vfio_device))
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

enum probe_status probe_mappings(struct probing *run)
{
	struct numbers pids;

	if (all_explained(&run->facts->holders))
		return PROBE_OK;
	proc_list("/proc", &pids);
	foreach (pid, pids)
		if (run->facts->mappings.processes.len < DESCRIBED_MAX)
			note_mappings(run->facts, *pid);
	return PROBE_OK;
}

static struct strings arguments_of(long pid)
{
	struct strings arguments;

	proc_read_strings(path_join(proc_live_dir(pid), "cmdline"), CMDLINE_MAX, &arguments);
	return arguments;
}

/* Masks before cutting, and quotes so that a secret with blanks is masked whole. */
static const char *command_line(struct strings arguments)
{
	foreach (argument, arguments) {
		const char *value = strchr(*argument, '=');

		if (!strpbrk(*argument, BLANKS) || arguments.len == 1)
			continue;
		if (value && value < strpbrk(*argument, BLANKS))
			*argument = format("%s=\"%s\"", str_until(*argument, "="), value + 1);
		else
			*argument = format("\"%s\"", *argument);
	}
	return text_shorten(secrets_mask(str_join(arguments, " ")), COMMAND_MAX);
}

static void note_commands(struct commands_facts *commands, struct processes processes)
{
	foreach (process, processes) {
		struct command command = { .pid = process->pid };
		struct strings files = { 0 };

		if (commands->commands.len == DESCRIBED_MAX)
			return;
		command.line = command_line(arguments_of(process->pid));
		proc_mapped_files(process->pid, is_framework_library, &files);
		foreach (file, files)
			strings_add_once(&command.libraries, library_of(*file));
		*list_add(&commands->commands) = command;
	}
}

enum probe_status probe_commands(struct probing *run)
{
	note_commands(&run->facts->commands, run->facts->holders.processes);
	note_commands(&run->facts->commands, run->facts->mappings.processes);
	return PROBE_OK;
}

static bool is_notebook_kernel(struct strings arguments)
{
	foreach (argument, arguments)
		if (word_in(str_until(path_base(*argument), "."),
		            "ipykernel ipykernel_launcher colab_kernel_launcher"))
			return true;
	return false;
}

static bool is_replaced_library(const char *path)
{
	return is_framework_library(path) && has_suffix(path, " (deleted)");
}

enum probe_status probe_caller(struct probing *run)
{
	const struct subject_facts *subject = &run->facts->subject;
	struct caller_facts *caller = &run->facts->caller;

	foreach (pid, subject->lineage) {
		bool named = streq(subject->source, "pid") && *pid == subject->pid;
		struct proc_stat stat;

		if (!named && (proc_read_stat(*pid, &stat) < 0 || !has_prefix(stat.name, "python")))
			continue;

		struct strings arguments = arguments_of(*pid);

		if (!arguments.len || !has_prefix(path_base(arguments.items[0]), "python") ||
		    (!named && !is_notebook_kernel(arguments)))
			continue;
		caller->pid = *pid;
		caller->notebook = !named;
		caller->interpreter = str_until(arguments.items[0], arguments.len == 1 ? " " : "");
		proc_mapped_files(*pid, is_replaced_library, &caller->replaced_libraries);
		return PROBE_OK;
	}
	return probe_end(run, PROBE_ABSENT, "not called from a notebook");
}

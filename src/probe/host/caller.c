/* Finds the Python process behind the subject: a notebook's kernel, or the one that --pid names. */
#include "probe/library.h"
#include "probe/probe.h"
#include "probe/procfs.h"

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
		bool named = subject->source == SUBJECT_PID && *pid == subject->pid;
		struct proc_stat stat;

		if (!named && (proc_read_stat(*pid, &stat) < 0 || !has_prefix(stat.name, "python")))
			continue;

		struct strings arguments = proc_arguments(*pid);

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

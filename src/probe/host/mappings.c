/* Finds processes that hold a chip only through a memory mapping, a search that can block. */
#include "model/chips.h"
#include "probe/probe.h"
#include "probe/procfs.h"

#define VFIO_DEVICE "anon_inode:[vfio-device]"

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
	foreach (pid, pids) {
		item_begin(run);
		note_mappings(run->facts, *pid);
		item_failed(run, ITEM_MATTERS);
	}
	return PROBE_OK;
}

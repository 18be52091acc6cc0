/* Finds the holders of the chips and the lock from descriptors, the lock table and the driver. */
#include <fcntl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "probe/claims.h"
#include "probe/fdscan.h"
#include "probe/probe.h"
#include "probe/procfs.h"

/* The end of the list is reserved for processes that hold a chip or lock that no other does. */
enum { ALIKE_HOLDERS_MAX = RECORD_LIST_MAX - 256 };

struct search {
	struct probing *run;
	struct holders_facts *holders;
	struct tpu tpu;
	struct numbers pids;
	struct fd_sighting *sightings;
	uint64_t explained; /* the functions that a listed process holds */
	long left_out;
};

static const struct fd_sighting *sighting_of(const struct search *search, long pid)
{
	static const struct fd_sighting hidden = { .denied = true };

	for (size_t i = 0; i < search->pids.len; i++)
		if (search->pids.items[i] == pid)
			return &search->sightings[i];
	return &hidden;
}

/* NULL if the process cannot be seen, or has gone. */
static struct process *holder(struct search *search, long pid)
{
	struct processes *processes = &search->holders->processes;
	struct process *known = processes_find(*processes, pid);
	struct process process = { .descriptors_seen = !sighting_of(search, pid)->denied };

	if (known)
		return known;
	if (pid < 1 || processes->len == RECORD_LIST_MAX || proc_describe(pid, &process) < 0)
		return NULL;
	*list_add(processes) = process;
	return &processes->items[processes->len - 1];
}

static void note_sighting(struct search *search, long pid, const struct fd_sighting *sighting)
{
	/* If it has another VFIO group open, as a hypervisor does, the device is that group's. */
	bool vfio_device = sighting->vfio_device && !sighting->other_vfio_group;
	bool holds = sighting->functions || vfio_device;
	bool has_room = search->holders->processes.len < ALIKE_HOLDERS_MAX ||
	                sighting->functions & ~search->explained;
	struct process *process = holds && has_room ? holder(search, pid) : NULL;

	search->left_out += holds && !has_room;
	search->holders->unreadable += sighting->denied;
	if (sighting->error)
		fs_failed(proc_path(pid, "fd"), sighting->error);
	if (!process)
		return;
	search->explained |= sighting->functions;
	process->vfio_device = vfio_device;
	process->nodes_deleted = sighting->deleted;
	for (size_t i = 0; i < search->tpu.functions.len && i < FDSCAN_FUNCTIONS_MAX; i++)
		if (sighting->functions >> i & 1)
			strings_add_once(&process->nodes,
			                 search->tpu.functions.items[i].binding->node);
}

static const char *accel_attribute(const struct binding *binding, const char *name)
{
	return fs_line(format("/sys/class/accel/%s/%s", path_base(binding->node), name));
}

static struct strings nodes_in_use(const struct tpu *tpu)
{
	struct strings nodes = { 0 };

	foreach (function, tpu->functions) {
		const struct binding *binding = function->binding;
		const char *count = "";

		if (is_vfio_node(binding->node))
			count = fs_line(format("/sys/bus/pci/devices/%s/enable", binding->address));
		else if (*binding->node)
			count = accel_attribute(binding, "is_device_owned");
		if (parse_number(count, 10) > 0)
			strings_add_once(&nodes, binding->node);
	}
	return nodes;
}

/* The driver numbers its owner in the host's PID namespace, which means nothing in a container. */
static void note_driver_owners(struct search *search)
{
	if (search->run->facts->platform.container && !search->run->facts->subject.own_root)
		return;
	foreach (function, search->tpu.functions) {
		const char *node = function->binding->node;

		if (is_vfio_node(node) || !strings_contain(search->holders->busy_nodes, node))
			continue;

		long pid = parse_number(accel_attribute(function->binding, "device_owner"), 10);
		struct process *process =
			sighting_of(search, pid)->denied ? holder(search, pid) : NULL;

		if (process)
			strings_add_once(&process->nodes, node);
	}
}

static void note_locker(struct search *search, long pid)
{
	struct process *process = holder(search, pid);

	search->holders->lock_held = true;
	if (process)
		process->holds_lock = true;
}

/* F_GETLK takes no lock, and sees holders in every PID namespace. Returns whether it could ask. */
static bool ask_lock(struct search *search, const char *path)
{
	CLEANUP(fs_close) int fd = fs_open(path);
	struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET };

	if (fd < 0 || fcntl(fd, F_GETLK, &lock) < 0)
		return false;
	if (lock.l_type != F_UNLCK)
		note_locker(search, search->holders->foreign_pids ? UNSEEN : lock.l_pid);
	return true;
}

static void read_lock_table(struct search *search, const struct stat *file)
{
	CLEANUP(lines_close) struct lines lines;
	const char *inode = format(":%lu ", (unsigned long)file->st_ino), *line;
	const char *id = format("%02x:%02x:%lu", major(file->st_dev), minor(file->st_dev),
	                        (unsigned long)file->st_ino);
	struct proc_lock lock;

	lines_open(&lines, "/proc/locks");
	while ((line = lines_next(&lines))) {
		if (!contains(line, inode) || proc_parse_lock(line, &lock) < 0)
			continue;
		/*
		 * On overlayfs and btrfs the table shows another device number, so also accept a
		 * process that has the lock file open.
		 */
		if (streq(lock.file, id) || sighting_of(search, lock.pid)->lockfile)
			note_locker(search, lock.pid);
	}
}

static void find_locker(struct search *search)
{
	const struct subject_facts *subject = &search->run->facts->subject;
	const char *path = subject->own_root ? proc_path(subject->pid, "root" LOCKFILE) : LOCKFILE;
	struct stat file;

	if (fs_lstat(path, &file) == 0 && S_ISREG(file.st_mode) && !ask_lock(search, path))
		read_lock_table(search, &file);
}

static bool has_hidepid(void)
{
	CLEANUP(lines_close) struct lines lines;
	bool hidden = false;
	const char *line;

	lines_open(&lines, "/proc/self/mounts");
	while ((line = lines_next(&lines)))
		if (contains(line, " /proc proc "))
			hidden = contains(line, "hidepid=") && !contains(line, "hidepid=0") &&
			         !contains(line, "hidepid=off");
	return hidden;
}

enum probe_status probe_holders(struct probing *run)
{
	struct holders_facts *holders = &run->facts->holders;
	struct search search = { .run = run, .holders = holders, .tpu = tpu_find(run->facts) };
	struct strings busy_before = nodes_in_use(&search.tpu);
	long self = proc_self();

	search.pids = proc_list("/proc");
	if (!search.pids.len)
		return probe_end(run, PROBE_ERROR, "no process can be seen; is /proc mounted?");
	search.sightings = fdscan(&search.tpu, search.pids);
	holders->unreadable = 0;
	holders->foreign_pids = self != getpid();
	holders->as_root = geteuid() == 0;
	holders->hidepid = !holders->as_root && has_hidepid();
	for (size_t i = 0; i < search.pids.len; i++) {
		long pid = search.pids.items[i];

		/* tpudoctor may itself have inherited its caller's descriptors. */
		if (pid == run->owner || pid == self)
			continue;
		item_begin(run);
		note_sighting(&search, pid, &search.sightings[i]);
		item_failed(run, ITEM_MATTERS);
	}

	if (search.left_out)
		probe_gap(run, ITEM_MATTERS,
		          format("%ld more processes that hold the same chips, since only %d are "
		                 "listed",
		                 search.left_out, ALIKE_HOLDERS_MAX));
	if (search.tpu.functions.len > FDSCAN_FUNCTIONS_MAX)
		return probe_end(run, PROBE_ERROR, "the host has more than %d TPU functions",
		                 FDSCAN_FUNCTIONS_MAX);

	/*
	 * Count only chips that were busy both before and after the scan. Otherwise a job that
	 * started or ended meanwhile would look like a hidden holder.
	 */
	struct strings busy_after = nodes_in_use(&search.tpu);

	foreach (node, busy_after)
		if (strings_contain(busy_before, *node))
			strings_add(&holders->busy_nodes, *node);
	note_driver_owners(&search);
	find_locker(&search);
	holders->claimed_chips =
		chips_listed(claims_among(chips_as_set(numbers_below(search.tpu.chips))));
	return PROBE_OK;
}

/* Searches every process's descriptors for chips, in several threads. */
#include "probe/fdscan.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* The threads must not allocate from the pool, and each writes only to its own sightings. */

enum { THREADS_MAX = 8, PIDS_PER_THREAD = 32, TARGET_MAX = 128 };

#define DELETED " (deleted)"

struct scan {
	const struct tpu *tpu;
	struct numbers pids;
	struct fd_sighting *sightings;
	atomic_size_t next;
};

static void note_failure(struct fd_sighting *sighting, int error)
{
	if (error == EACCES || error == EPERM)
		sighting->denied = true;
	else if (error != ENOENT && error != ESRCH)
		sighting->error = error;
}

static bool is_common_device(const char *target)
{
	static const char *const prefixes[] = { "/dev/null",       "/dev/pts/",   "/dev/shm/",
		                                "/dev/tty",        "/dev/ptmx",   "/dev/zero",
		                                "/dev/urandom",    "/dev/fuse",   "/dev/nvidia",
		                                "/dev/hugepages/", VFIO_CONTAINER };

	foreach_array (prefix, prefixes)
		if (has_prefix(target, *prefix))
			return true;
	return false;
}

/* A container can give a node any name, so the device number decides where it is known. */
static bool is_node_of(const struct binding *binding, const char *target, const struct stat *device)
{
	if (streq(target, binding->device_node))
		return true;
	if (binding->major == UNSEEN)
		return streq(target, binding->node);
	return S_ISCHR(device->st_mode) && major(device->st_rdev) == binding->major &&
	       minor(device->st_rdev) == binding->minor;
}

static void note_device(const struct tpu *tpu, int dir, const char *name, const char *target,
                        struct fd_sighting *sighting)
{
	struct stat link, device;
	bool ours = false;

	/* Only paths under /dev get this far: stat() on a dead mount would hang. */
	if (fstatat(dir, name, &link, AT_SYMLINK_NOFOLLOW) < 0 ||
	    fstatat(dir, name, &device, 0) < 0) {
		note_failure(sighting, errno);
		return;
	}
	for (size_t i = 0; i < tpu->functions.len && i < FDSCAN_FUNCTIONS_MAX; i++) {
		const struct binding *binding = tpu->functions.items[i].binding;
		/* The link's mode shows how it was opened. Only writers own an accel node. */
		mode_t holding = is_vfio_node(binding->node) ? S_IRUSR | S_IWUSR : S_IWUSR;

		if (!is_node_of(binding, target, &device))
			continue;
		ours = true;
		if (link.st_mode & holding) {
			sighting->functions |= UINT64_C(1) << i;
			sighting->deleted |= device.st_nlink == 0;
		}
	}
	sighting->other_vfio_group |= !ours && is_vfio_node(target);
}

static void note_descriptor(const struct tpu *tpu, int dir, const char *name,
                            struct fd_sighting *sighting)
{
	char target[TARGET_MAX];
	ssize_t len = readlinkat(dir, name, target, sizeof(target) - 1);

	if (len < 0) {
		note_failure(sighting, errno);
		return;
	}
	target[len] = '\0';
	if (has_suffix(target, DELETED))
		target[(size_t)len - strlen(DELETED)] = '\0';
	if (streq(target, "anon_inode:[vfio-device]"))
		sighting->vfio_device = true;
	else if (streq(target, LOCKFILE))
		sighting->lockfile = true;
	else if (has_prefix(target, "/dev/") && !is_common_device(target))
		note_device(tpu, dir, name, target, sighting);
}

static const char *next_name(DIR *dir, struct fd_sighting *sighting)
{
	const struct dirent *entry;

	for (errno = 0; (entry = readdir(dir)); errno = 0)
		if (entry->d_name[0] != '.')
			return entry->d_name;
	if (errno)
		note_failure(sighting, errno);
	return NULL;
}

/* Returns whether any descriptor could be read. */
static bool scan_table(const struct tpu *tpu, const char *path, struct fd_sighting *sighting)
{
	DIR *dir = opendir(path);
	bool any = false;

	sighting->denied = false;
	if (!dir) {
		note_failure(sighting, errno);
		return false;
	}
	for (const char *name; !sighting->denied && (name = next_name(dir, sighting)); any = true)
		note_descriptor(tpu, dirfd(dir), name, sighting);
	closedir(dir);
	return any && !sighting->denied;
}

/* Once the main thread has exited, only the other threads show the descriptors. */
static void scan_other_thread(const struct tpu *tpu, long pid, struct fd_sighting *sighting)
{
	char path[TARGET_MAX];

	snprintf(path, sizeof(path), "/proc/%ld/task", pid);

	DIR *dir = opendir(path);

	if (!dir) {
		note_failure(sighting, errno);
		return;
	}
	for (const char *name; (name = next_name(dir, sighting));) {
		long thread = parse_number(name, 10);

		if (thread == pid)
			continue;
		snprintf(path, sizeof(path), "/proc/%ld/task/%ld/fd", pid, thread);
		if (scan_table(tpu, path, sighting) || sighting->denied)
			break;
	}
	closedir(dir);
}

static void *scan_processes(void *argument)
{
	struct scan *scan = argument;
	char path[TARGET_MAX];

	for (size_t i; (i = atomic_fetch_add(&scan->next, 1)) < scan->pids.len;) {
		snprintf(path, sizeof(path), "/proc/%ld/fd", scan->pids.items[i]);
		if (!scan_table(scan->tpu, path, &scan->sightings[i]))
			scan_other_thread(scan->tpu, scan->pids.items[i], &scan->sightings[i]);
	}
	return NULL;
}

static size_t thread_count(size_t pids)
{
	cpu_set_t cpus;
	size_t count = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? (size_t)CPU_COUNT(&cpus)
	                                                              : THREADS_MAX;

	if (count > pids / PIDS_PER_THREAD)
		count = pids / PIDS_PER_THREAD;
	return count < THREADS_MAX ? count : THREADS_MAX;
}

struct fd_sighting *fdscan(const struct tpu *tpu, struct numbers pids)
{
	struct scan scan = { tpu, pids, pool_alloc(pids.len * sizeof(struct fd_sighting)), 0 };
	pthread_t helpers[THREADS_MAX];
	size_t started = 0;

	while (started + 1 < thread_count(pids.len) &&
	       pthread_create(&helpers[started], NULL, scan_processes, &scan) == 0)
		started++;
	scan_processes(&scan);
	while (started)
		pthread_join(helpers[--started], NULL);
	return scan.sightings;
}

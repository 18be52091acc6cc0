/* Checks access to the nodes and the lock file without opening one, which could take a chip. */
#include <errno.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/fs.h"
#include "model/chips.h"
#include "probe/identity.h"
#include "probe/probe.h"

static struct node look_at(const struct subject_facts *subject, const char *path)
{
	struct node node = { .path = path,
		             .major = UNSEEN,
		             .minor = UNSEEN,
		             .mode = UNSEEN,
		             .uid = UNSEEN,
		             .gid = UNSEEN };
	struct stat status;
	int result = fs_stat(path, &status);

	/* If its directory cannot be searched, assume that the node exists but cannot be opened. */
	node.exists = result == 0 || result == -EACCES;
	node.is_device = result == -EACCES || S_ISCHR(status.st_mode);
	if (result < 0)
		return node;
	node.major = major(status.st_rdev);
	node.minor = minor(status.st_rdev);
	node.mode = status.st_mode & ALLPERMS;
	node.uid = status.st_uid;
	node.gid = status.st_gid;
	node.owner = user_name(node.uid);
	node.group = group_name(node.gid);
	node.can_open = subject_may(subject, path, R_OK | W_OK);
	return node;
}

enum probe_status probe_nodes(struct probing *run)
{
	struct tpu tpu = tpu_find(run->facts);
	struct strings paths = tpu_nodes(&tpu);

	if (paths.len && is_vfio_node(paths.items[0]))
		strings_add(&paths, VFIO_CONTAINER);
	foreach (path, paths) {
		item_begin(run);
		*list_add(&run->facts->nodes.nodes) = look_at(&run->facts->subject, *path);
		run->facts->nodes.nodes.len -= item_failed(run, ITEM_MATTERS);
	}
	return PROBE_OK;
}

static enum entry_kind kind_of(mode_t mode)
{
	if (S_ISREG(mode))
		return ENTRY_FILE;
	if (S_ISDIR(mode))
		return ENTRY_DIRECTORY;
	return S_ISLNK(mode) ? ENTRY_LINK : ENTRY_OTHER;
}

enum probe_status probe_lockfile(struct probing *run)
{
	const struct subject_facts *subject = &run->facts->subject;
	struct lockfile_facts *lockfile = &run->facts->lockfile;
	struct stat status;

	lockfile->protected_regular = parse_number(fs_line("/proc/sys/fs/protected_regular"), 10);
	lockfile->tmp_exists = fs_stat("/tmp", &status) == 0 && S_ISDIR(status.st_mode);
	lockfile->tmp_uid = status.st_uid;
	lockfile->tmp_mode = status.st_mode & ALLPERMS;
	lockfile->tmp_writable = subject_may(subject, "/tmp", W_OK | X_OK);
	lockfile->kind = ENTRY_ABSENT;
	if (fs_lstat(LOCKFILE, &status) < 0)
		return PROBE_OK;
	lockfile->kind = kind_of(status.st_mode);
	lockfile->uid = status.st_uid;
	lockfile->owner = user_name(lockfile->uid);
	lockfile->mode = status.st_mode & ALLPERMS;
	lockfile->accessible = subject_may(subject, LOCKFILE, R_OK | W_OK);
	return PROBE_OK;
}

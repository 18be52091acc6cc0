/* Checks access to the device nodes without opening one, which would take the chip. */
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

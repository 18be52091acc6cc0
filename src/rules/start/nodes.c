/* Checks that the user can open the device nodes of the chips that a program would use. */
#include "finding/advice.h"
#include "knowledge.h"

enum { VFIO_CONTAINER_MAJOR = 10, VFIO_CONTAINER_MINOR = 196, MODE_ALL = 0666, MODE_OWNER = 0600 };

static struct strings needed_nodes(const struct model *m)
{
	struct strings nodes = m->wanted_nodes;

	list_detach(&nodes);
	if (facts_node(m->facts, VFIO_CONTAINER))
		strings_add(&nodes, VFIO_CONTAINER);
	return nodes;
}

static struct binding expected_device(const struct model *m, const char *path)
{
	foreach (function, m->tpu.functions)
		if (streq(function->binding->node, path))
			return *function->binding;
	return (struct binding){ .major = VFIO_CONTAINER_MAJOR, .minor = VFIO_CONTAINER_MINOR };
}

static bool is_right_device(const struct model *m, const struct node *node)
{
	struct binding expected = expected_device(m, node->path);

	if (!node->exists || !node->is_device)
		return false;
	/* gVisor numbers devices in its own way. */
	if (m->facts->platform.gvisor || expected.major == UNSEEN || node->major == UNSEEN)
		return true;
	return node->major == expected.major && node->minor == expected.minor;
}

static struct strings bad_nodes(const struct model *m, bool only_absent)
{
	struct strings needed = needed_nodes(m), bad = { 0 };

	foreach (path, needed) {
		const struct node *node = facts_node(m->facts, *path);

		if (node && (only_absent ? !node->exists : !is_right_device(m, node)))
			strings_add(&bad, *path);
	}
	return bad;
}

void check_container(const struct model *m, struct finding *f)
{
	struct strings absent = bad_nodes(m, true);

	if (!m->facts->platform.container || !absent.len)
		return;
	if (container_share(m) < m->tpu.chips && !m->visible_chips.len)
		raise_finding(f, SEV_ERROR,
		              "TPU_CHIPS_PER_HOST_BOUNDS says that this container has %ld of the "
		              "host's %s, but its device nodes do not match that.",
		              container_share(m), words_count(m->tpu.chips, "chip"));
	else
		raise_finding(f, SEV_ERROR, "The host has %s, but this container was not given %s.",
		              words_count(m->tpu.chips, "chip"), words_names(absent));
	if (m->facts->platform.kubernetes) {
		fix_summary(f, "Request the chips in the Pod spec, for this container.");
		advise_pod_chips(m, f);
	} else {
		advise_container_restart(m, f,
		                         "Start the container again with docker's flags for TPUs.");
		if (!m->hosted_notebook)
			fix_note(f,
			         "Instead of --privileged, you can give each of these nodes with a "
			         "--device of its own: %s.",
			         words_names(needed_nodes(m)));
	}
}

/* A restored node is never more open than the ones beside it. */
static long mode_for(const struct model *m, const char *path)
{
	if (streq(path, VFIO_CONTAINER))
		return MODE_ALL;
	foreach (node, m->facts->nodes.nodes)
		if (!streq(node->path, VFIO_CONTAINER) && is_right_device(m, node) &&
		    node->mode == MODE_ALL)
			return MODE_ALL;
	return MODE_OWNER;
}

static void advise_restoring(const struct model *m, struct finding *f, struct strings paths)
{
	struct strings closed = { 0 };

	fix_summary(f, "Create %s again. A reboot would do the same.",
	            paths.len == 1 ? "it" : "them");
	if (strings_contain(paths, VFIO_CONTAINER))
		fix_step(m, f, ACT_MAKE_VFIO_DIR, NO_ARGS);
	foreach (path, paths) {
		struct binding expected = expected_device(m, *path);

		if (expected.major == UNSEEN)
			continue;
		fix_step(m, f, ACT_RESTORE_NODE,
		         STRINGS(*path, format("%ld", expected.major),
		                 format("%ld", expected.minor),
		                 format("%lo", (unsigned long)mode_for(m, *path))));
		if (mode_for(m, *path) == MODE_OWNER && m->facts->subject.uid != 0)
			strings_add(&closed, *path);
	}
	advise_grant(m, f, closed);
}

void check_device_node_missing(const struct model *m, struct finding *f)
{
	struct strings bad = bad_nodes(m, false), absent = bad_nodes(m, true);

	if (!bad.len || (m->facts->platform.container && absent.len))
		return;
	if (absent.len)
		raise_finding(f, SEV_ERROR, "The driver is bound, but %s %s missing.",
		              words_names(absent), absent.len == 1 ? "is" : "are");
	foreach (path, bad) {
		const struct node *node = facts_node(m->facts, *path);
		struct binding expected = expected_device(m, *path);

		if (node->exists && !node->is_device)
			raise_finding(f, SEV_ERROR, "%s is not a character device.", *path);
		else if (node->exists)
			raise_finding(f, SEV_ERROR,
			              "%s is device %ld:%ld, and the kernel has it as %ld:%ld.",
			              *path, node->major, node->minor, expected.major,
			              expected.minor);
	}
	advise_restoring(m, f, bad);
}

void check_permission(const struct model *m, struct finding *f)
{
	struct strings needed = needed_nodes(m), closed = { 0 };
	const struct node *example = NULL;
	bool all_roots = true;

	foreach (path, needed) {
		const struct node *node = facts_node(m->facts, *path);

		if (!node || node->can_open || !is_right_device(m, node))
			continue;
		strings_add(&closed, *path);
		all_roots &= node->uid == 0 || node->uid == m->facts->subject.uid;
		example = example ? example : node;
	}
	if (!example)
		return;
	raise_finding(f, SEV_ERROR, "%s cannot open %s for reading and writing.",
	              m->facts->subject.user, words_names(closed));
	if (example->mode == UNSEEN) {
		fix_summary(f, "Let users enter %s: it should have mode 0755.",
		            path_dir(example->path));
		return;
	}
	add_evidence(
		f,
		"%s has mode %04lo and belongs to %s:%s. On the TPU images a udev rule sets 0666.",
		example->path, (unsigned long)example->mode, example->owner, example->group);
	if (all_roots) {
		fix_summary(f, "Give the nodes to %s, which lasts until the next boot.",
		            m->facts->subject.user);
		advise_grant(m, f, closed);
	} else {
		fix_summary(
			f,
			"Open the nodes to all users, as the TPU images do, until the next boot.");
		fix_step(m, f, ACT_OPEN_NODES, closed);
	}
}

void advise_logged_node(const struct model *m, struct finding *f)
{
	const char *index = log_value(f, "index"), *group = log_value(f, "group");

	if (index)
		fix_step(m, f, ACT_OPEN_NODES, STRINGS(format("/dev/accel%s", index)));
	else if (group)
		fix_step(m, f, ACT_OPEN_NODES, STRINGS(format("/dev/vfio/%s", group)));
	fix_note(f, "The other chips' nodes likely need the same.");
}

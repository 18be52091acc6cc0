/* Whether the subject can reach the nodes of the chips that it would use. */
#include "rules/advice.h"
#include "rules/catalogue.h"
#include "rules/place.h"

enum { VFIO_CONTAINER_MAJOR = 10, VFIO_CONTAINER_MINOR = 196, MODE_ALL = 0666, MODE_OWNER = 0600 };

static struct strings needed_nodes(const struct inquiry *q)
{
	struct strings nodes = wanted_nodes(q);

	if (facts_node(q->facts, VFIO_CONTAINER))
		strings_add(&nodes, VFIO_CONTAINER);
	return nodes;
}

static struct binding expected_device(const struct inquiry *q, const char *path)
{
	foreach (function, q->tpu.functions)
		if (streq(function->binding->node, path))
			return *function->binding;
	return (struct binding){ .major = VFIO_CONTAINER_MAJOR, .minor = VFIO_CONTAINER_MINOR };
}

static bool is_right_device(const struct inquiry *q, const struct node *node)
{
	struct binding expected = expected_device(q, node->path);

	if (!node->exists || !node->is_device)
		return false;
	/* gVisor numbers devices in its own way. */
	if (q->facts->platform.gvisor || expected.major == UNSEEN || node->major == UNSEEN)
		return true;
	return node->major == expected.major && node->minor == expected.minor;
}

static struct strings bad_nodes(const struct inquiry *q, bool only_absent)
{
	struct strings needed = needed_nodes(q), bad = { 0 };

	foreach (path, needed) {
		const struct node *node = facts_node(q->facts, *path);

		if (node && (only_absent ? !node->exists : !is_right_device(q, node)))
			strings_add(&bad, *path);
	}
	return bad;
}

static void judge_container(struct inquiry *q)
{
	struct strings absent = bad_nodes(q, true);

	if (!q->facts->platform.container || !absent.len)
		return;
	found(q, SEV_ERROR, "The host has %s, but this container was not given %s.",
	      words_count(q->tpu.chips, "chip"), words_names(absent));
	if (q->facts->platform.kubernetes) {
		fix_summary(q,
		            "Request all of the node's chips in the Pod spec, for this container.");
		advise_pod_chips(q);
	} else {
		advise_container_restart(q,
		                         "Start the container again with docker's flags for TPUs.");
		if (!hosted_notebook(q))
			fix_note(q, "In place of --privileged, a --device for each of %s will do.",
			         words_names(needed_nodes(q)));
	}
}

/* A restored node is never more open than the ones beside it. */
static long mode_for(const struct inquiry *q, const char *path)
{
	if (streq(path, VFIO_CONTAINER))
		return MODE_ALL;
	foreach (node, q->facts->nodes.nodes)
		if (!streq(node->path, VFIO_CONTAINER) && is_right_device(q, node) &&
		    node->mode == MODE_ALL)
			return MODE_ALL;
	return MODE_OWNER;
}

static void advise_restoring(struct inquiry *q, struct strings paths)
{
	struct strings closed = { 0 };

	fix_summary(q, "Create %s again. A reboot would do the same.",
	            paths.len == 1 ? "it" : "them");
	if (strings_contain(paths, VFIO_CONTAINER))
		fix_step(q, ACT_MAKE_VFIO_DIR, NO_ARGS);
	foreach (path, paths) {
		struct binding expected = expected_device(q, *path);

		if (expected.major == UNSEEN)
			continue;
		fix_step(q, ACT_RESTORE_NODE,
		         STRINGS(*path, format("%ld", expected.major),
		                 format("%ld", expected.minor),
		                 format("%lo", (unsigned long)mode_for(q, *path))));
		if (mode_for(q, *path) == MODE_OWNER && q->facts->subject.uid != 0)
			strings_add(&closed, *path);
	}
	advise_grant(q, closed);
}

static void judge_missing(struct inquiry *q)
{
	struct strings bad = bad_nodes(q, false), absent = bad_nodes(q, true);

	if (!bad.len || (q->facts->platform.container && absent.len))
		return;
	if (absent.len)
		found(q, SEV_ERROR, "The driver is bound, but %s %s missing.", words_names(absent),
		      absent.len == 1 ? "is" : "are");
	foreach (path, bad) {
		const struct node *node = facts_node(q->facts, *path);
		struct binding expected = expected_device(q, *path);

		if (node->exists && !node->is_device)
			found(q, SEV_ERROR, "%s is not a character device.", *path);
		else if (node->exists)
			found(q, SEV_ERROR,
			      "%s is device %ld:%ld, and the kernel has it as %ld:%ld.", *path,
			      node->major, node->minor, expected.major, expected.minor);
	}
	advise_restoring(q, bad);
}

static void judge_permission(struct inquiry *q)
{
	struct strings needed = needed_nodes(q), closed = { 0 };
	const struct node *example = NULL;
	bool all_roots = true;

	foreach (path, needed) {
		const struct node *node = facts_node(q->facts, *path);

		if (!node || node->can_open || !is_right_device(q, node))
			continue;
		strings_add(&closed, *path);
		all_roots &= node->uid == 0 || node->uid == q->facts->subject.uid;
		example = example ? example : node;
	}
	if (!example)
		return;
	found(q, SEV_ERROR, "%s cannot open %s for reading and writing.", q->facts->subject.user,
	      words_names(closed));
	if (example->mode == UNSEEN) {
		fix_summary(q, "Let users enter %s: it should have mode 0755.",
		            path_dir(example->path));
		return;
	}
	evidence(q,
	         "%s has mode %04lo and belongs to %s:%s. On the TPU images a udev rule sets 0666.",
	         example->path, (unsigned long)example->mode, example->owner, example->group);
	if (all_roots) {
		fix_summary(q, "Give the nodes to %s, which lasts until the next boot.",
		            q->facts->subject.user);
		advise_grant(q, closed);
	} else {
		fix_summary(
			q,
			"Open the nodes to all users, as the TPU images do, until the next boot.");
		fix_step(q, ACT_OPEN_NODES, closed);
	}
}

static void advise_logged_node(struct inquiry *q)
{
	const char *index = log_value(q, "index"), *group = log_value(q, "group");

	if (index)
		fix_step(q, ACT_OPEN_NODES, STRINGS(format("/dev/accel%s", index)));
	else if (group)
		fix_step(q, ACT_OPEN_NODES, STRINGS(format("/dev/vfio/%s", group)));
	fix_note(q, "The other chips' nodes likely need the same.");
}

static const struct rule rules[] = {
	{
		.id = "container-no-devices",
		.title = "this container was not given the TPU",
		.severity = SEV_ERROR,
		.about =
			"sysfs shows the host's chips in any container, but their nodes have to be "
			"passed in: by docker's flags, or by a Pod's request for google.com/tpu.",
		.needs = SECTION(PLATFORM) | SECTION(NODES),
		.traits = LOCAL_TPU,
		.judge = judge_container,
	},
	{
		.id = "device-node-missing",
		.title = "a device node is missing or wrong",
		.severity = SEV_ERROR,
		.about = "The driver has the chip, but its node or /dev/vfio/vfio is absent from "
			 "/dev, or is some other file. From v5e on there is no /dev/accel*, which "
			 "is normal.",
		.needs = SECTION(PLATFORM) | SECTION(NODES),
		.traits = LOCAL_TPU | PASSING,
		.follows = "container-no-devices kernel-lacks-driver driver-not-bound",
		.judge = judge_missing,
		.advice =
			"Find out whether the driver, the container or only the node is at fault.",
		.advise = advise_check,
	},
	{
		.id = "device-permission",
		.title = "this user may not open the device nodes",
		.severity = SEV_ERROR,
		.about = "Modes, groups or ACLs keep the user out (\"Permission denied\"). "
			 "\"Operation not permitted\" on /dev/accel* is another matter: it means "
			 "busy.",
		.needs = SECTION(NODES),
		.traits = LOCAL_TPU | PASSING,
		.judge = judge_permission,
		.advice = "Open the nodes to users, as the udev rule of the TPU images does.",
		.advise = advise_logged_node,
	},
};

RULE_GROUP(node_rules, AREA_NODES, rules);

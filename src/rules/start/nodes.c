/* Whether the subject can reach the nodes of the chips that it would use. */
#include "finding/advice.h"
#include "rules/sources.h"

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

static void check_container(const struct model *m, struct finding *f)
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

static const struct rule container_no_devices = {
	.id = "container-no-devices",
	.title = "this container was not given the TPU",
	.area = AREA_NODES,
	.severity = SEV_ERROR,
	.about = "sysfs shows the host's chips in any container, but their nodes have to be "
		 "passed in: by docker's flags, or by a Pod's request for google.com/tpu.",
	.sign = "it works outside the container",
	.sources = CLOUD_DOCS("tpu/docs/run-in-container")
		CLOUD_DOCS("kubernetes-engine/docs/concepts/tpus"),
	.needs = SECTION(PLATFORM) | SECTION(NODES),
	.traits = NEEDS_LOCAL_TPU | AWAITED,
	.check[ON_HOST] = check_container,
};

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

static void check_missing(const struct model *m, struct finding *f)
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

static const struct message device_node_missing_messages[] = {
	{ "accel-absent", "open(/dev/accel{index#}): No such",
	  .meaning = "/dev/accel{index} is not there.",
	  .candidates =
	          "container-no-devices device-node-missing kernel-lacks-driver driver-not-bound",
	  .source = USERS_LOGS, .example = "open(/dev/accel«0»): No such file or directory",
	  .near_miss = { "accel0", "nvidia0" } },
	{ "vfio-absent", "open(/dev/vfio/{group}): No such",
	  .meaning = "/dev/vfio/{group} is not there.",
	  .candidates = "container-no-devices device-node-missing driver-not-bound iommu-off",
	  .source = SEEN_ON_REAL_KERNEL,
	  .example = "open(/dev/vfio/«3»): No such device or address",
	  .near_miss = { "vfio/3", "dri/card0" } },
	{ "accel-absent-older", "Couldn't open device: /dev/accel{index#} (No such",
	  .meaning = "/dev/accel{index} is not there.",
	  .candidates =
	          "container-no-devices device-node-missing kernel-lacks-driver driver-not-bound",
	  .source = USERS_LOGS,
	  .example = "Couldn't open device: /dev/accel«1» (No such file or directory)",
	  .near_miss = { "accel1", "apex_0" } },
	{ "vfio-absent-errno", "open(/dev/vfio/{group}): {errno#}: No such", .source = USERS_LOGS,
	  .example = "open(/dev/vfio/«1»): «2»: No such", .near_miss = { "open", "other" } },
	{ "accel-absent-errno", "open(/dev/accel{index#}): {errno#}: No such", .source = USERS_LOGS,
	  .example = "open(/dev/accel«0»): «2»: No such", .near_miss = { "accel", "other" } },
};

static const struct rule device_node_missing = {
	.id = "device-node-missing",
	.title = "a device node is missing or wrong",
	.area = AREA_NODES,
	.severity = SEV_ERROR,
	.about = "The driver has the chip, but its node or /dev/vfio/vfio is absent from "
		 "/dev, or is some other file. From v5e on there is no /dev/accel*, which "
		 "is normal.",
	.sign = "the chip has a driver, and its node is not in /dev",
	.sources = ACCEL_DRIVER SEEN_ON_REAL_KERNEL,
	.needs = SECTION(PLATFORM) | SECTION(NODES),
	.traits = NEEDS_LOCAL_TPU | GONE_IF_HOST_IS_CLEAR | AWAITED,
	.follows = "container-no-devices kernel-lacks-driver driver-not-bound",
	.check[ON_HOST] = check_missing,
	.advice = "Find out whether the driver, the container or only the node is at fault.",
	.advise = advise_check,
	.messages = MESSAGES(device_node_missing_messages),
};

static void check_permission(const struct model *m, struct finding *f)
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

static void advise_logged_node(const struct model *m, struct finding *f)
{
	const char *index = log_value(f, "index"), *group = log_value(f, "group");

	if (index)
		fix_step(m, f, ACT_OPEN_NODES, STRINGS(format("/dev/accel%s", index)));
	else if (group)
		fix_step(m, f, ACT_OPEN_NODES, STRINGS(format("/dev/vfio/%s", group)));
	fix_note(f, "The other chips' nodes likely need the same.");
}

static const struct message device_permission_messages[] = {
	{ "accel-denied", "open(/dev/accel{index#}): Permission denied",
	  .meaning = "This user may not open /dev/accel{index}.", .source = CUSTOM_IMAGE_GUIDE,
	  .example = "open(/dev/accel«2»): Permission denied", .near_miss = { "accel2", "kvm" } },
	{ "vfio-denied", "open(/dev/vfio/{group}): Permission denied",
	  .meaning = "This user may not open /dev/vfio/{group}.", .source = SEEN_ON_REAL_KERNEL,
	  .example = "open(/dev/vfio/«vfio»): Permission denied",
	  .near_miss = { "vfio/vfio", "kvm" } },
	{ "accel-denied-older", "Couldn't open device: /dev/accel{index#} (Permission denied)",
	  .meaning = "This user may not open /dev/accel{index}.", .source = CUSTOM_IMAGE_GUIDE,
	  .example = "Couldn't open device: /dev/accel«1» (Permission denied)",
	  .near_miss = { "accel1", "apex_0" } },
	{ "vfio-denied-errno", "open(/dev/vfio/{group}): {errno#}: Permission denied",
	  .source = USERS_LOGS, .example = "open(/dev/vfio/«1»): «13»: Permission denied",
	  .near_miss = { "Permission", "other" } },
	{ "accel-denied-errno", "open(/dev/accel{index#}): {errno#}: Permission denied",
	  .source = USERS_LOGS, .example = "open(/dev/accel«0»): «13»: Permission denied",
	  .near_miss = { "Permission", "other" } },
};

static const struct rule device_permission = {
	.id = "device-permission",
	.title = "this user may not open the device nodes",
	.area = AREA_NODES,
	.severity = SEV_ERROR,
	.about = "Modes, groups or ACLs keep the user out (\"Permission denied\"). "
		 "\"Operation not permitted\" on /dev/accel* is another matter: it means "
		 "busy.",
	.sources = CUSTOM_IMAGE_GUIDE SEEN_ON_REAL_KERNEL,
	.needs = SECTION(NODES),
	.traits = NEEDS_LOCAL_TPU | GONE_IF_HOST_IS_CLEAR,
	.check[ON_HOST] = check_permission,
	.advice = "Open the nodes to users, as the udev rule of the TPU images does.",
	.advise = advise_logged_node,
	.messages = MESSAGES(device_permission_messages),
};

const struct rule *const node_rules[] = { &container_no_devices, &device_node_missing,
	                                  &device_permission, NULL };

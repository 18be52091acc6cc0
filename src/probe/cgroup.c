/* Reads a process's service, container and Pod from its control group's path. */
#include <string.h>

#include "probe/procfs.h"

enum { CONTAINER_ID_LEN = 64, SHORT_ID_LEN = 12 };

static const char *container_id(const char *component)
{
	const char *name = str_until(component, ".");
	const char *id = strrchr(name, '-') ? strrchr(name, '-') + 1 : name;

	if (strlen(id) != CONTAINER_ID_LEN || !made_of(id, HEX_DIGITS))
		return NULL;
	return str_slice(id, SHORT_ID_LEN);
}

static enum container_runtime runtime_of(const char *path)
{
	if (contains(path, "kubepods") || contains(path, "cri-containerd") ||
	    contains(path, "crio-"))
		return RUNTIME_CRI;
	return contains(path, "libpod") ? RUNTIME_PODMAN : RUNTIME_DOCKER;
}

/* Returns the Pod's UID. The name of a systemd slice has underscores in place of its hyphens. */
static const char *pod_uid(const char *component)
{
	const char *at = strstr(component, "-pod");
	const char *uid = at ? at + strlen("-pod") : after_prefix(component, "pod");

	return uid ? str_replace(str_until(uid, "."), "_", "-") : NULL;
}

static void parse_path(const char *path, struct placement *placement)
{
	struct strings components = str_words(path, "/");

	foreach (component, components) {
		if (container_id(*component)) {
			placement->container = container_id(*component);
			placement->runtime = runtime_of(path);
			placement->unit = "";
			return;
		}
		if (contains(path, "kubepods") && pod_uid(*component))
			placement->pod = pod_uid(*component);
		else if (has_prefix(*component, "user@"))
			placement->user_unit = true;
		else if (has_suffix(*component, ".service"))
			placement->unit = *component;
	}
}

void proc_parse_cgroup(const char *text, struct placement *placement)
{
	struct strings lines = str_words(text, "\n");

	*placement = (struct placement){ "", false, "", RUNTIME_NONE, "", "" };
	foreach (line, lines)
		if (!*placement->container && strchr(*line, '/'))
			parse_path(strchr(*line, '/'), placement);
	placement->user_unit &= *placement->unit != '\0';
}

/* The kubelet names each Pod's log directory NAMESPACE_NAME_UID. */
static void name_pod(struct placement *placement)
{
	struct strings dirs = fs_names("/var/log/pods");

	foreach (dir, dirs) {
		struct strings parts = str_fields(*dir, '_');

		if (parts.len == 3 && streq(parts.items[2], placement->pod)) {
			placement->pod_namespace = parts.items[0];
			placement->pod = parts.items[1];
			return;
		}
	}
}

struct placement proc_placement(long pid)
{
	struct placement placement;

	proc_parse_cgroup(fs_text(format("/proc/%ld/cgroup", pid), 16 * KIB), &placement);
	if (*placement.pod)
		name_pod(&placement);
	return placement;
}

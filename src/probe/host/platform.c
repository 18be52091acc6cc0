/* Identifies the subject's cloud, sandbox, notebook service and kernel. */
#include <sys/utsname.h>
#include <time.h>

#include "base/fs.h"
#include "probe/probe.h"
#include "probe/procfs.h"

static const char *os_name(struct probing *run)
{
	item_begin(run);

	const char *text = or_else(fs_text("/etc/os-release", 4 * KIB),
	                           fs_text("/usr/lib/os-release", 4 * KIB));

	item_failed(run, ITEM_OPTIONAL);
	return str_unquote(str_join(proc_row(text, "PRETTY_NAME="), " "));
}

static bool has_nvidia_node(void)
{
	/* WSL shows /dev/dxg for every maker's GPU. */
	return fs_exists("/dev/nvidia0") || fs_exists("/dev/nvidiactl") ||
	       (fs_exists("/dev/dxg") && fs_exists("/usr/lib/wsl/lib/libcuda.so.1"));
}

static bool is_set(const struct facts *facts, const char *name)
{
	return !is_empty(facts_variable(facts, name));
}

static bool in_container(const struct facts *facts)
{
	const struct subject_facts *subject = &facts->subject;
	const char *root = subject->own_root ? proc_path(subject->pid, "root") : "/";

	return fs_exists(path_join(root, ".dockerenv")) ||
	       fs_exists(path_join(root, "run/.containerenv")) || *subject->placement.container;
}

enum probe_status probe_platform(struct probing *run)
{
	const struct facts *facts = run->facts;
	struct platform_facts *platform = &run->facts->platform;
	struct utsname system = { 0 };

	uname(&system);
	*platform = (struct platform_facts){
		.time = time(NULL),
		.hostname = str_copy(system.nodename),
		.os = os_name(run),
		.kernel = str_copy(system.release),
		.machine = str_copy(system.machine),
		.google = has_prefix(fs_line("/sys/class/dmi/id/product_name"), "Google"),
		.kubernetes = is_set(facts, "KUBERNETES_SERVICE_HOST"),
		.colab = is_set(facts, "COLAB_RELEASE_TAG") || is_set(facts, "COLAB_TPU_ADDR") ||
		         fs_exists("/var/colab/hostname"),
		.kaggle = is_set(facts, "KAGGLE_KERNEL_RUN_TYPE"),
		.nvidia_node = has_nvidia_node(),
	};

	const char *release = or_else(fs_line("/proc/sys/kernel/osrelease"), platform->kernel);

	platform->wsl = contains(str_lower(release), "microsoft") || contains(release, "WSL");
	platform->gvisor = has_suffix(release, "-gvisor") || streq(release, "4.4.0") ||
	                   fs_exists("/proc/gvisor/kernel_is_gvisor");
	/* Kaggle's images are built on Colab's and keep its marks. */
	platform->colab &= !platform->kaggle;
	platform->container = in_container(facts) || platform->kubernetes || platform->gvisor ||
	                      platform->colab || platform->kaggle;
	return PROBE_OK;
}

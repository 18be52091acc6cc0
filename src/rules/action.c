#include "rules/action.h"

#include <string.h>

#include "base/secrets.h"
#include "base/text.h"
#include "facts/facts.h"
#include "pep/requirement.h"

#define UDEV_RULE "add a udev rule for the nodes, as the TPU images have in /etc/udev/rules.d"

const char libtpu_nightly_links[] =
	"https://storage.googleapis.com/jax-releases/libtpu_releases.html";

/* clang-format off */
static const struct action actions[ACT_COUNT] = {
	[ACT_UNSET] = { "unset-variable", "unset {0}", "import os; os.environ.pop({0p}, None)",
		{ SHAPE_VARIABLE }, RISK_NONE, NULL },
	[ACT_EXPORT] = { "set-variable", "export {0}={1}", "import os; os.environ[{0p}] = {1p}",
		{ SHAPE_VARIABLE, SHAPE_VALUE }, RISK_NONE, NULL },
	[ACT_ACTIVATE_VENV] = { "activate-venv", ". {0}/bin/activate", NULL,
		{ SHAPE_PATH }, RISK_NONE, NULL },
	[ACT_ACTIVATE_CONDA] = { "activate-conda", "conda activate {0}", NULL,
		{ SHAPE_PATH }, RISK_NONE, NULL },

	[ACT_MAKE_VENV] = { "make-venv", "{0} -m venv {1}", NULL,
		{ SHAPE_PYTHON, SHAPE_PATH }, RISK_CHANGES_PACKAGES, NULL },
	[ACT_ENSURE_PIP] = { "ensure-pip", "{sudo}{0} -m ensurepip", NULL,
		{ SHAPE_PYTHON }, RISK_CHANGES_PACKAGES, NULL },
	[ACT_PIP_INSTALL] = { "pip-install", "{sudo}{0} -m pip install {1*}", "%pip install {1*}",
		{ SHAPE_PYTHON, SHAPE_REQUIREMENT }, RISK_CHANGES_PACKAGES, NULL },
	[ACT_PIP_UNINSTALL] = { "pip-uninstall", "{sudo}{0} -m pip uninstall -y {1*}",
		"%pip uninstall -y {1*}",
		{ SHAPE_PYTHON, SHAPE_REQUIREMENT }, RISK_CHANGES_PACKAGES, NULL },
	[ACT_UV_INSTALL] = { "uv-install", "{sudo}uv pip install --python {0} {1*}", NULL,
		{ SHAPE_PYTHON, SHAPE_REQUIREMENT }, RISK_CHANGES_PACKAGES, NULL },
	[ACT_UV_UNINSTALL] = { "uv-uninstall", "{sudo}uv pip uninstall --python {0} {1*}", NULL,
		{ SHAPE_PYTHON, SHAPE_REQUIREMENT }, RISK_CHANGES_PACKAGES, NULL },
	[ACT_APT_INSTALL] = { "apt-install", "{sudo}apt-get install {0*}", NULL,
		{ SHAPE_WORD }, RISK_CHANGES_PACKAGES, NULL },

	[ACT_SHOW_HOLDERS] = { "show-holders", "{sudo}{0} ps", NULL,
		{ SHAPE_SELF }, RISK_NONE, NULL },
	[ACT_SHOW_PROCESS] = { "show-process", "ps -o pid,user,etime,stat,args -p {0}", NULL,
		{ SHAPE_NUMBER }, RISK_NONE, NULL },
	[ACT_END] = { "end-process", "{sudo}kill {0*}", NULL,
		{ SHAPE_PID }, RISK_ENDS_PROCESS, NULL },
	[ACT_END_STOPPED] = { "end-process", "{sudo}kill {0*}; {sudo}kill -CONT {0*}", NULL,
		{ SHAPE_PID }, RISK_ENDS_PROCESS, NULL },
	[ACT_RESUME] = { "resume-process", "{sudo}kill -CONT {0*}", NULL,
		{ SHAPE_PID }, RISK_NONE, NULL },
	[ACT_STOP_SERVICE] = { "stop-service", "{sudo}systemctl stop {0}", NULL,
		{ SHAPE_UNIT }, RISK_ENDS_PROCESS, NULL },
	[ACT_STOP_USER_SERVICE] = { "stop-service", "systemctl --user stop {0}", NULL,
		{ SHAPE_UNIT }, RISK_ENDS_PROCESS, NULL },
	[ACT_STOP_CONTAINER] = { "stop-container", "{sudo}{0} stop {1}", NULL,
		{ SHAPE_ENGINE, SHAPE_WORD }, RISK_ENDS_PROCESS, NULL },
	[ACT_DELETE_POD] = { "delete-pod", "kubectl delete pod --namespace {0} {1}", NULL,
		{ SHAPE_WORD, SHAPE_WORD }, RISK_ENDS_PROCESS, NULL },
	[ACT_REMOVE_LOCKFILE] = { "remove-lockfile", "{sudo}rm -f " LOCKFILE, NULL,
		{ SHAPE_END }, RISK_CHANGES_SYSTEM, NULL },
	[ACT_REMOVE_LOCK_DIR] = { "remove-lockfile", "{sudo}rmdir " LOCKFILE, NULL,
		{ SHAPE_END }, RISK_CHANGES_SYSTEM, NULL },

	[ACT_LOAD_MODULE] = { "load-module", "{sudo}modprobe {0}", NULL,
		{ SHAPE_WORD }, RISK_CHANGES_SYSTEM,
		"name the module in a file under /etc/modules-load.d" },
	[ACT_UNBIND] = { "unbind", "for chip in {0*}; do\n"
		"  echo $chip | {sudo}tee /sys/bus/pci/devices/$chip/driver/unbind\ndone", NULL,
		{ SHAPE_PCI_ADDRESS }, RISK_CHANGES_SYSTEM, "blacklist the other driver" },
	[ACT_BIND_VFIO] = { "bind-vfio", "for chip in {0*}; do\n"
		"  echo vfio-pci | {sudo}tee /sys/bus/pci/devices/$chip/driver_override\n"
		"  echo $chip | {sudo}tee /sys/bus/pci/drivers_probe\ndone", NULL,
		{ SHAPE_PCI_ADDRESS }, RISK_CHANGES_SYSTEM,
		"use an image made for this generation, or `driverctl set-override ADDRESS vfio-pci`" },
	[ACT_ALLOW_UNSAFE_INTERRUPTS] = { "allow-unsafe-interrupts",
		"echo 1 | {sudo}tee " UNSAFE_INTERRUPTS_FILE, NULL,
		{ SHAPE_END }, RISK_CHANGES_SYSTEM,
		"put `options vfio_iommu_type1 allow_unsafe_interrupts=1` in /etc/modprobe.d" },
	[ACT_MAKE_VFIO_DIR] = { "restore-node", "{sudo}mkdir -p /dev/vfio", NULL,
		{ SHAPE_END }, RISK_CHANGES_SYSTEM, NULL },
	[ACT_RESTORE_NODE] = { "restore-node", "{sudo}rm -f {0} && {sudo}mknod -m {3} {0} c {1} {2}",
		NULL, { SHAPE_NODE, SHAPE_NUMBER, SHAPE_NUMBER, SHAPE_NUMBER }, RISK_CHANGES_SYSTEM, NULL },
	[ACT_GRANT_NODES] = { "grant-nodes", "{sudo}chown {0} {1*}\n{sudo}chmod u+rw {1*}", NULL,
		{ SHAPE_WORD, SHAPE_NODE }, RISK_CHANGES_SYSTEM, UDEV_RULE },
	[ACT_OPEN_NODES] = { "open-nodes", "{sudo}chmod a+rw {0*}", NULL,
		{ SHAPE_NODE }, RISK_CHANGES_SYSTEM, UDEV_RULE },

	[ACT_HOLD_PACKAGES] = { "hold-packages", "{sudo}apt-mark hold {0*}", NULL,
		{ SHAPE_KERNEL_PACKAGE }, RISK_CHANGES_SYSTEM, NULL },
	[ACT_PIN_KERNEL] = { "pin-kernel",
		"entry=$({sudo}grep -om1 \"gnulinux-{0}-advanced-[^']*\" /boot/grub/grub.cfg) &&\n"
		"  echo \"GRUB_DEFAULT='gnulinux-advanced-${entry##*-advanced-}>$entry'\" |\n"
		"  {sudo}tee /etc/default/grub.d/99-tpu-kernel.cfg && {sudo}update-grub", NULL,
		{ SHAPE_WORD }, RISK_CHANGES_SYSTEM, NULL },
	[ACT_ENABLE_IOMMU] = { "enable-iommu",
		"v=GRUB_CMDLINE_LINUX_DEFAULT; echo \"$v=\\\"\\$$v intel_iommu=on,sm_on\\\"\" |\n"
		"  {sudo}tee /etc/default/grub.d/99-tpu-iommu.cfg && {sudo}update-grub", NULL,
		{ SHAPE_END }, RISK_CHANGES_SYSTEM, NULL },
	[ACT_REBOOT] = { "reboot", "{sudo}reboot", NULL, { SHAPE_END }, RISK_REBOOT, NULL },

	[ACT_SHARE_DIR] = { "share-directory", "{sudo}install -d -m 1777 {0}", NULL,
		{ SHAPE_SHARED_DIR }, RISK_CHANGES_SYSTEM,
		"put `d " DEFAULT_LOG_DIR " 1777 root root` in a file under /etc/tmpfiles.d" },
	[ACT_ENABLE_HUGEPAGES] = { "enable-hugepages", "echo always | {sudo}tee " HUGEPAGES_FILE, NULL,
		{ SHAPE_END }, RISK_CHANGES_SYSTEM,
		"add transparent_hugepage=always to the kernel's command line" },
	[ACT_RAISE_SOFT_MEMLOCK] = { "raise-memlock", "ulimit -l hard", "import resource as r; "
		"r.setrlimit(r.RLIMIT_MEMLOCK, r.getrlimit(r.RLIMIT_MEMLOCK)[1:] * 2)",
		{ SHAPE_END }, RISK_NONE, NULL },
	[ACT_RAISE_SHELL_MEMLOCK] = { "raise-memlock", "{sudo}prlimit --memlock=unlimited --pid $$",
		"!{sudo}prlimit --memlock=unlimited --pid {__import__('os').getpid()}",
		{ SHAPE_END }, RISK_CHANGES_SYSTEM, NULL },
	[ACT_RAISE_LOGIN_MEMLOCK] = { "raise-memlock",
		"echo '{0} - memlock unlimited' | {sudo}tee -a /etc/security/limits.conf", NULL,
		{ SHAPE_WORD }, RISK_CHANGES_SYSTEM, NULL },
	[ACT_RAISE_SERVICE_MEMLOCK] = { "raise-memlock",
		"{sudo}mkdir -p /etc/systemd/system/{0}.d\n"
		"printf '[Service]\\nLimitMEMLOCK=infinity\\n' |\n"
		"  {sudo}tee /etc/systemd/system/{0}.d/memlock.conf\n"
		"{sudo}systemctl daemon-reload && {sudo}systemctl restart {0}", NULL,
		{ SHAPE_UNIT }, RISK_ENDS_PROCESS, NULL },
	[ACT_GROW_SHM] = { "grow-shm", "{sudo}mount -o remount,size=16G /dev/shm", NULL,
		{ SHAPE_END }, RISK_CHANGES_SYSTEM, "give /dev/shm that size in /etc/fstab" },
	[ACT_SHOW_USAGE] = { "show-usage", "du -xh -d 1 {0} | sort -h | tail", NULL,
		{ SHAPE_PATH }, RISK_NONE, NULL },

	[ACT_CREATE_VM] = { "create-vm", "gcloud compute tpus tpu-vm create {0} --zone={1:ZONE} "
		"--accelerator-type={2:ACCELERATOR_TYPE} --version={3:RUNTIME_VERSION}", NULL,
		{ SHAPE_WORD, SHAPE_WORD_OR_NONE }, RISK_REPLACE_VM, NULL },
	[ACT_ON_ALL_WORKERS] = { "on-all-workers", "gcloud compute tpus tpu-vm ssh {0:TPU_NAME} "
		"--zone={1:ZONE} --worker=all --command='tpudoctor check'", NULL,
		{ SHAPE_WORD_OR_NONE, SHAPE_WORD_OR_NONE }, RISK_NONE, NULL },
	[ACT_DOCKER_RUN] = { "docker-run", "docker run -it --privileged --net=host "
		"--ulimit memlock=-1:-1 --shm-size=16g \"${IMAGE:?}\"", NULL,
		{ SHAPE_END }, RISK_CHANGES_SYSTEM, NULL },
	[ACT_REQUEST_CHIPS] = { "request-chips", "kubectl set resources \"deployment/${DEPLOYMENT:?}\" "
		"--limits=google.com/tpu={0}", NULL,
		{ SHAPE_NUMBER }, RISK_CHANGES_SYSTEM, NULL },
	[ACT_SETUP_COLAB_NODE] = { "setup-tpu-node", NULL,
		"import jax.tools.colab_tpu; jax.tools.colab_tpu.setup_tpu()",
		{ SHAPE_END }, RISK_NONE, NULL },
	[ACT_SETUP_KAGGLE_NODE] = { "setup-tpu-node", NULL,
		"import os, requests, jax\n"
		"target = os.environ[\"TPU_NAME\"]\n"
		"host = target.split(\"//\")[-1].split(\":\")[0]\n"
		"requests.post(f\"http://{host}:8475/requestversion/tpu_driver_nightly\")\n"
		"jax.config.update(\"jax_xla_backend\", \"tpu_driver\")\n"
		"jax.config.update(\"jax_backend_target\", target)",
		{ SHAPE_END }, RISK_NONE, NULL },
	[ACT_CHECK] = { "check", "tpudoctor check", NULL, { SHAPE_END }, RISK_NONE, NULL },
};
/* clang-format on */

const struct action *action_of(enum action_id id)
{
	return &actions[id];
}

static bool is_word(const char *text)
{
	return made_of(text, ALNUM "._-+@") && *text != '-' && strlen(text) <= 253;
}

/* Notebooks expand $name and {name} even between quotes. */
static bool is_plain(const char *text)
{
	return streq(text_printable(text), text) && !contains(text, SECRET_MASK) &&
	       !strpbrk(text, "${}`");
}

static bool is_path(const char *text)
{
	return *text == '/' && is_plain(text);
}

static bool is_program(const char *text, const char *name, const char *ending)
{
	const char *rest = after_prefix(path_base(text), name);

	return rest && !rest[strspn(rest, ending)] && (is_path(text) || text == path_base(text));
}

static bool is_node(const char *text)
{
	return streq(text, VFIO_CONTAINER) || made_of(after_prefix(text, "/dev/accel"), DIGITS) ||
	       made_of(after_prefix(text, "/dev/vfio/"), DIGITS);
}

/* Only packages that the rules know are ever installed, and only from the usual places. */
static bool is_requirement(const char *text)
{
	struct requirement requirement;

	if (word_in(text, "--upgrade --force-reinstall --no-deps -f") ||
	    streq(text, libtpu_nightly_links))
		return true;
	return made_of(text, ALNUM "._-+*[],<>=!~") && *text != '-' &&
	       requirement_parse(text, &requirement) == 0 &&
	       word_in(requirement.name, "jax jaxlib libtpu libtpu-nightly numpy torch torch-xla "
	                                 "torch-tpu tensorflow tensorflow-cpu tensorflow-tpu "
	                                 "tf-nightly tf-nightly-cpu tf-nightly-tpu vllm-tpu");
}

bool shape_fits(enum shape shape, const char *text)
{
	switch (shape) {
	case SHAPE_WORD:
		return is_word(text);
	case SHAPE_WORD_OR_NONE:
		return !*text || is_word(text);
	case SHAPE_NUMBER:
		return made_of(text, DIGITS);
	case SHAPE_PID:
		return parse_number(text, 10) > 1 && parse_number(text, 10) <= 4194304;
	case SHAPE_PATH:
		return is_path(text);
	case SHAPE_PYTHON:
		return is_program(text, "python", DIGITS ".tm");
	case SHAPE_SELF:
		return is_program(text, "tpudoctor", "");
	case SHAPE_NODE:
		return is_node(text);
	case SHAPE_PCI_ADDRESS:
		return made_of(text, HEX_DIGITS ":.") && strchr(text, ':') && *text != '.';
	case SHAPE_REQUIREMENT:
		return is_requirement(text);
	case SHAPE_KERNEL_PACKAGE:
		return is_word(text) && has_prefix(text, "linux-");
	case SHAPE_UNIT:
		return is_word(text) && has_suffix(text, ".service");
	case SHAPE_ENGINE:
		return word_in(text, "docker podman crictl");
	case SHAPE_VARIABLE:
		return made_of(text, ALNUM "_") && !char_in(*text, DIGITS);
	case SHAPE_VALUE:
		return is_plain(text) && !has_suffix(text, "...");
	case SHAPE_SHARED_DIR:
		return word_in(text, "/tmp " DEFAULT_LOG_DIR);
	case SHAPE_END:
		break;
	}
	return false;
}

bool action_accepts(enum action_id id, struct strings args)
{
	const enum shape *shapes = actions[id].shapes;
	size_t count = 0;

	while (count < ACTION_SHAPES_MAX && shapes[count] != SHAPE_END)
		count++;
	if (args.len < count || (args.len && !count))
		return false;
	for (size_t i = 0; i < args.len; i++)
		if (!shape_fits(shapes[i < count ? i : count - 1], args.items[i]))
			return false;
	return true;
}

bool changes_variable(const struct step *step)
{
	return step->action == ACT_UNSET || step->action == ACT_EXPORT;
}

enum risk fix_risk(const struct fix *fix)
{
	enum risk risk = RISK_NONE;

	foreach (step, fix->steps)
		if (actions[step->action].risk > risk)
			risk = actions[step->action].risk;
	return risk;
}

const char *risk_name(enum risk risk)
{
	static const char *const names[] = { "none",         "changes-system", "changes-packages",
		                             "ends-process", "reboot",         "replace-vm" };

	return names[risk];
}

/* Lists every action that a fix can use, with its command, risk and required consent. */
#include "fix/action.h"

#include "fix/repair.h"

#define UDEV_RULE "add a udev rule for the nodes, as the TPU images have in /etc/udev/rules.d"

#define CREATE_VM                                                                                  \
	"gcloud compute tpus tpu-vm create {0} --zone={1:ZONE} "                                   \
	"--accelerator-type={2:ACCELERATOR_TYPE} --version={3:RUNTIME_VERSION}"
#define CREATE_INSTANCE                                                                            \
	"gcloud compute instances create tpu-new --zone={0:ZONE} "                                 \
	"--machine-type=\"${MACHINE_TYPE:?}\" --image-project=ubuntu-os-accelerator-images "       \
	"--image-family={1} --maintenance-policy=TERMINATE"

/* clang-format off */
static const struct action actions[ACT_COUNT] = {
	[ACT_UNSET] = { "unset-variable", "unset {0}", "import os; os.environ.pop({0p}, None)",
		{ SHAPE_VARIABLE }, .risk = RISK_NONE },
	[ACT_EXPORT] = { "set-variable", "export {0}={1}", "import os; os.environ[{0p}] = {1p}",
		{ SHAPE_VARIABLE, SHAPE_VALUE }, .risk = RISK_NONE },
	[ACT_ACTIVATE_VENV] = { "activate-venv", ". {0}/bin/activate", NULL,
		{ SHAPE_PATH }, .risk = RISK_NONE },
	[ACT_ACTIVATE_CONDA] = { "activate-conda", "conda activate {0}", NULL,
		{ SHAPE_PATH }, .risk = RISK_NONE },
	[ACT_PUT_ON_PATH] = { "set-variable", "export PATH={0}/bin:\"$PATH\"", NULL,
		{ SHAPE_PATH }, .risk = RISK_NONE },

	[ACT_MAKE_VENV] = { "make-venv", "{0} -m venv {1}", NULL,
		{ SHAPE_PYTHON, SHAPE_PATH }, .risk = RISK_CHANGES_PACKAGES,
		.consent = CONSENT_PACKAGES },
	[ACT_ENSURE_PIP] = { "ensure-pip", "{sudo}{0} -m ensurepip", NULL,
		{ SHAPE_PYTHON }, .risk = RISK_CHANGES_PACKAGES, .consent = CONSENT_PACKAGES },
	[ACT_PIP_INSTALL] = { "pip-install", "{sudo}{0} -m pip install {1*}", "%pip install {1*}",
		{ SHAPE_PYTHON, SHAPE_REQUIREMENT }, .risk = RISK_CHANGES_PACKAGES,
		.consent = CONSENT_PACKAGES },
	[ACT_PIP_UNINSTALL] = { "pip-uninstall", "{sudo}{0} -m pip uninstall -y {1*}",
		"%pip uninstall -y {1*}",
		{ SHAPE_PYTHON, SHAPE_REQUIREMENT }, .risk = RISK_CHANGES_PACKAGES,
		.consent = CONSENT_PACKAGES },
	[ACT_UV_INSTALL] = { "uv-install", "{sudo}uv pip install --python {0} {1*}", NULL,
		{ SHAPE_PYTHON, SHAPE_REQUIREMENT }, .risk = RISK_CHANGES_PACKAGES,
		.consent = CONSENT_PACKAGES },
	[ACT_UV_UNINSTALL] = { "uv-uninstall", "{sudo}uv pip uninstall --python {0} {1*}", NULL,
		{ SHAPE_PYTHON, SHAPE_REQUIREMENT }, .risk = RISK_CHANGES_PACKAGES,
		.consent = CONSENT_PACKAGES },
	/* `fix` only prints these, because they fetch a Python or change the project's own files. */
	[ACT_UV_MAKE_VENV] = { "make-venv", "uv venv --python {0} {1}", NULL,
		{ SHAPE_WORD, SHAPE_PATH }, .risk = RISK_CHANGES_PACKAGES },
	[ACT_UV_PIN_PYTHON] = { "project-pin", "uv python pin --directory {0} {1}", NULL,
		{ SHAPE_PATH, SHAPE_WORD }, .risk = RISK_CHANGES_PACKAGES },
	[ACT_UV_SYNC] = { "project-sync", "uv sync --project {0} {1*}", NULL,
		{ SHAPE_PATH, SHAPE_REQUIREMENT }, .risk = RISK_CHANGES_PACKAGES },
	[ACT_UV_ADD] = { "project-add", "uv add --project {0} {1*}", NULL,
		{ SHAPE_PATH, SHAPE_REQUIREMENT }, .risk = RISK_CHANGES_PACKAGES },
	[ACT_POETRY_ADD] = { "project-add", "(cd {0} && poetry add {1*})", NULL,
		{ SHAPE_PATH, SHAPE_REQUIREMENT }, .risk = RISK_CHANGES_PACKAGES },
	[ACT_PIXI_ADD] = { "project-add", "(cd {0} && pixi add --pypi {1*})", NULL,
		{ SHAPE_PATH, SHAPE_REQUIREMENT }, .risk = RISK_CHANGES_PACKAGES },
	[ACT_APT_UPDATE] = { "apt-update", "{sudo}apt-get {0}", NULL,
		{ SHAPE_WORD }, .risk = RISK_CHANGES_PACKAGES, .consent = CONSENT_PACKAGES },
	[ACT_APT_INSTALL] = { "apt-install", "{sudo}apt-get install -y {0*}", NULL,
		{ SHAPE_WORD }, .risk = RISK_CHANGES_PACKAGES, .consent = CONSENT_PACKAGES },

	[ACT_SHOW_HOLDERS] = { "show-holders", "{sudo}{0} ps", NULL,
		{ SHAPE_SELF }, .risk = RISK_NONE },
	[ACT_SHOW_PROCESS] = { "show-process", "ps -o pid,user,etime,stat,args -p {0}", NULL,
		{ SHAPE_NUMBER }, .risk = RISK_NONE },
	[ACT_END] = { "end-process", "{sudo}kill {0*}", NULL,
		{ SHAPE_PID }, .risk = RISK_ENDS_PROCESS, .consent = CONSENT_PROCESS },
	[ACT_END_STOPPED] = { "end-process", "{sudo}kill {0*}; {sudo}kill -CONT {0*}", NULL,
		{ SHAPE_PID }, .risk = RISK_ENDS_PROCESS, .consent = CONSENT_PROCESS },
	[ACT_RESUME] = { "resume-process", "{sudo}kill -CONT {0*}", NULL,
		{ SHAPE_PID }, .risk = RISK_NONE },
	[ACT_STOP_SERVICE] = { "stop-service", "{sudo}systemctl stop {0}", NULL,
		{ SHAPE_UNIT }, .risk = RISK_ENDS_PROCESS },
	[ACT_STOP_USER_SERVICE] = { "stop-service", "systemctl --user stop {0}", NULL,
		{ SHAPE_UNIT }, .risk = RISK_ENDS_PROCESS },
	[ACT_STOP_CONTAINER] = { "stop-container", "{sudo}{0} stop {1}", NULL,
		{ SHAPE_ENGINE, SHAPE_WORD }, .risk = RISK_ENDS_PROCESS },
	[ACT_DELETE_POD] = { "delete-pod", "kubectl delete pod --namespace {0} {1}", NULL,
		{ SHAPE_WORD, SHAPE_WORD }, .risk = RISK_ENDS_PROCESS },
	[ACT_REMOVE_LOCKFILE] = { "remove-lockfile", "{sudo}rm -f " LOCKFILE, NULL,
		{ SHAPE_END }, .risk = RISK_CHANGES_SYSTEM,
		.consent = CONSENT_SAFE, .repair = repair_lockfile },
	[ACT_REMOVE_LOCK_DIR] = { "remove-lockfile", "{sudo}rmdir " LOCKFILE, NULL,
		{ SHAPE_END }, .risk = RISK_CHANGES_SYSTEM,
		.consent = CONSENT_SAFE, .repair = repair_lockfile },

	[ACT_LOAD_MODULE] = { "load-module", "{sudo}modprobe {0}", NULL,
		{ SHAPE_WORD }, .risk = RISK_CHANGES_SYSTEM,
		.lasting = "name the module in a file under /etc/modules-load.d",
		.consent = CONSENT_SAFE },
	[ACT_UNBIND] = { "unbind", "for chip in {0*}; do\n"
		"  echo $chip | {sudo}tee /sys/bus/pci/devices/$chip/driver/unbind\ndone", NULL,
		{ SHAPE_PCI_ADDRESS }, .risk = RISK_CHANGES_SYSTEM, .lasting = "blacklist the other driver" },
	[ACT_BIND_VFIO] = { "bind-vfio", "for chip in {0*}; do\n"
		"  echo vfio-pci | {sudo}tee /sys/bus/pci/devices/$chip/driver_override\n"
		"  echo $chip | {sudo}tee /sys/bus/pci/drivers_probe\ndone", NULL,
		{ SHAPE_PCI_ADDRESS }, .risk = RISK_CHANGES_SYSTEM,
		.lasting = "use an image made for this generation, or `driverctl set-override ADDRESS vfio-pci`",
		.consent = CONSENT_SAFE, .repair = repair_binding },
	[ACT_ALLOW_UNSAFE_INTERRUPTS] = { "allow-unsafe-interrupts",
		"echo 1 | {sudo}tee " UNSAFE_INTERRUPTS_FILE, NULL,
		{ SHAPE_END }, .risk = RISK_CHANGES_SYSTEM,
		.lasting = "put `options vfio_iommu_type1 allow_unsafe_interrupts=1` in /etc/modprobe.d",
		.consent = CONSENT_ASK, .repair = repair_interrupts },
	[ACT_MAKE_VFIO_DIR] = { "restore-node", "{sudo}mkdir -p /dev/vfio", NULL,
		{ SHAPE_END }, .risk = RISK_CHANGES_SYSTEM,
		.consent = CONSENT_SAFE, .repair = repair_vfio_dir },
	[ACT_RESTORE_NODE] = { "restore-node", "{sudo}rm -f {0} && {sudo}mknod -m {3} {0} c {1} {2}",
		NULL, { SHAPE_NODE, SHAPE_NUMBER, SHAPE_NUMBER, SHAPE_NUMBER }, .risk = RISK_CHANGES_SYSTEM,
		.consent = CONSENT_SAFE, .repair = repair_node },
	[ACT_GRANT_NODES] = { "grant-nodes", "{sudo}chown {0} {1*}\n{sudo}chmod u+rw {1*}", NULL,
		{ SHAPE_WORD, SHAPE_NODE }, .risk = RISK_CHANGES_SYSTEM, .lasting = UDEV_RULE,
		.consent = CONSENT_SAFE, .repair = repair_node_owner },
	[ACT_OPEN_NODES] = { "open-nodes", "{sudo}chmod a+rw {0*}", NULL,
		{ SHAPE_NODE }, .risk = RISK_CHANGES_SYSTEM, .lasting = UDEV_RULE,
		.consent = CONSENT_ASK, .repair = repair_node_mode },

	[ACT_HOLD_PACKAGES] = { "hold-packages", "{sudo}apt-mark hold {0*}", NULL,
		{ SHAPE_KERNEL_PACKAGE }, .risk = RISK_CHANGES_SYSTEM, .consent = CONSENT_SAFE },
	[ACT_PIN_KERNEL] = { "pin-kernel",
		"entry=$({sudo}grep -om1 \"gnulinux-{0}-advanced-[^']*\" /boot/grub/grub.cfg) &&\n"
		"  echo \"GRUB_DEFAULT='gnulinux-advanced-${entry##*-advanced-}>$entry'\" |\n"
		"  {sudo}tee /etc/default/grub.d/99-tpu-kernel.cfg && {sudo}update-grub", NULL,
		{ SHAPE_WORD }, .risk = RISK_CHANGES_SYSTEM },
	[ACT_ENABLE_IOMMU] = { "enable-iommu",
		"v=GRUB_CMDLINE_LINUX_DEFAULT; echo \"$v=\\\"\\$$v intel_iommu=on,sm_on\\\"\" |\n"
		"  {sudo}tee /etc/default/grub.d/99-tpu-iommu.cfg && {sudo}update-grub", NULL,
		{ SHAPE_END }, .risk = RISK_CHANGES_SYSTEM },
	[ACT_REBOOT] = { "reboot", "{sudo}reboot", NULL, { SHAPE_END }, .risk = RISK_REBOOT },

	[ACT_SHARE_DIR] = { "share-directory", "{sudo}install -d -m 1777 {0}", NULL,
		{ SHAPE_SHARED_DIR }, .risk = RISK_CHANGES_SYSTEM,
		.lasting = "put `d " DEFAULT_LOG_DIR " 1777 root root` in a file under /etc/tmpfiles.d",
		.consent = CONSENT_SAFE, .repair = repair_shared_dir },
	[ACT_ENABLE_HUGEPAGES] = { "enable-hugepages", "echo always | {sudo}tee " HUGEPAGES_FILE, NULL,
		{ SHAPE_END }, .risk = RISK_CHANGES_SYSTEM,
		.lasting = "add transparent_hugepage=always to the kernel's command line",
		.consent = CONSENT_SAFE, .repair = repair_hugepages },
	[ACT_RAISE_SOFT_MEMLOCK] = { "raise-memlock", "ulimit -l hard", "import resource as r; "
		"r.setrlimit(r.RLIMIT_MEMLOCK, r.getrlimit(r.RLIMIT_MEMLOCK)[1:] * 2)",
		{ SHAPE_END }, .risk = RISK_NONE },
	[ACT_RAISE_SHELL_MEMLOCK] = { "raise-memlock", "{sudo}prlimit --memlock=unlimited --pid $$",
		"!{sudo}prlimit --memlock=unlimited --pid {__import__('os').getpid()}",
		{ SHAPE_END }, .risk = RISK_CHANGES_SYSTEM },
	[ACT_RAISE_LOGIN_MEMLOCK] = { "raise-memlock",
		"echo '{0} - memlock unlimited' | {sudo}tee -a /etc/security/limits.conf", NULL,
		{ SHAPE_WORD }, .risk = RISK_CHANGES_SYSTEM },
	[ACT_RAISE_SERVICE_MEMLOCK] = { "raise-memlock",
		"{sudo}mkdir -p /etc/systemd/system/{0}.d\n"
		"printf '[Service]\\nLimitMEMLOCK=infinity\\n' |\n"
		"  {sudo}tee /etc/systemd/system/{0}.d/memlock.conf\n"
		"{sudo}systemctl daemon-reload && {sudo}systemctl restart {0}", NULL,
		{ SHAPE_UNIT }, .risk = RISK_ENDS_PROCESS },
	[ACT_GROW_SHM] = { "grow-shm", "{sudo}mount -o remount,size=16G /dev/shm", NULL,
		{ SHAPE_END }, .risk = RISK_CHANGES_SYSTEM, .lasting = "give /dev/shm that size in /etc/fstab" },
	[ACT_SHOW_USAGE] = { "show-usage", "du -xh -d 1 {0} | sort -h | tail", NULL,
		{ SHAPE_PATH }, .risk = RISK_NONE },

	[ACT_CREATE_VM] = { "create-vm", CREATE_VM, NULL,
		{ SHAPE_WORD, SHAPE_WORD_OR_NONE }, .risk = RISK_REPLACE_VM },
	[ACT_CREATE_SPOT_VM] = { "create-vm", CREATE_VM " --spot", NULL,
		{ SHAPE_WORD, SHAPE_WORD_OR_NONE }, .risk = RISK_REPLACE_VM },
	[ACT_CREATE_INSTANCE] = { "create-vm", CREATE_INSTANCE, NULL,
		{ SHAPE_WORD_OR_NONE, SHAPE_WORD }, .risk = RISK_REPLACE_VM },
	[ACT_CREATE_SPOT_INSTANCE] = { "create-vm", CREATE_INSTANCE " --provisioning-model=SPOT", NULL,
		{ SHAPE_WORD_OR_NONE, SHAPE_WORD }, .risk = RISK_REPLACE_VM },
	[ACT_CHECK_SLICE] = { "check-slice", "tpudoctor slice", NULL, { SHAPE_END }, .risk = RISK_NONE },
	[ACT_ON_ALL_WORKERS] = { "on-all-workers", "gcloud compute tpus tpu-vm ssh {0:TPU_NAME} "
		"--zone={1:ZONE} --worker=all --command='PATH=$PATH:~/.local/bin tpudoctor check'", NULL,
		{ SHAPE_WORD_OR_NONE, SHAPE_WORD_OR_NONE }, .risk = RISK_NONE },
	[ACT_DOCKER_RUN] = { "docker-run", "docker run -it --privileged --net=host "
		"--ulimit memlock=-1:-1 --shm-size=16g \"${IMAGE:?}\"", NULL,
		{ SHAPE_END }, .risk = RISK_CHANGES_SYSTEM },
	[ACT_REQUEST_CHIPS] = { "request-chips", "kubectl set resources \"deployment/${DEPLOYMENT:?}\" "
		"--containers=\"${CONTAINER:?}\" "
		"--limits=google.com/tpu={0}", NULL,
		{ SHAPE_NUMBER }, .risk = RISK_CHANGES_SYSTEM },
	[ACT_SETUP_COLAB_NODE] = { "setup-tpu-node", NULL,
		"import jax.tools.colab_tpu; jax.tools.colab_tpu.setup_tpu()",
		{ SHAPE_END }, .risk = RISK_NONE },
	[ACT_SETUP_KAGGLE_NODE] = { "setup-tpu-node", NULL,
		"import os, requests, jax\n"
		"target = os.environ[\"TPU_NAME\"]\n"
		"host = target.split(\"//\")[-1].split(\":\")[0]\n"
		"requests.post(f\"http://{host}:8475/requestversion/tpu_driver_nightly\")\n"
		"jax.config.update(\"jax_xla_backend\", \"tpu_driver\")\n"
		"jax.config.update(\"jax_backend_target\", target)",
		{ SHAPE_END }, .risk = RISK_NONE },
	[ACT_CHECK] = { "check", "tpudoctor check", NULL, { SHAPE_END }, .risk = RISK_NONE },
};
/* clang-format on */

const struct action *action_of(enum action_id id)
{
	return &actions[id];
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

bool runs_installer(const struct step *step)
{
	return step->action >= ACT_PIP_INSTALL && step->action <= ACT_UV_UNINSTALL;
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

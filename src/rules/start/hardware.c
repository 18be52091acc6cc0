/* Whether there is a TPU, whole and alive. */
#include "facts/kernel_signs.h"
#include "finding/advice.h"
#include "rules/sources.h"

static bool bus_has_vendor(const struct model *m, long vendor)
{
	foreach (function, m->facts->pci.functions)
		if (function->vendor == vendor)
			return true;
	return false;
}

/* Only the machine's own file promises chips where there are none: a variable may be stale. */
static bool promised_by_host(const struct model *m)
{
	return *m->facts->tpu_env.accelerator_type && m->topology.chips_here != UNSEEN;
}

static void advise_where_tpus_are(const struct model *m, struct finding *f)
{
	const struct platform_facts *platform = &m->facts->platform;

	if (m->hosted_notebook) {
		fix_summary(f, "This notebook's runtime has no TPU: %s.",
		            notebook_accelerator_steps(m));
	} else if (platform->kubernetes) {
		fix_summary(
			f,
			"Ask for the chips in the Pod spec, so that the Pod lands on a TPU node.");
		advise_pod_chips(m, f);
	} else if (platform->nvidia_node) {
		fix_summary(f, "Nothing needs fixing unless you wanted a TPU. If you did, create a "
		               "TPU VM.");
	} else {
		fix_summary(
			f,
			"%s Create one and run the program there, or use a TPU runtime in Colab or "
			"Kaggle.",
			platform->google
				? "A TPU cannot be added to an ordinary VM; it comes with a TPU VM."
				: "Cloud TPUs exist only in Google Cloud's TPU VMs.");
		advise_new_vm(m, f, NULL);
	}
}

static void check_no_tpu(const struct model *m, struct finding *f)
{
	if (m->tpu.chips || promised_by_host(m))
		return;
	if (m->tpu_node || m->pathways_client) {
		skip_as_irrelevant(f, "the TPU is remote");
		return;
	}
	raise_finding(f, SEV_ERROR, "No Cloud TPU is on this machine's PCI bus.");
	foreach (function, m->facts->pci.functions)
		if (may_be_tpu(function))
			add_evidence(
				f,
				"%s is an unlisted Google device (1ae0:%04lx) that no TPU driver "
				"has taken.",
				function->address, (unsigned long)function->device);
	if (bus_has_vendor(m, VENDOR_CORAL))
		add_evidence(f, "It has a Coral Edge TPU, a different product that runs only "
		                "TensorFlow Lite models.");
	if (m->facts->platform.nvidia_node || bus_has_vendor(m, VENDOR_NVIDIA))
		add_evidence(f, "It has an NVIDIA GPU%s.",
		             m->facts->platform.nvidia_node ? ""
		                                            : ", though without device nodes here");
	if (m->facts->platform.wsl)
		add_evidence(f, "This is Windows Subsystem for Linux.");
	advise_where_tpus_are(m, f);
}

static const struct message no_tpu_messages[] = {
	{ "metadata-404", "Failed to fetch URL*(http status: 404)", NEEDS_TPU_CONTEXT,
	  .unless = "URL http",
	  .meaning =
	          "The metadata server answered, and knows of no TPU: this is likely not a TPU VM.",
	  .candidates = "no-tpu metadata-unreachable", .source = USERS_LOGS,
	  .example = "TPU metadata: INTERNAL: Failed to fetch URL after 12 tries (http status: "
	             "404); curl "
	             "status: No error",
	  .near_miss = { "404", "503" } },
	{ "pjrt-windows",
	  "LoadPjrtPlugin is not implemented on windows*(set JAX_PLATFORMS='' to automatically",
	  FROM_JAX, .meaning = "Windows has no TPU runtime.", .source = XLA("xla/pjrt/pjrt_api.cc"),
	  .example = "RuntimeError: UNIMPLEMENTED: LoadPjrtPlugin is not implemented on windows "
	             "yet. (set JAX_PLATFORMS='' to automatically choose an available backend)",
	  .near_miss = { "(set JAX_PLATFORMS=''", "(" } },
};

static const struct rule no_tpu = {
	.id = "no-tpu",
	.title = "this machine has no Cloud TPU",
	.area = AREA_HARDWARE,
	.severity = SEV_ERROR,
	.about = "No PCI device here is a TPU. Google's network cards, Coral boards and "
		 "the kernel's own /dev/accel directory are not TPUs.",
	.sign = "`lspci -d 1ae0:` shows no accelerator",
	.sources = JAX("jax/_src/hardware_utils.py") GITHUB("pciutils/pciids", "pci.ids"),
	.needs = SECTION(SUBJECT) | SECTION(PLATFORM) | SECTION(PCI) | SECTION(DRIVER),
	.needs_whole = SECTION(PCI) | SECTION(DRIVER),
	.traits = IN_NODE_SCOPE | AWAITED | MEANS_NO_TPU,
	.follows = "gpu-cpu-jaxlib",
	.check[ON_HOST] = check_no_tpu,
	.advice = "Run the program on a TPU VM, or choose a TPU runtime in Colab or Kaggle.",
	.advise = advise_check,
	.messages = MESSAGES(no_tpu_messages),
};

static void check_chips_missing(const struct model *m, struct finding *f)
{
	const struct generation *generation = m->tpu.generation;
	const char *seen = words_count(m->tpu.chips, "chip");
	long expected = m->criteria->expect_chips, functions = (long)m->tpu.functions.len;

	if (expected != UNSEEN && m->tpu.chips < expected)
		raise_finding(f, SEV_ERROR,
		              "The PCI bus shows %s, and --expect-chips asks for %ld.", seen,
		              expected);
	if (expected == UNSEEN && m->tpu.chips < m->topology.chips_here &&
	    (generation ? generation == generation_of_type(m->topology.type) : promised_by_host(m)))
		raise_finding(f, SEV_ERROR,
		              "The PCI bus shows %s. This host is part of a %s, according to %s, "
		              "and so it should have %ld.",
		              seen, m->topology.type, m->topology.type_source,
		              m->topology.chips_here);
	if (generation && generation->functions == 2 && functions > m->tpu.chips &&
	    functions < 2 * m->tpu.chips)
		raise_finding(f, SEV_ERROR,
		              "Each %s chip has two PCI functions, and these %s have only %ld.",
		              generation->name, seen, functions);
	if (!is_raised(f))
		return;
	if (m->tpu.chips && m->tpu.chips == m->topology.chips_here && expected > m->tpu.chips) {
		fix_summary(f,
		            "A host of %s has no more. Use a larger type, or correct "
		            "--expect-chips, which counts this host's chips.",
		            m->topology.type);
		return;
	}
	fix_summary(f, "Software cannot bring a chip back. Restart the VM, which ends everything "
	               "that runs on it.");
	if (!m->facts->platform.container)
		fix_step(m, f, ACT_REBOOT, NO_ARGS);
	advise_new_vm(m, f, "If chips are still missing then, move to a new VM:");
}

/* The fewest devices that the framework should see, if it was given `chips`. */
static long least_devices(const struct model *m, long chips)
{
	const struct generation *generation = m->tpu.generation;

	/* Where a chip has two functions, torch_xla lists those in TPU_VISIBLE_CHIPS. */
	if (m->visible_chips.len && generation->functions == 2)
		return (long)m->visible_chips.len;
	return chips * generation->jax_devices;
}

static long chips_with_nodes(const struct model *m)
{
	struct numbers chips = { 0 };

	foreach (function, m->tpu.functions) {
		const struct node *node = facts_node(m->facts, function->binding->node);

		if (!node || node->exists)
			numbers_add_once(&chips, function->chip);
	}
	return (long)chips.len;
}

/* More devices than expected are fine, since a chip's cores can show as devices. */
static void check_device_count(const struct model *m, struct finding *f)
{
	const struct trial_facts *trial = &m->facts->trial;
	long chips = m->visible_chips.len ? (long)m->visible_chips.len : chips_with_nodes(m);
	long expected = m->tpu.generation ? least_devices(m, chips) : 0;
	long host_bounds = bounds_product(variable(m, "TPU_CHIPS_PER_HOST_BOUNDS"));

	/* Here the count depends on more than is known. */
	if (!m->facts->subject.variables_seen || !facts_seen(m->facts, SEC_NODES) ||
	    first_variable(m->facts, "TPU_CHIPS_PER_PROCESS_BOUNDS") ||
	    (host_bounds != UNSEEN && host_bounds < chips) ||
	    (trial->framework == FW_TORCH && !importable(m->facts, "torch-xla")))
		return;
	if (trial->outcome == TRIAL_COMPUTED && trial->devices != UNSEEN &&
	    trial->devices < expected)
		raise_finding(f, SEV_ERROR, "The framework saw %s where %ld were expected.",
		              words_count(trial->devices, "device"), expected);
}

static const struct rule chips_missing = {
	.id = "chips-missing",
	.title = "chips are missing",
	.area = AREA_HARDWARE,
	.severity = SEV_ERROR,
	.about = "The PCI bus shows fewer chips than the accelerator type or "
		 "--expect-chips promises this host.",
	.sources = GITHUB("AI-Hypercomputer/xpk", "src/xpk/core/system_characteristics.py")
		KUBERNETES_TPU_DRIVER,
	.needs = SECTION(PCI) | SECTION(DRIVER),
	.needs_whole = SECTION(PCI) | SECTION(DRIVER),
	.traits = IN_NODE_SCOPE | AWAITED | STANDS_AFTER_GOOD_TRIAL,
	.follows = "no-tpu gpu-cpu-jaxlib",
	.check = { [ON_HOST] = check_chips_missing, [ON_TRIAL] = check_device_count },
	.advice = "Restart the VM, and replace it if that does not bring the chips back.",
};

static bool recovered(const struct model *m, const struct tpu_function *function,
                      const struct kernel_event *fault, enum sign_kind kind)
{
	if (kind == SIGN_UNHEALTHY && streq(function->binding->status, "ALIVE"))
		return true;
	foreach (event, m->facts->kernel_log.events) {
		const struct kernel_sign *sign = kernel_sign_in(event->sign);

		if (sign && sign->kind == SIGN_RECOVERY && streq(event->address, fault->address) &&
		    event->order > fault->order)
			return true;
	}
	return false;
}

static void check_kernel_log(const struct model *m, struct finding *f,
                             const struct tpu_function *function)
{
	foreach (event, m->facts->kernel_log.events) {
		const struct kernel_sign *sign = kernel_sign_in(event->sign);

		if (!sign || sign->kind == SIGN_RECOVERY ||
		    !streq(event->address, function->pci->address))
			continue;
		/* A chip that its driver could not take is the driver rules' business. */
		if (sign->kind == SIGN_NO_PROBE)
			continue;
		if (recovered(m, function, event, sign->kind))
			raise_finding(f, SEV_INFO,
			              "Chip %ld has recovered since the kernel logged: %s",
			              function->chip, event->text);
		else
			raise_finding(f, sign->kind == SIGN_CONCERN ? SEV_WARNING : SEV_ERROR,
			              "The kernel logged for chip %ld: %s", function->chip,
			              event->text);
	}
}

static void check_chip_fault(const struct model *m, struct finding *f)
{
	bool any_status = false;

	foreach (function, m->tpu.functions) {
		const char *status = function->binding->status;

		any_status |= *status != '\0';
		if (word_in(status, "DEAD LAMED DRIVER_EXITING"))
			raise_finding(f, SEV_ERROR, "The driver reports %s (%s) as %s.",
			              function->binding->node, function->pci->address, status);
		check_kernel_log(m, f, function);
	}
	if (!is_raised(f) && !any_status)
		skip_as_unseen(f, facts_unseen_reason(m->facts, SECTION(KERNEL_LOG)));
	if (f->severity == SEV_WARNING)
		fix_summary(f,
		            "The chip may still work. If programs fail or hang, restart the VM.");
	if (f->severity != SEV_ERROR)
		return;
	fix_summary(f,
	            "Restart the VM, which resets the chips. That ends everything running on it.");
	if (!m->facts->platform.container)
		fix_step(m, f, ACT_REBOOT, NO_ARGS);
	advise_new_vm(m, f, "If the fault returns, move to a new VM:");
}

static void check_product(const struct model *m, struct finding *f)
{
	if (m->facts->trial.outcome == TRIAL_MISCOMPUTED)
		raise_finding(f, SEV_ERROR, "A matrix product came out wrong on %s.",
		              m->facts->trial.detail);
}

static const struct message chip_fault_messages[] = {
	{ "chip-driver-error", "SLICE_FAILURE_CHIP_DRIVER_ERROR",
	  .source = DEBUGGING_WIKI("symptoms/slice-failure"),
	  .example = "Detected failure SLICE_FAILURE_CHIP_DRIVER_ERROR in session 77aa",
	  .near_miss = { "CHIP_DRIVER", "SW_INJECT" } },
	{ "chip-session-error", "detected TPU session error from worker {worker}",
	  .meaning = "The fault was reported by {worker}.",
	  .source = DEBUGGING_WIKI("symptoms/session-failing"),
	  .example = "Session master detected TPU session error from worker «w12:8471».",
	  .near_miss = { "TPU session error", "error injected" } },
	{ "chip-no-reset", "Device did not come back from reset", .source = ACCEL_DRIVER,
	  .example = "accel accel1: tpu_reset: Device did not come back from reset.",
	  .near_miss = { "did not come", "came" } },
	{ "chip-refused-reset", "Device did not accept reset", .source = ACCEL_DRIVER,
	  .example = "accel accel1: tpu_reset: Device did not accept reset.",
	  .near_miss = { "did not accept", "accepted" } },
	{ "chip-unhealthy", "Device reported as unhealthy", .source = ACCEL_DRIVER,
	  .example = "accel accel1: gasket_get_hw_status: Device reported as unhealthy.",
	  .near_miss = { "unhealthy", "healthy" } },
	{ "fatal-hardware", "observed errors are: [Hardware",
	  .meaning = "A chip or its memory failed. Such faults seldom clear.",
	  .source = XLA_ERROR("0200") ERROR_GLOSSARY, .example = "observed errors are: [Hardware",
	  .near_miss = { "observed", "other" } },
	{ "fatal-network", "observed errors are: [Network",
	  .meaning = "A link between chips failed.", .source = XLA_ERROR("0200") ERROR_GLOSSARY,
	  .example = "observed errors are: [Network", .near_miss = { "observed", "other" } },
	{ "fatal-power", "observed errors are: [Power", .meaning = "A chip's power failed.",
	  .source = XLA_ERROR("0200") ERROR_GLOSSARY, .example = "observed errors are: [Power",
	  .near_miss = { "observed", "other" } },
	{ "fatal-interrupt", "Received Error Interrupt! fatal: true", LAST_RESORT,
	  .candidates = "chip-fault core-halted", .source = USERS_LOGS,
	  .example = "Received Error Interrupt! fatal: true",
	  .near_miss = { "Interrupt", "other" } },
	{ "silent-corruption", "OUTPUT data checksum does not match",
	  .meaning = "If many operations fail on one chip, suspect the hardware. If one operation "
	             "fails on many chips, suspect the compiler.",
	  .source = DEBUGGING_WIKI("symptoms/sdc-checksum-mismatch"),
	  .example = "OUTPUT data checksum does not match", .near_miss = { "checksum", "other" } },
	{ "link-unpaired", "couldn't find opposite link in destination node",
	  .meaning = "A link between chips is bad.", .source = GKE_TROUBLE,
	  .example = "couldn't find opposite link in destination node",
	  .near_miss = { "destination", "other" } },
	{ "link-discovery", "Failed to discover ICI network topology",
	  .meaning = "A link between chips is bad.", .source = GKE_TROUBLE,
	  .example = "Failed to discover ICI network topology",
	  .near_miss = { "discover", "other" } },
	{ "session-start", "START_SESSION failed. Contact GCE",
	  .meaning = "If only one VM says this, that machine is likely bad.",
	  .source = DEBUGGING_WIKI("symptoms/grpc-error-start-session-failed"),
	  .example = "START_SESSION failed. Contact GCE",
	  .near_miss = { "START_SESSION", "other" } },
	{ "slice-init", "SLICE_FAILURE_INIT_ERROR",
	  .meaning = "The links between the chips could not be set up.",
	  .fix = "Start the job again. If it repeats, recreate the slice.",
	  .source = DEBUGGING_WIKI("symptoms/slice-failure"), .example = "SLICE_FAILURE_INIT_ERROR",
	  .near_miss = { "SLICE_FAILURE_INIT_ERROR", "other" } },
	{ "chip-id-zero", "chips having zero as chip id",
	  .meaning = "The links between the chips could not be set up.",
	  .fix = "Start the job again. If it repeats, recreate the slice.",
	  .source = DEBUGGING_WIKI("symptoms/session-failing"),
	  .example = "chips having zero as chip id", .near_miss = { "having", "other" } },
};

static const struct rule chip_fault = {
	.id = "chip-fault",
	.title = "a chip has reported a fault",
	.area = AREA_HARDWARE,
	.severity = SEV_ERROR,
	.about = "The driver, the kernel log of this boot or the runtime reports a dead "
		 "chip or link. A fault that the chip has recovered from is only noted.",
	.sign = "the kernel log names the chip",
	.sources = ACCEL_DRIVER DEBUGGING_WIKI("symptoms/slice-failure"),
	.needs = SECTION(DRIVER),
	.traits = NEEDS_LOCAL_TPU | IN_NODE_SCOPE,
	.check = { [ON_HOST] = check_chip_fault, [ON_TRIAL] = check_product },
	.advice = "Restart the VM that the message names. If the fault returns, replace "
		  "the VM and report it to Google Cloud support.",
	.messages = MESSAGES(chip_fault_messages),
};

static void check_unknown_chip(const struct model *m, struct finding *f)
{
	foreach (function, m->tpu.functions)
		if (function->generation == &unknown_generation)
			raise_finding(
				f, SEV_INFO,
				"Google device 1ae0:%04lx is behind %s, and is treated as a TPU.",
				(unsigned long)function->pci->device,
				or_else(function->binding->driver, "a TPU driver"));
}

static const struct rule unknown_chip = {
	.id = "unknown-chip",
	.title = "this TPU is of a generation that tpudoctor does not know",
	.area = AREA_HARDWARE,
	.severity = SEV_INFO,
	.about = "An unlisted Google device sits behind a TPU driver. It is checked as any "
		 "TPU is.",
	.sources = KUBERNETES_TPU_DRIVER,
	.needs = SECTION(DRIVER),
	.traits = NEEDS_LOCAL_TPU | IN_NODE_SCOPE,
	.check[ON_HOST] = check_unknown_chip,
};

const struct rule *const hardware_rules[] = { &no_tpu, &chips_missing, &chip_fault, &unknown_chip,
	                                      NULL };

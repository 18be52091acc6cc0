/* Whether there is a TPU, whole and alive. */
#include "facts/kernel_signs.h"
#include "rules/advice.h"
#include "rules/catalogue.h"
#include "rules/place.h"

static bool bus_has_vendor(const struct inquiry *q, long vendor)
{
	foreach (function, q->facts->pci.functions)
		if (function->vendor == vendor)
			return true;
	return false;
}

/* Only the machine's own file promises chips where there are none: a variable may be stale. */
static bool promised_by_host(const struct inquiry *q)
{
	return *q->facts->tpu_env.accelerator_type && q->topology.chips_here != UNSEEN;
}

static void advise_where_tpus_are(struct inquiry *q)
{
	const struct platform_facts *platform = &q->facts->platform;

	if (hosted_notebook(q)) {
		fix_summary(q, "This notebook's runtime has no TPU: %s.",
		            notebook_accelerator_steps(q));
	} else if (platform->kubernetes) {
		fix_summary(
			q,
			"Ask for the chips in the Pod spec, so that the Pod lands on a TPU node.");
		advise_pod_chips(q);
	} else if (platform->nvidia_node) {
		fix_summary(
			q,
			"Nothing needs fixing unless you wanted a TPU. For one, create a TPU VM.");
	} else {
		fix_summary(
			q,
			"%s Create one and run the program there, or use a TPU runtime in Colab or "
			"Kaggle.",
			platform->google
				? "A TPU cannot be added to an ordinary VM; it comes with a TPU VM."
				: "Cloud TPUs exist only in Google Cloud's TPU VMs.");
		advise_new_vm(q, NULL);
	}
}

static void judge_no_tpu(struct inquiry *q)
{
	if (q->tpu.chips || promised_by_host(q))
		return;
	if (tpu_node_address(q) || is_pathways_client(q)) {
		skip_rule(q, "the TPU is remote");
		return;
	}
	found(q, SEV_ERROR, "No Cloud TPU is on this machine's PCI bus.");
	foreach (function, q->facts->pci.functions)
		if (may_be_tpu(function))
			evidence(q,
			         "%s is an unlisted Google device (1ae0:%04lx) that no TPU driver "
			         "has taken.",
			         function->address, (unsigned long)function->device);
	if (bus_has_vendor(q, VENDOR_CORAL))
		evidence(q, "It has a Coral Edge TPU, a different product that runs only "
		            "TensorFlow Lite models.");
	if (q->facts->platform.nvidia_node || bus_has_vendor(q, VENDOR_NVIDIA))
		evidence(q, "It has an NVIDIA GPU%s.",
		         q->facts->platform.nvidia_node ? ""
		                                        : ", though without device nodes here");
	if (q->facts->platform.wsl)
		evidence(q, "This is Windows Subsystem for Linux.");
	advise_where_tpus_are(q);
}

static void judge_chips_missing(struct inquiry *q)
{
	const struct generation *generation = q->tpu.generation;
	const char *seen = words_count(q->tpu.chips, "chip");
	long expected = q->criteria->expect_chips, functions = (long)q->tpu.functions.len;

	if (expected != UNSEEN && q->tpu.chips < expected)
		found(q, SEV_ERROR, "The PCI bus shows %s, and --expect-chips asks for %ld.", seen,
		      expected);
	if (expected == UNSEEN && q->tpu.chips < q->topology.chips_here &&
	    (generation ? generation == generation_of_type(q->topology.type) : promised_by_host(q)))
		found(q, SEV_ERROR,
		      "The PCI bus shows %s. A host of %s, the type that %s gives, has %ld.", seen,
		      q->topology.type, q->topology.type_source, q->topology.chips_here);
	if (generation && generation->functions == 2 && functions > q->tpu.chips &&
	    functions < 2 * q->tpu.chips)
		found(q, SEV_ERROR,
		      "Each %s chip has two PCI functions, and these %s have only %ld.",
		      generation->name, seen, functions);
	if (!has_fired(q))
		return;
	if (q->tpu.chips && q->tpu.chips == q->topology.chips_here && expected > q->tpu.chips) {
		fix_summary(q,
		            "A host of %s has no more. Use a larger type, or correct "
		            "--expect-chips, which counts this host's chips.",
		            q->topology.type);
		return;
	}
	fix_summary(q, "Software cannot bring a chip back. Restart the VM, and replace it if that "
	               "does not help.");
	advise_new_vm(q, NULL);
}

static bool recovered(const struct inquiry *q, const struct tpu_function *function,
                      const struct kernel_event *fault, enum sign_kind kind)
{
	if (kind == SIGN_UNHEALTHY && streq(function->binding->status, "ALIVE"))
		return true;
	foreach (event, q->facts->kernel_log.events) {
		const struct kernel_sign *sign = kernel_sign_in(event->sign);

		if (sign && sign->kind == SIGN_RECOVERY && streq(event->address, fault->address) &&
		    event->order > fault->order)
			return true;
	}
	return false;
}

static void judge_kernel_log(struct inquiry *q, const struct tpu_function *function)
{
	foreach (event, q->facts->kernel_log.events) {
		const struct kernel_sign *sign = kernel_sign_in(event->sign);

		if (!sign || sign->kind == SIGN_RECOVERY ||
		    !streq(event->address, function->pci->address))
			continue;
		/* A chip that its driver could not take is the driver rules' business. */
		if (sign->kind == SIGN_NO_PROBE)
			continue;
		if (recovered(q, function, event, sign->kind))
			found(q, SEV_INFO, "Chip %ld has recovered since the kernel logged: %s",
			      function->chip, event->text);
		else
			found(q, sign->kind == SIGN_CONCERN ? SEV_WARNING : SEV_ERROR,
			      "The kernel logged for chip %ld: %s", function->chip, event->text);
	}
}

static void judge_chip_fault(struct inquiry *q)
{
	bool any_status = false;

	foreach (function, q->tpu.functions) {
		const char *status = function->binding->status;

		any_status |= *status != '\0';
		if (word_in(status, "DEAD LAMED DRIVER_EXITING"))
			found(q, SEV_ERROR, "The driver reports %s (%s) as %s.",
			      function->binding->node, function->pci->address, status);
		judge_kernel_log(q, function);
	}
	if (!has_fired(q) && !any_status)
		skip_rule(q, facts_unseen_reason(q->facts, SECTION(KERNEL_LOG)));
	if (q->finding->severity == SEV_WARNING)
		fix_summary(q,
		            "The chip may still work. If programs fail or hang, restart the VM.");
	if (q->finding->severity != SEV_ERROR)
		return;
	fix_summary(q,
	            "Restart the VM, which resets the chips. That ends everything running on it.");
	if (!q->facts->platform.container)
		fix_step(q, ACT_REBOOT, NO_ARGS);
	advise_new_vm(q, "If the fault returns, move to a new VM:");
}

static void judge_unknown_chip(struct inquiry *q)
{
	foreach (function, q->tpu.functions)
		if (streq(function->generation->name, "unknown"))
			found(q, SEV_INFO,
			      "Google device 1ae0:%04lx is behind %s, and is treated as a TPU.",
			      (unsigned long)function->pci->device,
			      or_else(function->binding->driver, "a TPU driver"));
}

static const struct rule rules[] = {
	{
		.id = "no-tpu",
		.title = "this machine has no Cloud TPU",
		.severity = SEV_ERROR,
		.about = "No PCI device here is a TPU. Google's network cards, Coral boards and "
			 "the kernel's own /dev/accel directory are not TPUs.",
		.needs = SECTION(PLATFORM) | SECTION(PCI) | SECTION(DRIVER),
		.traits = NODE_SCOPE,
		.follows = "gpu-cpu-jaxlib",
		.judge = judge_no_tpu,
		.advice =
			"Run the program on a TPU VM, or choose a TPU runtime in Colab or Kaggle.",
		.advise = advise_check,
	},
	{
		.id = "chips-missing",
		.title = "chips are missing",
		.severity = SEV_ERROR,
		.about = "The PCI bus shows fewer chips than the accelerator type or "
			 "--expect-chips promises this host.",
		.needs = SECTION(PCI) | SECTION(DRIVER),
		.traits = NODE_SCOPE,
		.follows = "no-tpu gpu-cpu-jaxlib",
		.judge = judge_chips_missing,
		.advice = "Restart the VM, and replace it if that does not bring the chips back.",
	},
	{
		.id = "chip-fault",
		.title = "a chip has reported a fault",
		.severity = SEV_ERROR,
		.about = "The driver, the kernel log of this boot or the runtime reports a dead "
			 "chip or link. A fault that the chip has recovered from is only noted.",
		.needs = SECTION(DRIVER),
		.traits = LOCAL_TPU | NODE_SCOPE,
		.judge = judge_chip_fault,
		.advice = "Restart the VM that the message names. If the fault returns, replace "
			  "the VM and report it to Google Cloud support.",
	},
	{
		.id = "unknown-chip",
		.title = "this TPU is of a generation that tpudoctor does not know",
		.severity = SEV_INFO,
		.about = "An unlisted Google device sits behind a TPU driver. It is checked as any "
			 "TPU is.",
		.needs = SECTION(DRIVER),
		.traits = LOCAL_TPU | NODE_SCOPE,
		.judge = judge_unknown_chip,
	},
};

RULE_GROUP(hardware_rules, AREA_HARDWARE, rules);

/* Checks that the machine has a TPU, and that all of its chips are present and working. */
#include "facts/kernel_signs.h"
#include "finding/advice.h"
#include "knowledge.h"

static bool bus_has_vendor(const struct model *m, long vendor)
{
	foreach (function, m->facts->pci.functions)
		if (function->vendor == vendor)
			return true;
	return false;
}

/* Whether the machine's own tpu-env file says that it has chips. A variable may be stale. */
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

void check_no_tpu(const struct model *m, struct finding *f)
{
	if (m->tpu.chips || promised_by_host(m) ||
	    (m->criteria->scope == SCOPE_NODE && m->criteria->expect_chips > 0))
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

/* Without the host's type, only a number of chips that no host has shows a loss. */
static void check_count_alone(const struct model *m, struct finding *f)
{
	if (m->tpu.chips & (m->tpu.chips - 1) && m->tpu.generation != &unknown_generation)
		raise_finding(f, SEV_ERROR,
		              "The PCI bus shows %ld chips, and no TPU host has that number.",
		              m->tpu.chips);
	else if (m->criteria->scope == SCOPE_NODE)
		skip_as_unseen(f, "the host's type is not known, and --expect-chips was not given");
}

void check_chips_missing(const struct model *m, struct finding *f)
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
	if (!is_raised(f) && m->tpu.chips && expected == UNSEEN && m->topology.chips_here == UNSEEN)
		check_count_alone(m, f);
	if (!is_raised(f))
		return;
	if (m->tpu.chips && m->tpu.chips == m->topology.chips_here && expected > m->tpu.chips) {
		fix_summary(f,
		            "A host of %s has no more chips than that. Use a larger type, or "
		            "correct --expect-chips, which counts this host's chips.",
		            m->topology.type);
		return;
	}
	fix_summary(f, "Software cannot bring a chip back. Restart the VM, which ends everything "
	               "that runs on it.");
	if (!m->facts->platform.container)
		fix_step(m, f, ACT_REBOOT, NO_ARGS);
	advise_new_vm(m, f, "If chips are still missing then, move to a new VM:");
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
void check_device_count(const struct model *m, struct finding *f)
{
	const struct trial_facts *trial = &m->facts->trial;
	long chips = m->visible_chips.len ? (long)m->visible_chips.len : chips_with_nodes(m);
	const struct generation *generation =
		m->tpu.generation ? m->tpu.generation : &unknown_generation;
	/* Where a chip has two functions, torch_xla lists those in TPU_VISIBLE_CHIPS. */
	long expected = m->visible_chips.len && generation->functions == 2
	                        ? chips
	                        : chips * generation->jax_devices;
	long host_bounds = bounds_product(variable(m, "TPU_CHIPS_PER_HOST_BOUNDS"));

	/* Here the count depends on more than is known. */
	if (!m->facts->subject.variables_seen || !facts_seen(m->facts, SEC_NODES) ||
	    first_variable(m->facts, "TPU_CHIPS_PER_PROCESS_BOUNDS") ||
	    (host_bounds != UNSEEN && host_bounds < chips) ||
	    (trial->framework & (FW_TORCH | FW_TORCH_TPU) &&
	     !(m->installed & m->wanted & FW_TORCH)))
		return;
	if (trial->outcome == TRIAL_COMPUTED && trial->devices != UNSEEN &&
	    trial->devices < expected)
		raise_finding(f, SEV_ERROR, "The framework saw %s where %ld were expected.",
		              words_count(trial->devices, "device"), expected);
}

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

		/* The rules in driver.c report a chip that its driver could not take. */
		if (!sign || sign->kind == SIGN_RECOVERY || sign->kind == SIGN_NO_PROBE ||
		    !streq(event->address, function->pci->address))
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

void check_chip_fault(const struct model *m, struct finding *f)
{
	foreach (function, m->tpu.functions) {
		const char *status = function->binding->status;

		if (word_in(status, "DEAD LAMED DRIVER_EXITING"))
			raise_finding(f, SEV_ERROR, "The driver reports %s (%s) as %s.",
			              function->binding->node, function->pci->address, status);
		check_kernel_log(m, f, function);
	}
	if (!is_raised(f))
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

void check_product(const struct model *m, struct finding *f)
{
	if (m->facts->trial.outcome == TRIAL_MISCOMPUTED)
		raise_finding(f, SEV_ERROR, "A matrix product came out wrong on %s.",
		              m->facts->trial.detail);
}

void check_unknown_chip(const struct model *m, struct finding *f)
{
	foreach (function, m->tpu.functions)
		if (function->generation == &unknown_generation)
			raise_finding(
				f, SEV_INFO,
				"Google device 1ae0:%04lx is behind %s, and is treated as a TPU.",
				(unsigned long)function->pci->device,
				or_else(function->binding->driver, "a TPU driver"));
}

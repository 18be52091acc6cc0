/* Whether the kernel has given each chip the right driver, now and after the next boot. */
#include <string.h>

#include "facts/kernel_signs.h"
#include "rules/advice.h"
#include "rules/catalogue.h"

static bool is_driven(const struct tpu_function *function)
{
	const char *node = function->binding->node;

	/* v4 has been seen behind vfio-pci; v2 and v3 have not. */
	return *node && !(is_vfio_node(node) && word_in(function->generation->name, "v2 v3"));
}

static struct strings undriven_addresses(const struct inquiry *q)
{
	struct strings addresses = { 0 };

	foreach (function, q->tpu.functions)
		if (!is_driven(function))
			strings_add(&addresses, function->pci->address);
	return addresses;
}

/* gVisor shows only part of sysfs, so a missing link proves nothing there. */
static bool driver_hidden(struct inquiry *q)
{
	if (q->facts->platform.gvisor)
		skip_rule(q, "gVisor hides the host's drivers");
	return q->facts->platform.gvisor;
}

static const struct kernel *running_kernel(const struct inquiry *q)
{
	foreach (kernel, q->facts->kernels.installed)
		if (streq(kernel->release, q->facts->platform.kernel))
			return kernel;
	return NULL;
}

static void cite_installation(struct inquiry *q, const struct kernel *kernel)
{
	if (kernel && *kernel->installed)
		evidence(q, "dpkg's log shows when it came: %s", kernel->installed);
}

static void advise_keeping_kernel(struct inquiry *q, const char *release)
{
	struct strings packages = STRINGS(format("linux-image-%s", release));

	strings_extend(&packages, q->facts->kernels.unheld_packages);
	fix_step(q, ACT_HOLD_PACKAGES, packages);
	fix_step(q, ACT_PIN_KERNEL, STRINGS(release));
}

static void judge_kernel_lacks_driver(struct inquiry *q)
{
	const struct kernel *running = running_kernel(q), *good = NULL;

	if (driver_hidden(q) || undriven_addresses(q).len < q->tpu.functions.len ||
	    (running && running->tpu_modules))
		return;
	foreach (kernel, q->facts->kernels.installed)
		if (kernel->tpu_modules && (!good || kernel->bootable || !good->bootable))
			good = kernel;
	if (!good)
		return;
	found(q, SEV_ERROR, "The chips have no driver, so there is no /dev/accel*.");
	evidence(q,
	         "The TPU modules exist for kernel %s, and not for the running %s. A restart "
	         "likely booted a newly installed kernel.",
	         good->release, q->facts->platform.kernel);
	cite_installation(q, running);
	if (good->bootable) {
		fix_summary(q, "Boot %s again, and keep it.", good->release);
		advise_keeping_kernel(q, good->release);
		fix_step(q, ACT_REBOOT, NO_ARGS)->label = "Once that has worked:";
		advise_on_host(q, 0);
	} else {
		fix_summary(q, "That kernel is no longer in /boot, so move to a new VM.");
		advise_new_vm(q, NULL);
	}
}

static void advise_iommu(struct inquiry *q)
{
	const struct driver_facts *driver = &q->facts->driver;

	if (*driver->iommu_options)
		evidence(q, "The kernel was booted with %s.", driver->iommu_options);
	fix_summary(q, "Boot with the IOMMU on, as the images made for this generation do.");
	fix_step(q, ACT_ENABLE_IOMMU, NO_ARGS);
	fix_step(q, ACT_REBOOT, NO_ARGS)->label = "Once that has worked:";
	advise_on_host(q, 0);
	if (contains(driver->iommu_options, "=off"))
		fix_note(q, "Also remove the option that turns it off, under /etc/default/grub.d.");
	advise_new_vm(q, "Or create a VM with the right image:");
}

static void advise_unsafe_interrupts(struct inquiry *q)
{
	fix_summary(q, "Let VFIO work without it, as Google's TPU images do.");
	fix_step(q, ACT_ALLOW_UNSAFE_INTERRUPTS, NO_ARGS);
	advise_on_host(q, 0);
	fix_note(q, "That lets a program with access to a chip raise false interrupts in this VM.");
}

static void judge_iommu(struct inquiry *q)
{
	long without = 0;
	bool any_vfio = false;

	if (driver_hidden(q))
		return;
	foreach (function, q->tpu.functions) {
		const struct binding *binding = function->binding;

		any_vfio |= is_vfio_node(binding->node);
		without += contains(binding->node, "noiommu") ||
		           (function->generation->vfio && !*binding->node &&
		            binding->iommu_group == UNSEEN);
	}
	if (without) {
		found(q, SEV_ERROR,
		      "%ld of the %zu TPU PCI functions are in no IOMMU group, and vfio-pci needs "
		      "one.",
		      without, q->tpu.functions.len);
		advise_iommu(q);
	} else if (any_vfio && q->facts->driver.interrupts_refused) {
		/* This was observed on Intel's IOMMU only. */
		found(q, has_prefix(q->facts->driver.iommu, "dmar") ? SEV_ERROR : SEV_WARNING,
		      "Interrupts are not remapped and allow_unsafe_interrupts is off, so VFIO "
		      "set-up fails with \"Operation not permitted\".");
		advise_unsafe_interrupts(q);
	}
}

static void advise_binding(struct inquiry *q)
{
	struct strings others = { 0 }, nodes = { 0 };

	foreach (function, q->tpu.functions) {
		if (is_driven(function))
			continue;
		if (*function->binding->driver)
			strings_add(&others, function->pci->address);
		if (function->binding->iommu_group != UNSEEN)
			strings_add_once(&nodes,
			                 format("/dev/vfio/%ld", function->binding->iommu_group));
	}
	fix_summary(q, "Bind them to vfio-pci by hand, which lasts until the next boot.");
	if (!strings_contain(q->facts->driver.modules, "vfio_pci"))
		fix_step(q, ACT_LOAD_MODULE, STRINGS("vfio-pci"));
	if (others.len)
		fix_step(q, ACT_UNBIND, others);
	fix_step(q, ACT_BIND_VFIO, undriven_addresses(q));
	if (q->facts->subject.uid > 0)
		advise_grant(q, nodes);
}

static void describe_undriven(struct inquiry *q)
{
	foreach (function, q->tpu.functions) {
		if (is_driven(function))
			continue;
		if (*function->binding->driver)
			evidence(q, "%s is bound to %s, which gives it no usable TPU node.",
			         function->pci->address, function->binding->driver);
		foreach (event, q->facts->kernel_log.events) {
			const struct kernel_sign *sign = kernel_sign_in(event->sign);

			if (sign && sign->kind == SIGN_NO_PROBE &&
			    streq(event->address, function->pci->address))
				evidence(q, "The kernel logged: %s", event->text);
		}
	}
}

static void judge_not_bound(struct inquiry *q)
{
	const struct generation *generation = q->tpu.generation;
	const struct kernel *running = running_kernel(q);
	struct strings addresses = undriven_addresses(q);
	bool all = addresses.len == q->tpu.functions.len;

	if (driver_hidden(q) || !addresses.len)
		return;
	if (all)
		found(q, SEV_ERROR,
		      "No TPU driver has taken the %s %s, so there are no device nodes.",
		      generation->name, q->tpu.chips == 1 ? "chip" : "chips");
	else
		found(q, SEV_ERROR, "No TPU driver has taken %s.", words_list(addresses, "and"));
	describe_undriven(q);
	if (all && generation->runtime_version && !(running && running->tpu_modules))
		evidence(q, "The VM was likely created with the wrong image: %s needs %s.",
		         generation->name, generation->runtime_version);
	if (!generation->accel) {
		advise_binding(q);
	} else if (running && running->tpu_modules) {
		fix_summary(q, "Load the TPU driver, which this kernel has.");
		fix_step(q, ACT_LOAD_MODULE,
		         STRINGS(streq(generation->name, "v4i")
		                         ? "tpu_v4_lite"
		                         : format("tpu_%s", generation->name)));
	}
	advise_on_host(q, 0);
	fix_summary(q, "The driver comes only with Google's image, so create a VM that has it.");
	advise_new_vm(q, q->finding->fix.steps.len
	                         ? "For a lasting fix, create a VM with the right image:"
	                         : NULL);
}

static void judge_upgrade_pending(struct inquiry *q)
{
	const struct kernel *running = running_kernel(q), *newest = NULL;

	foreach (kernel, q->facts->kernels.installed)
		if (kernel->bootable &&
		    (!newest || strverscmp(kernel->release, newest->release) > 0))
			newest = kernel;
	if (!running || !running->tpu_modules || !newest || newest->tpu_modules ||
	    q->facts->kernels.default_pinned || undriven_addresses(q).len)
		return;
	found(q, SEV_WARNING,
	      "Kernel %s is installed without the TPU modules. The next boot will likely pick it, "
	      "and /dev/accel* will be gone.",
	      newest->release);
	cite_installation(q, newest);
	fix_summary(q, "Keep booting the running kernel.");
	advise_keeping_kernel(q, running->release);
	advise_on_host(q, 0);
}

static const struct rule rules[] = {
	{
		.id = "kernel-lacks-driver",
		.title = "the running kernel has no TPU driver",
		.severity = SEV_ERROR,
		.about = "The driver of v2, v3 and v4 is built for one kernel. After an upgrade "
			 "and a restart another kernel runs, and /dev/accel* is gone.",
		.needs = SECTION(PLATFORM) | SECTION(DRIVER) | SECTION(KERNELS),
		.traits = LOCAL_TPU | NODE_SCOPE,
		.judge = judge_kernel_lacks_driver,
	},
	{
		.id = "iommu-off",
		.title = "the IOMMU is not set up for VFIO",
		.severity = SEV_ERROR,
		.about = "From v5e on the chips are driven through VFIO, which needs an IOMMU "
			 "group for each, and either interrupt remapping or leave to do without.",
		.needs = SECTION(PLATFORM) | SECTION(DRIVER),
		.traits = LOCAL_TPU | NODE_SCOPE | PASSING,
		.judge = judge_iommu,
		.advice = "Use the image made for this TPU generation: it sets up the IOMMU.",
		.advise = advise_check,
	},
	{
		.id = "driver-not-bound",
		.title = "the chips have no TPU driver",
		.severity = SEV_ERROR,
		.about = "The chips are on the bus with no driver, or with the wrong one. The "
			 "usual cause is a VM created with another generation's image.",
		.needs = SECTION(PLATFORM) | SECTION(DRIVER),
		.traits = LOCAL_TPU | NODE_SCOPE,
		.follows = "kernel-lacks-driver iommu-off",
		.judge = judge_not_bound,
	},
	{
		.id = "kernel-upgrade-pending",
		.title = "the next boot will lose the TPU driver",
		.severity = SEV_WARNING,
		.about = "A newer kernel without the TPU modules is installed, and GRUB boots the "
			 "newest.",
		.needs = SECTION(PLATFORM) | SECTION(DRIVER) | SECTION(KERNELS),
		.traits = LOCAL_TPU | NODE_SCOPE,
		.judge = judge_upgrade_pending,
	},
};

RULE_GROUP(driver_rules, AREA_DRIVER, rules);

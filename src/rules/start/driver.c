/* Checks that the kernel gives each chip the right driver, now and after the next boot. */
#include "facts/kernel_signs.h"
#include "finding/advice.h"
#include "knowledge.h"

static bool is_driven(const struct tpu_function *function)
{
	const char *node = function->binding->node;

	return *node && !(is_vfio_node(node) && function->generation->vfio == VFIO_NEVER);
}

static struct strings undriven_addresses(const struct model *m)
{
	struct strings addresses = { 0 };

	foreach (function, m->tpu.functions)
		if (!is_driven(function))
			strings_add(&addresses, function->pci->address);
	return addresses;
}

/* gVisor shows only part of sysfs, so a missing link proves nothing there. */
static bool driver_hidden(const struct model *m, struct finding *f)
{
	if (m->facts->platform.gvisor)
		skip_as_unseen(f, "gVisor hides the host's drivers");
	return m->facts->platform.gvisor;
}

static const struct kernel *running_kernel(const struct model *m)
{
	foreach (kernel, m->facts->kernels.installed)
		if (streq(kernel->release, m->facts->platform.kernel))
			return kernel;
	return NULL;
}

static void cite_installation(struct finding *f, const struct kernel *kernel)
{
	if (kernel && *kernel->installed)
		add_evidence(f, "dpkg's log shows when it was installed: %s", kernel->installed);
}

static void advise_keeping_kernel(const struct model *m, struct finding *f, const char *release)
{
	struct strings packages = STRINGS(format("linux-image-%s", release));

	strings_extend(&packages, m->facts->kernels.unheld_packages);
	fix_step(m, f, ACT_HOLD_PACKAGES, packages);
	fix_step(m, f, ACT_PIN_KERNEL, STRINGS(release));
}

void check_kernel_lacks_driver(const struct model *m, struct finding *f)
{
	const struct kernel *running = running_kernel(m), *good = NULL;

	if (driver_hidden(m, f) || undriven_addresses(m).len < m->tpu.functions.len ||
	    (running && running->tpu_modules))
		return;
	foreach (kernel, m->facts->kernels.installed)
		if (kernel->tpu_modules && (!good || kernel->bootable || !good->bootable))
			good = kernel;
	if (!good)
		return;
	raise_finding(f, SEV_ERROR, "The chips have no driver, so there is no /dev/accel*.");
	add_evidence(f,
	             "The TPU modules exist for kernel %s, and not for the running %s. A restart "
	             "likely booted a newly installed kernel.",
	             good->release, m->facts->platform.kernel);
	cite_installation(f, running);
	if (good->bootable) {
		fix_summary(f, "Boot %s again, and make it the default.", good->release);
		advise_keeping_kernel(m, f, good->release);
		fix_step(m, f, ACT_REBOOT, NO_ARGS)->label = "Once that has worked:";
		advise_on_host(m, f, 0);
	} else {
		fix_summary(f, "That kernel is no longer in /boot, so move to a new VM.");
		advise_new_vm(m, f, NULL);
	}
}

static void advise_iommu(const struct model *m, struct finding *f)
{
	const struct driver_facts *driver = &m->facts->driver;

	if (*driver->iommu_options)
		add_evidence(f, "The kernel was booted with %s.", driver->iommu_options);
	fix_summary(f, "Boot with the IOMMU on, as the images made for this generation do.");
	fix_step(m, f, ACT_ENABLE_IOMMU, NO_ARGS);
	fix_step(m, f, ACT_REBOOT, NO_ARGS)->label = "Once that has worked:";
	advise_on_host(m, f, 0);
	if (contains(driver->iommu_options, "=off"))
		fix_note(f, "Also remove the option that turns it off, under /etc/default/grub.d.");
	advise_new_vm(m, f, "Or create a VM with the right image:");
}

void check_iommu(const struct model *m, struct finding *f)
{
	long without = 0;
	bool any_vfio = false;

	if (driver_hidden(m, f))
		return;
	foreach (function, m->tpu.functions) {
		const struct binding *binding = function->binding;

		any_vfio |= is_vfio_node(binding->node);
		without += contains(binding->node, "noiommu") ||
		           (function->generation->vfio == VFIO_ALWAYS && !*binding->node &&
		            binding->iommu_group == UNSEEN);
	}
	if (without) {
		raise_finding(f, SEV_ERROR,
		              "vfio-pci needs an IOMMU group, and %ld of the TPU's %zu PCI devices "
		              "lack one.",
		              without, m->tpu.functions.len);
		advise_iommu(m, f);
	} else if (any_vfio && m->facts->driver.interrupts_refused) {
		/* This was observed on Intel's IOMMU only. */
		raise_finding(
			f, has_prefix(m->facts->driver.iommu, "dmar") ? SEV_ERROR : SEV_WARNING,
			"Interrupts are not remapped and allow_unsafe_interrupts is off, so VFIO "
			"set-up fails with \"Operation not permitted\".");
		fix_summary(
			f, "Let VFIO work without interrupt remapping, as Google's TPU images do.");
		fix_step(m, f, ACT_ALLOW_UNSAFE_INTERRUPTS, NO_ARGS);
		advise_on_host(m, f, 0);
		fix_note(f, "That lets a program with access to a chip raise false interrupts in "
		            "this VM.");
	}
}

static void advise_binding(const struct model *m, struct finding *f)
{
	struct strings others = { 0 }, nodes = { 0 };

	foreach (function, m->tpu.functions) {
		if (is_driven(function))
			continue;
		if (*function->binding->driver)
			strings_add(&others, function->pci->address);
		if (function->binding->iommu_group != UNSEEN)
			strings_add_once(&nodes,
			                 format("/dev/vfio/%ld", function->binding->iommu_group));
	}
	fix_summary(f, "Bind the chips to vfio-pci by hand, which lasts until the next boot.");
	if (!strings_contain(m->facts->driver.modules, "vfio_pci"))
		fix_step(m, f, ACT_LOAD_MODULE, STRINGS("vfio-pci"));
	if (others.len)
		fix_step(m, f, ACT_UNBIND, others);
	fix_step(m, f, ACT_BIND_VFIO, undriven_addresses(m));
	if (m->facts->subject.uid > 0)
		advise_grant(m, f, nodes);
}

static void describe_undriven(const struct model *m, struct finding *f)
{
	foreach (function, m->tpu.functions) {
		if (is_driven(function))
			continue;
		if (*function->binding->driver)
			add_evidence(f, "%s is bound to %s, which gives it no usable TPU node.",
			             function->pci->address, function->binding->driver);
		foreach (event, m->facts->kernel_log.events) {
			const struct kernel_sign *sign = kernel_sign_in(event->sign);

			if (sign && sign->kind == SIGN_NO_PROBE &&
			    streq(event->address, function->pci->address))
				add_evidence(f, "The kernel logged: %s", event->text);
		}
	}
}

void check_not_bound(const struct model *m, struct finding *f)
{
	const struct generation *generation = m->tpu.generation;
	const struct kernel *running = running_kernel(m);
	struct strings addresses = undriven_addresses(m);
	bool all = addresses.len == m->tpu.functions.len;

	if (driver_hidden(m, f) || !addresses.len)
		return;
	if (all)
		raise_finding(f, SEV_ERROR,
		              "No TPU driver has taken the %s %s, so there are no device nodes.",
		              generation->name, m->tpu.chips == 1 ? "chip" : "chips");
	else
		raise_finding(f, SEV_ERROR, "No TPU driver has taken %s.",
		              words_list(addresses, "and"));
	describe_undriven(m, f);
	if (all && generation->runtime_version && !(running && running->tpu_modules))
		add_evidence(f, "The VM was likely created with the wrong image: %s needs %s.",
		             generation->name, generation->runtime_version);
	if (!generation->module) {
		advise_binding(m, f);
	} else if (running && running->tpu_modules) {
		fix_summary(f, "Load the TPU driver, which this kernel has.");
		fix_step(m, f, ACT_LOAD_MODULE, STRINGS(generation->module));
	}
	advise_on_host(m, f, 0);
	fix_summary(f, "The driver comes only with Google's image, so create a VM that has it.");
	advise_new_vm(m, f,
	              f->fix.steps.len ? "For a lasting fix, create a VM with the right image:"
	                               : NULL);
}

void check_upgrade_pending(const struct model *m, struct finding *f)
{
	const struct kernel *running = running_kernel(m), *newest = NULL;

	foreach (kernel, m->facts->kernels.installed)
		if (kernel->bootable &&
		    (!newest || strverscmp(kernel->release, newest->release) > 0))
			newest = kernel;
	if (!running || !running->tpu_modules || !newest || newest->tpu_modules ||
	    m->facts->kernels.default_pinned || undriven_addresses(m).len)
		return;
	raise_finding(f, SEV_WARNING,
	              "Kernel %s is installed without the TPU modules. The next boot will likely "
	              "pick it, and /dev/accel* will be gone.",
	              newest->release);
	cite_installation(f, newest);
	fix_summary(f, "Keep booting the running kernel.");
	advise_keeping_kernel(m, f, running->release);
	advise_on_host(m, f, 0);
}

/* Reads each chip's driver and device node, and the state of the IOMMU. */
#include <libudev.h>
#include <sys/sysmacros.h>

#include "base/fs.h"
#include "model/chips.h"
#include "probe/probe.h"

static const char known_modules[] = "vfio vfio_pci vfio_iommu_type1 gasket accel_class tpu_common "
				    "tpu_v2 tpu_v3 tpu_v4 tpu_v4_lite";

/* libudev refuses an emulated /sys, such as gVisor's. Then `default_node` is used. */
static void take_node(struct udev *udev, struct binding *binding, const char *syspath,
                      const char *default_node)
{
	struct udev_device *device = udev ? udev_device_new_from_syspath(udev, syspath) : NULL;
	const char *node = device ? udev_device_get_devnode(device) : NULL;

	binding->node = str_copy(or_else(node, default_node));
	if (node && udev_device_get_devnum(device)) {
		binding->major = major(udev_device_get_devnum(device));
		binding->minor = minor(udev_device_get_devnum(device));
	} else {
		struct strings number = str_fields(fs_line(path_join(syspath, "dev")), ':');

		if (number.len == 2) {
			binding->major = parse_number(number.items[0], 10);
			binding->minor = parse_number(number.items[1], 10);
		}
	}
	udev_device_unref(device);
}

static void take_vfio_node(struct udev *udev, struct binding *binding, const char *dir)
{
	struct strings devices = fs_names(path_join(dir, "vfio-dev"));
	const char *name = format("noiommu-%ld", binding->iommu_group);

	if (!fs_exists(path_join("/sys/class/vfio", name)))
		name = format("%ld", binding->iommu_group);
	take_node(udev, binding, path_join("/sys/class/vfio", name), path_join("/dev/vfio", name));
	if (devices.len)
		binding->device_node = path_join("/dev/vfio/devices", devices.items[0]);
}

/* The kernel's own accel subsystem shares this class, so go by the PCI address in the link. */
static const char *accel_name(const char *address)
{
	struct strings names = fs_names("/sys/class/accel");

	foreach (name, names)
		if (contains(fs_link(path_join("/sys/class/accel", *name)),
		             format("/%s/accel/", address)))
			return *name;
	return NULL;
}

static struct binding read_binding(struct udev *udev, const char *address, bool driver_hidden)
{
	const char *dir = path_join("/sys/bus/pci/devices", address);
	const char *accel = accel_name(address);
	struct binding binding = {
		.address = address,
		.driver = path_base(fs_link(path_join(dir, "driver"))),
		.iommu_group = parse_number(path_base(fs_link(path_join(dir, "iommu_group"))), 10),
		.major = UNSEEN,
		.minor = UNSEEN,
	};

	if (accel) {
		const char *syspath = path_join("/sys/class/accel", accel);

		take_node(udev, &binding, syspath, path_join("/dev", accel));
		binding.status = fs_line(path_join(syspath, "status"));
	} else if (binding.iommu_group != UNSEEN &&
	           (streq(binding.driver, "vfio-pci") || driver_hidden)) {
		take_vfio_node(udev, &binding, dir);
	}
	return binding;
}

/* allow_unsafe_interrupts is off on healthy hosts too, but they remap interrupts ("IR-"). */
static bool interrupts_refused(void)
{
	CLEANUP(lines_close) struct lines lines = { .fd = -1 };
	bool any = false;
	const char *line;

	if (!streq(fs_line(UNSAFE_INTERRUPTS_FILE), "N"))
		return false;
	lines_open(&lines, "/proc/interrupts");
	while ((line = lines_next(&lines))) {
		if (contains(line, " IR-"))
			return false;
		any |= contains(line, "IO-APIC") || contains(line, "PCI-MSI");
	}
	return any;
}

static void take_iommu(struct driver_facts *driver)
{
	struct strings units = fs_names("/sys/class/iommu"), options = { 0 };
	struct strings words = str_words(fs_line("/proc/cmdline"), BLANKS);

	foreach (word, words)
		if (word_in(str_until(*word, "=."), "intel_iommu amd_iommu iommu intremap"))
			strings_add(&options, *word);
	driver->iommu = units.len ? units.items[0] : "";
	driver->iommu_options = str_join(options, " ");
	driver->firmware_iommu = fs_exists("/sys/firmware/acpi/tables/DMAR") ||
	                         fs_exists("/sys/firmware/acpi/tables/IVRS");
	driver->interrupts_refused = interrupts_refused();
}

enum probe_status probe_driver(struct probing *run)
{
	struct driver_facts *driver = &run->facts->driver;
	struct strings modules = str_words(known_modules, " ");
	struct udev *udev = udev_new();

	foreach (function, run->facts->pci.functions) {
		if (!may_be_tpu(function))
			continue;
		item_begin(run);
		*list_add(&driver->bindings) =
			read_binding(udev, function->address, run->facts->platform.gvisor);
		driver->bindings.len -= item_failed(run, ITEM_MATTERS);
	}
	udev_unref(udev);
	if (!driver->bindings.len)
		return PROBE_OK;
	foreach (module, modules)
		if (fs_is_dir(path_join("/sys/module", *module)))
			strings_add(&driver->modules, *module);
	take_iommu(driver);
	return PROBE_OK;
}

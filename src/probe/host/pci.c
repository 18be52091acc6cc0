/* Lists the PCI bus through libpci's sysfs method, without reading configuration space. */
#include <pci/pci.h>
#include <setjmp.h>
#include <string.h>

#include "base/fs.h"
#include "model/chips.h"
#include "probe/probe.h"

#define PCI_DEVICES "/sys/bus/pci/devices"

/* libpci's error callback takes no context and must not return. */
static jmp_buf scan_aborted;
static const char *scan_error;

/* NOLINTBEGIN(readability-non-const-parameter): libpci sets these signatures */
PRINTF(1, 2) __attribute__((noreturn)) static void on_error(char *message, ...)
{
	va_list args;

	va_start(args, message);
	scan_error = vformat(message, args);
	va_end(args);
	longjmp(scan_aborted, 1);
}

PRINTF(1, 2) static void on_warning(char *message, ...)
{
	va_list args;

	va_start(args, message);
	scan_error = vformat(message, args);
	va_end(args);
}
/* NOLINTEND(readability-non-const-parameter) */

static bool is_of_interest(const struct pci_dev *device)
{
	if (device->vendor_id == VENDOR_NVIDIA)
		return device->device_class >> 8 == PCI_BASE_CLASS_DISPLAY;
	return device->vendor_id == VENDOR_GOOGLE || device->vendor_id == VENDOR_CORAL;
}

static void record_function(struct probing *run, const struct pci_dev *device, bool identified)
{
	const char *address = format("%04x:%02x:%02x.%u", (unsigned)device->domain, device->bus,
	                             device->dev, device->func);
	const char *dir = path_join(PCI_DEVICES, address);

	/* An unreadable device does not matter if it has just been unplugged. */
	if (!identified)
		probe_gap(run, fs_is_dir(dir) ? ITEM_MATTERS : ITEM_OPTIONAL, scan_error);
	if (!identified || !is_of_interest(device))
		return;
	item_begin(run);
	*list_add(&run->facts->pci.functions) = (struct pci_function){
		.address = address,
		.vendor = device->vendor_id,
		.device = device->device_id,
		/* libpci before 3.8 has no flag for this. */
		.subsystem = parse_number(fs_line(path_join(dir, "subsystem_device")), 16),
	};
	item_failed(run, ITEM_OPTIONAL);
}

/* Returns false if libpci gave up. */
static bool guarded(struct pci_access *access, struct pci_dev *device)
{
	scan_error = NULL;
	if (setjmp(scan_aborted))
		return false;
	if (device) {
		pci_fill_info(device, PCI_FILL_IDENT | PCI_FILL_CLASS);
	} else {
		pci_init(access);
		pci_scan_bus(access);
	}
	return !scan_error;
}

static bool scan(struct probing *run)
{
	struct pci_access *access = pci_alloc();

	/* Auto-detection would fall back to /dev/mem and I/O ports. */
	access->method = PCI_ACCESS_SYS_BUS_PCI;
	access->error = on_error;
	access->warning = on_warning;

	bool listed = guarded(access, NULL);

	for (struct pci_dev *device = access->devices; listed && device; device = device->next)
		record_function(run, device, guarded(access, device));
	pci_cleanup(access);
	return listed;
}

static int compare_addresses(const void *a, const void *b)
{
	return strcmp(((const struct pci_function *)a)->address,
	              ((const struct pci_function *)b)->address);
}

enum probe_status probe_pci(struct probing *run)
{
	const struct platform_facts *platform = &run->facts->platform;

	if (!fs_is_dir(PCI_DEVICES)) {
		if (platform->gvisor || platform->wsl)
			return probe_end(run, PROBE_ABSENT, "this sandbox has no PCI bus");
		return probe_end(run, PROBE_ERROR, PCI_DEVICES " is missing; is /sys mounted?");
	}

	/* Older releases of libpci give up on the whole bus when one device vanishes. */
	bool listed = scan(run);

	if (!listed && !scan(run))
		return probe_end(run, PROBE_ERROR, "cannot scan the PCI bus: %s", scan_error);
	list_sort(&run->facts->pci.functions, compare_addresses);
	return PROBE_OK;
}

/* Lists the kernel messages that show a TPU chip failing or recovering. */
#include "facts/kernel_signs.h"

#include "base/str.h"

/*
 * The TPU driver's lines are from https://github.com/tensorflow/tpu/tree/HEAD/tools/driver, and the
 * PCIe and IOMMU lines from drivers/pci and drivers/iommu of Linux.
 */
static const struct kernel_sign signs[] = {
	{ "Device did not accept reset", SIGN_STUCK },
	{ "Device did not come back from reset", SIGN_STUCK },
	{ "Failed to reset device", SIGN_STUCK },
	{ "device recovery failed", SIGN_STUCK },
	{ "Device reported as unhealthy", SIGN_UNHEALTHY },
	{ "Global error status is 0x", SIGN_UNHEALTHY },
	{ "non-zero error_status:", SIGN_UNHEALTHY },
	{ "Chip init register value:", SIGN_UNHEALTHY },
	{ "Trying to set ownership while owned by:", SIGN_CONCERN },
	{ "PCIe Bus Error: severity=Uncorrect", SIGN_CONCERN },
	{ "] Request device", SIGN_CONCERN },
	{ "IO_PAGE_FAULT", SIGN_CONCERN },
	{ "cannot enable PCI device", SIGN_NO_PROBE },
	{ "Cannot get BAR", SIGN_NO_PROBE },
	{ "Cannot remap BAR", SIGN_NO_PROBE },
	{ "failed with error -", SIGN_NO_PROBE },
	{ "device recovery successful", SIGN_RECOVERY },
	{ "Device owner is now tgid", SIGN_RECOVERY },
	{ "enabling device", SIGN_RECOVERY },
};

const struct kernel_sign *kernel_sign_in(const char *line)
{
	foreach_array (sign, signs)
		if (contains(line, sign->text))
			return sign;
	return NULL;
}

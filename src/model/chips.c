#include "model/chips.h"

/*
 * The images are from https://docs.cloud.google.com/tpu/docs/runtimes, the type names from xpk's
 * system_characteristics.py, and the first releases from the PCI tables of JAX and torch_xla.
 */
/* clang-format off */
static const struct generation generations[] = {
	/* name, type prefixes, units, functions, JAX devices, module, vfio, hugepages, image, jax, torch_xla */
	{ "v2",  "v2",        2, 1, 2, "tpu_v2", VFIO_NEVER, false, "tpu-ubuntu2204-base", NULL, NULL },
	{ "v3",  "v3",        2, 1, 2, "tpu_v3", VFIO_NEVER, false, "tpu-ubuntu2204-base", NULL, NULL },
	{ "v4",  "v4",        2, 1, 1, "tpu_v4", VFIO_POSSIBLE, false, "tpu-ubuntu2204-base", ">=0.3.2", NULL },
	{ "v4i", "v4lite",    1, 1, 0, "tpu_v4_lite", VFIO_POSSIBLE, false, "tpu-ubuntu2204-base", NULL, NULL },
	{ "v5e", "v5litepod v5lite v5e",
	                      1, 1, 1, NULL, VFIO_ALWAYS, true,  "v2-alpha-tpuv5-lite", ">=0.4.17", ">=2.1" },
	{ "v5p", "v5p",       2, 1, 1, NULL, VFIO_ALWAYS, false, "v2-alpha-tpuv5", ">=0.4.17", ">=2.2" },
	{ "v6e", "v6e",       1, 1, 1, NULL, VFIO_ALWAYS, true,  "v2-alpha-tpuv6e", ">=0.4.32", ">=2.5" },
	{ "7x",  "tpu7x tpu7", 2, 2, 2, NULL, VFIO_ALWAYS, true,  "v2-alpha-tpuv7", ">=0.7.0", ">=2.9" },
	{ "8i",  "",          0, 0, 0, NULL, VFIO_POSSIBLE, true,  NULL, ">0.11.0", ">2.9.99" },
	{ "8t",  "",          0, 0, 0, NULL, VFIO_POSSIBLE, true,  NULL, ">0.11.0", ">2.9.99" },
};
const struct generation unknown_generation = { .name = "unknown", .type_prefixes = "" };

/*
 * The first match counts. A NULL generation marks a Google device that is no TPU. The sources:
 *   driver    https://github.com/tensorflow/tpu/tree/HEAD/tools/driver
 *   image     https://docs.cloud.google.com/tpu/docs/custom-os-image
 *   jax       https://github.com/jax-ml/jax/blob/HEAD/jax/_src/hardware_utils.py
 *   gvisor    https://github.com/google/gvisor/blob/HEAD/pkg/abi/tpu/tpu.go
 *   raiden    https://github.com/google/tpu-raiden/blob/HEAD/tpu_sync/core/tpu_utils.cc
 *   pci.ids   https://github.com/pciutils/pciids/blob/HEAD/pci.ids
 *   users     lspci's output as users have published it
 */
static const struct pci_id {
	long device, subsystem;
	const char *generation;
} pci_ids[] = {
	{ 0x0027, 0x004e, "v2" },  /* driver */
	{ 0x0027, UNSEEN, "v3" },  /* driver, jax */
	{ 0x005e, UNSEEN, "v4" },  /* driver, jax */
	{ 0x0056, UNSEEN, "v4i" }, /* driver, gvisor */
	{ 0x0062, UNSEEN, "v5p" }, /* image, jax */
	{ 0x0063, UNSEEN, "v5e" }, /* jax */
	{ 0x006e, UNSEEN, "v6e" }, /* gvisor, raiden */
	{ 0x006f, UNSEEN, "v6e" }, /* image, jax */
	{ 0x0070, UNSEEN, "v6e" }, /* raiden */
	{ 0x0071, UNSEEN, "v6e" }, /* raiden */
	{ 0x0075, UNSEEN, "7x" },  /* gvisor, raiden */
	{ 0x0076, UNSEEN, "7x" },  /* image, jax */
	{ 0x0077, UNSEEN, "7x" },  /* raiden */
	{ 0x0078, UNSEEN, "7x" },  /* raiden */
	{ 0x0083, UNSEEN, "8i" },  /* jax */
	{ 0x007c, UNSEEN, "8t" },  /* jax */
	{ 0x0042, UNSEEN, NULL },  /* pci.ids: gVNIC */
	{ 0x001f, UNSEEN, NULL },  /* pci.ids: NVMe */
	{ 0xabcd, UNSEEN, NULL },  /* pci.ids: Pixel Neural Core */
	{ 0x001d, UNSEEN, NULL },  /* users: Ethernet */
	{ 0x002d, UNSEEN, NULL },  /* users: Ethernet */
	{ 0x0065, UNSEEN, NULL },  /* users: a switch's FPGA */
};
/* clang-format on */

static const struct pci_id *find_id(const struct pci_function *function)
{
	foreach_array (id, pci_ids)
		if (id->device == function->device &&
		    (id->subsystem == UNSEEN || id->subsystem == function->subsystem))
			return id;
	return NULL;
}

bool may_be_tpu(const struct pci_function *function)
{
	const struct pci_id *id = find_id(function);

	return function->vendor == VENDOR_GOOGLE && (!id || id->generation);
}

bool is_vfio_node(const char *path)
{
	return has_prefix(path, "/dev/vfio/");
}

const struct generation *generation_of_type(const char *accelerator_type)
{
	const char *prefix = str_lower(str_until(accelerator_type, "-"));

	foreach_array (generation, generations)
		if (word_in(prefix, generation->type_prefixes))
			return generation;
	return NULL;
}

static const struct binding *binding_of(const struct facts *facts, const char *address)
{
	static const struct binding none = { "", "", UNSEEN, "", UNSEEN, UNSEEN, "", "" };

	foreach (binding, facts->driver.bindings)
		if (streq(binding->address, address))
			return binding;
	return &none;
}

static const struct generation *generation_of(const struct pci_function *function,
                                              const struct binding *binding)
{
	const struct pci_id *id = find_id(function);

	if (!may_be_tpu(function))
		return NULL;
	foreach_array (generation, generations)
		if (id && streq(generation->name, id->generation))
			return generation;
	/* An unlisted device is a TPU if a TPU's driver has given it a node. */
	return *binding->node ? &unknown_generation : NULL;
}

/* Some v6e hosts show a physical function beside the usable ones. JAX counts only the latter. */
static bool is_beside_usable(const struct facts *facts, const struct pci_function *function)
{
	enum { V6E_PHYSICAL = 0x006e, V6E_USABLE = 0x006f };

	foreach (other, facts->pci.functions)
		if (function->device == V6E_PHYSICAL && other->device == V6E_USABLE &&
		    other->vendor == VENDOR_GOOGLE)
			return true;
	return false;
}

struct tpu tpu_find(const struct facts *facts)
{
	struct tpu tpu = { 0 };
	const char *last_slot = NULL;

	foreach (pci, facts->pci.functions) {
		const struct binding *binding = binding_of(facts, pci->address);
		const struct generation *generation = generation_of(pci, binding);
		const char *slot = str_until(pci->address, ".");

		if (!generation || is_beside_usable(facts, pci))
			continue;
		if (generation->functions == 1 || !streq(slot, last_slot))
			tpu.chips++;
		last_slot = slot;
		if (!tpu.generation || tpu.generation == &unknown_generation)
			tpu.generation = generation;
		*list_add(&tpu.functions) =
			(struct tpu_function){ pci, binding, generation, tpu.chips - 1 };
	}
	return tpu;
}

struct strings tpu_nodes(const struct tpu *tpu)
{
	struct strings nodes = { 0 };

	foreach (function, tpu->functions)
		if (*function->binding->node)
			strings_add_once(&nodes, function->binding->node);
	return nodes;
}

enum { SET_BITS = 8 * sizeof(chip_set) };

chip_set chips_as_set(struct numbers chips)
{
	chip_set set = 0;

	foreach (chip, chips)
		set |= *chip >= 0 && *chip < SET_BITS ? (chip_set)1 << *chip : 0;
	return set;
}

struct numbers chips_listed(chip_set chips)
{
	struct numbers list = { 0 };

	for (long chip = 0; chip < SET_BITS; chip++)
		if (chips >> chip & 1)
			numbers_add(&list, chip);
	return list;
}

chip_set chips_neighbouring(chip_set within, long count)
{
	for (long first = 0; count > 0 && first + count <= SET_BITS; first += count) {
		chip_set group = ~(chip_set)0 >> (SET_BITS - count) << first;

		if (!(group & ~within))
			return group;
	}
	return 0;
}

/* Finds the TPU chips among the PCI functions, and handles sets of chips. */
#include "model/chips.h"

const struct generation unknown_generation = { .name = "unknown" };

static const struct pci_id *find_id(const struct pci_function *function)
{
	foreach (id, pci_ids)
		if (id->device == function->device &&
		    (!id->subsystem || id->subsystem == function->subsystem))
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

	foreach (generation, generations)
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
	foreach (generation, generations)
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

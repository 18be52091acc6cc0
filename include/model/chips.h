/* Describes each TPU generation, and finds the TPUs among a host's PCI functions. */
#pragma once

#include "facts/facts.h"

enum {
	VENDOR_GOOGLE = 0x1ae0,
	VENDOR_CORAL = 0x1ac1,
	VENDOR_NVIDIA = 0x10de,
};

/* v4 has been seen behind vfio-pci; v2 and v3 have not. */
enum vfio_use { VFIO_POSSIBLE, VFIO_NEVER, VFIO_ALWAYS };

struct generation {
	const char *name;
	const char *type_prefixes; /* of accelerator types; the first is the TPU API's */
	long type_units;           /* how much one chip adds to the number in a type name */
	long functions;            /* PCI functions per chip; 0 if that is not known */
	long jax_devices;          /* per chip; 0 if that is not known */
	const char *module;        /* its out-of-tree driver, or NULL */
	enum vfio_use vfio;
	bool wants_hugepages;
	const char *runtime_version;             /* the TPU API's image */
	const char *first_jax, *first_torch_xla; /* specifiers of the releases that list it */
};

struct pci_id {
	long device, subsystem; /* The subsystem is 0 if it does not matter. */
	const char *generation; /* NULL for a device that is no TPU */
};

/* These two are compiled from src/model/02-chips.rules. */
extern const struct generations LIST_OF(const struct generation) generations;
extern const struct pci_ids LIST_OF(const struct pci_id) pci_ids;
extern const struct generation unknown_generation;

struct tpu_function {
	const struct pci_function *pci;
	const struct binding *binding; /* never NULL, but empty if the driver was not seen */
	const struct generation *generation;
	long chip; /* its index */
};

struct tpu {
	struct LIST_OF(struct tpu_function) functions;
	long chips;
	const struct generation *generation; /* NULL without chips */
};

struct tpu tpu_find(const struct facts *facts);
/* The node of every function that has one. */
struct strings tpu_nodes(const struct tpu *tpu);
/* Whether a function is Google's and not known to be something else, such as a network card. */
bool may_be_tpu(const struct pci_function *function);
bool is_vfio_node(const char *path);
const struct generation *generation_of_type(const char *accelerator_type);

/* A set of chips, with a bit for each. */
typedef uint64_t chip_set;

chip_set chips_as_set(struct numbers chips);
struct numbers chips_listed(chip_set chips);
/*
 * Returns the first `count` neighbouring chips within a set, or none. They begin at a multiple of
 * `count`, because only such groups are wired to each other.
 */
chip_set chips_neighbouring(chip_set within, long count);

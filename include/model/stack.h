/* Works out each framework's installed package, and the libtpu that it would load. */
#pragma once

#include "model/model.h"

/* The distribution that stands for a framework, or NULL. */
const struct package *framework_package(const struct model *m, unsigned framework);
/* Whether `import torch` loads the backends that are installed, such as TorchTPU. */
bool torch_loads_backends(const struct model *m);
/* "jax 0.10.2" */
const char *package_label(const struct package *package);

/* The distribution of that name, unless it is one that owns no library. */
const struct package *real_libtpu(const struct model *m, const char *name);
/* The distribution whose libtpu.so is on disk, or NULL. */
const struct package *libtpu_package(const struct model *m);
bool library_exists(const struct library *library);
/* Whether the installed release looks in the libtpu package at all. */
bool uses_libtpu_package(const struct model *m, unsigned framework);
/* The libtpu that one of FW_RUNTIMES would load by its own search order, or NULL for none. */
const struct library *libtpu_for(const struct model *m, unsigned framework);
/* The versions of libtpu that a package pins, or NULL. It sets `*name` to that distribution's. */
const char *pinned_libtpu(const struct model *m, const struct package *package, const char **name);
bool is_pinned_by(const struct model *m, const struct package *package,
                  const struct package *libtpu);

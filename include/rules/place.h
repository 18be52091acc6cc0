/* Judgements that more than one rule file relies on. */
#pragma once

#include "rules/rule.h"

/* The variable that names a remote TPU Node, or NULL. */
const struct variable *tpu_node_address(const struct inquiry *q);
bool is_pathways_client(const struct inquiry *q);
bool jax_has_cuda(const struct inquiry *q);
bool gpu_jax_on_cpu(const struct inquiry *q);

/* The nodes of the chips that the subject's variables select; all, if they select none. */
struct strings wanted_nodes(const struct inquiry *q);
/* The chip indexes that those variables give. Empty if they are unset or malformed. */
struct numbers visible_chips(const struct inquiry *q);

/* The libtpu that a framework would load by its own search order; NULL if it would find none. */
const struct library *libtpu_for(const struct inquiry *q, unsigned framework);
/* The distribution whose libtpu.so is on disk, or NULL. */
const struct package *libtpu_package(const struct inquiry *q);
/* The distribution that stands for a framework, or NULL. */
const struct package *framework_package(const struct inquiry *q, unsigned framework);
/* "jax 0.10.2" */
const char *package_label(const struct package *package);

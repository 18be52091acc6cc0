/* Declares the look-ups between Python's modules, their distributions and their versions. */
#pragma once

#include "model/releases.h"

/* Returns the table's row for a distribution, or NULL. */
const struct known_library *known_library(const char *distribution);
/* Returns the distribution that provides a dotted name, or "" if that is not known. */
const char *distribution_of_module(const struct facts *facts, const char *module);
/* Returns its version on the host or in a pasted list, or "". */
const char *distribution_version(const struct facts *facts, const char *name);
/* "flax 0.10.4", or only the name */
const char *distribution_label(const struct facts *facts, const char *name);
/* Whether a command may ask a package index for it. A private name may be anyone's there. */
bool may_be_installed(const struct facts *facts, const char *name);
/* Returns facts in which the versions that a log lists stand for an environment. */
const struct facts *with_pasted_versions(const struct facts *facts);
/* Whether the installed jax is the last that this Python gets. */
bool python_limits_jax(const struct model *m);

/* Works out which TPU frameworks a Python environment has. */
#pragma once

#include "facts/facts.h"

/* Visits each member of a set, lowest first. */
#define foreach_framework(framework, set)                                                          \
	for (unsigned rest_ = (set), framework; (framework = rest_ & -rest_); rest_ &= ~framework)

/* The names that --framework takes, for each framework of a set. */
struct strings framework_names(unsigned frameworks);
/* "JAX and PyTorch/XLA" */
const char *framework_titles(unsigned frameworks);
/* The framework that a distribution belongs to, or 0. */
unsigned framework_shown_by(const char *name);
/* The same, but only of FW_RUNTIMES. The frameworks on JAX are judged as its libraries too. */
unsigned framework_of_package(const char *name);

/* Returns the named distribution, or NULL if it is missing or cannot be imported. */
const struct package *importable(const struct facts *facts, const char *name);
/* Returns an importable TensorFlow distribution, preferring a TPU build, or NULL. */
const struct package *tensorflow_package(const struct facts *facts);
bool is_tpu_tensorflow(const struct package *package);
/* The frameworks that are installed in a build that can use a TPU. */
unsigned installed_frameworks(const struct facts *facts);
/* Replaces `torch`, which names any way to run PyTorch, by the first way that is installed. */
unsigned frameworks_meant(unsigned named, unsigned installed);
/* Adds JAX to a set that has a framework which runs on it. */
unsigned with_runtimes(unsigned frameworks);
/* Adds the installed frameworks that cannot start without one of the set. */
unsigned with_dependants(unsigned frameworks, unsigned installed);
/* The JSON result has always called TorchTPU `torch`, so it now has both names. */
unsigned with_torch_alias(unsigned frameworks);
/* Returns the distribution of a vLLM that reaches the TPU through JAX, or NULL. */
const struct package *vllm_package(const struct facts *facts);
/* Whether this version of torch is below the range that a backend requires. */
bool torch_predates(const struct facts *facts, const char *torch, const struct package *backend);
/* Whether torch suits TorchTPU and not torch_xla, which then does not count as installed. */
bool torch_xla_is_left_over(const struct facts *facts);
/* What `package` requires of `name` when installed with `extra`; NULL if nothing. */
const char *package_pin(const struct facts *facts, const struct package *package, const char *name,
                        const char *extra);
/* Whether a distribution belongs to the TPU stack, or is a well-known library on it. */
bool bears_on_tpu(const char *name);

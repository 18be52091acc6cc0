/* Follows each framework's search order to find the libtpu that it would load. */
#include "model/stack.h"

#include "model/releases.h"
#include "pep/version.h"

static const char *const libtpu_names[] = { "libtpu", "libtpu-nightly" };

const char *package_label(const struct package *package)
{
	const char *name = package->name;

	if (has_prefix(name, "torch-"))
		name = str_replace(name, "-", "_");
	return *package->version ? format("%s %s", name, package->version) : name;
}

const struct package *framework_package(const struct model *m, unsigned framework)
{
	switch (framework) {
	case FW_JAX:
		return importable(m->facts, "jax");
	case FW_TORCH:
		return importable(m->facts, "torch-xla");
	case FW_TORCH_TPU:
		return importable(m->facts, "torch-tpu");
	case FW_TORCHAX:
		return importable(m->facts, "torchax");
	case FW_VLLM:
		return vllm_package(m->facts);
	default:
		return tensorflow_package(m->facts);
	}
}

bool torch_loads_backends(const struct model *m)
{
	const char *value = variable(m, "TORCH_DEVICE_BACKEND_AUTOLOAD");

	return !value || streq(value, "1");
}

/* The empty transition release of libtpu-nightly owns no library. */
const struct package *real_libtpu(const struct model *m, const char *name)
{
	const struct package *package = facts_package(m->facts, name);

	return package && !contains(package->version, "cleanup") ? package : NULL;
}

const struct package *libtpu_package(const struct model *m)
{
	const struct package *best = NULL;

	foreach_array (name, libtpu_names) {
		const struct package *package = real_libtpu(m, *name);

		if (package && (!best || (package->libtpu_size == m->facts->python.libtpu.size &&
		                          best->libtpu_size != package->libtpu_size)))
			best = package;
	}
	return best;
}

bool library_exists(const struct library *library)
{
	return *library->path && library->state != LIBRARY_ABSENT;
}

static bool uses_named_path(const struct model *m, unsigned framework)
{
	const struct library *named = &m->facts->environment.named_libtpu;

	if (framework == FW_JAX && !behaves(m, JAX_TAKES_ANY_LIBRARY_PATH))
		return library_exists(named) && named->size != UNSEEN &&
		       contains(variable(m, "TPU_LIBRARY_PATH"), "/");
	/* torch_xla stops at the variable even if it is empty. */
	return framework == FW_TORCH ? variable(m, "TPU_LIBRARY_PATH") != NULL
	                             : *named->path != '\0';
}

bool uses_libtpu_package(const struct model *m, unsigned framework)
{
	const struct package *package = framework_package(m, framework);
	enum behaviour ignores = framework == FW_JAX ? JAX_IGNORES_LIBTPU_PACKAGE
	                                             : TENSORFLOW_IGNORES_LIBTPU_PACKAGE;

	return !package || framework & FW_ON_TORCH || !release_behaves(package->version, ignores);
}

static bool uses_loader(const struct model *m, unsigned framework)
{
	if (framework == FW_TORCH_TPU)
		return false;
	return framework != FW_TORCH || behaves(m, TORCH_XLA_HAS_XRT) ||
	       (behaves(m, TORCH_XLA_ASKS_THE_LOADER) && !is_empty(variable(m, "PJRT_DEVICE")));
}

const struct library *libtpu_for(const struct model *m, unsigned framework)
{
	const struct environment_facts *environment = &m->facts->environment;
	const struct python_facts *python = &m->facts->python;

	if (framework == FW_TENSORFLOW && *environment->pluggable_libtpu.path)
		return &environment->pluggable_libtpu;
	if (uses_named_path(m, framework))
		return &environment->named_libtpu;
	if (framework == FW_TORCH && library_exists(&python->bundled_libtpu))
		return &python->bundled_libtpu;
	if (uses_libtpu_package(m, framework) && python->libtpu_module &&
	    (libtpu_package(m) || library_exists(&python->libtpu)))
		return &python->libtpu;
	if (uses_loader(m, framework) && library_exists(&environment->loader_libtpu))
		return &environment->loader_libtpu;
	return uses_libtpu_package(m, framework) && libtpu_package(m) ? &python->libtpu : NULL;
}

const char *pinned_libtpu(const struct model *m, const struct package *package, const char **name)
{
	foreach_array (candidate, libtpu_names) {
		const char *pin = or_else(package_pin(m->facts, package, *candidate, "tpu"),
		                          package_pin(m->facts, package, *candidate, "tpuvm"));

		*name = *candidate;
		if (!is_empty(pin) && !contains(pin, "cleanup"))
			return pin;
	}
	return NULL;
}

bool is_pinned_by(const struct model *m, const struct package *package,
                  const struct package *libtpu)
{
	const char *name, *pin = pinned_libtpu(m, package, &name);

	return pin && streq(name, libtpu->name) && version_meets(libtpu->version, pin);
}

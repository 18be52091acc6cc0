#include "rules/stack.h"

#include "pep/version.h"

const char *const libtpu_names[2] = { "libtpu", "libtpu-nightly" };

const char *version_of(const struct inquiry *q, const char *package)
{
	const struct package *found_package = facts_package(q->facts, package);

	return found_package && version_valid(found_package->version) ? found_package->version : "";
}

const char *package_label(const struct package *package)
{
	const char *name = has_prefix(package->name, "torch-")
	                           ? str_replace(package->name, "-", "_")
	                           : package->name;

	return *package->version ? format("%s %s", name, package->version) : name;
}

const struct package *framework_package(const struct inquiry *q, unsigned framework)
{
	const struct package *xla = importable(q->facts, "torch-xla");

	if (framework == FW_TORCH)
		return xla ? xla : importable(q->facts, "torch-tpu");
	return framework == FW_JAX ? importable(q->facts, "jax") : tensorflow_package(q->facts);
}

/* The empty transition release of libtpu-nightly owns no library. */
const struct package *real_libtpu(const struct inquiry *q, const char *name)
{
	const struct package *package = facts_package(q->facts, name);

	return package && !contains(package->version, "cleanup") ? package : NULL;
}

const struct package *libtpu_package(const struct inquiry *q)
{
	const struct package *best = NULL;

	foreach_array (name, libtpu_names) {
		const struct package *package = real_libtpu(q, *name);

		if (package && (!best || (package->libtpu_size == q->facts->python.libtpu.size &&
		                          best->libtpu_size != package->libtpu_size)))
			best = package;
	}
	return best;
}

bool library_exists(const struct library *library)
{
	return *library->path && !streq(library->state, "absent");
}

static bool uses_named_path(const struct inquiry *q, unsigned framework)
{
	const struct library *named = &q->facts->environment.named_libtpu;

	if (framework == FW_JAX && !release_meets(version_of(q, "jax"), "<0.4.30"))
		return library_exists(named) && named->size != UNSEEN &&
		       contains(variable(q, "TPU_LIBRARY_PATH"), "/");
	/* torch_xla stops at the variable even if it is empty. */
	return framework == FW_TORCH ? variable(q, "TPU_LIBRARY_PATH") != NULL
	                             : *named->path != '\0';
}

bool uses_libtpu_package(const struct inquiry *q, unsigned framework)
{
	const struct package *package = framework_package(q, framework);

	return !package || framework == FW_TORCH ||
	       !release_meets(package->version, framework == FW_JAX ? "<0.2.15" : "<2.16");
}

static bool uses_loader(const struct inquiry *q, unsigned framework)
{
	return framework != FW_TORCH || release_meets(version_of(q, "torch-xla"), "<2.1") ||
	       (release_meets(version_of(q, "torch-xla"), "<2.4") &&
	        !is_empty(variable(q, "PJRT_DEVICE")));
}

const struct library *libtpu_for(const struct inquiry *q, unsigned framework)
{
	const struct environment_facts *environment = &q->facts->environment;
	const struct python_facts *python = &q->facts->python;

	if (framework == FW_TENSORFLOW && *environment->pluggable_libtpu.path)
		return &environment->pluggable_libtpu;
	if (uses_named_path(q, framework))
		return &environment->named_libtpu;
	if (framework == FW_TORCH && library_exists(&python->bundled_libtpu))
		return &python->bundled_libtpu;
	if (uses_libtpu_package(q, framework) && python->libtpu_module &&
	    (libtpu_package(q) || library_exists(&python->libtpu)))
		return &python->libtpu;
	if (uses_loader(q, framework) && library_exists(&environment->loader_libtpu))
		return &environment->loader_libtpu;
	return uses_libtpu_package(q, framework) && libtpu_package(q) ? &python->libtpu : NULL;
}

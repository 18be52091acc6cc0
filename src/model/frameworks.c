/* Maps installed packages to frameworks, and reads the versions that they require. */
#include "model/frameworks.h"

#include "base/words.h"
#include "pep/requirement.h"
#include "pep/version.h"

static const struct {
	enum framework bit;
	const char *title, *packages;
} known[] = {
	{ FW_JAX, "JAX", "jax" },
	{ FW_TORCH, "PyTorch/XLA", "torch-xla" },
	{ FW_TORCH_TPU, "TorchTPU", "torch-tpu" },
	{ FW_TORCHAX, "torchax", "torchax" },
	{ FW_VLLM, "vLLM", "vllm-tpu tpu-inference" },
	{ FW_TENSORFLOW, "TensorFlow",
	  "tensorflow tensorflow-tpu tensorflow-cpu tf-nightly tf-nightly-cpu tf-nightly-tpu" },
};

struct strings framework_names(unsigned frameworks)
{
	struct strings names = { 0 };

	foreach_array (row, known)
		if (frameworks & row->bit)
			strings_add(&names, framework_choices.items[row->bit]);
	return names;
}

const char *framework_titles(unsigned frameworks)
{
	struct strings titles = { 0 };

	foreach_array (row, known)
		if (frameworks & row->bit)
			strings_add(&titles, row->title);
	return words_list(titles, "and");
}

unsigned framework_shown_by(const char *name)
{
	foreach_array (row, known)
		if (word_in(name, row->packages))
			return row->bit;
	return 0;
}

unsigned framework_of_package(const char *name)
{
	return framework_shown_by(name) & FW_RUNTIMES;
}

const struct package *importable(const struct facts *facts, const char *name)
{
	const struct package *package = facts_package(facts, name);

	return package && package->importable ? package : NULL;
}

bool is_tpu_tensorflow(const struct package *package)
{
	if (!package)
		return false;
	foreach (line, package->requirements)
		if (has_prefix(*line, "libtpu") && !contains(*line, "extra"))
			return true;
	return contains(package->name, "tpu") || package->tpu_worker_script ||
	       contains(package->origin, "cloud-tpu-tpuvm-artifacts");
}

const struct package *tensorflow_package(const struct facts *facts)
{
	const struct package *found = NULL;

	foreach (package, facts->python.packages)
		if (package->importable && framework_of_package(package->name) == FW_TENSORFLOW &&
		    (!found || is_tpu_tensorflow(package)))
			found = package;
	return found;
}

const struct package *vllm_package(const struct facts *facts)
{
	const struct package *own = importable(facts, "vllm-tpu");

	if (facts_package(facts, "tpu-inference"))
		return own ? own : importable(facts, "vllm");
	/* Its first releases ran on torch_xla, and count as that. */
	return package_pin(facts, own, "tpu-inference", "") ? own : NULL;
}

bool torch_predates(const struct facts *facts, const char *torch, const struct package *backend)
{
	struct strings clauses = str_words(package_pin(facts, backend, "torch", ""), ",");

	foreach (clause, clauses)
		if (**clause == '>' && version_valid(torch) && !release_meets(torch, *clause))
			return true;
	return false;
}

bool torch_xla_is_left_over(const struct facts *facts)
{
	const struct package *xla = importable(facts, "torch-xla"),
			     *torch = importable(facts, "torch"),
			     *backend = importable(facts, "torch-tpu");

	return xla && torch && backend && version_valid(xla->version) &&
	       version_valid(torch->version) && !torch_predates(facts, torch->version, backend) &&
	       !streq(version_prefix(xla->version, 2), version_prefix(torch->version, 2));
}

unsigned installed_frameworks(const struct facts *facts)
{
	const struct package *tensorflow = tensorflow_package(facts),
			     *torchax = importable(facts, "torchax");
	unsigned frameworks = vllm_package(facts) ? FW_VLLM : 0;

	foreach (package, facts->python.packages)
		if (package->importable)
			frameworks |=
				framework_of_package(package->name) & ~(unsigned)FW_TENSORFLOW;
	if (is_tpu_tensorflow(tensorflow) ||
	    (tensorflow && *facts->environment.pluggable_libtpu.path))
		frameworks |= FW_TENSORFLOW;
	/* The wheel of torch_xla holds a copy of torchax that nobody asked for. */
	if (torchax && (*torchax->version || !(frameworks & FW_TORCH)))
		frameworks |= FW_TORCHAX;
	return frameworks & ~(torch_xla_is_left_over(facts) ? (unsigned)FW_TORCH : 0);
}

unsigned frameworks_meant(unsigned named, unsigned installed)
{
	unsigned ways = installed & (FW_TORCH | FW_TORCH_TPU | FW_TORCHAX);

	return named & FW_TORCH && ways ? (named & ~(unsigned)FW_TORCH) | (ways & -ways) : named;
}

unsigned with_runtimes(unsigned frameworks)
{
	return frameworks | (frameworks & FW_ON_JAX ? FW_JAX : 0);
}

unsigned with_dependants(unsigned frameworks, unsigned installed)
{
	return frameworks | (frameworks & FW_JAX ? installed & FW_ON_JAX : 0);
}

unsigned with_torch_alias(unsigned frameworks)
{
	return frameworks | (frameworks & FW_TORCH_TPU ? FW_TORCH : 0);
}

const char *package_pin(const struct facts *facts, const struct package *package, const char *name,
                        const char *extra)
{
	struct strings clauses = { 0 };
	bool required = false;

	if (!package)
		return NULL;
	foreach (line, package->requirements) {
		struct requirement requirement;

		if (!has_prefix(package_normal_name(*line), name) ||
		    requirement_parse(*line, &requirement) < 0 || !streq(requirement.name, name) ||
		    !marker_holds(requirement.marker, facts->python.version, extra))
			continue;
		required = true;
		if (*requirement.specifier)
			strings_add_once(&clauses, requirement.specifier);
	}
	return required ? str_join(clauses, ",") : NULL;
}

bool bears_on_tpu(const char *name)
{
	return framework_of_package(name) ||
	       word_in(name,
	               "jaxlib libtpu libtpu-nightly numpy scipy ml-dtypes protobuf grpcio torch "
	               "torchvision torchax flax optax chex equinox orbax-checkpoint tensorstore "
	               "grain keras transformers accelerate lightning pytorch-lightning vllm "
	               "vllm-tpu tpu-inference pathwaysutils maxtext ray tpu-info");
}

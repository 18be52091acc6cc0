/* Checks for libraries and programs that were written for another release of the framework. */
#include "finding/finding.h"
#include "knowledge.h"
#include "model/releases.h"
#include "model/stack.h"

#define GO_BACK "Or go back to an older release, with these arguments to pip install: "

/* The dotted name that a line says is missing, or NULL. */
static const char *missing_name(const struct log_hit *hit)
{
	const char *root = contains(hit->signature, "xla") ? "torch_xla" : "jax";
	const char *module = hit_value(hit, "submodule"), *name = hit_value(hit, "member");

	if (!module && !name)
		return NULL;
	return format("%s%s%s%s%s", root, module ? "." : "", or_else(module, ""), name ? "." : "",
	              or_else(name, ""));
}

/*
 * The command names torch because torch_xla does not pin it, and has -f because an old libtpu is
 * only on Google's own pages.
 */
static void note_way_back(struct finding *f, const struct removed_name *gone)
{
	if (has_prefix(gone->name, "torch_xla"))
		fix_note(f,
		         GO_BACK "'torch_xla[tpu]<%s' 'torch<%s' -f " TORCH_XLA_NIGHTLY_LINKS
		                 " -f " TORCH_XLA_LINKS,
		         gone->release, gone->release);
	else
		fix_note(f, GO_BACK "'jax[tpu]<%s' -f " JAX_LINKS, gone->release);
}

void check_removed(const struct model *m, struct finding *f)
{
	foreach (hit, m->facts->log.hits) {
		const char *name = missing_name(hit);
		const struct removed_name *gone =
			name && hit->place >= PLACE_AFTER_ENDING ? removed_name(name) : NULL;

		if (!gone)
			continue;
		add_evidence(f, "%s", hit->text);
		raise_finding(f, SEV_ERROR, "%s has been gone since %s %s.", gone->name,
		              str_until(gone->name, "."), gone->release);
		if (gone->replacement)
			add_evidence(f, "Use %s instead.", gone->replacement);
		note_way_back(f, gone);
	}
}

void advise_on_caller(const struct model *m, struct finding *f)
{
	const struct ending *ending = &m->facts->log.ending;

	if (*ending->library)
		fix_summary(f,
		            "The call comes from %s. Install a release of it that was made for "
		            "your framework's: usually the newest of both.",
		            ending->library);
	else if (ending->in_own_code && f->rule->check[ON_LOG])
		fix_summary(f, "Change the name in %s.", ending->frame);
}

void check_demands(const struct model *m, struct finding *f)
{
	foreach (demand, m->facts->python.demands) {
		raise_finding(f, SEV_WARNING, "%s %s needs %s%s, and %s is installed.",
		              demand->name, demand->version, demand->needs, demand->specifier,
		              version_of(m, demand->needs));
		fix_summary(f,
		            "Install a release of %s that supports your %s. Or change the "
		            "framework, together with its libtpu.",
		            demand->name, demand->needs);
	}
}

/* Before tpu-inference, vLLM was built from source on torch_xla. */
void check_vllm(const struct model *m, struct finding *f)
{
	const struct package *vllm = importable(m->facts, "vllm");

	if (vllm && !contains(vllm->version, "tpu") && !facts_package(m->facts, "vllm-tpu") &&
	    !facts_package(m->facts, "tpu-inference") && !importable(m->facts, "torch-xla"))
		raise_finding(f, SEV_WARNING,
		              "%s is installed, with neither vllm-tpu nor tpu-inference.",
		              package_label(vllm));
	fix_summary(f, "Install vllm-tpu in a fresh environment. The plain vllm package is built "
	               "for GPUs.");
}

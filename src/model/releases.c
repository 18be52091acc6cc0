/* Looks releases and names up in the compiled tables. */
#include "model/releases.h"

#include "pep/version.h"

const char *version_of(const struct model *m, const char *name)
{
	const struct package *package = facts_package(m->facts, name);

	return package && version_valid(package->version) ? package->version : "";
}

bool release_behaves(const char *version, enum behaviour behaviour)
{
	return release_meets(version, behaviour_ranges.items[behaviour].versions);
}

bool behaves(const struct model *m, enum behaviour behaviour)
{
	return release_behaves(version_of(m, behaviour_ranges.items[behaviour].package), behaviour);
}

struct strings behaviour_bounds(enum behaviour behaviour)
{
	return str_words(behaviour_ranges.items[behaviour].versions, "<>=,");
}

const char *behaviour_bound(enum behaviour behaviour)
{
	return behaviour_bounds(behaviour).items[0];
}

const char *newest_torch_xla(const char *python)
{
	if (release_behaves(python, PYTHON_OUTRUNS_TORCH_XLA))
		return NULL;
	foreach (row, newest_torch_xlas)
		if (row->python ? release_meets(python, row->python)
		                : !release_behaves(python, PYTHON_HAS_NO_TORCH_XLA))
			return row->version;
	return NULL;
}

const struct removed_name *removed_name(const char *name)
{
	foreach (row, removed_names)
		if (streq(row->name, name))
			return row;
	foreach (row, removed_names)
		if (has_prefix(after_prefix(name, row->name), "."))
			return row;
	return NULL;
}

unsigned fetching_frameworks(const struct model *m)
{
	return behaves(m, TORCH_XLA_FETCHES_TPU_ENV) ? m->installed & FW_TORCH : 0;
}

const char *last_jax(const char *python)
{
	foreach (row, last_jaxes)
		if (release_meets(python, row->python))
			return row->version;
	return NULL;
}

const struct jax_release *jax_release(const char *version)
{
	foreach (row, jax_releases)
		if (streq(row->version, version))
			return row;
	return NULL;
}

/* Maps Python's modules to distributions, and those to their versions. */
#include "model/libraries.h"

#include "pep/requirement.h"
#include "pep/version.h"

const struct known_library *known_library(const char *distribution)
{
	foreach (library, known_libraries)
		if (streq(library->name, distribution))
			return library;
	return NULL;
}

static bool is_within(const char *name, const char *module)
{
	const char *rest = after_prefix(name, module);

	return rest && (!*rest || *rest == '.');
}

const char *distribution_of_module(const struct facts *facts, const char *module)
{
	const char *name = package_normal_name(str_until(module, "."));

	foreach (root, facts->imports.roots)
		if (is_within(module, root->module))
			return root->distribution;
	foreach (library, known_libraries) {
		struct strings modules = str_words(library->modules, " ");

		foreach (own, modules)
			if (is_within(module, *own))
				return library->name;
	}
	return *distribution_version(facts, name) ? name : "";
}

const char *distribution_version(const struct facts *facts, const char *name)
{
	const struct package *package = facts_package(facts, name);
	const char *start = format("%s==", name);

	if (package)
		return package->version;
	foreach (entry, facts->python.distributions)
		if (has_prefix(*entry, start))
			return *entry + strlen(start);
	foreach (installation, facts->python.installations)
		if (streq(installation->name, name))
			return installation->version;
	foreach (pasted, facts->log.versions)
		if (streq(pasted->name, name))
			return pasted->value;
	return "";
}

const char *distribution_label(const struct facts *facts, const char *name)
{
	return str_trim(format("%s %s", name, distribution_version(facts, name)));
}

bool may_be_installed(const struct facts *facts, const char *name)
{
	return known_library(name) || (!facts->is_replayed && *distribution_version(facts, name) &&
	                               !strings_contain(facts->python.unindexed, name));
}

static struct package pasted_package(const char *name, const char *version)
{
	const struct jax_release *release = streq(name, "jax") ? jax_release(version) : NULL;

	return (struct package){ name,
		                 version,
		                 .importable = true,
		                 .libtpu_size = UNSEEN,
		                 .requirements = STRINGS(release ? format("numpy%s", release->numpy)
		                                                 : NULL),
		                 .minimum_jaxlib = release ? release->minimum_jaxlib : "" };
}

const struct facts *with_pasted_versions(const struct facts *facts)
{
	static const char *const companions[] = { "jaxlib", "torch" };
	struct facts *copy = facts_copy(facts);

	foreach (pasted, facts->log.versions)
		if (streq(pasted->name, "python"))
			copy->python.version = version_prefix(pasted->value, 2);
		else
			*list_add(&copy->python.packages) =
				pasted_package(pasted->name, pasted->value);
	/* A list is often filtered, so what it leaves out need not be missing. */
	foreach_array (name, companions)
		if (!facts_package(copy, *name))
			*list_add(&copy->python.packages) = pasted_package(*name, "");
	record_complete(&facts_type, copy);
	return copy;
}

bool python_limits_jax(const struct model *m)
{
	return last_jax(m->python) &&
	       release_meets(version_of(m, "jax"), format(">=%s", last_jax(m->python)));
}

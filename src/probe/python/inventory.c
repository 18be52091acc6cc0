/* Lists an environment's distributions, and their unmet requirements on the TPU stack. */
#include <string.h>

#include "base/fs.h"
#include "model/frameworks.h"
#include "pep/requirement.h"
#include "pep/version.h"
#include "probe/python.h"

static const char demanded_packages[] = "jax jaxlib torch-xla libtpu";

static bool is_of_stack(const struct facts *facts, const char *name)
{
	return word_in(name, demanded_packages) ||
	       (streq(name, "torch") && installed_frameworks(facts) & FW_TORCH);
}

static bool is_unmet(const struct facts *facts, struct demand *demand, const char *line)
{
	struct requirement requirement;

	if (requirement_parse(line, &requirement) < 0 || !is_of_stack(facts, requirement.name) ||
	    !*requirement.specifier || !marker_holds(requirement.marker, facts->python.version, ""))
		return false;

	const struct package *installed = importable(facts, requirement.name);

	demand->needs = requirement.name;
	demand->specifier = requirement.specifier;
	return installed && version_valid(installed->version) &&
	       !release_meets(installed->version, demand->specifier);
}

/* Uses a scratch pool, so that the headers of thousands of records do not pile up in memory. */
static void read_demands(struct facts *facts, const char *record, struct demand demand)
{
	struct pool scratch = { 0 }, *outer = pool_use(&scratch);
	struct strings lines = python_header_values(python_read_headers(record), "Requires-Dist");

	foreach (line, lines) {
		if ((strncasecmp(*line, "jax", 3) != 0 && strncasecmp(*line, "torch", 5) != 0 &&
		     strncasecmp(*line, "libtpu", 6) != 0) ||
		    !is_unmet(facts, &demand, *line))
			continue;
		pool_use(outer);
		*list_add(&facts->python.demands) =
			(struct demand){ demand.name, demand.version, str_copy(demand.needs),
			                 str_copy(demand.specifier) };
		pool_use(&scratch);
	}
	pool_use(outer);
	pool_clear(&scratch);
}

/* A .dist-info is named NAME-VERSION, which saves a read. An .egg-info need not be. */
static const char *recorded_version(const char *record)
{
	const char *entry = path_base(record), *dash = strrchr(entry, '-');
	const char *before = memrchr(entry, '-', (size_t)(dash - entry));

	if (before && has_suffix(entry, ".dist-info"))
		return str_slice(before + 1, (size_t)(strrchr(entry, '.') - before - 1));

	struct strings versions = python_header_values(python_read_headers(record), "Version");

	return versions.len ? versions.items[0] : "";
}

void python_take_inventory(struct facts *facts, const char *dir, struct strings entries)
{
	struct python_facts *python = &facts->python;
	bool has_framework = installed_frameworks(facts);

	foreach (entry, entries) {
		const char *name = python_record_name(*entry);

		if (is_empty(name))
			continue;

		const char *record = path_join(dir, *entry), *version = recorded_version(record);
		struct stat status;

		strings_add(&python->distributions, format("%s==%s", name, version));
		if (bears_on_tpu(name) && fs_stat(record, &status) == 0)
			*list_add(&python->installations) =
				(struct installation){ name, version, status.st_mtime };
		/* Skip the frameworks themselves, because other rules check their pins. */
		if (!word_in(name, demanded_packages) && !framework_of_package(name) &&
		    has_framework)
			read_demands(facts, record, (struct demand){ name, .version = version });
	}
}

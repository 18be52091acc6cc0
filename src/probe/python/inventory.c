/* Lists an environment's distributions, the callers of jax, and the requirements that are not met.
 */
#include "base/fs.h"
#include "base/table.h"
#include "model/frameworks.h"
#include "pep/requirement.h"
#include "pep/version.h"
#include "probe/python.h"

enum { DEMANDS_MAX = 256 };

static const char demanded_packages[] = "jax jaxlib torch-xla libtpu";

struct distribution {
	const char *name, *version, *record;
	struct strings extras; /* those whose requirements were checked; "" stands for none */
};

struct inventory {
	struct facts *facts;
	struct sites sites;
	struct table by_name; /* the first on the search path */
};

static struct distribution *find(const struct inventory *all, const char *name)
{
	return table_find(&all->by_name, name, strlen(name));
}

static bool is_of_stack(const struct facts *facts, const char *name)
{
	return word_in(name, demanded_packages) ||
	       (streq(name, "torch") && installed_frameworks(facts) & (FW_TORCH | FW_TORCH_TPU));
}

/* conda and the distributions install some packages without a record. */
static bool has_module_like(const struct inventory *all, const char *name)
{
	const char *module = str_replace(name, "-", "_");

	foreach (site, all->sites)
		if (strings_contain(site->entries, module) ||
		    strings_contain(site->entries, format("%s.py", module)))
			return true;
	return false;
}

static void check_requirement(const struct inventory *all, const struct distribution *owner,
                              const struct requirement *requirement)
{
	struct python_facts *python = &all->facts->python;
	const struct package *package = facts_package(all->facts, requirement->name);
	const struct distribution *record = find(all, requirement->name);
	const char *found = package ? package->version : record ? record->version : "";
	bool is_absent = package ? !package->importable
	                         : !record && !has_module_like(all, requirement->name);

	if (!is_absent && (!version_valid(found) || release_meets(found, requirement->specifier) ||
	                   version_meets(found, requirement->specifier)))
		return;
	foreach (known, python->demands)
		if (streq(known->name, owner->name) && streq(known->needs, requirement->name))
			return;
	if (python->demands.len < DEMANDS_MAX)
		*list_add(&python->demands) = (struct demand){ owner->name,
			                                       owner->version,
			                                       requirement->name,
			                                       requirement->specifier,
			                                       is_absent ? "" : found,
			                                       is_absent };
}

/* Uses a scratch pool, so that the headers of thousands of records do not pile up in memory. */
static struct strings requirement_lines(const struct distribution *distribution, bool only_on_stack)
{
	struct pool scratch = { 0 }, *outer = pool_use(&scratch);
	struct strings lines = python_header_values(python_read_headers(distribution->record),
	                                            "Requires-Dist"),
		       kept = { 0 };

	pool_use(outer);
	foreach (line, lines)
		if (!only_on_stack || strncasecmp(*line, "jax", 3) == 0 ||
		    strncasecmp(*line, "torch", 5) == 0 || strncasecmp(*line, "libtpu", 6) == 0)
			strings_add(&kept, str_copy(*line));
	pool_clear(&scratch);
	return kept;
}

/* Checks a library's bounds on the frameworks, and notes whether it calls jax. */
static void read_library(const struct inventory *all, const struct distribution *library)
{
	struct python_facts *python = &all->facts->python;
	struct strings lines = requirement_lines(library, true);
	bool names_jax = false, needs_jax = false;

	foreach (line, lines) {
		struct requirement requirement;

		if (requirement_parse(*line, &requirement) < 0 ||
		    !is_of_stack(all->facts, requirement.name))
			continue;

		bool holds = marker_holds(requirement.marker, python->version, "");

		names_jax |= word_in(requirement.name, "jax jaxlib");
		needs_jax |= holds && word_in(requirement.name, "jax jaxlib");
		if (holds && importable(all->facts, requirement.name))
			check_requirement(all, library, &requirement);
	}
	if (names_jax)
		*list_add(&python->callers) =
			(struct caller){ library->name, library->record, needs_jax };
}

/* Other rules judge the frameworks' runtimes, and their NumPy if there is one. */
static bool is_judged_elsewhere(const struct inventory *all, const struct distribution *owner,
                                const char *name)
{
	return word_in(name, demanded_packages) || has_prefix(name, "libtpu") ||
	       framework_of_package(name) ||
	       (framework_of_package(owner->name) &&
	        (streq(name, "torch") || (streq(name, "numpy") && importable(all->facts, name))));
}

/* NOLINTNEXTLINE(misc-no-recursion): each distribution is entered once for each of its extras */
static void check_beneath(const struct inventory *all, struct distribution *owner,
                          const char *extra, int depth)
{
	enum { DEPTH_MAX = 64 };

	if (!owner || depth == DEPTH_MAX || strings_contain(owner->extras, extra))
		return;
	strings_add(&owner->extras, extra);

	struct strings lines = requirement_lines(owner, false);

	foreach (line, lines) {
		struct requirement requirement;

		if ((!*extra && contains(*line, "extra ==")) ||
		    requirement_parse(*line, &requirement) < 0 ||
		    !marker_holds(requirement.marker, all->facts->python.version, extra) ||
		    is_judged_elsewhere(all, owner, requirement.name))
			continue;
		check_requirement(all, owner, &requirement);
		strings_add(&requirement.extras, "");
		foreach (each, requirement.extras)
			check_beneath(all, find(all, requirement.name), *each, depth + 1);
	}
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

static void add_record(struct inventory *all, const char *name, const char *record)
{
	struct python_facts *python = &all->facts->python;
	const struct distribution *known = find(all, name);
	struct distribution *fresh = pool_alloc(sizeof(*fresh));
	struct stat status = { 0 }, known_status = { 0 };

	*fresh = (struct distribution){ name, recorded_version(record), .record = record };
	strings_add(&python->distributions, format("%s==%s", name, fresh->version));
	if ((known || bears_on_tpu(name)) && fs_stat(record, &status) == 0 && bears_on_tpu(name))
		*list_add(&python->installations) =
			(struct installation){ name, fresh->version, status.st_mtime };
	/* Of two records in one folder, the one that was written last describes the files. */
	if (!known || (streq(path_dir(known->record), path_dir(record)) &&
	               fs_stat(known->record, &known_status) == 0 &&
	               known_status.st_mtime <= status.st_mtime))
		table_put(&all->by_name, name, fresh);
	if (!has_suffix(record, ".dist-info") || fs_exists(path_join(record, "direct_url.json")))
		strings_add(&python->unindexed, name);
}

void python_take_inventory(struct facts *facts, struct sites sites)
{
	struct inventory all = { facts, .sites = sites };
	struct strings names = { 0 };

	foreach (site, sites)
		foreach (entry, site->entries) {
			const char *name = python_record_name(*entry);

			if (!is_empty(name) && !find(&all, name))
				strings_add(&names, name);
			if (!is_empty(name))
				add_record(&all, name, path_join(site->dir, *entry));
		}
	if (!installed_frameworks(facts))
		return;
	foreach (name, names)
		if (!word_in(*name, demanded_packages) && !framework_of_package(*name))
			read_library(&all, find(&all, *name));
	/* A record says nothing of files that are of another release. */
	foreach (package, facts->python.packages)
		if (package->importable &&
		    (framework_of_package(package->name) & installed_frameworks(facts) ||
		     streq(package->name, "jaxlib")) &&
		    find(&all, package->name) &&
		    streq(find(&all, package->name)->version, package->version))
			check_beneath(&all, find(&all, package->name), "", 0);
	foreach (caller, facts->python.callers)
		if (caller->needs_jax && importable(facts, "jax"))
			check_beneath(&all, find(&all, caller->name), "", 0);
}

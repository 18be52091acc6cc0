/* Finds an interpreter's distributions, and the modules that it would really import. */
#include <string.h>

#include "base/fs.h"
#include "model/frameworks.h"
#include "pep/requirement.h"
#include "pep/version.h"
#include "probe/library.h"
#include "probe/procfs.h"
#include "probe/python.h"

/* Maps a module to the distributions that provide it. The first is assumed if none is recorded. */
static const struct module {
	const char *name, *distributions;
} modules[] = {
	{ "jax", "jax" },
	{ "jaxlib", "jaxlib" },
	{ "libtpu", "libtpu libtpu-nightly" },
	{ "numpy", "numpy" },
	{ "torch", "torch" },
	{ "torch_xla", "torch-xla" },
	{ "torch_tpu", "torch-tpu" },
	{ "torchax", "torchax" },
	{ "tensorflow",
	  "tensorflow tensorflow-cpu tensorflow-tpu tf-nightly tf-nightly-cpu tf-nightly-tpu" },
	{ "vllm", "vllm vllm-tpu" },
	{ "tpu_inference", "tpu-inference" },
	{ "pathwaysutils", "pathwaysutils" },
	{ "keras", "keras" },
};

/* Only these requirements are kept. */
static const char pinned_packages[] = "jax jaxlib libtpu libtpu-nightly numpy torch tpu-inference";

static bool is_plugin(const char *name)
{
	return has_prefix(name, "jax-cuda") || has_prefix(name, "jax-rocm") ||
	       streq(name, "jax-metal");
}

static const struct module *module_of(const char *distribution)
{
	foreach_array (module, modules)
		if (word_in(distribution, module->distributions))
			return module;
	return NULL;
}

struct strings python_folders_for(const struct python_facts *python, const char *module)
{
	struct strings dirs = { 0 };

	strings_extend(&dirs, python->search_path);
	foreach (hook, python->hooked) {
		if (streq(hook->name, module) && python->asked)
			return STRINGS(hook->value);
		/* setuptools puts its importer last. */
		if (streq(hook->name, module))
			strings_add(&dirs, hook->value);
	}
	return dirs;
}

struct strings python_modules_of_interest(void)
{
	struct strings names = { 0 };

	foreach_array (module, modules)
		strings_add(&names, module->name);
	return names;
}

const char *python_distribution_name(const char *entry)
{
	const char *name = python_record_name(entry);

	return name && (module_of(name) || is_plugin(name)) ? name : NULL;
}

void python_parse_metadata(const char *text, struct package *package)
{
	struct strings versions = python_header_values(text, "Version"),
		       required = python_header_values(text, "Requires-Dist");

	package->version = versions.len ? versions.items[0] : NULL;
	foreach (line, required)
		if (word_in(package_normal_name(str_until(*line, " ([<>=!~;@")), pinned_packages) &&
		    (!contains(*line, "extra") || contains(*line, "tpu") ||
		     contains(*line, "minimum")))
			strings_add(&package->requirements, *line);
}

static long recorded_libtpu_size(const char *info)
{
	struct strings row =
		proc_row(fs_text(path_join(info, "RECORD"), 16 * MIB), "libtpu/libtpu.so,");
	const char *comma = row.len ? strrchr(row.items[0], ',') : NULL;

	return comma ? parse_number(comma + 1, 10) : UNSEEN;
}

static struct package read_distribution(const char *dir, const char *entry, const char *name)
{
	const char *info = path_join(dir, entry), *end;
	struct package package = { .name = name, .location = dir, .libtpu_size = UNSEEN };
	const cJSON *url = json_parse(fs_text(path_join(info, "direct_url.json"), 16 * KIB), &end);

	python_parse_metadata(python_read_headers(info), &package);
	package.installer = fs_line(path_join(info, "INSTALLER"));
	package.origin = json_string(json_get(url, "url"));
	package.commit =
		format("%.12s",
	               or_else(json_string(json_get(json_get(url, "vcs_info"), "commit_id")), ""));
	package.importable = is_plugin(name);
	if (has_prefix(name, "libtpu"))
		package.libtpu_size = recorded_libtpu_size(info);
	if (framework_of_package(name) == FW_TENSORFLOW)
		package.tpu_worker_script =
			contains(fs_text(path_join(info, "entry_points.txt"), 16 * KIB),
		                 "start_grpc_tpu_worker");
	return package;
}

static struct package *find_package(struct python_facts *python, const char *name)
{
	foreach (package, python->packages)
		if (streq(package->name, name))
			return package;
	return NULL;
}

/* Returns the version that a package's own version.py states, or "". */
static const char *stated_version(const char *dir, const struct module *module)
{
	static const char *const names[] = { "_version", "__version__", "version" };
	const char *text =
		module ? fs_text(format("%s/%s/version.py", dir, module->name), 64 * KIB) : "";

	foreach_array (name, names) {
		const char *value = str_unquote(str_until(python_config_value(text, *name), "#"));

		if (version_valid(value))
			return value;
	}
	return "";
}

static bool is_same_release(const char *version, const char *other)
{
	return streq(version_prefix(version, 3), version_prefix(other, 3));
}

static long written_at(const char *dir, const char *entry)
{
	struct stat status = { 0 };

	fs_stat(path_join(dir, entry), &status);
	return status.st_mtime;
}

/* `pip install --target` leaves the old record behind, also when it goes back to an older release.
 */
static bool is_true_record(const struct site *site, const char *entry,
                           const struct package *package)
{
	const char *stated = stated_version(site->dir, module_of(package->name));

	if (*stated)
		return is_same_release(stated, package->version);
	foreach (other, site->entries)
		if (streq(python_record_name(*other), package->name) &&
		    written_at(site->dir, *other) > written_at(site->dir, entry))
			return false;
	return true;
}

static void read_distributions(struct probing *run, const struct site *site)
{
	struct python_facts *python = &run->facts->python;

	foreach (entry, site->entries) {
		const char *name = python_distribution_name(*entry);
		struct package *known = name ? find_package(python, name) : NULL;

		if (!name || (known && !streq(known->location, site->dir)))
			continue;
		item_begin(run);

		struct package package = read_distribution(site->dir, *entry, name);

		/* resolve_module() still adds the module of an unreadable record. */
		if (item_failed(run, ITEM_MATTERS) || is_empty(package.version))
			continue;
		if (!known)
			*list_add(&python->packages) = package;
		else if (is_true_record(site, *entry, &package))
			*known = package;
	}
}

/* The directory from which `import name` would load a package, or NULL. */
static const char *import_location(const struct python_facts *python, const char *name)
{
	struct strings dirs = python_folders_for(python, name);

	foreach (dir, dirs)
		if (fs_exists(format("%s/%s/__init__.py", *dir, name)))
			return *dir;
	return NULL;
}

/* Whether an installer would put a new copy behind this folder, where it changes nothing. */
static bool hides_installed(const struct python_facts *python, const char *dir)
{
	foreach (entry, python->search_path)
		if (has_suffix(*entry, "-packages") &&
		    (has_prefix(*entry, python->prefix) || contains(*entry, "/.local/lib/")))
			return false;
		else if (streq(*entry, dir))
			return true;
	return false;
}

/* The files that would be imported count, whatever a record says. */
static void take_files(const struct python_facts *python, struct package *package, const char *dir)
{
	const char *stated = stated_version(dir, module_of(package->name));
	bool is_editable = has_prefix(package->origin, "file://") &&
	                   has_prefix(dir, package->origin + strlen("file://"));

	if (*stated ? !is_same_release(stated, package->version)
	            : !is_editable && !streq(package->location, dir)) {
		package->version = stated;
		package->requirements = (struct strings){ 0 };
	}
	package->location = dir;
	package->importable = true;
	package->is_stray = hides_installed(python, dir);
}

static void resolve_module(struct python_facts *python, const struct module *module,
                           const char *dir)
{
	bool recorded = false, provided_here = false;

	foreach (package, python->packages) {
		recorded |= module_of(package->name) == module;
		provided_here |=
			module_of(package->name) == module && streq(package->location, dir);
	}
	if (!recorded)
		*list_add(&python->packages) =
			(struct package){ str_until(module->distributions, " "), "",
			                  .libtpu_size = UNSEEN };
	foreach (package, python->packages)
		if (module_of(package->name) == module &&
		    (!provided_here || streq(package->location, dir)))
			take_files(python, package, dir);
}

static const char *minimum_jaxlib(const char *dir)
{
	const char *text = fs_text(format("%s/jax/version.py", dir), 64 * KIB);
	struct strings words = proc_row(text, "_minimum_jaxlib_version");

	return words.len > 1 && streq(words.items[0], "=") ? str_unquote(words.items[1]) : "";
}

static void look_at_libraries(struct python_facts *python)
{
	const char *libtpu = import_location(python, "libtpu"),
		   *jax = import_location(python, "jax");
	const char *torch_xla = import_location(python, "torch_xla");
	struct package *package = find_package(python, "jax");

	python->libtpu_module = libtpu != NULL;
	foreach (known, python->packages)
		if (!libtpu && has_prefix(known->name, "libtpu"))
			libtpu = known->location;
	if (libtpu)
		python->libtpu = library_look(path_join(libtpu, "libtpu/libtpu.so"));
	if (torch_xla && fs_exists(path_join(torch_xla, "torch_xla/lib/libtpu.so")))
		python->bundled_libtpu =
			library_look(path_join(torch_xla, "torch_xla/lib/libtpu.so"));
	if (jax && package)
		package->minimum_jaxlib = minimum_jaxlib(jax);
}

/* Python looks beside the script first, or else in the working directory. */
static const char *first_folder(const struct probing *run)
{
	const char *script = run->request->criteria->script, *cwd = run->facts->subject.cwd;

	if (!is_empty(facts_variable(run->facts, "PYTHONSAFEPATH")))
		return "";
	return *script && *cwd ? path_dir(or_else(fs_resolve(path_join(cwd, script)), script))
	                       : cwd;
}

static void find_shadows(const struct probing *run, struct sites sites)
{
	struct python_facts *python = &run->facts->python;
	const char *folder = first_folder(run);

	foreach (package, python->packages) {
		const struct module *module = module_of(package->name);

		if (!module)
			continue;

		const char *file = format("%s.py", module->name),
			   *path = path_join(folder, module->name);

		/*
		 * A package on PYTHONPATH is deliberate, but a single file such as jax.py is a
		 * mistake.
		 */
		foreach (site, sites)
			if (strings_contain(site->entries, file) &&
			    !streq(site->dir, package->location))
				strings_add_once(&python->shadows, path_join(site->dir, file));
		/* A checkout that is installed in place is deliberate too. */
		if (!package->importable || !*folder || streq(package->location, folder) ||
		    has_suffix(package->origin, folder))
			continue;
		if (fs_is_file(path_join(path, "__init__.py")))
			strings_add_once(&python->shadows, path);
		else if (fs_is_file(path_join(folder, file)))
			strings_add_once(&python->shadows, path_join(folder, file));
	}
}

void python_find_packages(struct probing *run)
{
	struct python_facts *python = &run->facts->python;
	struct sites sites = { 0 };

	foreach (dir, python->search_path)
		*list_add(&sites) = (struct site){ *dir, fs_names(*dir) };
	foreach (site, sites) {
		read_distributions(run, site);
		python->has_pip |= strings_contain(site->entries, "pip");
		if (strings_contain(site->entries, "jax_plugins"))
			strings_extend(&python->jax_plugins,
			               fs_names(path_join(site->dir, "jax_plugins")));
	}
	foreach_array (module, modules) {
		const char *dir = import_location(python, module->name);

		if (dir)
			resolve_module(python, module, dir);
	}
	look_at_libraries(python);
	item_begin(run);
	python_look_for_libpython(run->facts, sites);
	python_take_inventory(run->facts, sites);
	find_shadows(run, sites);
	item_failed(run, ITEM_OPTIONAL);
}

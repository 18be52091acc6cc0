/* Finds the modules of the libraries that call jax, and those of them that cannot be imported. */
#include <stdint.h>

#include "base/fs.h"
#include "model/frameworks.h"
#include "model/libraries.h"
#include "probe/linker.h"
#include "probe/probe.h"

enum { ROOTS_MAX = 1024, BROKEN_MAX = 32 };

static bool is_public(const char *module)
{
	const char *name = or_else(strrchr(module, '.'), module);

	name += *name == '.';
	return *name != '_' && !word_in(name, "test tests testing examples docs benchmarks");
}

/* Returns the shallowest packages that a RECORD lists, such as "orbax.checkpoint". */
static struct strings recorded_packages(const char *record)
{
	CLEANUP(lines_close) struct lines lines;
	struct strings packages = { 0 };
	size_t least = SIZE_MAX;

	lines_open(&lines, path_join(record, "RECORD"));
	for (const char *line; (line = lines_next(&lines));) {
		const char *init = strstr(line, "/__init__.py,");
		size_t depth = 0;

		for (const char *at = line; init && at < init; at++)
			depth += *at == '/';
		if (!init || depth > least || strspn(line, ALNUM "_/") < (size_t)(init - line))
			continue;

		const char *package = str_replace(str_slice(line, (size_t)(init - line)), "/", ".");

		if (!is_public(package))
			continue;
		packages.len = depth < least ? 0 : packages.len;
		least = depth;
		strings_add(&packages, package);
	}
	return packages;
}

static void add_root(struct imports_facts *imports, struct import_root root)
{
	foreach (known, imports->roots)
		if (streq(known->module, root.module))
			return;
	if (imports->roots.len < ROOTS_MAX && !name_is_of_jax(root.module))
		*list_add(&imports->roots) = root;
}

/* `import flax` can work where flax.nnx fails, so a library that needs jax has its parts checked
 * too. */
static void add_roots(struct linker *linker, struct imports_facts *imports,
                      const struct caller *caller)
{
	struct strings packages = recorded_packages(caller->record);

	/* The RECORD of an editable install lists no source. */
	if (!packages.len)
		packages = STRINGS(str_replace(caller->name, "-", "_"));
	foreach (name, packages) {
		const struct module *package = linker_find(linker, *name);

		if (!package || !package->file)
			continue;
		add_root(imports,
		         (struct import_root){ *name, caller->name, caller->needs_jax, false });

		struct strings parts = caller->needs_jax ? linker_subpackages(linker, package)
		                                         : (struct strings){ 0 };

		foreach (part, parts)
			if (is_public(*part))
				add_root(imports,
				         (struct import_root){ *part, caller->name, true, true });
	}
}

static bool is_reported(const struct imports_facts *imports, const struct import_root *root)
{
	foreach (broken, imports->broken)
		if (root->is_part && streq(broken->module, name_parent(root->module)))
			return true;
	return imports->broken.len == BROKEN_MAX;
}

enum probe_status probe_imports(struct probing *run)
{
	struct imports_facts *imports = &run->facts->imports;
	struct linker linker = { &run->facts->python, imports, .deadline = run->deadline };

	if (!importable(run->facts, "jax"))
		return PROBE_OK;
	item_begin(run);
	foreach (caller, run->facts->python.callers)
		add_roots(&linker, imports, caller);
	foreach (root, imports->roots) {
		const struct broken_import *fault =
			is_reported(imports, root) ? NULL : linker_import(&linker, root->module);

		if (!fault)
			continue;

		struct broken_import *broken = list_add(&imports->broken);

		*broken = *fault;
		broken->module = root->module;
		broken->distribution = distribution_of_module(run->facts, fault->module);
	}
	item_failed(run, ITEM_OPTIONAL);
	imports->limit = linker.limit;
	return PROBE_OK;
}

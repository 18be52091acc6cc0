/* Finds out whether the loader could give torch_xla's extension the libpython that it links
 * against. */
#include "base/fs.h"
#include "model/frameworks.h"
#include "probe/dynamic.h"
#include "probe/library.h"
#include "probe/python.h"

static const char *libpython_in(struct dynamic dynamic)
{
	foreach (name, dynamic.needed)
		if (has_prefix(path_base(*name), "libpython"))
			return *name;
	return NULL;
}

/* Returns the extension of this Python's version that lies beside torch_xla, or NULL. */
static const char *extension_of(const struct facts *facts, struct sites sites)
{
	const struct package *xla = importable(facts, "torch-xla");
	const char *start =
		format("_XLAC.cpython-%s-", str_replace(facts->python.version, ".", ""));

	foreach (site, sites) {
		if (!xla || !streq(site->dir, xla->location))
			continue;
		foreach (entry, site->entries)
			if (has_prefix(*entry, start) && has_suffix(*entry, ".so"))
				return path_join(site->dir, *entry);
	}
	return NULL;
}

/* The order is that of ld.so(8), where a RUNPATH turns every RPATH off. */
static bool loader_finds(const struct facts *facts, const char *name, struct dynamic extension,
                         struct dynamic program)
{
	struct strings dirs = { 0 };

	strings_extend(&dirs, extension.runpath.len ? extension.runpath : extension.rpath);
	if (!extension.runpath.len)
		strings_extend(&dirs, program.rpath);
	foreach (dir, dirs)
		if (fs_exists(path_join(*dir, name)))
			return true;
	return contains(facts_variable(facts, "LD_PRELOAD"), "libpython") ||
	       library_find(facts, name).state != LIBRARY_ABSENT ||
	       library_in_cache(name).state != LIBRARY_ABSENT;
}

void python_look_for_libpython(struct facts *facts, struct sites sites)
{
	const char *path = extension_of(facts, sites);
	struct dynamic extension = path ? dynamic_read(path) : (struct dynamic){ 0 };
	const char *name = libpython_in(extension);

	if (!name)
		return;

	const char *interpreter = fs_resolve(facts->python.interpreter);
	const char *own = path_join(path_dir(path_dir(interpreter)), "lib");
	struct dynamic program = dynamic_read(interpreter);

	/* A wrapper may set the loader's path, and an interpreter that links it has it loaded. */
	if (facts->python.asked || !program.was_read || libpython_in(program) ||
	    loader_finds(facts, name, extension, program))
		return;
	facts->python.missing_libpython = name;
	if (fs_exists(path_join(own, name)))
		facts->python.libpython_dir = own;
}

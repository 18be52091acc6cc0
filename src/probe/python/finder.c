/* Finds a module's file as Python's importer would, and reads its source. */
#include "base/deadline.h"
#include "base/fs.h"
#include "model/releases.h"
#include "probe/linker.h"
#include "probe/python.h"

enum { FILES_MAX = 20000 };

#define SOURCE_MAX (4 * MIB)

/* What a folder has under one module's name. */
struct forms {
	bool folder, source, compiled;
};

/* Each folder is listed once, which is faster than trying each name in it. */
static struct forms forms_in(struct linker *linker, const char *dir, const char *name)
{
	struct table *listing = table_find(&linker->listings, dir, strlen(dir));
	struct strings entries = { 0 };

	if (!listing) {
		entries = fs_names(dir);
		table_put(&linker->listings, dir, listing = pool_alloc(sizeof(*listing)));
	}
	foreach (entry, entries) {
		size_t stem = strcspn(*entry, ".");
		struct forms *forms = table_find(listing, *entry, stem);

		if (!forms)
			table_put(listing, str_slice(*entry, stem),
			          forms = pool_alloc(sizeof(*forms)));
		forms->folder |= !(*entry)[stem];
		forms->source |= streq(*entry + stem, ".py");
		forms->compiled |= has_suffix(*entry, ".so") || streq(*entry + stem, ".pyc");
	}

	const struct forms *forms = table_find(listing, name, strlen(name));

	return forms ? *forms : (struct forms){ 0 };
}

/* Returns whether the folder has the module. A folder without __init__.py only adds to a namespace.
 */
static bool look_in(struct linker *linker, const char *dir, const char *name, struct module *module)
{
	struct forms forms = forms_in(linker, dir, name);
	const char *folder = forms.folder ? path_join(dir, name) : NULL;
	struct forms init = folder ? forms_in(linker, folder, "__init__") : (struct forms){ 0 };

	if (init.source || init.compiled) {
		module->dirs = STRINGS(folder);
		module->file = init.source ? path_join(folder, "__init__.py") : NULL;
		module->is_compiled = init.compiled;
		return true;
	}
	if (forms.source || forms.compiled) {
		module->dirs = (struct strings){ 0 };
		module->file = forms.source ? format("%s/%s.py", dir, name) : NULL;
		module->is_compiled = forms.compiled;
		return true;
	}
	if (folder)
		strings_add(&module->dirs, folder);
	return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): one level for each part of the name */
struct module *linker_find(struct linker *linker, const char *name)
{
	struct module *module = table_find(&linker->modules, name, strlen(name));
	const char *dot = strrchr(name, '.');

	if (!module) {
		const struct module *parent = dot ? linker_find(linker, name_parent(name)) : NULL;
		struct strings dirs = parent ? parent->dirs : (struct strings){ 0 };

		module = pool_alloc(sizeof(*module));
		module->name = str_copy(name);
		table_put(&linker->modules, module->name, module);
		dirs = dot ? dirs : python_folders_for(linker->python, name);
		foreach (dir, dirs)
			if (look_in(linker, *dir, dot ? dot + 1 : name, module))
				break;
	}
	return module->file || module->is_compiled || module->dirs.len ? module : NULL;
}

static bool is_within_limits(struct linker *linker)
{
	if (++linker->files > FILES_MAX)
		linker->limit = format("the libraries have more than %d files", FILES_MAX);
	else if (clock_now() > linker->deadline)
		linker->limit = "reading the libraries took too long";
	return !linker->limit;
}

struct module_source *linker_read(struct linker *linker, struct module *module)
{
	struct buf text = { 0 };

	if (module->was_read)
		return &module->source;
	module->was_read = true;
	module->source.has_every_name = module->file || module->is_compiled;
	if (module->file && !module->is_compiled && is_within_limits(linker) &&
	    fs_read(module->file, SOURCE_MAX, &text) == 0 && text.len < SOURCE_MAX &&
	    strlen(buf_text(&text)) == text.len)
		module->source = module_read(
			buf_text(&text),
			module->dirs.len ? module->name : name_parent(module->name),
			release_behaves(linker->python->version, PYTHON_DEFERS_ANNOTATIONS));
	pool_free(text.data);
	return &module->source;
}

struct strings linker_subpackages(struct linker *linker, const struct module *package)
{
	struct strings names = { 0 },
		       entries = package->dirs.len ? fs_names(package->dirs.items[0]) : names;

	foreach (entry, entries) {
		const struct module *module =
			made_of(*entry, ALNUM "_")
				? linker_find(linker, format("%s.%s", package->name, *entry))
				: NULL;

		if (module && module->file && module->dirs.len)
			strings_add(&names, module->name);
	}
	return names;
}

long module_line_at(const struct module *module, size_t offset)
{
	long line = 1;

	for (const char *at = fs_text(module->file, offset); (at = strchr(at, '\n')); at++)
		line++;
	return line;
}

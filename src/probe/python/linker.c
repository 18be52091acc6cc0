/* Follows a library's imports, and looks up each name of jax that it needs, as `ldd -r` does. */
#include "probe/linker.h"

enum { DEPTH_MAX = 200 };

/* What a module has under a name. */
struct member {
	bool is_missing;
	const char *removal;   /* what jax says of that, or NULL */
	struct module *module; /* NULL for any value that is not known to be a module */
};

/* NOLINTBEGIN(misc-no-recursion): DEPTH_MAX bounds the walk, and each lookup has a depth of its own
 */

enum { LOOKUP_DEPTH_MAX = 4 };

static struct member member_of(struct linker *linker, struct module *module, const char *name,
                               int depth);

/* Returns the module that a name of jax was imported from elsewhere to stand for, or NULL. */
static struct module *imported_module(struct linker *linker, const char *import, int depth)
{
	struct module *parent =
		name_is_of_jax(import) ? linker_find(linker, name_parent(import)) : NULL;

	if (!parent)
		return name_is_of_jax(import) ? linker_find(linker, import) : NULL;
	return member_of(linker, parent, strrchr(import, '.') + 1, depth + 1).module;
}

static bool may_come_from_star(struct linker *linker, struct strings stars, const char *name,
                               int depth)
{
	foreach (star, stars) {
		struct module *origin = name_is_of_jax(*star) ? linker_find(linker, *star) : NULL;

		if (!origin || !member_of(linker, origin, name, depth + 1).is_missing)
			return true;
	}
	return false;
}

static struct member member_of(struct linker *linker, struct module *module, const char *name,
                               int depth)
{
	const struct module_source *source = linker_read(linker, module);
	const struct module_name *bound = table_find(&source->names, name, strlen(name));
	const char *own_name = format("%s.%s", module->name, name);
	struct module *submodule = module->dirs.len ? linker_find(linker, own_name) : NULL;

	if (depth > LOOKUP_DEPTH_MAX || has_prefix(name, "__"))
		return (struct member){ 0 };
	if (bound && !bound->is_gone)
		return (struct member){ .module = streq(bound->import, own_name)
			                                  ? submodule
			                                  : imported_module(linker, bound->import,
			                                                    depth) };
	if (submodule || source->has_every_name ||
	    may_come_from_star(linker, source->stars, name, depth))
		return (struct member){ .module = submodule };
	return (struct member){ true, .removal = bound ? bound->removal : NULL };
}

/* `import a.b` needs a file or a folder, unless `a` does what its source does not show. */
static struct member submodule_of(struct linker *linker, struct module *module, const char *name)
{
	struct module *submodule = linker_find(linker, format("%s.%s", module->name, name));

	return (struct member){ !submodule && !linker_read(linker, module)->has_every_name,
		                .module = submodule };
}

static void give_name(struct linker *linker, const char *name)
{
	struct module *module = imported_module(linker, name_parent(name), 0);

	if (module)
		table_put(&linker_read(linker, module)->names, strrchr(name, '.') + 1,
		          pool_alloc(sizeof(struct module_name)));
}

static const struct broken_import *look_up(struct linker *linker, const struct module *user,
                                           const struct need *need)
{
	struct strings parts = str_fields(need->name, '.');
	struct member member = { .module = linker_find(linker, parts.items[0]) };

	for (size_t i = 1; i < parts.len && member.module; i++) {
		bool is_import = need->kind == NEED_MODULE ||
		                 (need->kind == NEED_MEMBER && i + 1 < parts.len);

		member = is_import ? submodule_of(linker, member.module, parts.items[i])
		                   : member_of(linker, member.module, parts.items[i], 0);
		if (member.is_missing) {
			struct broken_import *fault = pool_alloc(sizeof(*fault));

			*fault = (struct broken_import){
				user->name, .file = user->file, module_line_at(user, need->offset),
				str_join((struct strings){ parts.items, i + 1 }, "."),
				or_else(member.removal, "")
			};
			return fault;
		}
	}
	return NULL;
}

static bool is_within_a_root(const struct linker *linker, const char *name)
{
	foreach (root, linker->imports->roots) {
		const char *rest = root->is_part || *name != *root->module
		                           ? NULL
		                           : after_prefix(name, root->module);

		if (rest && (!*rest || *rest == '.'))
			return true;
	}
	return false;
}

static const struct broken_import *meet_need(struct linker *linker, const struct module *user,
                                             const struct need *need)
{
	if (need->kind == GIVES_NAME) {
		give_name(linker, need->name);
		return NULL;
	}
	if (!name_is_of_jax(need->name))
		return linker_import(linker, need->name);
	/* Libraries use the same few names over and over. */
	if (need->kind != NEED_MODULE &&
	    table_find(&linker->present, need->name, strlen(need->name)))
		return NULL;

	const struct broken_import *fault = look_up(linker, user, need);

	if (!fault)
		table_put(&linker->present, need->name, need);
	return fault;
}

const struct broken_import *linker_import(struct linker *linker, const char *name)
{
	struct module *module = is_within_a_root(linker, name) ? linker_find(linker, name) : NULL;

	if (!module || module->was_walked || linker->depth == DEPTH_MAX)
		return module ? module->fault : NULL;
	linker->depth++;

	const struct broken_import *fault = linker_import(linker, name_parent(name));

	/* Its package may have imported it meanwhile. In a cycle, a module counts as sound. */
	if (!fault && !module->was_walked) {
		const struct module_source *source = linker_read(linker, module);

		module->was_walked = true;
		foreach (need, source->needs)
			module->fault =
				module->fault ? module->fault : meet_need(linker, module, need);
	}
	linker->depth--;
	return fault ? fault : module->fault;
}

/* NOLINTEND(misc-no-recursion) */

/* Declares the link check, which finds the names of jax that a library needs and jax lacks. */
#pragma once

#include "facts/facts.h"
#include "pep/module.h"

struct module {
	const char *name;
	const char *file;    /* its source; NULL for a namespace package or compiled code */
	struct strings dirs; /* where its submodules are */
	bool is_compiled, was_read, was_walked;
	struct module_source source;
	const struct broken_import *fault; /* the first that importing it meets, or NULL */
};

struct linker {
	const struct python_facts *python;
	const struct imports_facts *imports; /* Only modules within its roots are walked. */
	double deadline;
	const char *limit; /* the one that was reached, or NULL */
	struct table modules, listings, present;
	long files, depth;
};

/* Returns the module that `import name` would load, or NULL. Its source is not read yet. */
struct module *linker_find(struct linker *linker, const char *name);
/* Reads the module's source once. A source that cannot be read has every name and no need. */
struct module_source *linker_read(struct linker *linker, struct module *module);
/* Returns the names of the packages directly within a package. */
struct strings linker_subpackages(struct linker *linker, const struct module *package);
long module_line_at(const struct module *module, size_t offset);

/* Returns the first missing name that importing a module would meet, or NULL. */
const struct broken_import *linker_import(struct linker *linker, const char *name);

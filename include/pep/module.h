/* Declares what the source of a Python module shows: the names that it has, and those it needs. */
#pragma once

#include "base/str.h"
#include "base/table.h"

struct module_name {
	const char
		*import; /* the dotted name that it was imported from; NULL for any other value */
	bool is_certain; /* no branch can have bound it otherwise */
	bool is_gone;    /* it was deleted, or `_deprecations` lists it as removed */
	const char *removal; /* what `_deprecations` says of that, or NULL */
};

enum need_kind {
	NEED_MODULE, /* import a.b */
	NEED_MEMBER, /* from a import b */
	NEED_NAME,   /* a.b.c, where a is an alias of jax or of one of its parts */
	GIVES_NAME,  /* a.b = c, by which a library mends an old or a new jax */
};

struct need {
	enum need_kind kind;
	const char *name; /* absolute and dotted */
	size_t offset;    /* in the source */
};

struct module_source {
	struct table names;                /* Each value is a struct module_name. */
	struct strings stars;              /* the modules that it imports everything from */
	bool has_every_name;               /* what it binds cannot be told from its source */
	struct LIST_OF(struct need) needs; /* of the statements that are certain to run, in order */
};

/* Whether a dotted name is jax, jaxlib or a part of one. */
bool name_is_of_jax(const char *name);
/* Returns "a.b" for "a.b.c", and "" for "a". */
const char *name_parent(const char *name);
/*
 * `package` is what relative imports start from. All names are kept for a module of jax, and the
 * needs for any other. Python 3.14 and later have `lazy_annotations`.
 */
struct module_source module_read(const char *text, const char *package, bool lazy_annotations);

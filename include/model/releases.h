/* Declares the tables of known releases, which are compiled from src/model's .rules files. */
#pragma once

#include "knowledge.h"
#include "model/model.h"

struct behaviour_range {
	const char *package, *versions;
};

struct bad_release {
	const char *package, *versions, *fault, *replacement;
};

/* Releases of a framework and of libtpu that do not start together. */
struct bad_pair {
	const char *package, *versions, *libtpu, *fault;
};

struct newest_release {
	const char *version, *python;
};

struct jax_release {
	const char *version, *minimum_jaxlib, *numpy;
	const char *beneath; /* upper bounds on what it requires, space-separated; NULL if it is too
	                        new for any */
};

struct known_library {
	const char *name;
	const char *modules, *repository; /* Each may be NULL. */
};

struct removed_name {
	const char *name;
	const char *release;     /* the first in which it does not work */
	const char *replacement; /* NULL if there is none */
};

extern const struct behaviour_ranges LIST_OF(const struct behaviour_range) behaviour_ranges;
extern const struct bad_releases LIST_OF(const struct bad_release) bad_releases;
extern const struct bad_pairs LIST_OF(const struct bad_pair) bad_pairs;
extern const struct newest_torch_xlas LIST_OF(const struct newest_release) newest_torch_xlas;
extern const struct last_jaxes LIST_OF(const struct newest_release) last_jaxes;
extern const struct jax_releases LIST_OF(const struct jax_release) jax_releases;
extern const struct known_libraries LIST_OF(const struct known_library) known_libraries;
extern const struct removed_names LIST_OF(const struct removed_name) removed_names;

/* "" if the package is missing or its version unknown. */
const char *version_of(const struct model *m, const char *name);
/* Whether this release has the behaviour. False if the version is unknown. */
bool release_behaves(const char *version, enum behaviour behaviour);
/* The same for the installed release of the behaviour's package. */
bool behaves(const struct model *m, enum behaviour behaviour);
/* The versions that its range names, for use in a sentence: ">=2.1,<=2.3" has two. */
struct strings behaviour_bounds(enum behaviour behaviour);
/* The first of those. */
const char *behaviour_bound(enum behaviour behaviour);
/* Returns the newest torch_xla with a wheel for this Python, or NULL. */
const char *newest_torch_xla(const char *python);
/* Returns the row for a removed name, or else for its removed module. NULL if there is none. */
const struct removed_name *removed_name(const char *name);
/* The installed frameworks that fetch tpu-env themselves at import, as torch_xla does. */
unsigned fetching_frameworks(const struct model *m);
/* Returns the last jax that a Python gets, or NULL if it gets the newest. */
const char *last_jax(const char *python);
/* Returns the row for exactly that release, or NULL. */
const struct jax_release *jax_release(const char *version);

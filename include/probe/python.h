/* Declares the parts of the Python probe. */
#pragma once

#include "probe/probe.h"

/*
 * Works out an interpreter's version, prefix, kind and search path from its files alone.
 * Returns false if the layout is not a known one, or if code may change it at start-up.
 */
bool python_read_layout(const struct facts *facts, struct python_facts *python);
/* Follows a line of a .pth file that runs code, or sets `python->asked` if only Python can. */
void python_read_hook(struct python_facts *python, const char *site, const char *line);
/* Starts the interpreter to ask for the same, when its layout is not a known one. */
enum probe_status python_ask_layout(struct probing *run, struct python_facts *python);
/* Finds the packages of interest on the search path. */
void python_find_packages(struct probing *run);
/* The folders in which Python looks for a top-level module, in order. */
struct strings python_folders_for(const struct python_facts *python, const char *module);
/* The modules of the packages of interest. */
struct strings python_modules_of_interest(void);
/* The package of interest that a site-packages entry describes, or NULL. */
const char *python_distribution_name(const char *entry);
/* Returns the distribution that a .dist-info or .egg-info entry records, or NULL for any other. */
const char *python_record_name(const char *entry);
/* Returns the headers of that record's METADATA or PKG-INFO, without the description behind them.
 */
const char *python_read_headers(const char *record);
struct strings python_header_values(const char *headers, const char *name);
/* Takes the version and the requirements of interest from such headers. */
void python_parse_metadata(const char *text, struct package *package);
/* Returns the value of a line "key = value", as in pyvenv.cfg, or "". */
const char *python_config_value(const char *text, const char *key);
/* A folder of the search path, and what it holds. */
struct site {
	const char *dir;
	struct strings entries;
};
struct sites LIST_OF(struct site);

/* Lists the distributions, the callers of jax and the unmet requirements. Find the packages first.
 */
void python_take_inventory(struct facts *facts, struct sites sites);
/* Records a libpython that torch_xla's extension needs, if the loader would not find it. */
void python_look_for_libpython(struct facts *facts, struct sites sites);

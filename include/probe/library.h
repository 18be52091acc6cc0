/* Inspects a shared library without loading it. */
#pragma once

#include "facts/facts.h"

struct library library_look(const char *path);
/* Finds a library as dlopen() would for the subject, apart from the loader's cache. */
struct library library_find(const struct facts *facts, const char *name);
/* Looks in that cache, which holds the full path of each library that ldconfig has seen. */
struct library library_in_cache(const char *name);
/* The state of a file of `size` bytes that starts with `head`. */
enum library_state library_state(const char *head, size_t head_len, long size);

/* Returns "libtpu", "jax", "torch" or "tensorflow" if the file belongs to one, else NULL. */
const char *library_owner(const char *path);
bool is_framework_library(const char *path);

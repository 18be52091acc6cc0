/* A map from strings to pointers, in pool memory. A zeroed table is empty. */
#pragma once

#include <stddef.h>

struct table {
	struct table_slot *slots;
	size_t capacity, len;
};

/* Returns the value under the first `len` bytes of `key`, or NULL. */
void *table_find(const struct table *table, const char *key, size_t len);
/* The table keeps `key` itself, and no copy. An earlier value under that key is replaced. */
void table_put(struct table *table, const char *key, const void *value);

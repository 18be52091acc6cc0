/* Declares a map from strings to pointers, which lives in a pool and is empty when zeroed. */
#pragma once

#include <stddef.h>

struct table {
	struct table_slot *slots;
	size_t capacity, len;
};

/* Returns the value under the first `len` bytes of `key`, or NULL. */
void *table_find(const struct table *table, const char *key, size_t len);
/* The table does not copy `key`, so it must stay valid. An earlier value is replaced. */
void table_put(struct table *table, const char *key, const void *value);

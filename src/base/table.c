/* Implements a hash table, because glibc's hsearch() cannot grow and bypasses the pools. */
#include "base/table.h"

#include <stdint.h>
#include <string.h>

#include "base/pool.h"

struct table_slot {
	const char *key;
	const void *value;
	size_t hash;
};

/* This is FNV-1a. */
static size_t hash(const char *key, size_t len)
{
	uint64_t sum = UINT64_C(0xcbf29ce484222325);

	for (size_t i = 0; i < len; i++)
		sum = (sum ^ (unsigned char)key[i]) * UINT64_C(0x100000001b3);
	return (size_t)(sum ^ sum >> 32);
}

static struct table_slot *slot_for(const struct table *table, const char *key, size_t len,
                                   size_t sum)
{
	for (size_t at = sum;; at++) {
		struct table_slot *slot = &table->slots[at & (table->capacity - 1)];

		if (!slot->key ||
		    (slot->hash == sum && strncmp(slot->key, key, len) == 0 && !slot->key[len]))
			return slot;
	}
}

static void grow(struct table *table)
{
	struct table old = *table;

	table->capacity = old.capacity ? 2 * old.capacity : 16;
	/* Resizing keeps the slots in the pool that the table began in. */
	table->slots = pool_resize(old.slots, 2 * table->capacity * sizeof(*old.slots));
	old.slots = memcpy(table->slots + table->capacity, table->slots,
	                   old.capacity * sizeof(*old.slots));
	memset(table->slots, 0, table->capacity * sizeof(*old.slots));
	for (const struct table_slot *slot = old.slots; slot < old.slots + old.capacity; slot++)
		if (slot->key)
			*slot_for(table, slot->key, strlen(slot->key), slot->hash) = *slot;
	table->slots = pool_resize(table->slots, table->capacity * sizeof(*old.slots));
}

void *table_find(const struct table *table, const char *key, size_t len)
{
	return table->len ? (void *)slot_for(table, key, len, hash(key, len))->value : NULL;
}

void table_put(struct table *table, const char *key, const void *value)
{
	if (2 * table->len >= table->capacity)
		grow(table);

	size_t len = strlen(key), sum = hash(key, len);
	struct table_slot *slot = slot_for(table, key, len, sum);

	table->len += !slot->key;
	*slot = (struct table_slot){ key, value, sum };
}

/* Declares the pools that own all memory, so that no caller has to free a result. */

/*
 * Memory lives until its pool is cleared. Most of a run uses the process's pool, and a loop that
 * would grow without bound switches to its own. Running out of memory ends the process.
 */
#pragma once

#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define CLEANUP(function) __attribute__((cleanup(function)))
#define UNUSED __attribute__((unused))
#define NEVER_NULL __attribute__((returns_nonnull))

struct pool_block {
	struct pool_block *prev, *next;
};

/* Ready for use when zeroed. */
struct pool {
	struct pool_block head;
};

/* Makes `pool` the source of new memory, and returns the previous source. */
struct pool *pool_use(struct pool *pool);
void pool_clear(struct pool *pool);
/* Moves all of `pool` into the current pool. */
void pool_adopt(struct pool *pool);

/* The memory is zeroed. */
NEVER_NULL void *pool_alloc(size_t size);
/* The memory stays in the pool that it came from. */
NEVER_NULL void *pool_resize(void *memory, size_t size);
/* Frees memory before its pool is cleared. No caller has to do this. */
void pool_free(void *memory);

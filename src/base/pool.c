/* Implements pools with one malloc() for each allocation, so that sanitizers see its bounds. */
#include "base/pool.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/exit.h"

static struct pool process_pool;
static struct pool *current = &process_pool;

static struct pool_block *checked(struct pool_block *block)
{
	if (!block) {
		fputs("tpudoctor: out of memory\n", stderr);
		_exit(EXIT_UNKNOWN);
	}
	return block;
}

static void *attach(struct pool_block *block)
{
	block->prev->next = block;
	if (block->next)
		block->next->prev = block;
	return block + 1;
}

struct pool *pool_use(struct pool *pool)
{
	struct pool *previous = current;

	current = pool;
	return previous;
}

void pool_clear(struct pool *pool)
{
	for (struct pool_block *block = pool->head.next, *next; block; block = next) {
		next = block->next;
		free(block);
	}
	pool->head.next = NULL;
}

void pool_adopt(struct pool *pool)
{
	while (pool->head.next) {
		struct pool_block *block = pool->head.next;

		pool->head.next = block->next;
		*block = (struct pool_block){ &current->head, current->head.next };
		attach(block);
	}
}

void *pool_alloc(size_t size)
{
	struct pool_block *block = checked(calloc(1, sizeof(*block) + size));

	*block = (struct pool_block){ &current->head, current->head.next };
	return attach(block);
}

void *pool_resize(void *memory, size_t size)
{
	if (!memory)
		return pool_alloc(size);

	struct pool_block *block = (struct pool_block *)memory - 1;

	return attach(checked(realloc(block, sizeof(*block) + size)));
}

void pool_free(void *memory)
{
	if (!memory)
		return;

	struct pool_block *block = (struct pool_block *)memory - 1;

	block->prev->next = block->next;
	if (block->next)
		block->next->prev = block->prev;
	free(block);
}

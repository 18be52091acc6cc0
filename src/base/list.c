/* Implements growable arrays, and the lists of strings and of numbers built on them. */
#include "base/list.h"

#include <stdlib.h>
#include <string.h>

void *list_grow(void *items, size_t len, size_t item_size)
{
	/* The capacity is the next power of two, so it need not be stored. */
	if (!items || (len & (len - 1)) == 0)
		items = pool_resize(items, (len ? 2 * len : 1) * item_size);
	memset((char *)items + len * item_size, 0, item_size);
	return items;
}

void *list_copy(const void *items, size_t len, size_t item_size)
{
	/* Twice the length reaches the next power of two, which list_grow() expects. */
	return len ? memcpy(pool_alloc(2 * len * item_size), items, len * item_size) : NULL;
}

void list_sort_items(void *items, size_t len, size_t item_size,
                     int (*compare)(const void *, const void *))
{
	if (len > 1)
		qsort(items, len, item_size, compare);
}

void strings_add(struct strings *list, const char *text)
{
	*list_add(list) = text;
}

void strings_add_once(struct strings *list, const char *text)
{
	if (!strings_contain(*list, text))
		strings_add(list, text);
}

void strings_extend(struct strings *list, struct strings more)
{
	foreach (text, more)
		strings_add(list, *text);
}

struct strings strings_after(struct strings list, size_t count)
{
	return count < list.len ? (struct strings){ list.items + count, list.len - count }
	                        : (struct strings){ 0 };
}

long strings_index(struct strings list, const char *text)
{
	foreach (item, list)
		if (text && *item && strcmp(*item, text) == 0)
			return item - list.items;
	return UNSEEN;
}

bool strings_contain(struct strings list, const char *text)
{
	return strings_index(list, text) != UNSEEN;
}

bool strings_overlap(struct strings a, struct strings b)
{
	foreach (item, a)
		if (strings_contain(b, *item))
			return true;
	return false;
}

static int compare_strings(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort(struct strings *list)
{
	list_sort(list, compare_strings);
}

struct strings strings_from(const char *const *vector)
{
	struct strings list = { 0 };

	for (; *vector; vector++)
		strings_add(&list, *vector);
	return list;
}

char **strings_vector(struct strings list)
{
	char **vector = pool_alloc((list.len + 1) * sizeof(*vector));

	if (list.len)
		memcpy(vector, list.items, list.len * sizeof(*vector));
	return vector;
}

void numbers_add(struct numbers *list, long number)
{
	*list_add(list) = number;
}

struct numbers numbers_below(long end)
{
	struct numbers list = { 0 };

	while ((long)list.len < end)
		numbers_add(&list, (long)list.len);
	return list;
}

void numbers_add_once(struct numbers *list, long number)
{
	if (!numbers_contain(*list, number))
		numbers_add(list, number);
}

bool numbers_contain(struct numbers list, long number)
{
	foreach (item, list)
		if (*item == number)
			return true;
	return false;
}

static int compare_numbers(const void *a, const void *b)
{
	long x = *(const long *)a, y = *(const long *)b;

	return (x > y) - (x < y);
}

void numbers_sort(struct numbers *list)
{
	list_sort(list, compare_numbers);
}

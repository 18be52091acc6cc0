/* Declares growable arrays in pool memory, which are empty when zeroed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/pool.h"

#define LIST_OF(type)                                                                              \
	{                                                                                          \
		type *items;                                                                       \
		size_t len;                                                                        \
	}

/* Appends a zeroed item and yields its address. Earlier addresses become invalid. */
#define list_add(list)                                                                             \
	((list)->items = list_grow((list)->items, (list)->len, sizeof(*(list)->items)),            \
	 &(list)->items[(list)->len++])

/* `list` is evaluated more than once. */
#define foreach(item, list)                                                                        \
	for (__typeof__(*(list).items) *item = (list).items;                                       \
	     item && item < (list).items + (list).len; item++)

#define foreach_array(item, array)                                                                 \
	for (__typeof__(&(array)[0]) item = (array); item < (array) + ARRAY_SIZE(array); item++)

/* Copies the items of a list, so that changing them does not affect the list it came from. */
#define list_detach(list)                                                                          \
	((list)->items = list_copy((list)->items, (list)->len, sizeof(*(list)->items)))

#define list_sort(list, compare)                                                                   \
	list_sort_items((list)->items, (list)->len, sizeof(*(list)->items), compare)

struct strings LIST_OF(const char *);
struct numbers LIST_OF(long);

/* A number that could not be learnt. JSON shows it as null. */
#define UNSEEN (-1L)

NEVER_NULL void *list_grow(void *items, size_t len, size_t item_size);
void *list_copy(const void *items, size_t len, size_t item_size);
void list_sort_items(void *items, size_t len, size_t item_size,
                     int (*compare)(const void *, const void *));

void strings_add(struct strings *list, const char *text);
void strings_add_once(struct strings *list, const char *text);
void strings_extend(struct strings *list, struct strings more);
/* Returns the items after the first `count`. They are shared with `list`, not copied. */
struct strings strings_after(struct strings list, size_t count);
bool strings_contain(struct strings list, const char *text);
bool strings_overlap(struct strings a, struct strings b);
/* Returns the position of `text` in the list, or UNSEEN. */
long strings_index(struct strings list, const char *text);
/* Sorts as people do: "accel2" before "accel10". */
void strings_sort(struct strings *list);
/* Builds a list from the arguments before the first NULL. */
#define STRINGS(...) strings_from((const char *const[]){ __VA_ARGS__, NULL })
struct strings strings_from(const char *const *vector);
/* A constant list, such as the names of an enum's values. */
/* clang-format off */
#define NAMES(...) { (const char *[]){ __VA_ARGS__ }, ARRAY_SIZE(((const char *[]){ __VA_ARGS__ })) }
/* clang-format on */
/* The NULL-terminated form that exec() takes. */
char **strings_vector(struct strings list);

/* The numbers from 0 up to the one before `end`. */
struct numbers numbers_below(long end);
void numbers_add(struct numbers *list, long number);
void numbers_add_once(struct numbers *list, long number);
bool numbers_contain(struct numbers list, long number);
void numbers_sort(struct numbers *list);

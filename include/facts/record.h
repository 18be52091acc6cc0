/* Declares field tables, which describe a struct's members to generic code. */

/*
 * One table per struct drives JSON writing and reading, masking, redaction and comparison, so none
 * of them has code for any single fact.
 */
#pragma once

#include "base/json.h"

enum field_type {
	FIELD_BOOL,
	FIELD_NUMBER,
	FIELD_REAL, /* signed and fractional; NaN if it is not known */
	FIELD_ENUM,
	FIELD_STRING,
	FIELD_NUMBERS,
	FIELD_STRINGS,
	FIELD_RECORD,
	FIELD_RECORDS,
};

enum field_trait {
	PLAIN = 0,
	NOT_COMPARED = 1 << 0, /* it differs from run to run */
	NAMES_RECORD = 1 << 1,
	FIXED_WORD = 1 << 2,    /* it is never masked or redacted */
	MAY_BE_ABSENT = 1 << 3, /* from a saved result, because a later release added it */
	/* Redaction replaces these names, in this field and wherever else they appear. */
	IS_USER = 1 << 4,
	IS_HOST = 1 << 5,
	IS_PROJECT = 1 << 6,
	IS_TPU_NAME = 1 << 7,
	IS_ZONE = 1 << 8,
	/* Redaction keeps only known words, except in these two (see enum text_kind). */
	IS_COMMAND = 1 << 9,
	FREE_TEXT = 1 << 10,
	LONG_LIST = 1 << 11, /* it may have up to RECORD_LONG_LIST_MAX items */
};

struct record_type {
	const char *noun; /* what `diff` calls one */
	size_t size;
	const struct field *fields;
	size_t count;
};

struct field {
	const char *name;
	size_t offset;
	enum field_type type;
	unsigned traits;
	const struct record_type *record;
	const struct strings *names; /* of an enum's values */
};

/* Rows of a table, for the struct that the macro THIS names. */
/* clang-format off */
#define FIELD(member, traits)                                                                      \
	{ #member, offsetof(THIS, member),                                                         \
	  _Generic(((THIS *)0)->member, bool: FIELD_BOOL, long: FIELD_NUMBER,                      \
		   double: FIELD_REAL, const char *: FIELD_STRING, \
		   struct numbers: FIELD_NUMBERS, struct strings: FIELD_STRINGS),                                                 \
	  traits, NULL, NULL }
#define ENUM(member, names, traits)                                                                \
	{ #member, offsetof(THIS, member), _Generic(((THIS *)0)->member, unsigned: FIELD_ENUM),    \
	  traits, NULL, &(names) }
#define RECORD(member, type, traits)                                                               \
	{ #member, offsetof(THIS, member), FIELD_RECORD, traits, &(type), NULL }
#define RECORDS(member, type, traits)                                                              \
	{ #member, offsetof(THIS, member), FIELD_RECORDS, traits, &(type), NULL }
#define TABLE(noun, ...)                                                                           \
	{ noun, sizeof(THIS), (const struct field[]){ __VA_ARGS__ },                               \
	  ARRAY_SIZE(((const struct field[]){ __VA_ARGS__ })) }
/* clang-format on */

/* Past these limits a saved record is refused. */
enum { RECORD_LIST_MAX = 4096, RECORD_LONG_LIST_MAX = 65536, RECORD_STRING_MAX = 128 * 1024 };

/* Turns each NULL string into "", so that readers of facts never meet NULL. */
void record_complete(const struct record_type *type, void *record);
/* Empties a record: strings are "", lists are empty and numbers are UNSEEN. */
void record_reset(const struct record_type *type, void *record);

cJSON *record_to_json(const struct record_type *type, const void *record);
/*
 * Unknown keys are ignored. Returns 0, -ENODATA if a key is missing, or -EINVAL if a value has the
 * wrong type or is too large; `*fault` then names the key.
 */
int record_from_json(const struct record_type *type, void *record, const cJSON *json,
                     const char **fault);

/* Copies the lists of a record, so that rewriting it does not affect the one it came from. */
void record_detach(const struct record_type *type, void *record);
/* Replaces each string that is not NULL, however deep, with what `rewrite` returns. */
typedef const char *rewrite_fn(const char *text, unsigned traits, void *context);
void record_rewrite(const struct record_type *type, void *record, rewrite_fn *rewrite,
                    void *context);

/* Copies all that a record points to into the current pool. */
void record_keep(const struct record_type *type, void *record);

/* One value of a record, named in words: item "package jax", field "version". */
struct leaf {
	const char *item, *field, *value;
	bool is_key;
};
struct leaves LIST_OF(struct leaf);

/* Lists every value that is not NOT_COMPARED. */
struct leaves record_flatten(const struct record_type *type, const void *record);

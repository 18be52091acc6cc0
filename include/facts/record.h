/*
 * Field tables. One table per struct drives JSON writing and reading, masking,
 * redaction and comparison, so none of them has code for any single fact.
 */
#pragma once

#include "base/json.h"

enum field_type {
	FIELD_BOOL,
	FIELD_NUMBER,
	FIELD_STRING,
	FIELD_NUMBERS,
	FIELD_STRINGS,
	FIELD_RECORD,
	FIELD_RECORDS,
};

enum field_trait {
	PLAIN = 0,
	VOLATILE = 1 << 0, /* differs from run to run, so `diff` passes over it */
	KEY = 1 << 1,      /* tells the records of a list apart */
	TOKEN = 1 << 2,    /* a word that rules compare; never masked or redacted */
	LATER = 1 << 3,    /* added after the first release, so a saved result may lack it */
	/* What a redacted result replaces, wherever else it appears too. */
	IS_USER = 1 << 4,
	IS_HOST = 1 << 5,
	IS_PROJECT = 1 << 6,
	IS_TPU_NAME = 1 << 7,
	IS_HOME = 1 << 8,
	IS_ZONE = 1 << 9,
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
};

/* Rows of a table, for the struct that the macro THIS names. */
/* clang-format off */
#define FIELD(member, traits)                                                                      \
	{ #member, offsetof(THIS, member),                                                         \
	  _Generic(((THIS *)0)->member, bool: FIELD_BOOL, long: FIELD_NUMBER,                      \
		   const char *: FIELD_STRING, struct numbers: FIELD_NUMBERS,                      \
		   struct strings: FIELD_STRINGS),                                                 \
	  traits, NULL }
#define RECORD(member, type, traits)                                                               \
	{ #member, offsetof(THIS, member), FIELD_RECORD, traits, &(type) }
#define RECORDS(member, type, traits)                                                              \
	{ #member, offsetof(THIS, member), FIELD_RECORDS, traits, &(type) }
#define TABLE(noun, ...)                                                                           \
	{ noun, sizeof(THIS), (const struct field[]){ __VA_ARGS__ },                               \
	  ARRAY_SIZE(((const struct field[]){ __VA_ARGS__ })) }
/* clang-format on */

/* Past these limits a saved record is refused. */
enum { RECORD_LIST_MAX = 4096, RECORD_STRING_MAX = 64 * 1024 };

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

/* Replaces each string, however deep, with what `rewrite` returns. */
typedef const char *rewrite_fn(const char *text, unsigned traits, void *context);
void record_rewrite(const struct record_type *type, void *record, rewrite_fn *rewrite,
                    void *context);

/* One value of a record, named in words: item "package jax", field "version". */
struct leaf {
	const char *item, *field, *value;
	bool is_key;
};
struct leaves LIST_OF(struct leaf);

/* Appends every value that is not VOLATILE. */
void record_flatten(const struct record_type *type, const void *record, struct leaves *leaves);

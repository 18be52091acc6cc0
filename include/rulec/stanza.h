/* Declares the compiler of the .rules files, which runs only at build time. */

/*
 * read.c parses the files by the schema in kinds.c, check.c finds mistakes, and write.c writes C.
 */
#pragma once

#include <stdio.h>

#include "base/str.h"

enum value_type {
	TEXT,
	NAME, /* the stanza's own, which no other of its kind may have */
	NUMBER,
	YES_OR_NO,
	SOURCE,   /* the key may be repeated, and `place:` stands for that place's address */
	CHOICES,  /* members of an enum, in lower case and with dashes */
	SECTIONS, /* the same, for a set of sections */
	RULE_IDS,
	FUNCTION,
	VERSION_NUMBER,
	VERSION_RANGE,
	NEAR_MISS, /* the key may be repeated */
};

struct key {
	const char *name;
	enum value_type type;
	bool is_required;
	const char *member;          /* of the struct, or NULL if the value is only checked */
	const char *choice, *prefix; /* the enum, and what the names of its members start with */
};

struct kind {
	const char *name;
	size_t in_head;          /* keys in the head line; the last takes the rest of it */
	const char *type, *list; /* the struct and the list that it is written as, or NULL */
	const struct key *keys;  /* They end with one that has no name. */
};

struct value {
	const struct key *key;
	const char *text;
	long line;
};

struct stanza {
	const struct kind *kind;
	const char *file;
	long line;
	struct LIST_OF(struct value) values;
};

struct knowledge {
	struct LIST_OF(struct stanza) stanzas;
	struct buf code; /* the C files that define the functions and the enums */
	long slips;
};

/* It ends with a kind that has no name. */
extern const struct kind kinds[];

/* Prints "file:line: text", and makes the build fail. */
PRINTF(4, 5)
void slip(struct knowledge *all, const struct stanza *stanza, long line, const char *text, ...);
void read_stanzas(struct knowledge *all, const char *file, const char *text);
void check_stanzas(struct knowledge *all);
void write_header(const struct knowledge *all, FILE *out);
void write_tables(const struct knowledge *all, FILE *out);

bool is_kind(const struct stanza *stanza, const char *kind);
/* Each returns NULL if there is none. */
const char *value_of(const struct stanza *stanza, const char *key);
const struct stanza *stanza_named(const struct knowledge *all, const char *kind, const char *name);
/* Returns a source with its place spelled out, or NULL if it names a place that is not defined. */
const char *full_source(const struct knowledge *all, const char *source);
/* Turns "needs-local-tpu" into NEEDS_LOCAL_TPU, behind a prefix that may be NULL. */
const char *identifier(const char *prefix, const char *word);

/* Declares the compiler of the .rules files, which runs only at build time. */

/*
 * read.c parses the files by the schema in kinds.c, check.c finds mistakes, and write.c writes C.
 */
#pragma once

#include "base/str.h"

enum value_type {
	TEXT,
	NAME, /* the stanza's own, which no other of its kind may have */
	NUMBER,
	YES_OR_NO,
	SOURCE,   /* the key may be repeated, and `place:` stands for that place's address */
	CHOICES,  /* members of an enum, in lower case and with dashes */
	SECTIONS, /* the same, for a set of sections */
	IDS,      /* of stanzas of one kind */
	FUNCTION,
	VERSION_NUMBER,
	VERSION_RANGE,
	NEAR_MISS, /* the key may be repeated */
	WORDS,     /* the same */
	PHRASE,    /* in double quotes, so that it can start or end with a blank */
	PHRASES,   /* a list of those; a table gets a row for each */
};

struct key {
	const char *name;
	enum value_type type;
	bool is_required;
	const char *member;          /* of the struct, or NULL if the value is only checked */
	const char *choice, *prefix; /* the enum or the kind, and what members' names start with */
};

struct kind {
	const char *name;
	size_t in_head;          /* keys in the head line; the last takes the rest of it */
	const char *type, *list; /* the struct and the list that it is written as, or NULL */
	struct LIST_OF(const struct key) keys;
};

struct place {
	const char *file;
	long line;
};

struct value {
	const struct key *key;
	const char *text;
	struct place at;
};

struct stanza {
	const struct kind *kind;
	struct place at;
	struct LIST_OF(struct value) values;
};

extern const struct kinds LIST_OF(const struct kind) kinds;
extern struct stanzas LIST_OF(struct stanza) stanzas;
/* The text of the C files that define the functions and the enums. */
extern struct buf code;
extern long slips;

/* Prints "file:line: text", and makes the build fail. */
PRINTF(2, 3) void slip(struct place at, const char *text, ...);
void read_file(const char *path);
void check_stanzas(void);
/* These print to standard output. */
void write_header(void);
void write_tables(void);

bool is_kind(const struct stanza *stanza, const char *kind);
/* Counts the messages of a rule, which are those that follow it. */
size_t messages_behind(const struct stanza *rule);
/* Each returns NULL if there is none. */
const char *value_of(const struct stanza *stanza, const char *key);
const struct stanza *stanza_named(const char *kind, const char *name);
/* Returns the texts of `"a" "b c"`, or none if it is malformed. */
struct strings phrases_in(const char *value);
/* Returns a source with its place spelled out, or NULL if it names a place that is not defined. */
const char *full_source(const char *source);
/* Turns "needs-local-tpu" into NEEDS_LOCAL_TPU, behind a prefix that may be NULL. */
const char *identifier(const char *prefix, const char *word);

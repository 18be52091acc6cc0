/*
 * Collects the facts about a slice's workers, which the engine then judges like any others. Output
 * is split into sources (intake.c), and each result or log is boiled down to a worker (worker.c).
 */
#pragma once

#include "engine/result.h"
#include "logs/scan.h"

/* The state of reading one origin's lines. */
struct source {
	struct origin origin;
	struct buf partial, pending;
	struct scanner *scanner;
	struct facts *facts; /* of its log, once that is scanned */
	bool has_result;
	bool lacks_program; /* by its last line */
	bool in_array;      /* of results, as `jq -s` indents it */
	size_t indent;
	bool shared;         /* it is a stream of several workers, not one of them */
	const char *failure; /* as its launcher saw it */
	struct source *next; /* in its hash bucket */
};

struct slice {
	struct workers_facts workers;
	/* Lets the command line's options replace those that a worker's result was saved with. */
	void (*override)(const void *context, struct criteria *criteria);
	const void *context;
	bool redact; /* each worker's facts, which are gone by the time that the result is printed
	              */
	struct LIST_OF(struct source *) sources;
	struct source **buckets;
	struct strings interned;
};

struct source *slice_source(struct slice *slice, const char *name);
/* `shared` says that the stream may hold several workers' lines behind prefixes. */
void slice_take_text(struct slice *slice, struct source *source, const char *text, bool shared);
/* Returns NULL, or why the stream cannot be read. */
const char *slice_take_stream(struct slice *slice, const char *name, int fd, bool shared);
void slice_finish_intake(struct slice *slice);

/* `text` starts with a result. Returns what follows it, or NULL if its JSON is not whole. */
const char *slice_add_result(struct slice *slice, struct source *source, const char *text);
void slice_add_log(struct slice *slice, struct source *source);
/* `text` is what there is of the result. */
void slice_add_damage(struct slice *slice, struct source *source, const char *text,
                      const char *damage);
void slice_add_lacking(struct slice *slice, struct source *source);

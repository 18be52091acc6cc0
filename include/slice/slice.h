/*
 * One diagnosis for all workers. Output is split into sources (intake.c), each result or log is
 * judged and boiled down to a few words (worker.c), and those are compared (combine.c and its
 * helpers).
 */
#pragma once

#include "logs/scan.h"
#include "rules/result.h"

enum trait {
	TRAIT_JAX,
	TRAIT_JAXLIB,
	TRAIT_LIBTPU,
	TRAIT_TORCH,
	TRAIT_TORCH_XLA,
	TRAIT_TENSORFLOW,
	TRAIT_CHIPS,
	TRAIT_TYPE,
	TRAIT_TOPOLOGY,
	TRAIT_WORKERS,
	TRAIT_SLICES,
	TRAIT_KERNEL,
	TRAIT_LIBTPU_ARGS,
	TRAIT_XLA_FLAGS,
	TRAIT_COUNT
};

/* Where lines come from: a file, a launcher's task, or a prefix within a stream. */
struct source {
	const char *name;
	long number;        /* the worker that the name suggests, or UNSEEN */
	struct strings via; /* the command that reaches it, if a launcher knows one */
	struct buf partial, pending;
	const char *last_line;
	struct scanner *scanner;
	struct facts *facts; /* of its log, once that is scanned */
	bool has_result;
	bool shared;         /* it is a stream of several workers, not one of them */
	const char *failure; /* as its launcher saw it */
	struct source *next; /* in its hash bucket */
};

struct worker {
	const struct source *source;
	long local, slice, number;
	const char *host, *tpu_name, *zone;
	const char *damage; /* why there is no result; NULL if there is one */
	bool incomplete, own_environment, from_log, lost_peer, has_error;
	long time, workers, slices;
	const char *traits[TRAIT_COUNT]; /* NULL where unseen */
	const char
		*job; /* who runs what on the chips; NULL if they are free, "" if that is hidden */
	char job_state;
	long job_pid;
	bool job_needs_root, job_orphaned;
};

/* Workers with the same finding and the same fix. */
struct group {
	struct finding finding;
	const char *key;
	bool mixed;             /* their fixes differ, but there were too many to keep apart */
	struct numbers members; /* indexes into the workers */
};

#define LACKS_PROGRAM "tpudoctor is not installed there"

enum { SOURCE_BUCKETS = 1 << 14, WORKERS_MAX = 100000 };

struct slice {
	/* Masks and judges one worker's facts as the command line asks. */
	struct result *(*judge)(const void *context, struct facts *facts, struct criteria criteria);
	const void *context;
	struct LIST_OF(struct source *) sources;
	struct source **buckets;
	struct LIST_OF(struct worker) workers;
	struct LIST_OF(struct group) groups;
	struct strings interned;
	struct numbers lacking_program; /* workers for which gcloud reported "not found" */
	const char *tpu, *zone, *project;
	const char *generation;
	bool redact;
	const char *job; /* set by slice_combine() if one job has most workers */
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
void slice_add_damage(struct slice *slice, struct source *source, const char *text,
                      const char *damage);

struct result *slice_combine(struct slice *slice, const struct criteria *criteria);
/* The value that most workers have, or NULL. `offset` is that of a string in struct worker. */
const char *slice_majority(const struct slice *slice, size_t offset, size_t *votes);
void slice_judge_drift(const struct slice *slice, struct inquiry *q);
/* Adds `step` to the finding being made, wrapped so that it runs on just these workers. */
void slice_add_remote_step(const struct slice *slice, struct inquiry *q, struct step step,
                           struct numbers members);
/* "worker 3" or "workers 0-2,5" */
const char *slice_workers_text(struct numbers numbers);

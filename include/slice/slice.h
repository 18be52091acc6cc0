/* Collects the facts about a slice's workers for the engine to judge. */
#pragma once

#include "base/table.h"
#include "engine/result.h"
#include "logs/reader.h"

/* intake.c splits the output by sender, and worker.c sums up each result or log as a worker. */

/* The state of reading one origin's lines. */
struct sender {
	struct origin origin;
	struct buf partial;
	struct log_facts *log; /* NULL until the log reader asks for it */
	struct reach reach;
	bool has_result;
	bool lacks_program; /* its last line says that tpudoctor was not found */
	bool in_array;      /* it is inside an array of results, as `jq -s` prints it */
	size_t indent;
	bool shared;         /* it is a stream of several workers, not one of them */
	const char *failure; /* why its launcher failed, or its file could not be read */
};

struct slice {
	struct workers_facts workers;
	struct log_facts whole_log; /* all the logs read together, as `explain` reads them */
	/* Lets the command line's options replace those that a worker's result was saved with. */
	void (*override)(const void *context, struct criteria *criteria);
	const void *context;
	bool redact; /* redact each worker's facts early, as they are gone before printing */
	struct LIST_OF(struct sender *) senders;
	struct table by_name;
	struct strings operands; /* the paths that the user named */
	bool is_one_stream;      /* its lines may come from several workers, behind prefixes */
	struct sender *reading;  /* the sender that the reader's present source stands for */
	const char *reading_name;
	struct strings interned;
	bool first_has_finished; /* the log of the worker with the lowest number shows a finish */
};

struct sender *slice_sender(struct slice *slice, const char *name);
/* `shared` says that the stream may hold several workers' lines behind prefixes. */
void slice_take_text(struct slice *slice, struct sender *sender, const char *text, bool shared);
/* Returns a reader that takes the results out of its input, and keeps a log for each worker. */
struct reader *slice_reader(struct slice *slice, void (*show)(const char *progress));
void slice_finish_intake(struct slice *slice);
/* Does the whole intake from files, folders or "-". Returns NULL, or what is wrong. */
const char *slice_read_paths(struct slice *slice, struct strings paths,
                             void (*show)(const char *progress));
/* Counts the workers that did not answer, or could not see everything. */
size_t slice_count_unseen(const struct slice *slice);
/* Returns the facts for the engine to judge, once the intake has finished. */
struct facts *slice_facts(const struct slice *slice);

/* `text` starts with a result. Returns what follows it, or NULL if its JSON is not whole. */
const char *slice_add_result(struct slice *slice, struct sender *sender, const char *text);
void slice_add_log(struct slice *slice, struct sender *sender);
/* Adds a worker whose result is unusable. `text` is the part of the result that arrived. */
void slice_add_damage(struct slice *slice, struct sender *sender, const char *text,
                      const char *damage);
void slice_add_silent(struct slice *slice, struct sender *sender, bool lacks_program);

/* Describes what a watched job does, such as "waiting with programs queued". */
const char *job_activity(const struct facts *facts, const struct job *job);
struct whereabouts job_whereabouts(const struct facts *facts, const struct job *job);

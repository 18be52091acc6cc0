/* Declares the reader, through which every log is read. */

/*
 * It streams each source through these steps, in fixed memory:
 *
 *   bytes -> lines (reader.c) -> entries (exports.c, envelope.c, order.c) -> records (record.c)
 *         -> a state for each writer (writer.c) -> one story (story.c)
 */
#pragma once

#include "facts/facts.h"
#include "logs/message.h"

/* A reason starts with this if the system refused to open or to read the input. */
#define UNREADABLE "unreadable: "

struct reader;
struct source;
struct writer;

/* Lets `slice` take the results out of a stream, and keep each host's log apart. */
struct reader_hooks {
	void *context;
	/* Sees each line first, and returns whether it has used it up. */
	bool (*take_line)(void *context, const char *source, const char *line);
	/* Returns a second log to add a writer's story to, or NULL. `host` may be "". At the end
	 * of a source it is called once more, without a writer. */
	struct log_facts *(*log_of)(void *context, const char *source, const char *host,
	                            const struct writer *writer);
	void (*show)(const char *progress); /* It is called with "" at the end. */
};

/*
 * What is found is added to `log`, in the pool that is current now. `known` must be the same list
 * throughout a process, since its index is built once.
 */
struct reader *reader_new(struct messages known, struct log_facts *log, struct reader_hooks hooks);
enum source_kind {
	SOURCE_FILE,
	SOURCE_ROTATED,    /* Another file goes on where this one stops. */
	SOURCE_SUPERSEDED, /* Another file is of a later attempt. */
	SOURCE_OUTPUT,     /* A program's own output may hold binary data, and is never refused for
	                      that. */
};
struct source *reader_open(struct reader *reader, const char *name, enum source_kind kind);
/* Returns false once the source has turned out to be no text. */
bool reader_feed(struct source *source, const char *bytes, size_t len);
/* Opens the output of a program that still runs, whose lines count as soon as they are fed. */
struct source *reader_open_live(struct reader *reader, const char *name);
/* Counts the lines of training or evaluation steps so far. It is 0 once the training has finished.
 */
long reader_count_moves(const struct source *source);
/* Records that some input was not read, so that the verdict cannot be `ok`. */
void reader_gap(struct reader *reader, const char *name, const char *reason);
/* Returns NULL, or why nothing of the source could be read. */
const char *reader_close(struct source *source);
/* Opens, feeds and closes a source that a descriptor holds. */
const char *reader_read(struct reader *reader, const char *name, int fd, enum source_kind kind);
/* Reads a file, a folder or "-". Returns NULL, or why nothing of it could be read. */
const char *reader_read_path(struct reader *reader, const char *path);

/* The part of the input that seems to hold a saved result. All of a paste is kept. */
struct kept_text {
	const char *text; /* NULL if there is no sign of a result */
	bool is_whole;
};
/* Frees the reader. */
struct kept_text reader_finish(struct reader *reader);

/* Does all of that for one text, which is never refused. */
void reader_read_text(struct messages known, struct log_facts *log, const char *name,
                      const char *text, size_t len);

/* Lets the wait status of the command that wrote the log correct its ending. */
void log_add_status(struct log_facts *log, int status);

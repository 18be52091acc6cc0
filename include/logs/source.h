/* Declares what the reader's files share: the state of one source, and the steps it passes. */
#pragma once

#include <zlib.h>

#include "base/table.h"
#include "logs/decode.h"
#include "logs/reader.h"
#include "logs/training.h"

struct reader {
	struct log_facts *log;
	struct reader_hooks hooks;
	struct pool pool, *outer; /* the reader's own, and that of `log` */
	struct matcher *matcher;
	struct shape *shapes; /* the cache of record.c */
	struct buf kept;      /* the text so far, or from the first sign of a saved result on */
	bool has_result, has_dropped_text;
	bool finished_after_resuming, failed_after_progress;
	struct strings empty_files;
	struct table name_shapes; /* the names of the other files, without their digits */
	struct trainer trainer;
	long bytes, writers;
	double next_status;
};

/* One line of a file, or the text that one JSON object carries. */
struct entry {
	const char *host; /* "" unless an envelope names one */
	char *text;       /* It may hold several lines, and is cut up in place. */
	size_t len;
	long line;
	const char *stamp; /* the envelope's, or NULL */
};

/* A JSON value that spans lines, as far as it has been read. */
struct assembly {
	struct buf text;
	long first_line, depth;
	size_t unbroken; /* the length of the present run of base64 */
	bool in_string, escaped, in_array;
	bool is_cut; /* the last line was too long, and goes on in the next */
};

enum export_field { EXPORT_OTHER, EXPORT_TEXT, EXPORT_STAMP, EXPORT_HOST, EXPORT_FIELDS };

/* An entry of an export in YAML or CSV, as far as it has been read. */
struct export
{
	bool is_yaml, is_literal;
	bool is_joined; /* a backslash has ended the last line, so no blank stands for the break */
	struct numbers columns; /* the field in each column of the CSV */
	struct buf fields[EXPORT_FIELDS];
	enum export_field field;
	size_t column; /* of that field in the CSV, or the indent of its key in the YAML */
	char quote;    /* the one that is open */
	long line;
};

enum direction { DIRECTION_UNKNOWN, OLDEST_FIRST, NEWEST_FIRST };

struct ordering {
	enum direction direction;
	struct buf
		held; /* the entries that wait until the direction is known, or the source ends */
	long count, falls, unstamped;
	char stamp[40]; /* the last one */
};

struct source {
	struct reader *reader;
	struct pool pool;
	const char *name;
	const char *refusal, *damage; /* why none of it is read, and why the rest of it is not */
	enum source_kind kind;
	struct buf head; /* the first bytes, until there are enough to tell what they are */
	bool started, is_abandoned;
	z_stream *gzip;
	bool is_plain, was_cut;
	struct transcoder transcoder;
	struct buf lines, key, unwrapped;
	long line;
	struct assembly assembly;
	struct export export;
	struct ordering ordering;
	struct writers writers;
};

/* Each `_take` function feeds the next step, and each `_end` function flushes what is left. */
/* Returns false if the source is not an export in YAML or CSV. */
bool export_take(struct source *source, const char *line);
void export_end(struct source *source);
void envelope_take(struct source *source, char *line, size_t len, bool is_cut);
void envelope_end(struct source *source);
void order_take(struct source *source, struct entry entry);
void order_end(struct source *source);
void record_take(struct source *source, struct entry entry);
/* Notes a package's version, if the record is a line of a list of them. */
void versions_take(struct reader *reader, struct record *record);
/* Adds what a writer has shown to the log, and lets it start afresh. */
void story_take(struct source *source, struct writer *writer);
/* Does that for every writer. */
void story_end(struct source *source);
/* Settles what only all sources together can show. */
void story_finish(const struct reader *reader);

/* Turns the bytes of a source into lines, unpacking gzip and refusing what is not text. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/fs.h"
#include "logs/source.h"

enum { CHUNK = 64 * KIB, SNIFF_LEN = 4096 };

/* A longer line is read in pieces, as if it had been wrapped. */
#define LINE_MAX_LEN (2 * MIB)
#define RESULTS_MAX (2 * MIB)
/* GitHub takes no issue of half this size. */
#define PASTE_MAX (128 * KIB)
#define GZIP_MAGIC "\x1f\x8b"

struct reader *reader_new(struct messages known, struct log_facts *log, struct reader_hooks hooks)
{
	struct reader *reader = pool_alloc(sizeof(*reader));

	*reader = (struct reader){ log, hooks, .next_status = clock_now() + 1 };
	trainer_start(&reader->trainer);
	reader->outer = pool_use(&reader->pool);
	reader->matcher = matcher_new(known);
	pool_use(reader->outer);
	return reader;
}

struct source *reader_open(struct reader *reader, const char *name, enum source_kind kind)
{
	struct source *source = pool_alloc(sizeof(*source));

	*source = (struct source){ reader, .name = name, .kind = kind };
	return source;
}

struct source *reader_open_live(struct reader *reader, const char *name)
{
	struct source *source = reader_open(reader, name, SOURCE_OUTPUT);

	source->ordering.direction = OLDEST_FIRST;
	return source;
}

long reader_count_moves(const struct source *source)
{
	const struct trainer *trainer = &source->reader->trainer;

	foreach (writer, source->writers.all)
		if ((*writer)->serial == trainer->lead &&
		    ((*writer)->state == FINISHED || (*writer)->says_finished))
			return 0;
	return trainer->facts.step == trainer->facts.total ? 0 : trainer->facts.moves;
}

static void take_line(struct source *source, char *line, size_t len, bool is_cut)
{
	const struct reader_hooks *hooks = &source->reader->hooks;
	bool is_used = false;

	while (len && line[len - 1] == '\r')
		len--;
	line[len] = '\0';
	if (*line == '\xef' && skip_byte_order_mark(line) != line) {
		line += 3;
		len -= 3;
	}
	source->line += !source->was_cut;
	source->was_cut = is_cut;
	if (hooks->take_line) {
		struct pool *own = pool_use(source->reader->outer);

		is_used = hooks->take_line(hooks->context, source->name, line);
		pool_use(own);
	}
	if (!is_used && !export_take(source, line))
		envelope_take(source, line, len, is_cut);
}

static void keep_for_results(struct reader *reader, const char *text, size_t len)
{
	if (reader->hooks.take_line)
		return;
	reader->has_result = reader->has_result || contains(text, "\"schema\"");
	if (reader->has_result ? reader->kept.len > RESULTS_MAX
	                       : reader->has_dropped_text || reader->kept.len + len > PASTE_MAX) {
		reader->has_dropped_text = true;
		reader->kept.len = reader->has_result ? reader->kept.len : 0;
		return;
	}

	struct pool *own = pool_use(&reader->pool);

	buf_add_bytes(&reader->kept, text, len);
	pool_use(own);
}

/* A log that was truncated while it was open starts with a run of NUL bytes. */
static void drop_zeros(struct buf *text, size_t from)
{
	char *out = memchr(text->data + from, '\0', text->len - from);

	if (!out)
		return;
	for (const char *at = out; at < text->data + text->len; at++)
		if (*at)
			*out++ = *at;
	text->len = (size_t)(out - text->data);
	*out = '\0';
}

static void take_text(struct source *source, const char *bytes, size_t len, bool is_last)
{
	struct buf *text = &source->lines;
	size_t old = text->len;

	transcode(&source->transcoder, bytes, len, text);
	drop_zeros(text, old);

	char *at = text->data, *last = memrchr(at + old, '\n', text->len - old);
	bool is_cut = !last && text->len > LINE_MAX_LEN;
	size_t whole = is_last || is_cut ? text->len : last ? (size_t)(last + 1 - at) : 0;

	if (!whole)
		return;
	keep_for_results(source->reader, at, whole);
	for (char *end; at < text->data + whole; at = end + 1) {
		end = strchrnul(at, '\n');
		take_line(source, at, (size_t)(end - at), is_cut);
	}
	text->len -= whole;
	memmove(text->data, text->data + whole, text->len);
	text->data[text->len] = '\0';
}

/* The first bytes are held until there are enough to show whether they are text, and in which
 * encoding. */
static void take_unpacked(struct source *source, const char *bytes, size_t len, bool is_last)
{
	if (!source->started) {
		buf_add_bytes(&source->head, bytes, len);
		if (source->head.len < SNIFF_LEN && !is_last)
			return;
		bytes = source->head.data;
		len = source->head.len;
		source->started = true;
		source->refusal = transcoder_start(&source->transcoder, bytes, len);
	}
	if (!source->refusal)
		take_text(source, bytes, len, is_last);
}

/* Returns how many bytes belong to the member. Another member or plain text may follow it. */
static size_t take_packed(struct source *source, const char *bytes, size_t len)
{
	z_stream *gzip = source->gzip;
	char chunk[CHUNK];
	int status;

	gzip->next_in = (unsigned char *)bytes;
	gzip->avail_in = (unsigned)len;
	do {
		gzip->next_out = (unsigned char *)chunk;
		gzip->avail_out = sizeof(chunk);
		status = inflate(gzip, Z_NO_FLUSH);
		take_unpacked(source, chunk, sizeof(chunk) - gzip->avail_out, false);
	} while (status == Z_OK && !source->refusal && (gzip->avail_in || !gzip->avail_out));
	if (status == Z_OK || status == Z_BUF_ERROR)
		return len;
	source->damage = status == Z_STREAM_END ? NULL : "a damaged gzip file";
	len -= gzip->avail_in;
	inflateEnd(gzip);
	pool_free(gzip);
	source->gzip = NULL;
	return len;
}

static void show_progress(struct reader *reader, size_t len)
{
	reader->bytes += (long)len;
	if (!reader->hooks.show || clock_now() < reader->next_status)
		return;

	struct pool scratch = { 0 }, *own = pool_use(&scratch);

	reader->hooks.show(format("Reading the log: %ld MB so far", reader->bytes / 1000000));
	reader->next_status = clock_now() + 0.2;
	pool_use(own);
	pool_clear(&scratch);
}

bool reader_feed(struct source *source, const char *bytes, size_t len)
{
	struct pool *outer = pool_use(&source->pool);

	show_progress(source->reader, len);
	source->started |= source->kind == SOURCE_OUTPUT;
	for (size_t used; len && !source->refusal && !source->damage; bytes += used, len -= used) {
		/* No text starts with the first byte of gzip's magic number. */
		if (!source->gzip && !source->is_plain && source->kind != SOURCE_OUTPUT &&
		    *bytes == *GZIP_MAGIC) {
			source->gzip = pool_alloc(sizeof(*source->gzip));
			inflateInit2(source->gzip, MAX_WBITS + 16);
		}
		source->is_plain = !source->gzip;
		used = len < CHUNK ? len : CHUNK;
		if (source->gzip)
			used = take_packed(source, bytes, used);
		else
			take_unpacked(source, bytes, used, false);
	}
	pool_use(outer);
	return !source->refusal && !source->damage;
}

static const char *without_digits(const char *name)
{
	return str_join(str_words(name, DIGITS), "");
}

static void remember_name(const struct source *source)
{
	struct reader *reader = source->reader;
	const char *shape = without_digits(source->name);
	struct pool *own = pool_use(&reader->pool);

	if (!source->line && source->kind != SOURCE_OUTPUT)
		strings_add(&reader->empty_files, str_copy(source->name));
	else if (source->line && !table_find(&reader->name_shapes, shape, strlen(shape)))
		table_put(&reader->name_shapes, str_copy(shape), reader);
	pool_use(own);
}

/* One worker's log may be empty because it never started, or because copying it failed. */
static void report_empty_logs(struct reader *reader)
{
	foreach (name, reader->empty_files) {
		const char *shape = without_digits(*name);

		if (!contains(path_base(*name), "err") &&
		    table_find(&reader->name_shapes, shape, strlen(shape)))
			reader_gap(reader, *name, "empty, unlike other files of such a name");
	}
}

const char *reader_close(struct source *source)
{
	struct pool *outer = pool_use(&source->pool);

	if (source->gzip) {
		inflateEnd(source->gzip);
		source->damage = "a gzip file that is cut off";
	}
	take_unpacked(source, "", 0, true);
	export_end(source);
	envelope_end(source);
	order_end(source);

	const char *refusal = or_else(source->refusal, source->line ? NULL : source->damage);

	if (!refusal) {
		story_end(source);
		remember_name(source);
	}
	if (!refusal && source->damage)
		reader_gap(source->reader, source->name, source->damage);
	if (source->writers.overflowed)
		reader_gap(source->reader, source->name,
		           "written by more processes than can be kept apart");
	matcher_forget_spares(source->reader->matcher);
	pool_use(outer);
	pool_clear(&source->pool);
	pool_free(source);
	return refusal;
}

const char *reader_read(struct reader *reader, const char *name, int fd, enum source_kind kind)
{
	struct source *source = reader_open(reader, name, kind);
	char chunk[CHUNK];
	ssize_t len;

	while ((len = read(fd, chunk, sizeof(chunk))) > 0 &&
	       reader_feed(source, chunk, (size_t)len))
		continue;
	if (len < 0)
		source->damage = format(UNREADABLE "%s", strerror(errno));
	return reader_close(source);
}

struct kept_text reader_finish(struct reader *reader)
{
	struct kept_text kept = { reader->has_result ? str_copy(buf_text(&reader->kept)) : NULL,
		                  !reader->has_dropped_text };

	report_empty_logs(reader);
	story_finish(reader);
	trainer_finish(&reader->trainer, &reader->log->training);
	if (reader->hooks.show)
		reader->hooks.show("");
	pool_clear(&reader->pool);
	pool_free(reader);
	return kept;
}

void reader_read_text(struct messages known, struct log_facts *log, const char *name,
                      const char *text, size_t len)
{
	struct reader *reader = reader_new(known, log, (struct reader_hooks){ 0 });
	struct source *source = reader_open(reader, name, SOURCE_OUTPUT);

	reader_feed(source, text, len);
	reader_close(source);
	reader_finish(reader);
}

/* Cuts each entry into records, and hands each record to its writer. */

/*
 * Most lines of a long log differ from an earlier one only in their digits. So what is learnt about
 * a line is cached under its shape, which is the line without its digits.
 */
#include <ctype.h>
#include <string.h>

#include "logs/source.h"

enum {
	SHAPE_BITS = 12,
	WRITERS_MAX = 32768,
	WRAP_WIDTH_MIN = 60,
	PREFIXES_MAX = 64,
	PREFIX_MAX = 160
};

struct shape {
	uint64_t hash;
	struct line line;
	size_t dull; /* no message starts within this many bytes of such a line */
};

/* The compiler turns operations on this type into SIMD instructions on 16 bytes. */
typedef unsigned char block __attribute__((vector_size(16)));

static void mix_without_digits(uint64_t lanes[static 2], block bytes)
{
	uint64_t halves[2];

	bytes &= (block)((block)(bytes - '0') > 9);
	memcpy(halves, &bytes, sizeof(halves));
	for (int i = 0; i < 2; i++)
		lanes[i] = ((lanes[i] << 29 | lanes[i] >> 35) ^ halves[i]) *
		           UINT64_C(0x9e3779b97f4a7c15);
}

static uint64_t shape_hash(const char *text, size_t len)
{
	uint64_t lanes[2] = { len + 1, len + 2 };
	block bytes = { 0 };

	for (size_t at = 0; at + sizeof(bytes) < len; at += sizeof(bytes)) {
		memcpy(&bytes, text + at, sizeof(bytes));
		mix_without_digits(lanes, bytes);
	}
	/* The last block may overlap the one before it. */
	if (len >= sizeof(bytes))
		memcpy(&bytes, text + len - sizeof(bytes), sizeof(bytes));
	else
		memcpy(&bytes, text, len);
	mix_without_digits(lanes, bytes);
	return lanes[0] + (lanes[1] << 1 | lanes[1] >> 63) * UINT64_C(0xc2b2ae3d27d4eb4f);
}

static struct writer *add_writer(struct writers *all, const char *key)
{
	struct writer *writer = pool_alloc(sizeof(*writer));

	*writer = (struct writer){ str_copy(key), .time = UNSEEN, .step = UNSEEN, .total = UNSEEN,
		                   .counted_total = UNSEEN };
	*list_add(&all->all) = writer;
	table_put(&all->by_key, writer->key, writer);
	return writer;
}

/* Some launchers label only an error's first line, so unlabelled text may continue that error. */
static bool continues_failure(const struct writers *all, const struct record *record)
{
	const struct writer *before = all->previous;

	return before &&
	       (before->state == FAILED || (before->episode && before->episode->open.kind) ||
	        before->last.kind == LINE_ERROR) &&
	       record->line.kind == LINE_PLAIN && !record->line.time && !record->line.level &&
	       all->all.items[0]->session == OUTSIDE_SESSION &&
	       record->text[record->line.body] != '=';
}

static struct writer *writer_of(struct source *source, const char *host,
                                const struct record *record)
{
	const struct line *line = &record->line;
	struct writers *all = &source->writers;
	struct buf *key = &source->key;

	if (!all->all.len)
		add_writer(all, "\n");
	if (!*host && !line->host.len && !line->process.len)
		return all->is_mid_line || continues_failure(all, record) ? all->previous
		                                                          : all->all.items[0];
	key->len = 0;
	buf_add_bytes(key, *host ? host : record->text + line->host.start,
	              *host ? strlen(host) : line->host.len);
	buf_add_char(key, '\n');
	buf_add_bytes(key, record->text + line->process.start, line->process.len);

	struct writer *writer = table_find(&all->by_key, key->data, key->len);

	all->overflowed |= !writer && all->all.len == WRITERS_MAX;
	return writer ? writer : all->overflowed ? all->all.items[0] : add_writer(all, key->data);
}

/* The rest of a wrapped notice is a notice too. */
static enum log_level level_for_messages(const struct writer *writer, const struct record *record)
{
	const struct line *line = &record->line;

	if (line->kind == LINE_EXCEPTION && line->level <= LEVEL_WARNING)
		return LEVEL_UNSTATED;
	return !line->body && line->kind == LINE_PLAIN && writer->last_len >= WRAP_WIDTH_MIN &&
	                       char_in(*record->text, LOWER)
	               ? writer->last.level
	               : line->level;
}

static void remember_last(struct writer *writer, const struct record *record)
{
	size_t start = record->line.step == NUMBER_AT_START ? 0 : record->line.body,
	       len = record->len - start;

	writer->last = record->line;
	writer->order = record->order;
	if (!len)
		return;
	writer->number = record->number;
	writer->last_len = record->len;
	*(char *)mempcpy(writer->last_text, record->text + start,
	                 len < LAST_TEXT_MAX ? len : LAST_TEXT_MAX - 1) = '\0';
}

/* Keeps the messages that were found. An error line that began one is no longer unrecognised. */
static void settle(struct matcher *matcher, struct writer *writer, const struct record *record,
                   struct search wrapped)
{
	struct episode *e = writer->episode;
	const struct failure *ending = writer_ending(writer);

	if (e && wrapped.known_from && e->error.order >= wrapped.known_from &&
	    e->error.order < record->order)
		e->error.kind = ENDING_NONE;
	sightings_keep(matcher, &writer->sightings, level_for_messages(writer, record),
	               ending->first, ending->end);
}

/*
 * A terminal that wraps a labelled line leaves the rest of it without the label. And the rest of an
 * unlabelled line can happen to look like a label, as "6: version" does.
 */
static void continue_other_writer(struct source *source, struct writer *writer,
                                  struct record record)
{
	struct writers *all = &source->writers;
	struct writer *before = all->previous, *unlabelled = all->all.items[0];

	all->previous = writer;
	if (!before || before == writer || !before->sightings.pending ||
	    (writer != unlabelled && (before != unlabelled || writer->order)))
		return;
	record.line = (struct line){ 0 };
	settle(source->reader->matcher, before, &record,
	       sightings_continue(source->reader->matcher, &before->sightings, &record));
	if (writer == unlabelled && before->sightings.pending)
		all->previous = before;
}

/* The trainer outlives each source, so what it keeps goes into the reader's own pool. */
static void follow_training(struct source *source, struct writer *writer,
                            const struct record *record)
{
	struct reader *reader = source->reader;
	struct pool *own = record->line.event == EVENT_COMPILING ? pool_use(&reader->pool) : NULL;

	writer->serial = writer->serial ? writer->serial : ++reader->writers;
	trainer_take(&reader->trainer, writer, record);
	if (own)
		pool_use(own);
}

/*
 * Gives a record to its writer. `dull` and the result both count the bytes at the start of the line
 * in which no message can begin.
 */
static size_t apply(struct source *source, struct writer *writer, struct record record, size_t dull)
{
	struct matcher *matcher = source->reader->matcher;
	struct search wrapped = { 0 }, own = { .dull = dull };
	const char *whole = record.text;
	bool is_history = source->writers.is_history || source->kind == SOURCE_SUPERSEDED;

	if (is_history)
		record.line.kind = LINE_PLAIN;
	continue_other_writer(source, writer, record);
	session_take(source, writer, &record);

	bool was_pending = writer->sightings.pending;

	if (was_pending)
		wrapped = sightings_continue(matcher, &writer->sightings, &record);
	if (writer_quotes_source(writer, &record))
		record.line.kind = LINE_PLAIN;
	else if (record.text != whole || dull < record.len)
		own = sightings_search(matcher, &record, record.text == whole ? dull : 0);
	writer_take(&source->writers, writer, &record, own.is_known || wrapped.is_known);
	if (record.line.kind == LINE_FINISH || record.line.kind == LINE_PROGRESS)
		writer->says_finished = record.line.kind == LINE_FINISH;
	if (record.line.time || record.line.kind >= LINE_EXCEPTION || record.line.event)
		follow_training(source, writer, &record);
	if (was_pending || own.dull < record.len)
		settle(matcher, writer, &record, wrapped);
	record.line.level = (uint8_t)level_for_messages(writer, &record);
	remember_last(writer, &record);
	writer->alive = is_history ? record.order + 1 : writer->alive;
	return record.text == whole ? own.dull : 0;
}

/* Learns the prefix of an unknown launcher from the text before a traceback's frame. */
static void learn_prefix(struct writers *all, const struct record *record)
{
	const char *body = record->text + record->line.body, *frame = strstr(body, "  File \"");

	if (!frame || frame == body || frame - body > PREFIX_MAX ||
	    all->prefixes.len == PREFIXES_MAX || record->line.kind == LINE_FRAME ||
	    !contains(frame, "\", line "))
		return;
	while (frame[-1] == ' ')
		frame--;
	strings_add_once(&all->prefixes, str_slice(body, (size_t)(frame - body)));
}

/* Takes such a prefix off the record, and returns it as the name of the record's host. */
static const char *take_learned_prefix(const struct writers *all, struct record *record)
{
	foreach (prefix, all->prefixes) {
		const char *rest = after_prefix(record->text + record->line.body, *prefix);

		if (!rest)
			continue;
		record->len -= (size_t)(rest - record->text);
		record->text = rest;
		record->line = line_read(rest);
		return *prefix;
	}
	return NULL;
}

/* Returns whether the line is not log text: a heading of `tail`, a Markdown fence or a result. */
static bool take_heading(struct writers *all, const struct record *record)
{
	const char *text = record->text + strspn(record->text, "> ");

	/* parallel-ssh writes "[2] 10:21:00 [FAILURE] HOST" above each host's output. */
	const char *outcome =
		*text == '[' ? or_else(strstr(text, " [FAILURE] "), strstr(text, " [SUCCESS] "))
			     : NULL;
	bool names_file = has_prefix(text, "==> ") && has_suffix(text, " <==");

	if ((names_file || (outcome && outcome - text < 16 && isdigit((unsigned char)text[1]))) &&
	    record->len < PREFIX_MAX) {
		pool_free((char *)all->section);
		all->section = str_until(names_file ? text + strlen("==> ")
		                                    : outcome + strlen(" [FAILURE] "),
		                         names_file ? "<" : " ");
	}
	all->fences += has_prefix(text, "```");
	/* What stands before the first fence is an issue's prose. */
	if (all->fences == 1 && has_prefix(text, "```") && all->all.len &&
	    all->all.items[0]->state == FINISHED && !all->all.items[0]->has_progress)
		all->all.items[0]->state = RUNNING;
	/* A saved result quotes messages, and is no log. */
	return names_file || has_prefix(text, "```") || contains(text, "{\"schema\":");
}

/* Returns the bytes taken, which are fewer than `len` if text is glued to a progress bar. */
static size_t take_record(struct source *source, const struct entry *entry, char *text, size_t len)
{
	struct writers *all = &source->writers;
	uint64_t hash = shape_hash(text, len);
	struct shape *shape = &source->reader->shapes[hash >> (64 - SHAPE_BITS)];
	bool is_cached = shape->hash == hash;
	char last = text[len];

	text[len] = '\0';

	size_t bar = is_cached ? 0 : glued_bar_length(text), taken = bar ? bar : len;
	char next = text[taken];

	text[taken] = '\0';

	struct record record = { text, taken, is_cached ? shape->line : line_read(text),
		                 entry->line, ++all->order };

	if (is_cached || !take_heading(all, &record)) {
		if (!is_cached && record.line.kind <= LINE_NAMED) {
			learn_prefix(all, &record);
			versions_take(source->reader, &record);
		}

		const char *learned = take_learned_prefix(all, &record),
			   *host = learned        ? learned
		                   : all->section ? all->section
		                                  : entry->host;
		size_t dull = apply(source, writer_of(source, host, &record), record,
		                    is_cached && !learned ? shape->dull : 0);

		if (!bar && !learned && !(record.line.signs & SIGN_VARIES))
			*shape = (struct shape){ hash, record.line, dull };
	}
	text[taken] = next;
	text[len] = last;
	return taken;
}

void record_take(struct source *source, struct entry entry)
{
	size_t plain = strcspn(entry.text, "\r\n" MARKUP_STARTS);

	source->writers.is_mid_line = false;

	if (!source->reader->shapes) {
		struct pool *own = pool_use(&source->reader->pool);

		source->reader->shapes = pool_alloc(sizeof(struct shape) << SHAPE_BITS);
		pool_use(own);
	}
	if (plain < entry.len) {
		entry.len = strip_markup(entry.text);
		plain = strcspn(entry.text, "\r\n");
	}
	for (char *at = entry.text, *end = entry.text + entry.len; at < end;
	     at++, plain = at < end ? strcspn(at, "\r\n") : 0) {
		while (plain) {
			size_t taken = take_record(source, &entry, at, plain);

			at += taken;
			plain -= taken;
			source->writers.is_mid_line = source->writers.previous;
		}
	}
}

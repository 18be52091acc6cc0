/*
 * Cuts an entry into records, and hands each to its writer. Most lines of a long log differ from an
 * earlier one only in their digits, so what was found out about a line is cached under its shape.
 */
#include <string.h>

#include "logs/source.h"

enum { SHAPE_BITS = 12, WRITERS_MAX = 32768, WRAP_WIDTH_MIN = 60 };

struct shape {
	uint64_t hash;
	struct line line;
};

/* Turns each digit among eight bytes into 0. */
static uint64_t without_digits(uint64_t bytes)
{
	const uint64_t ones = UINT64_C(0x0101010101010101), high = 0x80 * ones;
	uint64_t from_zero = bytes ^ '0' * ones;
	uint64_t digits = ~(((from_zero & ~high) + (0x80 - 10) * ones) | from_zero) & high;

	return bytes & ~((digits >> 3) - (digits >> 7));
}

static uint64_t shape_hash(const char *text, size_t len)
{
	const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
	uint64_t hash = len + 1, bytes;

	for (; len >= sizeof(bytes); text += sizeof(bytes), len -= sizeof(bytes)) {
		memcpy(&bytes, text, sizeof(bytes));
		hash = ((hash << 29 | hash >> 35) ^ without_digits(bytes)) * odd;
	}
	for (bytes = 0; len--;)
		bytes = bytes << 8 | (unsigned char)text[len];
	return ((hash << 29 | hash >> 35) ^ without_digits(bytes)) * odd;
}

static struct writer *add_writer(struct writers *all, const char *key)
{
	struct writer *writer = pool_alloc(sizeof(*writer));

	*writer = (struct writer){ str_copy(key), .time = UNSEEN, .step = UNSEEN, .total = UNSEEN };
	*list_add(&all->all) = writer;
	table_put(&all->by_key, writer->key, writer);
	return writer;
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
		return all->all.items[0];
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
	size_t len = record->len - record->line.body;

	writer->last = record->line;
	writer->order = record->order;
	if (!len)
		return;
	writer->number = record->number;
	writer->last_len = record->len;
	*(char *)mempcpy(writer->last_text, record->text + record->line.body,
	                 len < LAST_TEXT_MAX ? len : LAST_TEXT_MAX - 1) = '\0';
}

/* Returns whether any line of this shape is sure to hold no message. */
static bool apply(struct source *source, struct writer *writer, struct record record, bool is_dull)
{
	struct matcher *matcher = source->reader->matcher;
	struct search wrapped = { 0 }, own = { .is_dull = is_dull };
	const char *whole = record.text;

	if (source->writers.is_history)
		record.line.kind = LINE_PLAIN;
	session_take(source, writer, &record);
	if (writer->sightings.pending)
		wrapped = sightings_continue(matcher, &writer->sightings, &record);
	if (writer_quotes_source(writer, &record))
		record.line.kind = LINE_PLAIN;
	else if (!is_dull)
		own = sightings_search(matcher, &record);
	writer_take(&source->writers, writer, &record, own.is_known || wrapped.is_known);

	struct episode *e = writer->episode;

	if (e && wrapped.known_from && e->error.order >= wrapped.known_from &&
	    e->error.order < record.order)
		e->error.kind = ENDING_NONE;
	record.line.level = (uint8_t)level_for_messages(writer, &record);
	sightings_keep(matcher, &writer->sightings, record.line.level,
	               e && e->ending.kind ? e->ending.first : 0,
	               e && e->ending.kind ? e->ending.end : 0);
	remember_last(writer, &record);
	writer->alive = source->writers.is_history ? record.order + 1 : writer->alive;
	return own.is_dull && record.text == whole;
}

/* Returns the length of what it has taken, which is less than `len` if a progress bar is glued on.
 */
static size_t take_record(struct source *source, const struct entry *entry, char *text, size_t len)
{
	uint64_t hash = shape_hash(text, len);
	struct shape *shape = &source->reader->shapes[hash >> (64 - SHAPE_BITS)];
	bool is_cached = shape->hash == hash;
	char last = text[len];

	text[len] = '\0';

	size_t bar = is_cached ? 0 : glued_bar_length(text), taken = bar ? bar : len;
	char next = text[taken];

	text[taken] = '\0';

	struct record record = { text, taken, is_cached ? shape->line : line_read(text),
		                 entry->line, ++source->writers.order };

	/* A saved result quotes messages, and is no log. */
	if ((is_cached || !contains(text, "{\"schema\":")) &&
	    apply(source, writer_of(source, entry->host, &record), record, is_cached) && !bar &&
	    !(record.line.signs & SIGN_VARIES))
		*shape = (struct shape){ hash, record.line };
	text[taken] = next;
	text[len] = last;
	return taken;
}

void record_take(struct source *source, struct entry entry)
{
	size_t plain = strcspn(entry.text, "\r\n" MARKUP_STARTS);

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
		}
	}
}

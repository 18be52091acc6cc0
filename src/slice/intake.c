/* Splits what launchers deliver into each worker's result or log. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/scrub.h"
#include "base/text.h"
#include "logs/decode.h"
#include "rules/catalogue.h"
#include "slice/slice.h"

#define RESULT_MAX (4 * MIB)

enum { PENDING_MAX = 8192, LAST_LINE_MAX = 200, SOURCE_BUCKETS = 1 << 14 };

/* The last number in a name such as "37.log", "t1v-n-5eed-w-37" or "pod/train-37-x7k2p/main". */
static long number_in(const char *name)
{
	const char *pod = after_prefix(name, "pod/");
	struct strings parts =
		str_words(pod ? str_until(pod, "/") : str_until(path_base(name), "."), "-_ ");

	for (size_t i = parts.len; i--;) {
		long number = parse_number(parts.items[i] + (i + 1 == parts.len && !pod
		                                                     ? strspn(parts.items[i], LOWER)
		                                                     : 0),
		                           10);

		if (number != UNSEEN && number < WORKERS_MAX)
			return number;
	}
	return UNSEEN;
}

static struct source **bucket_of(struct slice *slice, const char *name)
{
	size_t hash = 0;

	if (!slice->buckets)
		slice->buckets = pool_alloc(SOURCE_BUCKETS * sizeof(struct source *));
	for (; *name; name++)
		hash = hash * 31 + (unsigned char)*name;
	return &slice->buckets[hash % SOURCE_BUCKETS];
}

static struct source *find_source(struct slice *slice, const char *name)
{
	struct source *source = *bucket_of(slice, name);

	while (source && !streq(source->origin.name, name))
		source = source->next;
	return source;
}

struct source *slice_source(struct slice *slice, const char *name)
{
	struct source *source = find_source(slice, name);

	if (source)
		return source;
	source = pool_alloc(sizeof(*source));
	*source = (struct source){ .origin = { str_copy(name), .number = number_in(name) },
		                   .next = *bucket_of(slice, name) };
	*bucket_of(slice, name) = source;
	*list_add(&slice->sources) = source;
	return source;
}

/* Steps over "[pod/NAME/CONTAINER] " of kubectl, "HOST: " of pdsh or "  7: " of srun. */
static struct source *take_prefix(struct slice *slice, const char **line)
{
	bool bracketed = has_prefix(*line, "[pod/");
	const char *start = *line + (bracketed ? 1 : strspn(*line, " "));
	size_t len = strspn(start, bracketed ? ALNUM "-./" : LOWER DIGITS "-._@");
	char name[256];

	if (!len || len >= sizeof(name) || start[len] != (bracketed ? ']' : ':') ||
	    (start[len + 1] && start[len + 1] != ' '))
		return NULL;
	memcpy(name, start, len);
	name[len] = '\0';

	const char *rest = start + len + 1 + (start[len + 1] == ' ');

	/* "error: ..." is a message, not a host. */
	if (!bracketed && !strpbrk(name, DIGITS) && *rest != '{' && !find_source(slice, name))
		return NULL;
	*line = rest;
	return slice->sources.len < WORKERS_MAX ? slice_source(slice, name) : NULL;
}

static void scan_pending(struct source *source)
{
	if (!source->scanner) {
		source->facts = facts_new();
		source->scanner =
			scanner_new(catalogue_messages(), &source->facts->log, source->origin.name);
	}
	scanner_feed(source->scanner, buf_text(&source->pending), source->pending.len);
	source->pending.len = 0;
}

/* A scanner is large, and a pod has thousands of logs. */
static void finish_log(struct source *source)
{
	if (source->facts && !source->scanner)
		return;
	scan_pending(source);
	scanner_finish(source->scanner);
	pool_free(source->pending.data);
	source->scanner = NULL;
	source->pending = (struct buf){ 0 };
}

static void note_gcloud_status(struct slice *slice, const char *line)
{
	const char *rest = after_prefix(line, "##### Command execution on worker ");

	if (rest && contains(rest, "exit status 127"))
		numbers_add(&slice->workers.lacking_program,
		            parse_number(str_until(rest, " "), 10));
}

static void take_log_line(struct slice *slice, struct source *source, const char *line)
{
	note_gcloud_status(slice, line);
	if (source->has_result)
		return;
	buf_add(&source->pending, line);
	buf_add_char(&source->pending, '\n');
	if (source->pending.len > PENDING_MAX)
		scan_pending(source);
	if (line[strspn(line, BLANKS)]) {
		/* These are the words of the worker's shell, or of kubectl. */
		source->lacks_program =
			(contains(line, "tpudoctor") && contains(line, "not found")) ||
			(source->lacks_program && has_prefix(line, "command terminated"));
		pool_free((char *)source->origin.last_line);
		source->origin.last_line =
			str_slice(line, strnlen(line, LAST_LINE_MAX * (size_t)4));
	}
}

static void give_up_partial(struct slice *slice, struct source *source)
{
	if (contains(source->partial.data, "\"schema\""))
		slice_add_damage(slice, source, source->partial.data,
		                 "its result is cut off or garbled");
	pool_free(source->partial.data);
	source->partial = (struct buf){ 0 };
}

/* A result that came indented, or that the launcher broke into several lines. */
static void continue_partial(struct slice *slice, struct source *source, const char *line)
{
	buf_add(&source->partial, line);
	if (has_suffix(line, "}") && *line != ' ' &&
	    slice_add_result(slice, source, source->partial.data))
		source->partial.data[0] = '\0';
	if (!source->partial.data[0] || source->partial.len > RESULT_MAX)
		give_up_partial(slice, source);
}

/* A result starts with its schema, or with its diagnosis if its keys were sorted. */
static const char *find_result(const char *text)
{
	for (const char *at = strchr(text, '{'); at; at = strchr(at + 1, '{'))
		if (has_prefix(at, "{\"schema\"") || has_prefix(at, "{\"diagnosis\""))
			return at;
	return NULL;
}

/* An item of an indented array, as it would stand by itself. */
static const char *out_of_array(struct source *source, const char *line)
{
	const char *inner = line + strspn(line, " ");
	size_t indent = (size_t)(inner - line);

	if (streq(line, "[") || streq(line, "]"))
		source->in_array = *line == '[';
	if (source->in_array && !source->partial.len && streq(inner, "{"))
		source->indent = indent;
	if (!source->in_array || indent != source->indent)
		return line;
	return streq(inner, "},") ? "}" : inner;
}

static void take_line(struct slice *slice, struct source *source, const char *line)
{
	const char *start = find_result(line = out_of_array(source, line));

	if (!start && source->partial.len && !streq(line, "{")) {
		note_gcloud_status(slice, line);
		continue_partial(slice, source, line);
		return;
	}
	if (!start && !streq(line, "{")) {
		take_log_line(slice, source, line);
		return;
	}
	/* Workers that share a stream can end up on one line. */
	for (start = start ? start : line; start;) {
		const char *end = slice_add_result(slice, source, start),
			   *next = find_result(end ? end : start + 1);

		give_up_partial(slice, source);
		if (!end)
			buf_add_bytes(&source->partial, start,
			              next ? (size_t)(next - start) : strlen(start));
		start = next;
	}
}

/* Takes the whole lines of `text`, which it cuts up, and returns what is left. */
static char *take_lines(struct slice *slice, struct source *source, char *text, bool shared)
{
	for (char *end; (end = strchr(text, '\n')); text = end + 1) {
		const char *line = skip_byte_order_mark(text);

		*end = '\0';
		for (char *last = end; last > text && last[-1] == '\r'; last--)
			last[-1] = '\0';

		struct source *named = shared ? take_prefix(slice, &line) : NULL;

		take_line(slice, named ? named : source, line);
	}
	return text;
}

void slice_take_text(struct slice *slice, struct source *source, const char *text, bool shared)
{
	char *copy = format("%s\n", text);

	take_lines(slice, source, copy, shared);
	pool_free(copy);
}

const char *slice_take_stream(struct slice *slice, const char *name, int fd, bool shared)
{
	struct source *source = slice_source(slice, name);
	struct transcoder transcoder;
	struct buf text = { 0 };
	const char *refusal = NULL;
	char chunk[64 * KIB];
	ssize_t len;

	source->shared = shared;
	source->origin.number = shared ? UNSEEN : source->origin.number;
	for (bool first = true; !refusal && (len = read(fd, chunk, sizeof(chunk))) > 0;
	     first = false) {
		size_t before = text.len;

		refusal = first ? transcoder_start(&transcoder, chunk, (size_t)len) : NULL;
		transcode(&transcoder, chunk, (size_t)len, &text);
		buf_add(&text, text.len > RESULT_MAX ? "\n" : "");
		for (char *zero = text.data + before;
		     (zero = memchr(zero, '\0', text.len - (size_t)(zero - text.data)));)
			*zero = ' ';

		const char *rest = take_lines(slice, source, text.data, shared);

		text.len -= (size_t)(rest - text.data);
		memmove(text.data, rest, text.len + 1);
	}
	if (text.len)
		slice_take_text(slice, source, text.data, shared);
	pool_free(text.data);
	if (!shared && !source->has_result)
		finish_log(source);
	return len < 0 ? format("unreadable: %s", strerror(errno)) : refusal;
}

static void add_silent(struct slice *slice, struct source *source)
{
	const char *said = or_else(source->origin.last_line, "");

	if (source->lacks_program)
		slice_add_lacking(slice, source);
	else
		slice_add_damage(slice, source, "",
		                 format("%s%s%s", or_else(source->failure, "there was no result"),
		                        *said ? ": " : "", said));
}

void slice_finish_intake(struct slice *slice)
{
	bool any_result = false;

	foreach (source, slice->sources) {
		give_up_partial(slice, *source);
		any_result |= (*source)->has_result || (*source)->failure;
		if ((*source)->origin.last_line)
			(*source)->origin.last_line =
				text_shorten(scrub((*source)->origin.last_line), LAST_LINE_MAX);
	}
	foreach (item, slice->sources) {
		struct source *source = *item;

		if (source->has_result || source->shared)
			continue;
		if (any_result && (source->origin.number != UNSEEN || source->failure)) {
			add_silent(slice, source);
		} else if (!any_result) {
			finish_log(source);
			slice_add_log(slice, source);
		}
	}
}

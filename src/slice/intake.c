/* Splits what launchers deliver into each worker's result or log. */
#include <string.h>

#include "base/fs.h"
#include "base/scrub.h"
#include "base/text.h"
#include "logs/writer.h"
#include "rules/catalogue.h"
#include "slice/slice.h"

#define RESULT_MAX (4 * MIB)

enum { LAST_LINE_MAX = 200 };

/* The last number in a name such as "37.log", "t1v-n-5eed-w-37" or "pod/train-37-x7k2p/main". */
static long number_in(const char *name)
{
	const char *pod = after_prefix(name, "pod/");
	struct strings parts =
		str_words(pod ? str_until(pod, "/") : str_until(path_base(name), "."), "-_ ");

	for (size_t i = parts.len; i--;) {
		size_t letters = i + 1 == parts.len && !pod ? strspn(parts.items[i], LOWER) : 0;
		long number = parse_number(parts.items[i] + letters, 10);

		if (number != UNSEEN && number < WORKERS_MAX)
			return number;
	}
	return UNSEEN;
}

static struct sender *find_sender(struct slice *slice, const char *name)
{
	return table_find(&slice->by_name, name, strlen(name));
}

struct sender *slice_sender(struct slice *slice, const char *name)
{
	struct sender *sender = find_sender(slice, name);

	if (sender)
		return sender;
	sender = pool_alloc(sizeof(*sender));
	*sender = (struct sender){ .origin = { str_copy(name), .number = number_in(name) },
		                   .reach = { UNSEEN, UNSEEN, .says_finished = false } };
	table_put(&slice->by_name, sender->origin.name, sender);
	*list_add(&slice->senders) = sender;
	return sender;
}

/* Steps over "[pod/NAME/CONTAINER] " of kubectl, "HOST: " of pdsh or "  7: " of srun. */
static struct sender *take_prefix(struct slice *slice, const char **line)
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
	if (!bracketed && !strpbrk(name, DIGITS) && *rest != '{' && !find_sender(slice, name))
		return NULL;
	*line = rest;
	return slice->senders.len < WORKERS_MAX ? slice_sender(slice, name) : NULL;
}

static void note_gcloud_status(struct slice *slice, const char *line)
{
	const char *rest = after_prefix(line, "##### Command execution on worker ");

	if (rest && contains(rest, "exit status 127"))
		numbers_add(&slice->workers.lacking_program,
		            parse_number(str_until(rest, " "), 10));
}

static void take_other_line(struct slice *slice, struct sender *sender, const char *line)
{
	note_gcloud_status(slice, line);
	if (sender->has_result)
		return;
	if (line[strspn(line, BLANKS)]) {
		/* These are the words of the worker's shell, or of kubectl. */
		sender->lacks_program =
			(contains(line, "tpudoctor") && contains(line, "not found")) ||
			(sender->lacks_program && has_prefix(line, "command terminated"));
		pool_free((char *)sender->origin.last_line);
		sender->origin.last_line =
			str_slice(line, strnlen(line, LAST_LINE_MAX * (size_t)4));
	}
}

static void give_up_partial(struct slice *slice, struct sender *sender)
{
	if (contains(sender->partial.data, "\"schema\""))
		slice_add_damage(slice, sender, sender->partial.data,
		                 "its result is cut off or garbled");
	pool_free(sender->partial.data);
	sender->partial = (struct buf){ 0 };
}

/* Adds a line to a result that is indented, or that the launcher broke into several lines. */
static void continue_partial(struct slice *slice, struct sender *sender, const char *line)
{
	buf_add(&sender->partial, line);
	if (has_suffix(line, "}") && *line != ' ' &&
	    slice_add_result(slice, sender, sender->partial.data))
		sender->partial.data[0] = '\0';
	if (!sender->partial.data[0] || sender->partial.len > RESULT_MAX)
		give_up_partial(slice, sender);
}

/* A result starts with its schema, or with its diagnosis if its keys were sorted. */
static const char *find_result(const char *text)
{
	for (const char *at = strchr(text, '{'); at; at = strchr(at + 1, '{'))
		if (has_prefix(at, "{\"schema\"") || has_prefix(at, "{\"diagnosis\""))
			return at;
	return NULL;
}

/* Strips the indent and comma around an array's item, so that it reads as a result of its own. */
static const char *out_of_array(struct sender *sender, const char *line)
{
	const char *inner = line + strspn(line, " ");
	size_t indent = (size_t)(inner - line);

	if (streq(line, "[") || streq(line, "]"))
		sender->in_array = *line == '[';
	if (sender->in_array && !sender->partial.len && streq(inner, "{"))
		sender->indent = indent;
	if (!sender->in_array || indent != sender->indent)
		return line;
	return streq(inner, "},") ? "}" : inner;
}

/* Returns whether the line is a part of a result. */
static bool take_line(struct slice *slice, struct sender *sender, const char *line)
{
	const char *start = find_result(line = out_of_array(sender, line));

	if (!start && sender->partial.len && !streq(line, "{")) {
		note_gcloud_status(slice, line);
		continue_partial(slice, sender, line);
		return contains(sender->partial.data, "\"schema\"");
	}
	if (!start && !streq(line, "{")) {
		take_other_line(slice, sender, line);
		return false;
	}
	/* Workers that share a stream can end up on one line. */
	for (start = start ? start : line; start;) {
		const char *end = slice_add_result(slice, sender, start),
			   *next = find_result(end ? end : start + 1);

		give_up_partial(slice, sender);
		if (!end)
			buf_add_bytes(&sender->partial, start,
			              next ? (size_t)(next - start) : strlen(start));
		start = next;
	}
	return !streq(line, "{");
}

static bool take_prefixed(struct slice *slice, struct sender *sender, const char *line, bool shared)
{
	struct sender *named = shared ? take_prefix(slice, &line) : NULL;

	return take_line(slice, named ? named : sender, line);
}

void slice_take_text(struct slice *slice, struct sender *sender, const char *text, bool shared)
{
	char *copy = str_copy(skip_byte_order_mark(text));

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		for (size_t len = strlen(line); len && line[len - 1] == '\r'; len--)
			line[len - 1] = '\0';
		take_prefixed(slice, sender, line, shared);
	}
	pool_free(copy);
}

/* The files of a folder such as "worker-3" are one worker's, unless they have numbers too. */
static struct sender *sender_of_file(struct slice *slice, const char *path)
{
	if (streq(path, slice->reading_name))
		return slice->reading;

	const char *folder = contains(path, "/") ? path_dir(path) : "";
	bool by_folder = !slice->is_one_stream && number_in(path) == UNSEEN &&
	                 number_in(folder) != UNSEEN && !strings_contain(slice->operands, folder);

	slice->reading_name = str_copy(path);
	slice->reading = slice_sender(slice, by_folder ? folder : path);
	slice->reading->shared = slice->is_one_stream;
	if (slice->is_one_stream)
		slice->reading->origin.number = UNSEEN;
	return slice->reading;
}

static bool take_line_of_file(void *context, const char *path, const char *line)
{
	struct slice *slice = context;

	return take_prefixed(slice, sender_of_file(slice, path), line, slice->is_one_stream);
}

/* Of a worker's processes and files, the one that got furthest speaks for it. */
static void note_reach(struct reach *reach, const struct writer *writer)
{
	bool is_saving =
		writer->last.event == EVENT_SAVING || writer->last.event == EVENT_SAVING_IN_LINE;

	if (writer->step >= reach->step) {
		reach->step = writer->step;
		reach->total =
			writer->counted_total == UNSEEN ? writer->total : writer->counted_total;
	}
	reach->says_finished |= writer->says_finished;
	reach->is_saving |= is_saving;
	reach->has_lost_loss |= writer->nan_lines > 0;
}

static struct log_facts *log_of(void *context, const char *path, const char *host,
                                const struct writer *writer)
{
	struct slice *slice = context;
	struct sender *sender = sender_of_file(slice, path);

	if (sender->shared && *host && slice->senders.len < WORKERS_MAX)
		sender = slice_sender(slice, host);
	if (!sender->log) {
		sender->log = pool_alloc(sizeof(*sender->log));
		record_reset(&log_type, sender->log);
	}
	if (writer)
		note_reach(&sender->reach, writer);
	return sender->log;
}

struct reader *slice_reader(struct slice *slice, void (*show)(const char *progress))
{
	record_reset(&log_type, &slice->whole_log);
	return reader_new(catalogue_messages(), &slice->whole_log,
	                  (struct reader_hooks){ slice, take_line_of_file, log_of, show });
}

/* When other files hold results, an unreadable file counts as a worker that failed to answer. */
static void blame_unread_files(struct slice *slice)
{
	foreach (unread, slice->whole_log.unread)
		if (*path_base(unread->source) != '.')
			sender_of_file(slice, unread->source)->failure =
				format("its file is %s", unread->reason);
}

static bool first_has_finished(const struct slice *slice)
{
	const struct sender *first = NULL;

	foreach (sender, slice->senders)
		if ((*sender)->log && !(*sender)->shared &&
		    (!first || (*sender)->origin.number < first->origin.number))
			first = *sender;
	return first && first->log->has_finish;
}

void slice_finish_intake(struct slice *slice)
{
	bool any_result = false;

	foreach (sender, slice->senders) {
		give_up_partial(slice, *sender);
		any_result |= (*sender)->has_result || (*sender)->failure;
		if ((*sender)->origin.last_line)
			(*sender)->origin.last_line =
				text_shorten(scrub((*sender)->origin.last_line), LAST_LINE_MAX);
	}
	if (any_result)
		blame_unread_files(slice);
	slice->first_has_finished = first_has_finished(slice);
	foreach (item, slice->senders) {
		struct sender *sender = *item;

		if (sender->has_result || sender->shared)
			continue;
		if (any_result && (sender->origin.number != UNSEEN || sender->failure))
			slice_add_silent(slice, sender, sender->lacks_program);
		else if (!any_result && sender->log)
			slice_add_log(slice, sender);
	}
}

static const char *read_path(struct reader *reader, const char *path, bool is_alone)
{
	const char *fault = reader_read_path(reader, path),
		   *error = after_prefix(fault, UNREADABLE);

	if (error)
		return format("cannot read %s: %s.%s", fs_input_name(path), error,
		              made_of(path, ALNUM "-") ? " If that is a TPU's name, use --tpu NAME."
		                                       : "");
	if (fault && is_alone)
		return format("%s is %s.", fs_input_name(path), fault);
	if (fault)
		reader_gap(reader, path, fault);
	return NULL;
}

const char *slice_read_paths(struct slice *slice, struct strings paths,
                             void (*show)(const char *progress))
{
	const char *first = paths.items[0], *fault = NULL;
	struct strings names = fs_names(first);
	struct reader *reader = slice_reader(slice, show);

	foreach (path, paths)
		strings_add(&slice->operands, path_dir(path_join(*path, "file")));
	slice->is_one_stream =
		paths.len == 1 &&
		(!names.len || (names.len == 1 && fs_is_file(path_join(first, names.items[0]))));
	for (size_t i = 0; !fault && i < paths.len; i++)
		fault = read_path(reader, paths.items[i], paths.len == 1);
	reader_finish(reader);
	if (fault)
		return fault;
	slice_finish_intake(slice);
	if (slice->workers.all.len >= WORKERS_MAX || slice->senders.len >= WORKERS_MAX)
		return format("there are %d workers or more, which is past the limit.",
		              WORKERS_MAX);
	if (!slice->workers.all.len)
		return format("found no result of `tpudoctor check --json`, and no logs of several "
		              "workers, in %s.",
		              fs_input_name(first));
	return NULL;
}

size_t slice_count_unseen(const struct slice *slice)
{
	size_t count = 0;

	foreach (worker, slice->workers.all)
		count += worker->incomplete || !has_answered(worker);
	return count;
}

struct facts *slice_facts(const struct slice *slice)
{
	struct facts *facts = facts_new();

	facts->workers = slice->workers;
	/* A failed run's log may lie beside results that are clean. */
	if ((slice->workers.all.len && slice->workers.all.items[0].answer == ANSWER_LOG) ||
	    slice->whole_log.ending.kind > ENDING_ERROR_LINE)
		facts->log = slice->whole_log;
	return facts;
}

/* Extracts log text from the JSON of Cloud Logging, Docker, the journal and notebooks. */
#include <string.h>

#include "base/fs.h"
#include "logs/source.h"

enum { UNBROKEN_MAX = 1024, HOST_MAX = 200 };

#define NOTEBOOK_MAX (8 * MIB)
/* Once a JSON value is this large, long runs without a blank are taken for images and dropped. */
#define WITH_PICTURES MIB

static const char *const text_keys[] = { "textPayload", "log",   "message", "MESSAGE",
	                                 "msg",         "event", "line" };
static const char *const detail_keys[] = { "exc_info", "exception", "stack_trace", "traceback" };
static const char *const stamp_keys[] = { "timestamp", "time", "@timestamp", "asctime" };
static const char *const host_keys[] = { "pod_name",  "instance_id", "worker_id", "node_id",
	                                 "_HOSTNAME", "hostname",    "host",      "pod" };

#define FIRST_STRING(object, keys) first_string(object, keys, ARRAY_SIZE(keys))

static char *first_string(const cJSON *object, const char *const *keys, size_t count)
{
	const cJSON *item;

	for (size_t i = 0; i < count; i++)
		cJSON_ArrayForEach (item, object)
			if (item->string && *item->string == *keys[i] && cJSON_IsString(item) &&
			    streq(item->string, keys[i]))
				return item->valuestring;
	return NULL;
}

static void pass_text(struct source *source, const char *host, char *text, const char *stamp,
                      long line)
{
	order_take(source, (struct entry){ host, text, strlen(text), line, stamp });
}

/* A notebook keeps a text as one string, or as a list of its lines. */
static void add_output(struct buf *out, const cJSON *text, const char *joint)
{
	const cJSON *part;

	buf_add(out, cJSON_IsString(text) ? text->valuestring : "");
	cJSON_ArrayForEach (part, text)
		buf_printf(out, "%s%s", cJSON_IsString(part) ? part->valuestring : "", joint);
	buf_add(out, out->len && out->data[out->len - 1] != '\n' ? "\n" : "");
}

/* A cell without a count sorts last, because it was running when the notebook was saved. */
static int compare_cells(const void *a, const void *b)
{
	unsigned long x =
		(unsigned long)json_number(json_get(*(const cJSON *const *)a, "execution_count"));
	unsigned long y =
		(unsigned long)json_number(json_get(*(const cJSON *const *)b, "execution_count"));

	return (x > y) - (x < y);
}

/* The outputs are read in the order in which their cells ran, and lines are counted within them. */
static void take_notebook(struct source *source, const cJSON *cells)
{
	struct LIST_OF(const cJSON *) sorted = { 0 };
	const cJSON *cell, *output;
	struct buf text = { 0 };
	long number = 0;

	cJSON_ArrayForEach (cell, cells)
		*list_add(&sorted) = cell;
	list_sort(&sorted, compare_cells);
	order_end(source);
	foreach (each, sorted) {
		text.len = 0;
		cJSON_ArrayForEach (output, json_get(*each, "outputs")) {
			add_output(&text, json_get(output, "text"), "");
			add_output(&text, json_get(json_get(output, "data"), "text/plain"), "");
			add_output(&text, json_get(output, "traceback"), "\n");
		}
		/*
		 * A later cell counts as a retry: Jupyter flushes output when a cell ends, so
		 * progress in the next one is really new.
		 */
		if (text.len && source->writers.all.len && source->writers.all.items[0]->episode)
			source->writers.all.items[0]->episode->retried = true;
		for (char *rest = text.len ? text.data : NULL, *line;
		     (line = strsep(&rest, "\n")) && rest;)
			pass_text(source, "", line, NULL, ++number);
	}
}

/* A structured logger keeps the rank or the step in a field of its own. */
static void add_count(struct buf *text, const cJSON *payload, const char *key, const char *before,
                      const char *behind)
{
	long count = json_number(json_get(payload, key));

	if (count != UNSEEN)
		buf_printf(text, "%s%ld%s", before, count, behind);
}

/* Cloud Logging's `severity` says only which stream a line came from, and so is left out. */
static bool take_entry(struct source *source, const cJSON *json, const char *host, long line)
{
	const cJSON *payload = cJSON_IsObject(json_get(json, "jsonPayload"))
	                               ? json_get(json, "jsonPayload")
	                               : json;
	const cJSON *labels = json_get(json_get(json, "resource"), "labels"),
		    *level = json_get(payload, "levelname");
	const char *stamp = FIRST_STRING(json, stamp_keys);
	char *text = FIRST_STRING(payload, text_keys), *detail = FIRST_STRING(payload, detail_keys);

	if (!text)
		return json_get(json, "insertId") ||
		       (json_get(json, "schema") && json_get(json, "facts"));
	level = level ? level : json_get(payload, "level");
	host = or_else(host, or_else(FIRST_STRING(labels ? labels : json, host_keys), ""));

	const char *clock = stamp ? strchr(stamp, ':') : NULL,
		   *name = cJSON_IsString(level) ? level->valuestring : "";
	struct buf *whole = &source->unwrapped;

	/* The stamp and the level go before the text, where the line's reader looks for them. */
	whole->len = 0;
	add_count(whole, payload, "rank", "[rank", "]: ");
	if (clock && clock - stamp >= 2 && *text != '\n') {
		buf_add_bytes(whole, clock - 2, strnlen(clock - 2, strlen("00:00:00")));
		buf_add_char(whole, ' ');
	}
	buf_add(whole, strcasecmp(name, "info") == 0       ? "INFO "
	               : strncasecmp(name, "warn", 4) == 0 ? "WARNING "
	                                                   : "");
	buf_add(whole, text);
	add_count(whole, payload, "step", " step ", "");
	if (detail)
		buf_printf(whole, "\n%s", detail);
	pass_text(source, strlen(host) < HOST_MAX ? host : "", whole->data, stamp, line);
	return true;
}

/* Returns false if the text is no JSON that carries a log. */
static bool take_json(struct source *source, const char *text, const char *host, long line)
{
	const char *end;
	cJSON *json = json_parse(text, &end);
	const cJSON *cells = json_get(json, "cells");
	bool taken = cJSON_IsArray(cells) || (json && !end[strspn(end, BLANKS ",")] &&
	                                      take_entry(source, json, host, line));

	if (cJSON_IsArray(cells))
		take_notebook(source, cells);
	cJSON_Delete(json);
	return taken;
}

static void end_assembly(struct source *source, bool is_whole)
{
	struct assembly *a = &source->assembly;
	char *rest = a->text.len ? a->text.data : NULL;
	long number = a->first_line;

	if (rest && is_whole && take_json(source, rest, "", number))
		rest = NULL;
	/* The source of a notebook's cells can quote any message, so it must not pass for a log. */
	if (contains(rest, "\"cell_type\"") || contains(rest, "\"nbformat")) {
		reader_gap(source->reader, source->name,
		           "a notebook that is damaged, or has more than 8 MiB of text");
		source->is_abandoned = true;
		rest = NULL;
	}
	for (char *line; (line = strsep(&rest, "\n"));)
		pass_text(source, "", line, NULL, number++);
	*a = (struct assembly){ { a->text.data, 0, a->text.capacity },
		                .in_array = a->in_array && is_whole };
}

void envelope_end(struct source *source)
{
	end_assembly(source, false);
}

/* Returns how many bytes of a line belong to the object that is being assembled. */
static size_t assemble(struct assembly *a, const char *line, size_t len)
{
	size_t at = 0, kept_from = 0;

	for (; at < len && (a->depth || !at); at++) {
		char c = line[at];

		a->unbroken = a->in_string && c != ' ' && c != '\\' && c != '"' && !a->escaped
		                      ? a->unbroken + 1
		                      : 0;
		if (a->unbroken > UNBROKEN_MAX && a->text.len + at - kept_from > WITH_PICTURES) {
			buf_add_bytes(&a->text, line + kept_from, at - kept_from);
			kept_from = at + 1;
		}
		a->depth += a->in_string ? 0 : (c == '{') - (c == '}');
		a->in_string ^= c == '"' && !a->escaped;
		a->escaped = c == '\\' && !a->escaped;
	}
	buf_add_bytes(&a->text, line + kept_from, at - kept_from);
	return at;
}

static bool opens_object(const char *text)
{
	return *text == '{' &&
	       (!text[1 + strspn(text + 1, " \r")] || text[1 + strspn(text + 1, " ")] == '"');
}

/* Returns the object that a line starts, alone or as an item of an array, or NULL. */
static char *object_in(struct assembly *a, char *line)
{
	char *start = line + strspn(line, a->in_array ? " \t," : "");

	if (*start == '[' && (opens_object(start + 1) || !start[1 + strspn(start + 1, " \r")])) {
		a->in_array = true;
		start++;
	}
	return opens_object(start) ? start : NULL;
}

/* kubectl puts its prefix before a program's own JSON. */
static bool take_labelled_json(struct source *source, const char *line)
{
	struct line read = line_strip(line);
	char host[HOST_MAX] = "";

	memcpy(host, line + read.host.start, read.host.len < HOST_MAX ? read.host.len : 0);
	return opens_object(line + read.body) &&
	       take_json(source, line + read.body, host, source->line);
}

static void take_json_lines(struct source *source, char *line, size_t len, bool is_cut)
{
	struct assembly *a = &source->assembly;
	const char *end = line + len;

	if (a->depth && !a->is_cut &&
	    (a->in_string || !char_in(line[strspn(line, " \t")], "\"{}[]-,tfn" DIGITS)))
		end_assembly(source, false);
	for (char *at = line; a->depth || (at = object_in(a, line));) {
		buf_add(&a->text, a->depth && !a->is_cut ? "\n" : "");
		a->first_line = a->depth ? a->first_line : source->line;
		line = at + assemble(a, at, (size_t)(end - at));
		a->is_cut = is_cut;
		if (a->depth && a->text.len < NOTEBOOK_MAX)
			return;
		end_assembly(source, !a->depth);
	}
	a->in_array &= !line[strspn(line, " \r,[")];
	if (line[strspn(line, " \r,[]")] && !source->is_abandoned)
		order_take(source,
		           (struct entry){ "", line, (size_t)(end - line), .line = source->line });
}

void envelope_take(struct source *source, char *line, size_t len, bool is_cut)
{
	const struct assembly *a = &source->assembly;

	if (source->is_abandoned)
		return;
	if (!a->depth && !a->in_array && *line == '{' && line[len - 1] == '}' &&
	    take_json(source, line, "", source->line))
		return;
	if (a->depth || a->in_array || *line == '{' ||
	    (*line == '[' && (len < 3 || line[1] == '{')))
		take_json_lines(source, line, len, is_cut);
	else if (len && (line[len - 1] != '}' || !take_labelled_json(source, line)))
		order_take(source, (struct entry){ "", line, len, .line = source->line });
}

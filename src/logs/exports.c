/* Extracts log text from Cloud Logging's exports in CSV and in gcloud's YAML. */
#include <string.h>

#include "logs/source.h"

#define FIELD_MAX MIB

static const struct {
	const char *name;
	enum export_field field;
} names[] = { { "textPayload", EXPORT_TEXT },
	      { "message", EXPORT_TEXT },
	      { "jsonPayload.message", EXPORT_TEXT },
	      { "timestamp", EXPORT_STAMP },
	      { "pod_name", EXPORT_HOST },
	      { "resource.labels.pod_name", EXPORT_HOST },
	      { "instance_id", EXPORT_HOST },
	      { "resource.labels.instance_id", EXPORT_HOST } };

static enum export_field field_named(const char *name, size_t len)
{
	foreach_array (row, names)
		if (strlen(row->name) == len && has_prefix(name, row->name))
			return row->field;
	return EXPORT_OTHER;
}

static void add_to_field(struct export *export, const char *text, size_t len)
{
	if (export->field && export->fields[export->field].len < FIELD_MAX)
		buf_add_bytes(&export->fields[export->field], text, len);
}

void export_end(struct source *source)
{
	struct export *export = &source->export;
	struct buf *fields = export->fields;

	if (fields[EXPORT_TEXT].len)
		order_take(source,
		           (struct entry){
				   fields[EXPORT_HOST].len ? fields[EXPORT_HOST].data : "",
				   fields[EXPORT_TEXT].data, fields[EXPORT_TEXT].len, export->line,
				   fields[EXPORT_STAMP].len ? fields[EXPORT_STAMP].data : NULL });
	foreach_array (field, export->fields)
		field->len = 0;
	export->field = EXPORT_OTHER;
	export->column = 0;
}

/* Resolves only YAML's "\e". strip_markup() resolves the other escapes later. */
static const char *take_escape(struct export *export, const char *letter)
{
	add_to_field(export, *letter == 'e' ? "\x1b" : letter - 1, *letter == 'e' ? 1 : 2);
	return letter;
}

/* Both formats write a quote within a quoted value twice. Returns what follows the value's end. */
static const char *take_quoted(struct export *export, const char *at, bool has_backslashes)
{
	for (; *at && export->quote; at++) {
		if (has_backslashes && *at == '\\' && !at[1])
			export->is_joined = true;
		else if (has_backslashes && *at == '\\')
			at = take_escape(export, at + 1);
		else if (*at != export->quote || at[1] == *at)
			add_to_field(export, *at == export->quote ? at++ : at, 1);
		else
			export->quote = '\0';
	}
	return at;
}

/* A long value is folded onto lines that are indented further than its key. */
static void take_yaml(struct source *source, const char *line)
{
	struct export *export = &source->export;
	size_t indent = strspn(line, " "), key = strcspn(line + indent, ": ");
	const char *value = line + indent;

	if (streq(line, "---")) {
		export_end(source);
		return;
	}
	if (export->field && (indent > export->column || !*line)) {
		add_to_field(export, export->is_literal || !*line ? "\n" : " ", !export->is_joined);
		export->is_joined = false;
		value = export->is_literal && indent > export->column + 1
		                ? line + export->column + 2
		                : value;
	} else {
		export->field = field_named(value, key);
		export->column = indent;
		export->line = export->field == EXPORT_TEXT ? source->line : export->line;
		value += key + strspn(value + key, ": ");
		export->is_literal = *value == '|';
		export->quote = (char)(char_in(*value, "'\"") ? *value++ : '\0');
		value += export->is_literal ? strlen(value) : 0;
	}
	if (export->quote)
		take_quoted(export, value, export->quote == '"');
	else
		add_to_field(export, value, strlen(value));
}

static void take_csv(struct source *source, const char *at)
{
	struct export *export = &source->export;

	export->line = export->quote ? export->line : source->line;
	for (;; at++, export->column++) {
		export->field = export->column < export->columns.len
		                        ? (enum export_field) export->columns.items[export->column]
		                        : EXPORT_OTHER;
		if (!export->quote && *at == '"')
			export->quote = *at++;
		at = take_quoted(export, at, false);
		add_to_field(export, at, strcspn(at, ","));
		at += strcspn(at, ",");
		if (!*at)
			break;
	}
	if (export->quote)
		add_to_field(export, "\n", 1);
	else
		export_end(source);
}

bool export_take(struct source *source, const char *line)
{
	struct export *export = &source->export;

	if (export->columns.len) {
		take_csv(source, line);
	} else if (export->is_yaml ||
	           (*line == 'i' && has_prefix(line, "insertId: ") && source->line < 4)) {
		export->is_yaml = true;
		take_yaml(source, line);
	} else if (source->line == 1 && contains(line, "textPayload") &&
	           contains(line, "timestamp") && !strpbrk(line, "{ ")) {
		for (const char *at = line; *at; at += strcspn(at, ","), at += *at == ',')
			numbers_add(
				&export->columns,
				field_named(at + (*at == '"'), strcspn(at + (*at == '"'), ",\"")));
	} else {
		return false;
	}
	return true;
}

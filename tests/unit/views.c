/* Tries the examples of a folder against their views. docs/hacking.md describes their form. */
#include "views.h"

#include <stdlib.h>

#include "base/fs.h"
#include "base/text.h"

#define ARROW " ==> "

static struct LIST_OF(struct view) views;
static struct strings definitions; /* each as "‹NAME› text" */

void add_view(struct view view)
{
	*list_add(&views) = view;
}

const char *part_of(const char *input, size_t index)
{
	struct strings parts = str_fields(str_replace(input, " | ", "\x01"), '\x01');

	return index < parts.len ? parts.items[index] : "";
}

const char *yes_or_no(bool answer)
{
	return answer ? "yes" : "no";
}

static bool is_blank(const cJSON *item)
{
	return cJSON_IsNull(item) || cJSON_IsFalse(item) || streq(json_string(item), "");
}

/* NOLINTNEXTLINE(misc-no-recursion) */
const char *json_view(const cJSON *json)
{
	struct strings members = { 0 };
	const cJSON *item;

	cJSON_ArrayForEach (item, json) {
		bool is_nested = cJSON_IsObject(item) || cJSON_IsArray(item);
		const char *value = is_nested ? json_view(item) : str_trim(json_print(item, false));

		if (is_blank(item) || !*value)
			continue;
		value = is_nested ? format("(%s)", value) : value;
		strings_add(&members, !item->string        ? value
		                      : cJSON_IsTrue(item) ? item->string
		                                           : format("%s=%s", item->string, value));
	}
	return str_join(members, " ");
}

const char *record_view(const struct record_type *type, const void *record)
{
	return json_view(record_to_json(type, record));
}

static const char *unescaped(const char *text)
{
	static const char letters[] = "nrtes\\", meanings[] = "\n\r\t\x1b \\";
	struct buf out = { 0 };

	for (; *text; text++) {
		if (has_prefix(text, "\\x")) {
			buf_add_char(&out, (char)parse_number(str_slice(text + 2, 2), 16));
			text += 3;
		} else if (*text == '\\' && char_in(text[1], letters)) {
			buf_add_char(&out, meanings[strchr(letters, *++text) - letters]);
		} else {
			buf_add_char(&out, *text);
		}
	}
	return buf_text(&out);
}

/* «3 ab» is "ababab". In the repeated text, "№" counts from 1. */
static const char *expanded(const char *text)
{
	struct buf out = { 0 };

	for (size_t i = definitions.len; i--;)
		text = str_replace(text, str_until(definitions.items[i], " "),
		                   strchr(definitions.items[i], ' ') + 1);
	for (const char *open; (open = strstr(text, "«"));) {
		char *start;
		long count = strtol(open + strlen("«"), &start, 10);
		const char *close = strstr(start, "»");

		assert_non_null(close);
		buf_add_bytes(&out, text, (size_t)(open - text));
		for (long i = 1; i <= count; i++)
			buf_add(&out, str_replace(str_slice(start + 1, (size_t)(close - start - 1)),
			                          "№", format("%ld", i)));
		text = close + strlen("»");
	}
	buf_add(&out, text);
	return buf_text(&out);
}

/* In the frame, "…" stands for the example's own input. */
static void try_example(const struct view *view, const char *frame, const char *line,
                        const char *place)
{
	struct pool scratch = { 0 }, *outer = pool_use(&scratch);
	const char *arrow = strstr(line, ARROW);
	const char *own = arrow ? str_slice(line, (size_t)(arrow - line)) : line;
	const char *input = unescaped(expanded(str_replace(frame, "…", own)));
	const char *wanted = arrow ? expanded(arrow + strlen(ARROW)) : text_printable(input);
	const char *shown = text_printable(or_else(view->show(input), "nothing"));

	if (contains(input, "‹"))
		complain(place, "a name in ‹› is not defined");
	else if (!streq(shown, wanted))
		complain(place, "%s gives: %s", view->name, shown);
	assert_ptr_equal(pool_use(outer), &scratch);
	pool_clear(&scratch);
}

const struct view *view_named(const char *name)
{
	foreach (view, views)
		if (streq(name, view->name))
			return view;
	return NULL;
}

static void try_file(const char *path)
{
	struct strings lines = str_fields(fs_text(path, MIB), '\n');
	const struct view *view = NULL;
	const char *frame = "";

	definitions.len = 0;
	for (size_t i = 0; i < lines.len; i++) {
		const char *line = lines.items[i], *place = format("%s:%zu", path, i + 1);

		if (*line == '[' && (view = view_named(str_until(line + 1, "]"))))
			frame = or_else(after_prefix(strchr(line, ']'), "] "), "…");
		else if (has_prefix(line, "‹") && contains(line, "› "))
			strings_add(&definitions, line);
		else if (*line == '\t' && !contains(frame, "…"))
			complain(place, "its heading lacks the … that stands for this input");
		else if (*line == '\t' && view)
			try_example(view, frame, line + 1, place);
		else if (*line && *line != '#')
			complain(place,
			         "this is no view's name, and no indented example below one");
	}
}

void try_examples(const char *folder, const char *chosen)
{
	struct strings names = fs_names(folder);
	size_t tried = 0;

	foreach (name, names) {
		if (is_empty(chosen) || word_in(*name, chosen)) {
			try_file(path_join(folder, *name));
			tried++;
		}
	}
	assert_true(tried > 0);
}

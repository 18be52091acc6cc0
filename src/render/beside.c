/* Tells a pasted report's own lines from the text around it, which may be another log. */
#include <string.h>

#include "base/table.h"
#include "render/render.h"

/* A paste may quote or indent a line, and end it differently. */
static const char *bare(const char *line)
{
	return str_join(str_words(line + strspn(line, "> \t"), BLANKS), "");
}

/* Maps each line of a text to how often it stands there. */
static struct table count_lines(const char *text)
{
	struct strings lines = str_words(text, "\n");
	struct table counts = { 0 };

	foreach (line, lines) {
		const char *key = bare(*line);
		long *count = table_find(&counts, key, strlen(key));

		if (!count)
			table_put(&counts, key, count = pool_alloc(sizeof(*count)));
		++*count;
	}
	return counts;
}

const char *text_beside_report(const char *text, const struct result *reported)
{
	struct table own = count_lines(render_markdown(reported, &(struct style){ 0 }));
	const char *json = bare(json_print(result_to_json(reported), false));
	struct strings lines = str_fields(text, '\n');

	foreach (line, lines) {
		const char *key = bare(*line);
		long *count = table_find(&own, key, strlen(key));
		bool is_json =
			has_prefix(key, "{\"schema\"") || (*key == '"' && contains(json, key));

		if (is_json || (count && --*count >= 0))
			*line = "";
	}
	return str_join(lines, "\n");
}

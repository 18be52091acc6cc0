/* Renders the catalogue of rules as text, as JSON and as docs/rules.md. */
#include "render/render.h"
#include "rules/catalogue.h"

static const char *seen_by(const struct rule *rule)
{
	struct strings ways = { 0 };

	if (rule->check[ON_HOST])
		strings_add(&ways, "host");
	if (rule->messages.len || rule->check[ON_LOG])
		strings_add(&ways, "log");
	if (rule->check[ON_JOB] || rule->check[ON_LAST_RUN])
		strings_add(&ways, "why");
	if (rule->check[ON_TRIAL])
		strings_add(&ways, "verify");
	if (rule->check[ON_WORKERS])
		strings_add(&ways, "slice");
	return str_join(ways, ", ");
}

static const char *in_words(const struct message *message)
{
	const char *text = str_replace(str_replace(message->pattern, "#}", "}"), "*}", "}");

	return str_replace(str_replace(text, "*", " ... "), "$", "");
}

static void add_sources(struct buf *out, const char *sources, int indent)
{
	struct strings lines = str_words(sources, "\n");

	foreach (line, lines)
		add_wrapped(out, format("%*s", indent, ""), (size_t)indent + 2, *line);
}

static void add_detail(struct buf *out, const struct rule *rule, bool opens_area UNUSED)
{
	add_wrapped(out, "", 2, format("%s: %s", rule->id, rule->title));
	buf_printf(out, "Usually %s. Seen by: %s.\n\n",
	           rule->severity == SEV_INFO
	                   ? "information"
	                   : format("a%s %s", rule->severity == SEV_ERROR ? "n" : "",
	                            severity_name(rule->severity)),
	           seen_by(rule));
	add_wrapped(out, "", 0, rule->about);
	if (rule->advice || rule->check[ON_HOST])
		buf_add(out, "\n");
	if (rule->advice)
		add_wrapped(out, "Fix: ", 2, rule->advice);
	if (rule->check[ON_HOST])
		buf_add(out, "On the host, `tpudoctor check` gives the exact commands.\n");
	buf_add(out, "\nSources:\n");
	add_sources(out, rule->sources, 2);
	if (rule->messages.len)
		buf_add(out, "\nMessages, each with its sources:\n");
	foreach (message, rule->messages) {
		add_wrapped(out, "  ", 4, in_words(message));
		add_sources(out, message->source, 6);
	}
}

static void add_listed(struct buf *out, const struct rule *rule, bool opens_area)
{
	if (opens_area)
		buf_printf(out, "%s%s\n", out->len ? "\n" : "", area_name(rule->area));
	add_wrapped(out, format("  %-25s %-8s", rule->id, severity_name(rule->severity)), 36,
	            rule->title);
}

static void add_markdown(struct buf *out, const struct rule *rule, bool opens_area)
{
	const char *area = area_name(rule->area);

	if (!out->len)
		buf_add(out,
		        "# Rules\n\n`make docs` writes this page from the rule table. `tpudoctor "
		        "rules ID` adds the sources of a rule and the\nmessages that it "
		        "recognises. The order is that of start-up: of several independent errors, "
		        "the first is the diagnosis.\n\nAn **error** means that the TPU will not "
		        "start, or that the program will quietly run on the CPU. A **warning**\nis "
		        "likely to cause trouble. A fault in one framework is an error only if "
		        "that framework is wanted or no other would start.\n");
	if (opens_area)
		buf_printf(out,
		           "\n## %c%s\n\n| ID | Usually | Seen by | What is wrong | More "
		           "|\n|---|---|---|---|---|\n",
		           area[0] - 'a' + 'A', area + 1);
	buf_printf(out, "| `%s` | %s | %s | %s | %s |\n", rule->id, severity_name(rule->severity),
	           seen_by(rule), rule->title, str_replace(rule->about, "*", "\\*"));
}

static void add_json(cJSON *list, const struct rule *rule)
{
	struct strings messages = { 0 }, sources = str_words(rule->sources, "\n");
	cJSON *json = json_add_object(list, NULL);

	foreach (message, rule->messages) {
		struct strings own = str_words(message->source, "\n");

		strings_add(&messages, in_words(message));
		foreach (source, own)
			strings_add_once(&sources, *source);
	}
	json_add_string(json, "id", rule->id);
	json_add_string(json, "title", rule->title);
	json_add_string(json, "severity", severity_name(rule->severity));
	json_add_string(json, "area", area_name(rule->area));
	json_add_strings(json, "seen_by", str_words(seen_by(rule), ", "));
	json_add_string(json, "explanation", rule->about);
	json_add_strings(json, "messages", messages);
	json_add_strings(json, "sources", sources);
}

static const char *listing(const struct rule *only,
                           void (*add)(struct buf *, const struct rule *, bool))
{
	enum area area = AREA_COUNT;
	struct buf out = { 0 };

	foreach_rule (rule) {
		if (only && rule != only)
			continue;
		add(&out, rule, rule->area != area);
		area = rule->area;
	}
	return buf_text(&out);
}

const char *render_rules(const struct rule *only)
{
	return listing(only, only ? add_detail : add_listed);
}

const char *render_rules_markdown(const struct rule *only)
{
	return listing(only, add_markdown);
}

cJSON *rules_to_json(const struct rule *only)
{
	cJSON *json = cJSON_CreateObject();

	json_add_number(json, "schema", SCHEMA_VERSION);

	cJSON *list = json_add_array(json, "rules");

	foreach_rule (rule)
		if (!only || rule == only)
			add_json(list, rule);
	return json;
}

/* Renders the catalogue of rules as text, as JSON and as docs/rules.md. */
#include "knowledge.h"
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

static void add_detail(struct buf *out, const struct rule *rule)
{
	static const char *const usually[] = { "nothing", "information", "a warning", "an error" };

	add_wrapped(out, "", 2, format("%s: %s", rule->id, rule->title));
	buf_printf(out, "Usually %s. Seen by: %s.\n\n", usually[rule->severity], seen_by(rule));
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

const char *render_rules(const struct rule *only)
{
	enum area area = AREA_COUNT;
	struct buf out = { 0 };

	if (only) {
		add_detail(&out, only);
		return buf_text(&out);
	}
	foreach_rule (rule) {
		if (rule->area != area)
			buf_printf(&out, "%s%s\n", out.len ? "\n" : "", area_name(rule->area));
		area = rule->area;
		add_wrapped(&out, format("  %-25s %-8s", rule->id, severity_name(rule->severity)),
		            36, rule->title);
	}
	return buf_text(&out);
}

static const char preface[] =
	"`make docs` writes this page from the rule table. `tpudoctor rules ID` adds "
	"the sources of a rule and the\nmessages that it recognises. The order is that of "
	"start-up: of several independent errors, the first is the diagnosis.\n\nAn **error** "
	"means that the TPU will not start, or that the program will quietly run on the CPU. A "
	"**warning**\nis likely to cause trouble. A fault in one framework is an error only if "
	"that framework is wanted or no other would start.\n";
static const char table_head[] = "| ID | Usually | Seen by | What is wrong | More |\n"
				 "|---|---|---|---|---|\n";

const char *render_rules_markdown(const struct rule *only)
{
	const char *area = NULL;
	struct buf out = { 0 };

	buf_add(&out, "# Rules\n\n");
	if (!only)
		buf_printf(&out, "```console\n$ tpudoctor rules %s\n%s```\n\n", RULE_PACE_FELL,
		           render_rules(rule_find(RULE_PACE_FELL)));
	buf_add(&out, preface);
	foreach_rule (rule) {
		const char *name = area_name(rule->area);

		if (only && rule != only)
			continue;
		if (!streq(name, area))
			buf_printf(&out, "\n## %c%s\n\n%s", *name - 'a' + 'A', name + 1,
			           table_head);
		area = name;
		buf_printf(&out, "| `%s` | %s | %s | %s | %s |\n", rule->id,
		           severity_name(rule->severity), seen_by(rule), rule->title,
		           str_replace(rule->about, "*", "\\*"));
	}
	return buf_text(&out);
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

/* tpudoctor rules: the catalogue, for people, for programs and for docs/rules.md. */
#include "cli/cli.h"
#include "logs/signature.h"
#include "rules/catalogue.h"

static const char *seen_by(const struct rule *rule)
{
	if (rule->traits & ACROSS_WORKERS)
		return "slice";
	if (!rule->judge)
		return "log";
	return rule_has_signature(rule->id) ? "host, log" : "host";
}

static struct strings messages_of(const struct rule *rule)
{
	struct strings messages = { 0 };

	for (size_t i = 0; i < signature_count; i++)
		if (streq(signatures[i].rule, rule->id))
			strings_add(&messages,
			            str_replace(str_replace(str_replace(signatures[i].pattern, "#}",
			                                                "}"),
			                                    "*}", "}"),
			                        "*", " ... "));
	return messages;
}

static void add_detail(struct buf *out, const struct rule *rule)
{
	struct strings messages = messages_of(rule);

	add_wrapped(out, "", 2, format("%s: %s", rule->id, rule->title));
	buf_printf(out, "Usually %s. Seen by: %s.\n\n",
	           rule->severity == SEV_INFO
	                   ? "information"
	                   : format("a%s %s", rule->severity == SEV_ERROR ? "n" : "",
	                            severity_name(rule->severity)),
	           seen_by(rule));
	add_wrapped(out, "", 0, rule->about);
	if (rule->advice || rule->judge)
		buf_add(out, "\n");
	if (rule->advice)
		add_wrapped(out, "Fix: ", 2, rule->advice);
	if (rule->judge)
		buf_add(out, "On the host, `tpudoctor check` gives the exact commands.\n");
	if (messages.len)
		buf_add(out, "\nMessages:\n");
	foreach (message, messages)
		add_wrapped(out, "  ", 4, *message);
}

static void add_listed(struct buf *out, const struct rule *rule, bool opens_area)
{
	if (opens_area)
		buf_printf(out, "%s%s\n", out->len ? "\n" : "", area_name(rule_area(rule)));
	add_wrapped(out, format("  %-25s %-8s", rule->id, severity_name(rule->severity)), 36,
	            rule->title);
}

static void add_markdown(struct buf *out, const struct rule *rule, bool opens_area)
{
	const char *area = area_name(rule_area(rule));

	if (!out->len)
		buf_add(out, "# Rules\n\n`make docs` writes this page from the rule table. "
		             "`tpudoctor rules ID` adds the messages that a rule\n"
		             "recognises. The order is that of start-up: of several independent "
		             "errors, the first is the diagnosis.\n\n"
		             "An **error** means that the TPU will not start, or that the program "
		             "will quietly run on the CPU. A **warning**\n"
		             "is likely to bite. A fault in one framework is an error only if that "
		             "framework is wanted or no other would start.\n");
	if (opens_area)
		buf_printf(out,
		           "\n## %c%s\n\n| ID | Usually | Seen by | Meaning |\n|---|---|---|---|\n",
		           area[0] - 'a' + 'A', area + 1);
	buf_printf(out, "| `%s` | %s | %s | **%s.** %s |\n", rule->id,
	           severity_name(rule->severity), seen_by(rule), rule->title,
	           str_replace(rule->about, "*", "\\*"));
}

static void add_json(cJSON *list, const struct rule *rule)
{
	cJSON *json = json_add_object(list, NULL);

	json_add_string(json, "id", rule->id);
	json_add_string(json, "title", rule->title);
	json_add_string(json, "severity", severity_name(rule->severity));
	json_add_string(json, "area", area_name(rule_area(rule)));
	json_add_strings(json, "seen_by", str_words(seen_by(rule), ", "));
	json_add_string(json, "explanation", rule->about);
	json_add_strings(json, "messages", messages_of(rule));
}

int command_rules(struct invocation *call)
{
	const char *id = call->operands.len ? call->operands.items[0] : NULL;
	cJSON *json = cJSON_CreateObject();
	enum area area = AREA_COUNT;
	struct buf out = { 0 };

	if (id && check_rule_id(id))
		return EXIT_USAGE;
	json_add_number(json, "schema", SCHEMA_VERSION);

	cJSON *list = json_add_array(json, "rules");

	foreach_rule (rule) {
		if (id && !streq(id, rule->id))
			continue;
		if (streq(call->format, "json"))
			add_json(list, rule);
		else if (streq(call->format, "markdown"))
			add_markdown(&out, rule, rule_area(rule) != area);
		else if (id)
			add_detail(&out, rule);
		else
			add_listed(&out, rule, rule_area(rule) != area);
		area = rule_area(rule);
	}
	return emit_either(call, buf_text(&out), json, EXIT_OK);
}

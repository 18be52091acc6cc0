/* tpudoctor diff: what changed between two sets of facts, in words. */
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"
#include "rules/catalogue.h"
#include "saved/saved.h"

struct change {
	const char *item, *field;
	const char *before, *after; /* NULL where the item is absent */
};
struct changes LIST_OF(struct change);

static const struct leaf *find_leaf(struct leaves leaves, const char *item, const char *field)
{
	foreach (leaf, leaves)
		if (streq(leaf->item, item) && streq(leaf->field, field))
			return leaf;
	return NULL;
}

/* An item that came or went is shown by its most telling field. */
static const char *gist(struct leaves leaves, const char *item)
{
	foreach (leaf, leaves)
		if (streq(leaf->item, item) &&
		    word_in(leaf->field, "value version driver severity"))
			return leaf->value;
	return "";
}

static void compare_leaves(struct leaves before, struct leaves after, struct changes *changes)
{
	foreach (leaf, before) {
		const struct leaf *now = find_leaf(after, leaf->item, leaf->field);

		if (!now && leaf->is_key)
			*list_add(changes) =
				(struct change){ leaf->item, NULL, gist(before, leaf->item), NULL };
		else if (now && !streq(leaf->value, now->value))
			*list_add(changes) =
				(struct change){ leaf->item, leaf->field, leaf->value, now->value };
	}
	foreach (leaf, after)
		if (leaf->is_key && !find_leaf(before, leaf->item, leaf->field))
			*list_add(changes) =
				(struct change){ leaf->item, NULL, NULL, gist(after, leaf->item) };
}

static struct leaves judgements(const struct result *result)
{
	struct leaves leaves = { 0 };

	*list_add(&leaves) =
		(struct leaf){ "verdict", "value", verdict_name(result->verdict), false };
	*list_add(&leaves) = (struct leaf){ "chips", "value",
		                            result->chips == UNSEEN
		                                    ? ""
		                                    : format("%ld x %s", result->chips,
		                                             or_else(result->generation, "none")),
		                            false };
	foreach (finding, result->findings) {
		const char *item = format("finding %s", finding->rule->id);

		*list_add(&leaves) = (struct leaf){ item, "id", finding->rule->id, true };
		*list_add(&leaves) =
			(struct leaf){ item, "severity", severity_name(finding->severity), false };
	}
	return leaves;
}

/* What one side could not see is not a change. */
static struct changes compare(const struct result *before, const struct result *after,
                              struct strings *uncompared)
{
	struct changes changes = { 0 };

	compare_leaves(judgements(before), judgements(after), &changes);
	for (enum section section = 0; section < SEC_COUNT; section++) {
		struct leaves old = { 0 }, new = { 0 };

		if (facts_type.fields[section].traits & VOLATILE)
			continue;
		if (facts_seen(before->facts, section) != facts_seen(after->facts, section))
			strings_add(uncompared, section_name(section));
		if (!facts_seen(before->facts, section) || !facts_seen(after->facts, section))
			continue;
		record_flatten(section_type(section), section_data(before->facts, section), &old);
		record_flatten(section_type(section), section_data(after->facts, section), &new);
		compare_leaves(old, new, &changes);
	}
	return changes;
}

static const char *value_in_words(const struct change *change, const char *value)
{
	if (streq(change->field, "mode") && *value)
		return format("%04lo", (unsigned long)parse_number(value, 10));
	if (word_in(change->field, "vendor device subsystem") && *value)
		return format("%04lx", (unsigned long)parse_number(value, 10));
	return or_else(value, "(none)");
}

static const char *change_in_words(const struct change *change)
{
	if (!change->after)
		return format("%s is gone%s%s", change->item, *change->before ? "; it was " : "",
		              change->before);
	if (!change->before)
		return format("%s is new%s%s", change->item, *change->after ? ": " : "",
		              change->after);
	return format("%s%s%s changed from %s to %s", change->item,
	              streq(change->field, "value") ? "" : ": ",
	              streq(change->field, "value") ? "" : change->field,
	              value_in_words(change, change->before),
	              value_in_words(change, change->after));
}

static int emit_changes(const struct invocation *call, struct changes changes,
                        struct strings uncompared)
{
	cJSON *json = cJSON_CreateObject();
	struct buf out = { 0 };

	json_add_number(json, "schema", SCHEMA_VERSION);
	json_add_bool(json, "same", !changes.len);

	cJSON *list = json_add_array(json, "changes");

	foreach (change, changes) {
		cJSON *item = json_add_object(list, NULL);

		json_add_string(item, "item", change->item);
		json_add_string(item, "field", change->field);
		json_add_string(item, "before", change->before);
		json_add_string(item, "after", change->after);
		add_wrapped(&out, "", 4, text_printable(change_in_words(change)));
	}
	json_add_strings(json, "uncompared", uncompared);
	if (!changes.len)
		buf_add(&out, "Nothing changed.\n");
	if (uncompared.len)
		add_wrapped(&out, "\n", 2,
		            format("Not compared, since only one side saw them: %s.",
		                   str_join(uncompared, ", ")));
	return emit_either(call, buf_text(&out), json, changes.len ? EXIT_PROBLEM : EXIT_OK);
}

static int load(const char *path, struct saved *saved)
{
	const char *fault = saved_from_file(path, saved);

	return fault ? fail("%s is %s.", fs_input_name(path), fault) : 0;
}

/* The host is judged as the saved result was. */
static int load_host(struct invocation *call, const struct saved *before, struct saved *now)
{
	call->criteria.framework = before->criteria.framework;
	call->criteria.scope = before->criteria.scope;
	call->criteria.offline |= before->criteria.offline;
	now->facts = look_at_host(call, SECTIONS_HOST);
	now->criteria = before->criteria;
	now->criteria.pid = call->criteria.pid;
	now->criteria.redacted = false;
	return now->facts ? 0 : EXIT_USAGE;
}

int command_diff(struct invocation *call)
{
	struct strings uncompared = { 0 };
	struct saved before, after;

	if (load(call->operands.items[0], &before) ||
	    (call->operands.len > 1 ? load(call->operands.items[1], &after)
	                            : load_host(call, &before, &after)))
		return EXIT_USAGE;
	/* A name and its stand-in are no difference. */
	call->redact |= before.criteria.redacted || after.criteria.redacted;

	const struct result *old = judge(call, before.facts, before.criteria),
			    *new = judge(call, after.facts, after.criteria);
	struct changes changes = compare(old, new, &uncompared);

	return emit_changes(call, changes, uncompared);
}

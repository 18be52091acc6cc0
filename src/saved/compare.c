/* Compares two results, and puts each change into words. */
#include "saved/compare.h"

#include <string.h>

#include "base/scrub.h"
#include "base/table.h"

static const char *key_of(const char *item, const char *field)
{
	return format("%s\n%s", item, field);
}

static const struct leaf *find_leaf(const struct table *index, const char *item, const char *field)
{
	const char *key = key_of(item, field);

	return table_find(index, key, strlen(key));
}

/* Of two leaves with one name, the first counts, as the first package on Python's path does. */
static struct table index_of(struct leaves leaves)
{
	struct table index = { 0 };

	for (size_t i = leaves.len; i--;)
		table_put(&index, key_of(leaves.items[i].item, leaves.items[i].field),
		          &leaves.items[i]);
	return index;
}

/* Returns the field that best describes an item that was added or removed. */
static const char *gist(const struct table *index, const char *item)
{
	static const char *const fields[] = { "value", "version", "driver", "severity" };

	foreach_array (field, fields)
		if (find_leaf(index, item, *field))
			return find_leaf(index, item, *field)->value;
	return "";
}

static void compare_leaves(struct leaves before, struct leaves after, struct comparison *out)
{
	struct table old = index_of(before), new = index_of(after);

	foreach (leaf, before) {
		const struct leaf *now = find_leaf(&new, leaf->item, leaf->field);

		if (find_leaf(&old, leaf->item, leaf->field) != leaf)
			continue;
		/* Equal masked values prove nothing, because all secrets have the same mask. */
		if (now && streq(leaf->value, now->value) && contains(leaf->value, SECRET_MASK)) {
			strings_add_once(&out->uncompared,
			                 format("the masked part of %s", leaf->item));
			out->incomplete = true;
		}
		if (!now && leaf->is_key)
			*list_add(&out->changes) =
				(struct change){ leaf->item, NULL, gist(&old, leaf->item), NULL };
		else if (now && !streq(leaf->value, now->value))
			*list_add(&out->changes) =
				(struct change){ leaf->item, leaf->field, leaf->value, now->value };
	}
	foreach (leaf, after)
		if (leaf->is_key && find_leaf(&new, leaf->item, leaf->field) == leaf &&
		    !find_leaf(&old, leaf->item, leaf->field))
			*list_add(&out->changes) =
				(struct change){ leaf->item, NULL, NULL, gist(&new, leaf->item) };
}

/* Adds an item that is named by its kind and its name, and has one field. */
static void add_item(struct leaves *leaves, const char *kind, const char *name, const char *field,
                     const char *value)
{
	const char *item = format("%s %s", kind, name);

	*list_add(leaves) = (struct leaf){ item, "name", name, true };
	*list_add(leaves) = (struct leaf){ item, field, value, false };
}

static struct leaves judgements(const struct result *result)
{
	const struct model *model = result->model;
	const char *chips = format("%ld x %s", model->chips, or_else(model->generation, "none"));
	struct leaves leaves = { 0 };

	*list_add(&leaves) =
		(struct leaf){ "verdict", "value", verdict_name(result->verdict), false };
	*list_add(&leaves) =
		(struct leaf){ "chips", "value", model->chips == UNSEEN ? "" : chips, false };
	foreach (finding, result->findings)
		add_item(&leaves, "finding", finding->rule->id, "severity",
		         severity_name(finding->severity));
	return leaves;
}

/*
 * Lists all installed libraries, or only the TPU-related ones that a redacted report keeps. The
 * frameworks' own packages are left out, because they are compared separately.
 */
static struct leaves libraries(const struct facts *facts, bool all)
{
	struct strings pins = all ? facts->python.distributions : (struct strings){ 0 };
	struct leaves leaves = { 0 };

	foreach (installation, facts->python.installations)
		if (!all)
			strings_add(&pins,
			            format("%s==%s", installation->name, installation->version));
	foreach (pin, pins) {
		const char *name = str_until(*pin, "=");

		if (!facts_package(facts, name))
			add_item(&leaves, "package", name, "version",
			         or_else(after_prefix(*pin + strlen(name), "=="), ""));
	}
	return leaves;
}

static void compare_libraries(const struct facts *before, const struct facts *after,
                              struct comparison *out)
{
	bool all = before->python.distributions.len && after->python.distributions.len;

	if (all || (before->python.installations.len && after->python.installations.len))
		compare_leaves(libraries(before, all), libraries(after, all), out);
	if (!all && (before->python.installations.len || after->python.installations.len))
		strings_add(&out->uncompared, "other libraries");
}

static bool was_hidden(const struct facts *facts, enum section section)
{
	return facts_failed(facts, section) || facts->outcomes[section].status == PROBE_DENIED ||
	       facts_gap(facts, section_bit(section));
}

static struct leaves leaves_of(const struct facts *facts, enum section section)
{
	return record_flatten(section_type(section), section_data(facts, section));
}

/* A section that one side could not see is listed as not compared, rather than as changed. */
struct comparison compare_results(const struct result *before, const struct result *after)
{
	const struct facts *old = before->model->facts, *new = after->model->facts;
	struct comparison out = { 0 };

	compare_leaves(judgements(before), judgements(after), &out);
	for (enum section section = 0; section < SEC_COUNT; section++) {
		bool hidden = was_hidden(old, section) || was_hidden(new, section);

		if (facts_type.fields[section].traits & NOT_COMPARED)
			continue;
		out.incomplete |= hidden;
		if (hidden || facts_seen(old, section) != facts_seen(new, section))
			strings_add(&out.uncompared, section_name(section));
		if (facts_seen(old, section) && facts_seen(new, section))
			compare_leaves(leaves_of(old, section), leaves_of(new, section), &out);
	}
	/* The result of `explain` has no facts of a host. */
	out.incomplete |= !before->model->has_host || !after->model->has_host;
	compare_libraries(old, new, &out);
	return out;
}

static const char *value_in_words(const struct change *change, const char *value)
{
	if (streq(change->field, "mode") && *value)
		return format("%04lo", (unsigned long)parse_number(value, 10));
	if (word_in(change->field, "vendor device subsystem") && *value)
		return format("%04lx", (unsigned long)parse_number(value, 10));
	return or_else(value, "(none)");
}

const char *change_in_words(const struct change *change)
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

/* Creates, copies and queries the facts and the outcomes of their probes. */
#include "facts/facts.h"

#include <errno.h>

struct facts *facts_new(void)
{
	struct facts *facts = pool_alloc(sizeof(*facts));

	record_reset(&facts_type, facts);
	foreach_array (outcome, facts->outcomes)
		outcome->reason = "";
	return facts;
}

struct criteria criteria_default(void)
{
	struct criteria criteria;

	record_reset(&criteria_type, &criteria);
	return criteria;
}

struct criteria *criteria_copy(const struct criteria *criteria)
{
	struct criteria *copy = pool_alloc(sizeof(*copy));

	*copy = *criteria;
	record_detach(&criteria_type, copy);
	return copy;
}

const char *section_name(enum section section)
{
	return facts_type.fields[section].name;
}

const struct record_type *section_type(enum section section)
{
	return facts_type.fields[section].record;
}

void *section_data(const struct facts *facts, enum section section)
{
	return (char *)facts + facts_type.fields[section].offset;
}

void section_fail(struct facts *facts, enum section section, enum probe_status status,
                  const char *reason)
{
	facts->outcomes[section] = (struct outcome){ .status = status, .reason = reason };
	record_reset(section_type(section), section_data(facts, section));
}

bool facts_seen(const struct facts *facts, enum section section)
{
	enum probe_status status = facts->outcomes[section].status;

	return status == PROBE_OK || status == PROBE_ABSENT;
}

bool facts_failed(const struct facts *facts, enum section section)
{
	enum probe_status status = facts->outcomes[section].status;

	return status == PROBE_TIMEOUT || status == PROBE_ERROR;
}

const char *facts_unseen_reason(const struct facts *facts, section_set sections)
{
	for (enum section section = 0; section < SEC_COUNT; section++) {
		const struct outcome *outcome = &facts->outcomes[section];

		if (!(sections & section_bit(section)) || facts_seen(facts, section))
			continue;
		if (facts_failed(facts, section))
			return format("the %s probe %s: %s", section_name(section),
			              outcome->status == PROBE_TIMEOUT ? "stalled" : "failed",
			              outcome->reason);
		return or_else(outcome->reason,
		               format("the %s probe did not run", section_name(section)));
	}
	return NULL;
}

const char *facts_gap(const struct facts *facts, section_set sections)
{
	for (enum section section = 0; section < SEC_COUNT; section++)
		foreach (gap, facts->outcomes[section].gaps)
			if (gap->matters && sections & section_bit(section))
				return gap->reason;
	return NULL;
}

bool facts_incomplete(const struct facts *facts)
{
	for (enum section section = 0; section < SEC_COUNT; section++)
		if (facts_failed(facts, section) || facts_gap(facts, section_bit(section)))
			return true;
	return false;
}

struct facts *facts_copy(const struct facts *facts)
{
	struct facts *copy = pool_alloc(sizeof(*copy));

	*copy = *facts;
	record_detach(&facts_type, copy);
	foreach_array (outcome, copy->outcomes)
		record_detach(&outcome_type, outcome);
	return copy;
}

void facts_rewrite(struct facts *facts, rewrite_fn *rewrite, void *context)
{
	record_rewrite(&facts_type, facts, rewrite, context);
	foreach_array (outcome, facts->outcomes)
		record_rewrite(&outcome_type, outcome, rewrite, context);
}

const struct variable *facts_find_variable(const struct facts *facts, const char *name)
{
	foreach (variable, facts->subject.variables)
		if (streq(variable->name, name))
			return variable;
	return NULL;
}

const char *facts_variable(const struct facts *facts, const char *name)
{
	const struct variable *variable = facts_find_variable(facts, name);

	return variable ? variable->value : NULL;
}

const struct package *facts_package(const struct facts *facts, const char *name)
{
	foreach (package, facts->python.packages)
		if (streq(package->name, name))
			return package;
	return NULL;
}

const struct node *facts_node(const struct facts *facts, const char *path)
{
	foreach (node, facts->nodes.nodes)
		if (streq(node->path, path))
			return node;
	return NULL;
}

const struct command *facts_command(const struct facts *facts, long pid)
{
	foreach (command, facts->commands.commands)
		if (command->pid == pid)
			return command;
	return NULL;
}

struct process *processes_find(struct processes processes, long pid)
{
	foreach (process, processes)
		if (process->pid == pid)
			return process;
	return NULL;
}

cJSON *outcome_to_json(const struct facts *facts, enum section section)
{
	cJSON *json = record_to_json(&outcome_type, &facts->outcomes[section]);

	json_add_string(json, "name", section_name(section));
	if (!*facts->outcomes[section].reason)
		cJSON_DeleteItemFromObjectCaseSensitive(json, "reason");
	if (!facts->outcomes[section].gaps.len)
		cJSON_DeleteItemFromObjectCaseSensitive(json, "gaps");
	return json;
}

int outcome_from_json(struct facts *facts, const cJSON *json)
{
	const char *name = json_string(json_get(json, "name")), *fault;
	struct outcome outcome;

	if (!name || record_from_json(&outcome_type, &outcome, json, &fault) < 0)
		return -EINVAL;
	outcome.ms = outcome.ms > 0 && outcome.ms < 1e9 ? outcome.ms : 0;
	for (enum section section = 0; section < SEC_COUNT; section++) {
		if (streq(name, section_name(section))) {
			facts->outcomes[section] = outcome;
			return (int)section;
		}
	}
	return -ENOENT;
}

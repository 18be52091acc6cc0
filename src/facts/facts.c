#include "facts/facts.h"

#include <errno.h>

#include "base/secrets.h"

static const char *const status_names[PROBE_STATUS_COUNT] = {
	[PROBE_NOT_RUN] = "not run", [PROBE_OK] = "ok",           [PROBE_ABSENT] = "absent",
	[PROBE_DENIED] = "denied",   [PROBE_TIMEOUT] = "timeout", [PROBE_ERROR] = "error",
};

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
	criteria.scope = "all";
	criteria.fail_on = "error";
	return criteria;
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

const char *probe_status_name(enum probe_status status)
{
	return status_names[status];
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

const char *facts_unseen_reason(const struct facts *facts, unsigned sections)
{
	for (enum section section = 0; section < SEC_COUNT; section++) {
		const struct outcome *outcome = &facts->outcomes[section];

		if (!(sections & 1U << section) || facts_seen(facts, section))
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

static const char *mask(const char *text, unsigned traits, void *context)
{
	(void)context;
	/* A requirement is a token, but can hold a URL with a login. */
	return traits & TOKEN && !contains(text, "://") ? text : secrets_mask(text);
}

void facts_mask_secrets(struct facts *facts, struct criteria *criteria)
{
	record_rewrite(&facts_type, facts, mask, NULL);
	record_rewrite(&criteria_type, criteria, mask, NULL);
	foreach_array (outcome, facts->outcomes)
		outcome->reason = secrets_mask(outcome->reason);
}

const char *facts_variable(const struct facts *facts, const char *name)
{
	foreach (variable, facts->subject.variables)
		if (streq(variable->name, name))
			return variable->value;
	return NULL;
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

cJSON *outcome_to_json(const struct facts *facts, enum section section)
{
	const struct outcome *outcome = &facts->outcomes[section];
	cJSON *json = cJSON_CreateObject();

	json_add_string(json, "name", section_name(section));
	json_add_string(json, "status", probe_status_name(outcome->status));
	json_add(json, "ms", cJSON_CreateNumber((double)(long)(outcome->ms * 100 + 0.5) / 100));
	if (*outcome->reason)
		json_add_string(json, "reason", outcome->reason);
	return json;
}

int outcome_from_json(struct facts *facts, const cJSON *json)
{
	const char *name = json_string(json_get(json, "name"));
	const char *status = json_string(json_get(json, "status"));
	const cJSON *ms = json_get(json, "ms");
	struct outcome outcome = { .reason = or_else(json_string(json_get(json, "reason")), "") };

	while (outcome.status < PROBE_STATUS_COUNT && !streq(status, status_names[outcome.status]))
		outcome.status++;
	if (!name || outcome.status == PROBE_STATUS_COUNT)
		return -EINVAL;
	if (ms && ms->valuedouble > 0 && ms->valuedouble < 1e9)
		outcome.ms = ms->valuedouble;
	for (enum section section = 0; section < SEC_COUNT; section++) {
		if (streq(name, section_name(section))) {
			facts->outcomes[section] = outcome;
			return (int)section;
		}
	}
	return -ENOENT;
}

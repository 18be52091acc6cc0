#include "rules/catalogue.h"

#include <stdint.h>

static const struct rule_group *const groups[] = {
	&remote_rules,  &hardware_rules, &driver_rules,    &node_rules,     &import_rules,
	&libtpu_rules,  &release_rules,  &framework_rules, &backend_rules,  &topology_rules,
	&flag_rules,    &network_rules,  &holder_rules,    &lockfile_rules, &limit_rules,
	&program_rules, &slice_rules,    &symptom_rules,
};

const struct rule *rule_at(size_t index)
{
	foreach_array (group, groups) {
		if (index < (*group)->count)
			return &(*group)->rules[index];
		index -= (*group)->count;
	}
	return NULL;
}

static const struct rule_group *locate(const struct rule *rule, size_t *index)
{
	*index = 0;
	foreach_array (group, groups) {
		size_t offset = ((uintptr_t)rule - (uintptr_t)(*group)->rules) / sizeof(*rule);

		if (offset < (*group)->count) {
			*index += offset;
			return *group;
		}
		*index += (*group)->count;
	}
	return &symptom_rules;
}

size_t rule_index(const struct rule *rule)
{
	size_t index;

	locate(rule, &index);
	return index;
}

enum area rule_area(const struct rule *rule)
{
	size_t index;

	return locate(rule, &index)->area;
}

const struct rule *rule_find(const char *id)
{
	foreach_rule (rule)
		if (streq(rule->id, id))
			return rule;
	return NULL;
}

struct strings rule_ids(void)
{
	struct strings ids = { 0 };

	foreach_rule (rule)
		strings_add(&ids, rule->id);
	return ids;
}

const char *area_name(enum area area)
{
	static const char *const names[AREA_COUNT] = {
		"hardware", "driver", "device nodes", "frameworks", "environment",
		"holders",  "limits", "program",      "slice",      "symptoms",
	};

	return names[area];
}

const char *severity_name(enum severity severity)
{
	static const char *const names[] = { "none", "info", "warning", "error" };

	return names[severity];
}

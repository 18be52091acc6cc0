#include "rules/catalogue.h"

/* Each file of rules ends with such a list. */
extern const struct rule *const api_rules[];
extern const struct rule *const cluster_rules[];
extern const struct rule *const install_rules[];
extern const struct rule *const remote_rules[];
extern const struct rule *const hardware_rules[];
extern const struct rule *const driver_rules[];
extern const struct rule *const node_rules[];
extern const struct rule *const import_rules[];
extern const struct rule *const libtpu_rules[];
extern const struct rule *const release_rules[];
extern const struct rule *const framework_rules[];
extern const struct rule *const shadow_rules[];
extern const struct rule *const skew_rules[];
extern const struct rule *const backend_rules[];
extern const struct rule *const topology_rules[];
extern const struct rule *const flag_rules[];
extern const struct rule *const network_rules[];
extern const struct rule *const holder_rules[];
extern const struct rule *const lockfile_rules[];
extern const struct rule *const limit_rules[];
extern const struct rule *const program_rules[];
extern const struct rule *const memory_rules[];
extern const struct rule *const mesh_rules[];
extern const struct rule *const compiler_rules[];
extern const struct rule *const storage_rules[];
extern const struct rule *const waiting_rules[];
extern const struct rule *const chip_rules[];
extern const struct rule *const ending_rules[];
extern const struct rule *const hang_rules[];
extern const struct rule *const member_rules[];
extern const struct rule *const roster_rules[];
extern const struct rule *const job_rules[];
extern const struct rule *const drift_rules[];
extern const struct rule *const symptom_rules[];
extern const struct rule *const noise_rules[];

static const struct rule *const *const groups[] = {
	api_rules,       cluster_rules, install_rules, remote_rules,   hardware_rules,
	driver_rules,    node_rules,    import_rules,  libtpu_rules,   release_rules,
	framework_rules, shadow_rules,  skew_rules,    backend_rules,  topology_rules,
	flag_rules,      network_rules, holder_rules,  lockfile_rules, limit_rules,
	program_rules,   memory_rules,  mesh_rules,    compiler_rules, storage_rules,
	waiting_rules,   chip_rules,    ending_rules,  hang_rules,     member_rules,
	roster_rules,    job_rules,     drift_rules,   symptom_rules,  noise_rules,
};

static struct LIST_OF(const struct rule *) rules;
static struct messages messages;

static void gather_once(void)
{
	static struct pool for_ever;

	if (rules.len)
		return;

	struct pool *outer = pool_use(&for_ever);

	foreach_array (group, groups) {
		for (const struct rule *const *rule = *group; *rule; rule++) {
			*list_add(&rules) = *rule;
			foreach (message, (*rule)->messages)
				*list_add(&messages) = message;
		}
	}
	*list_add(&rules) = NULL;
	pool_use(outer);
}

const struct rule *const *catalogue(void)
{
	gather_once();
	return rules.items;
}

struct messages catalogue_messages(void)
{
	gather_once();
	return messages;
}

size_t rule_index(const struct rule *rule)
{
	size_t index = 0;

	while (catalogue()[index] != rule)
		index++;
	return index;
}

const struct rule *rule_find(const char *id)
{
	foreach_rule (rule)
		if (streq(rule->id, id))
			return rule;
	return NULL;
}

const struct message *message_find(const char *id, const struct rule **rule)
{
	foreach_rule (owner) {
		foreach (message, owner->messages) {
			*rule = owner;
			if (streq(message->id, id))
				return message;
		}
	}
	return NULL;
}

struct strings rule_ids(void)
{
	struct strings ids = { 0 };

	foreach_rule (rule)
		strings_add(&ids, rule->id);
	return ids;
}

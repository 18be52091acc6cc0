/* All rules, in start-up order: of several independent errors, the first is the diagnosis. */
#pragma once

#include "rules/rule.h"

extern const struct rule_group remote_rules, hardware_rules, driver_rules, node_rules, import_rules,
	libtpu_rules, release_rules, framework_rules, backend_rules, topology_rules, flag_rules,
	network_rules, holder_rules, lockfile_rules, limit_rules, program_rules, slice_rules,
	symptom_rules;

/* NULL past the last. */
const struct rule *rule_at(size_t index);

#define foreach_rule(rule)                                                                         \
	for (const struct rule *rule = rule_at(0); rule; rule = rule_at(rule_index(rule) + 1))

size_t rule_index(const struct rule *rule);
enum area rule_area(const struct rule *rule);
const struct rule *rule_find(const char *id);
struct strings rule_ids(void);
const char *area_name(enum area area);
const char *severity_name(enum severity severity);

/* What tells a candidate from the others, or NULL. */
const char *candidate_sign(const char *rule_id);

/* All rules, in start-up order: of several independent errors, the first is the diagnosis. */
#pragma once

#include "finding/rule.h"

/* These two are compiled from the .rules files. */
extern const struct all_rules LIST_OF(const struct rule) all_rules;
extern const struct all_messages LIST_OF(const struct message) all_messages;

#define foreach_rule(item) foreach (item, all_rules)

struct messages catalogue_messages(void);
/* Each returns NULL for an unknown ID. */
const struct rule *rule_find(const char *id);
const struct message *message_find(const char *id, const struct rule **rule);
struct strings rule_ids(void);

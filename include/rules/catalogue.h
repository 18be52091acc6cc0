/* Declares the catalogue of all rules and messages, and the ways to look one up. */
#pragma once

#include "finding/rule.h"

/*
 * These two are compiled from the .rules files. The rules are in the order of start-up, so the
 * first of several independent errors is the diagnosis.
 */
extern const struct all_rules LIST_OF(const struct rule) all_rules;
extern const struct all_messages LIST_OF(const struct message) all_messages;

#define foreach_rule(item) foreach (item, all_rules)

struct messages catalogue_messages(void);
/* Each returns NULL for an unknown ID. */
const struct rule *rule_find(const char *id);
const struct message *message_find(const char *id, const struct rule **rule);
struct strings rule_ids(void);

/* Finds rules and messages in the compiled tables. */
#include "rules/catalogue.h"

struct messages catalogue_messages(void)
{
	return (struct messages){ all_messages.items, all_messages.len };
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

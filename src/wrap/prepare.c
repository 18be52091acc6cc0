/* Prepares a command's start, and tells which faults of the host the command may avoid. */
#include "wrap/prepare.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/fs.h"

void protect_operands(struct strings argv)
{
	foreach (word, argv) {
		struct stat status;

		if (fs_stat(*word, &status) == 0 && S_ISREG(status.st_mode))
			close(fs_open_input(*word));
	}
}

/* The settings go behind those of the command's own `env`, which would otherwise replace them. */
void pass_settings(struct strings *argv, struct outlook *outlook, struct strings settings)
{
	struct strings head = { argv->items, outlook->behind_env };

	list_detach(&head);
	foreach (setting, settings) {
		putenv(str_copy(*setting));
		if (!strings_contain(head, str_until(*setting, "="))) /* `env -u` names it. */
			strings_add(&head, *setting);
	}
	if (outlook->behind_env) {
		strings_extend(&head, strings_after(*argv, outlook->behind_env));
		*argv = head;
	}
	*outlook = command_outlook(*argv);
}

/* A script or a launcher can set variables and limits, and so choose other chips too. */
bool command_may_avoid(const struct result *result, const struct outlook *outlook)
{
	const struct rule *rule = result->diagnosis->rule;

	if (outlook->is_followed)
		return false;
	/* A claimed chip is not open yet, so a command that wants every chip would take it away. */
	if (rule->traits & MEANS_CHIPS_TAKEN)
		return free_chips(result->model).len &&
		       !result->model->facts->holders.claimed_chips.len;
	return rule->area == AREA_ENVIRONMENT || rule->area == AREA_LIMITS ||
	       rule->traits & NEEDS_VARIABLES ||
	       (outlook->changes_user && (rule->area == AREA_NODES || rule->area == AREA_HOLDERS));
}

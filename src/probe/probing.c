/* Lets a probe record what it could not see, and why. */
#include "base/fs.h"
#include "probe/probe.h"

enum probe_status probe_end(struct probing *run, enum probe_status status, const char *reason, ...)
{
	va_list args;

	va_start(args, reason);
	run->outcome->reason = vformat(reason, args);
	va_end(args);
	return status;
}

void probe_gap(struct probing *run, enum item_weight weight, const char *reason)
{
	enum { GAPS_MAX = 16 };
	struct outcome *outcome = run->outcome;

	if (outcome->gaps.len < GAPS_MAX)
		*list_add(&outcome->gaps) = (struct gap){ reason, weight == ITEM_MATTERS };
	else if (weight == ITEM_MATTERS)
		outcome->gaps.items[GAPS_MAX - 1] = (struct gap){ reason, true };
}

void item_begin(struct probing *run)
{
	run->trouble = or_else(run->trouble, fs_take_trouble());
}

bool item_failed(struct probing *run, enum item_weight weight)
{
	const char *trouble = fs_take_trouble();

	if (trouble)
		probe_gap(run, weight, trouble);
	return trouble != NULL;
}

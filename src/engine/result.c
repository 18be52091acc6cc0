/* Answers questions about a result, such as whether a finding fails the check. */
#include "engine/result.h"

#include "base/exit.h"

const struct finding *finding_of(struct findings findings, const struct rule *rule)
{
	foreach (finding, findings)
		if (finding->rule == rule)
			return finding;
	return NULL;
}

const struct finding *finding_with(const struct result *result, enum rule_trait trait,
                                   enum severity at_least)
{
	foreach (finding, result->findings)
		if (finding->rule->traits & trait && finding->severity >= at_least)
			return finding;
	return NULL;
}

bool finding_fails(const struct result *result, const struct finding *finding)
{
	const struct criteria *criteria = result->model->criteria;
	/* `wait` counts warnings too: a lock that stops only one of two frameworks is a warning. */
	bool strict = criteria->fail_on == FAIL_ON_WARNING || criteria->awaiting;

	return !finding->ignored && finding->severity >= (strict ? SEV_WARNING : SEV_ERROR);
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = { "ok", "problem", "unknown" };

	return names[verdict];
}

int verdict_exit_code(enum verdict verdict)
{
	static const int codes[] = { EXIT_OK, EXIT_PROBLEM, EXIT_UNKNOWN };

	return codes[verdict];
}

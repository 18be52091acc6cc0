/* Finds out whether a change of packages has broken another framework on the same host. */
#include "engine/result.h"

static const struct result *judge_for(const struct facts *facts, unsigned framework)
{
	struct criteria criteria = criteria_default();

	criteria.framework = framework;
	return diagnose(facts, &criteria);
}

static bool has_package_error(const struct result *result)
{
	foreach (finding, result->findings)
		if (finding->rule->area == AREA_FRAMEWORKS && finding->severity == SEV_ERROR)
			return true;
	return false;
}

static const struct finding *new_package_fault(const struct result *before,
                                               const struct result *after)
{
	foreach (finding, after->findings) {
		const struct finding *old = finding_of(before->findings, finding->rule);

		if (finding->rule->area == AREA_FRAMEWORKS && finding->severity >= SEV_WARNING &&
		    !(finding->rule->traits & FOLLOWS_ANY_INSTALL) &&
		    (!old || !streq(str_join(old->evidence, ""), str_join(finding->evidence, ""))))
			return finding;
	}
	return NULL;
}

const char *harm_between(const struct result *before, const struct facts *after,
                         const struct finding *repaired)
{
	const struct model *m = before->model;
	unsigned others = m->installed & ~(m->wanted | repaired->stopped);

	/* A new environment leaves the old one alone, and some repairs are for every framework. */
	if (!streq(m->facts->python.prefix, after->python.prefix) ||
	    !(m->wanted | repaired->stopped))
		return NULL;
	if (repaired->rule->traits & GIVES_UP_TENSORFLOW)
		others &= ~(unsigned)FW_TENSORFLOW;
	foreach_framework (framework, others) {
		const struct result *old = judge_for(m->facts, framework);
		const struct finding *fault = new_package_fault(old, judge_for(after, framework));

		if (fault && !has_package_error(old))
			return format("the change would harm %s, which works here: %s Give each "
			              "framework an environment of its own",
			              framework_titles(framework), fault->evidence.items[0]);
	}
	return NULL;
}

/* Adjusts the advice on a quota error when the project has no such quota at all. */
#include "finding/finding.h"
#include "knowledge.h"

void advise_no_quota(UNUSED const struct model *m, struct finding *f)
{
	if (word_in(log_value(f, "limit"), "0 0.0"))
		fix_summary(
			f,
			"The project has no quota of this kind there, so deleting TPUs would not "
			"help. Ask for some under IAM & Admin > Quotas, or use a zone and type for "
			"which you have some. Spot and on-demand TPUs have separate quotas.");
}

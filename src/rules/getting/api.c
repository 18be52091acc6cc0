/* Fits the advice to the kind of quota that ran out, and to each reason of the autoscaler. */
#include "finding/finding.h"
#include "knowledge.h"

/* GKE's node pools and TPU machine types use Compute Engine's quota, and not the TPU API's. */
static bool is_compute_quota(const struct finding *f)
{
	return !log_mentions(f, "ForTPUAPI") &&
	       (log_shows(f, MESSAGE_QUOTA_EXCEEDED) || log_shows(f, MESSAGE_QUOTA_INSUFFICIENT) ||
	        log_shows(f, MESSAGE_QUOTA_AUTOSCALER) || log_shows(f, MESSAGE_QUOTA_GCE));
}

void advise_no_quota(UNUSED const struct model *m, struct finding *f)
{
	if (word_in(log_value(f, "limit"), "0 0.0"))
		fix_summary(
			f,
			"The project has no quota of this kind there, so deleting TPUs would not "
			"help. Ask for some under IAM & Admin > Quotas, or use a %s and type for "
			"which you have some. Spot and on-demand TPUs have separate quotas.",
			is_compute_quota(f) ? "region" : "zone");
	if (!is_compute_quota(f))
		return;
	fix_summary(f, "Delete node pools and instances that you no longer use in that region, or "
	               "ask for more under IAM & Admin > Quotas.");
	fix_note(f, "This is a quota of Compute Engine, which counts for each region. Disks and "
	            "addresses have quotas there too, and Spot TPUs have their own.");
}

void advise_each_reason(UNUSED const struct model *m, struct finding *f)
{
	if (!log_mentions(f, "trigger scale-up"))
		return;
	foreach (c, f->citations)
		if (c->message->fix && !contains(c->message->fix, "{") &&
		    !streq(c->message->fix, f->fix.summary))
			fix_note(f, "%s", c->message->fix);
	if (log_mentions(f, ", "))
		fix_note(f, "Each reason in the autoscaler's list is about different node pools. "
		            "Only the one for the TPU's pool matters.");
}

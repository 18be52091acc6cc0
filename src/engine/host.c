/* Runs each rule's check of the host, unless the rule does not apply or its facts are missing. */
#include "engine/stages.h"

static const char *why_irrelevant(const struct model *m, const struct rule *rule)
{
	bool node_only = m->criteria->scope == SCOPE_NODE;

	if (m->criteria->watching && !(rule->traits & BEARS_ON_A_JOB))
		return "`check` judges this";
	if (node_only && !(rule->traits & IN_NODE_SCOPE))
		return "outside --scope node";
	if (!(rule->traits & NEEDS_LOCAL_TPU))
		return NULL;
	if (!m->tpu.chips && facts_seen(m->facts, SEC_PCI))
		return "there is no local TPU";
	return !node_only && m->pathways_client ? "the TPU is remote" : NULL;
}

static bool was_denied(const struct facts *facts, section_set sections)
{
	for (enum section section = 0; section < SEC_COUNT; section++)
		if (sections & section_bit(section) &&
		    facts->outcomes[section].status == PROBE_DENIED)
			return true;
	return false;
}

static struct skip reason_to_skip(const struct model *m, const struct rule *rule)
{
	section_set needs = rule->needs | rule->needs_whole |
	                    (rule->traits & NEEDS_LOCAL_TPU ? SECTION(PCI) : 0) |
	                    (rule->traits & NEEDS_VARIABLES ? SECTION(SUBJECT) : 0);
	const char *reason = why_irrelevant(m, rule);

	if (reason)
		return (struct skip){ reason, .unseen = false };
	reason = or_else(facts_unseen_reason(m->facts, needs),
	                 facts_gap(m->facts, rule->needs_whole));
	/* Facts count as unseen only if a probe failed, not if it was left out, as by --offline. */
	if (reason)
		return (struct skip){ reason,
			              facts_incomplete(m->facts) || was_denied(m->facts, needs) };
	if (rule->traits & NEEDS_VARIABLES && !m->facts->subject.variables_seen)
		reason = m->facts->subject.source == SUBJECT_SUDO
		                 ? "sudo hid the caller's variables"
		                 : "the variables were not seen";
	return (struct skip){ reason, .unseen = true };
}

/* A framework's fault is an error if that framework is wanted, or if no other would start. */
static void weigh_framework_faults(struct result *r)
{
	const struct model *m = r->model;

	foreach (f, r->findings)
		f->stopped = with_dependants(f->stopped, m->installed);
	foreach (f, r->findings)
		if (!strings_contain(m->criteria->ignore, f->rule->id))
			r->stopped |= f->stopped;
	foreach (f, r->findings) {
		unsigned still_starting = m->installed & ~(r->stopped | f->stopped);

		if (f->stopped && (m->wanted ? f->stopped & m->wanted : !still_starting))
			f->severity = SEV_ERROR;
	}
}

/* A check's fix counts only if it raises its finding. The rule's own summary is the default. */
void check_host(struct result *r)
{
	foreach (f, r->findings) {
		if (!f->rule->check[ON_HOST])
			continue;
		f->skip = reason_to_skip(r->model, f->rule);
		if (!f->skip.reason)
			run_check(r, f, ON_HOST);
		f->on_host = is_raised(f);
		if (!f->on_host)
			f->fix = (struct fix){ 0 };
		else if (f->severity > SEV_INFO)
			f->fix.summary = or_else(f->fix.summary, f->rule->advice);
	}
	weigh_framework_faults(r);
}

/* A list of versions may be of another environment than the run's, so the run's own story outweighs
 * it. */
void check_pasted_versions(struct result *r)
{
	const struct model *m = r->model;
	const struct log_facts *log = &m->facts->log;
	bool may_fail = !log->has_finish && !log->stop.had_progress && (!m->ending || m->skew.form);

	foreach (f, r->findings) {
		if (!(f->rule->traits & JUDGES_VERSIONS) || is_raised(f) ||
		    !run_check(r, f, ON_HOST)) {
			f->fix = is_raised(f) ? f->fix : (struct fix){ 0 };
			continue;
		}
		f->fix.summary = or_else(f->fix.summary, f->rule->advice);
		add_evidence(f, "Those versions are from the list in the text.");
		f->severity = f->stopped && may_fail ? SEV_ERROR : f->severity;
	}
}

/* Writes the conclusion, and the notes on what was not seen and on whom the check was for. */
#include "engine/stages.h"

enum { GAPS_SHOWN = 3 };

static void note_unseen(struct result *r)
{
	const struct facts *facts = r->model->facts;

	for (enum section section = 0; section < SEC_COUNT; section++) {
		const struct outcome *outcome = &facts->outcomes[section];
		size_t shown = 0;

		if (facts_failed(facts, section) ||
		    (section == SEC_PYTHON && outcome->status == PROBE_DENIED))
			NOTE(r, "Not seen: %s.", facts_unseen_reason(facts, section_bit(section)));
		foreach (gap, outcome->gaps)
			if (gap->matters && shown++ < GAPS_SHOWN)
				NOTE(r, "Not seen: %s.", gap->reason);
	}
}

/* Lists the rules that could not run, so that "No error found" is not read as "all was checked". */
static void note_unchecked(struct result *r)
{
	foreach (first, r->skipped) {
		struct strings ids = { 0 };

		foreach (f, r->skipped)
			if ((f->skip.unseen ||
			     strings_contain(r->model->criteria->only, f->rule->id)) &&
			    streq(f->skip.reason, first->skip.reason))
				strings_add(&ids, f->rule->id);
		if (ids.len && !contains(str_join(r->notes, "\n"), first->skip.reason))
			NOTE(r, "Not checked: %s, because %s.", words_list(ids, "and"),
			     first->skip.reason);
	}
	if (r->model->holding.root_would_see_more)
		NOTE(r, "Without root, other users' processes were not inspected.");
}

static void note_subject(struct result *r)
{
	const struct subject_facts *subject = &r->model->facts->subject;

	if (subject->source == SUBJECT_SUDO)
		NOTE(r, "This check is for %s, who ran sudo%s.", subject->user,
		     subject->variables_seen ? "" : ", and whose variables could not be seen");
	if (subject->source == SUBJECT_PID)
		NOTE(r, "This check is for PID %ld of %s, with the variables that it started with.",
		     subject->pid, subject->user);
	else if (subject->source != SUBJECT_UNSEEN && !r->model->criteria->watching &&
	         streq(r->model->criteria->pid, PID_OF_HOLDER))
		NOTE(r,
		     "No process was seen to hold the chips, so your own environment was checked.");
}

/* Names the ignored causes of the run's errors, to end a sentence such as "The run failed". */
static const char *ignored_causes(const struct result *r)
{
	/* `run` exits with its command's status, whatever the verdict. */
	bool wrapped = r->model->criteria->launching && !r->model->has_trial;
	struct strings ids = { 0 };

	foreach (f, r->findings)
		if (f->in_run && is_error(f) && f->ignored)
			strings_add_once(&ids, f->caused_by ? f->caused_by->id : f->rule->id);
	if (!ids.len)
		return ", for a reason that was ignored.";
	return format(" with %s. The %s because you gave --ignore %s.", words_list(ids, "and"),
	              wrapped ? "verdict is ok" : "exit status is 0", str_join(ids, ","));
}

static void conclude_trial(struct result *r, const struct trial_facts *trial)
{
	if (!is_empty(trial->unfinished))
		NOTE(r, "Not every library was tried, because importing %s did not end in time.",
		     trial->unfinished);
	else if (trial->outcome == TRIAL_COMPUTED && r->model->wanted & FW_TORCH_TPU)
		NOTE(r, "TorchTPU gives a process one device, so no other was tried.");
	else if (trial->imported.len && !trial->broken.len)
		NOTE(r, "The libraries that need jax could be imported: %s.",
		     words_count((long)trial->imported.len, "module"));
	if (trial->outcome == TRIAL_DECLINED)
		NOTE(r, "Nothing was started, because %s.", trial->detail);
	else if (trial->outcome == TRIAL_COMPUTED)
		NOTE(r, "Verified: %s computed correctly on %s.",
		     framework_titles(trial->framework),
		     trial->devices == UNSEEN ? "the TPU"
		                              : words_count(trial->devices, "TPU device"));
	else if (!r->diagnosis)
		r->conclusion = format("The framework failed to start%s", ignored_causes(r));
}

static const char *unexplained_ending(const struct ending *ending)
{
	if (ending->kind == ENDING_ERROR_LINE)
		return "tpudoctor does not recognise this error. It may have ended the run.";
	if (ending->kind == ENDING_CUT_OFF)
		return "The run failed, and the log stops before the traceback's last line, which "
		       "names the error.";
	if (ending->kind == ENDING_STATUS || ending->echo)
		return "The run failed, and this log does not say why. If it has child processes "
		       "or other workers, read their logs.";
	if (ending_is_ordinary_bug(ending))
		return "The run failed in your own code, with what looks like an ordinary bug "
		       "rather than a TPU fault.";
	return "The run failed, and tpudoctor does not recognise the error.";
}

static const char *conclusion(const struct result *r)
{
	const struct model *m = r->model;

	if (r->verdict == VERDICT_OK && m->ending)
		return format("The run failed%s", ignored_causes(r));
	if (r->verdict == VERDICT_OK && m->has_log)
		return m->has_host ? "No error found on the host, and the log shows that the run "
		                     "finished."
		                   : "The log shows that the run finished.";
	if (r->verdict == VERDICT_OK && m->tpu.chips && facts_seen(m->facts, SEC_PYTHON) &&
	    !m->installed)
		return "The TPU is ready, but this Python has no framework for it yet. Install or "
		       "activate one, as shown above.";
	if (r->verdict == VERDICT_OK && !m->tpu.chips)
		return "No error found.";
	if (r->verdict == VERDICT_OK)
		return "No error found. To try the framework on the chips, run `tpudoctor verify`.";
	if (m->ending && r->next.owner != OWNER_UNKNOWN && !m->ending->in_own_code)
		return "The run failed, and no rule names the cause.";
	if (m->facts->log.ending.kind)
		return unexplained_ending(&m->facts->log.ending);
	if (r->has_doubt)
		return "The log warns of a fault, and does not show whether the run recovered from "
		       "it.";
	if (is_only_a_list(m))
		return "No known conflict is among the versions in this list, but numbers alone "
		       "cannot show that libraries fit.";
	if (m->has_log && !log_proves_finish(&m->facts->log))
		return unproven_finish(&m->facts->log);
	return "No error found, but not everything could be seen.";
}

void write_notes(struct result *r)
{
	note_unseen(r);
	note_subject(r);
	if (r->model->has_log && !r->model->has_trial)
		note_story(r, &r->model->facts->log);
	if (r->model->criteria->watching)
		return;
	if (!r->diagnosis)
		note_unchecked(r);
	if (r->model->has_trial)
		conclude_trial(r, &r->model->facts->trial);
	else if (!r->diagnosis)
		r->conclusion = conclusion(r);
}

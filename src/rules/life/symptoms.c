/* Checks for failures that have several possible causes, and lists those causes. */
#include <signal.h>

#include "finding/advice.h"
#include "knowledge.h"
#include "model/death.h"

#define CAUSES_OF_CRASHES RULE_LIBTPU_MISMATCH " " RULE_TENSORFLOW_CONFLICT " " RULE_PRELOAD_BROKEN

void advise_fallback(const struct model *m, struct finding *f)
{
	advise_check(m, f);
	if (m->relevant & FW_JAX)
		fix_note(f, "With JAX_PLATFORMS=tpu, JAX raises the real error in place of falling "
		            "back.");
}

void check_platform(const struct model *m, struct finding *f)
{
	if (m->facts->trial.outcome != TRIAL_FELL_BACK)
		return;
	raise_finding(f, SEV_ERROR, "The framework started on %s, and not on the TPU.",
	              m->facts->trial.detail);
	suggest_candidates(f, RULE_LIBTPU_MISSING
	                   " " RULE_TPU_BUSY " " RULE_HOLDER_HIDDEN " " RULE_LOCKFILE_UNOPENABLE
	                   " " RULE_DRIVER_NOT_BOUND " " RULE_TENSORFLOW_CONFLICT
	                   " " RULE_LIBTPU_PATH_INVALID " " RULE_NO_TPU " " RULE_GPU_CPU_JAXLIB
	                   " " RULE_TPU_NODE_SETUP " " RULE_PLATFORM_FORCED_CPU);
}

void advise_failure(const struct model *m, struct finding *f)
{
	advise_check(m, f);
	if (log_mentions(f, "set JAX_PLATFORMS="))
		fix_note(f, "JAX_PLATFORMS='', which the message suggests, would only hide the "
		            "fault and run on the CPU.");
}

void check_start(const struct model *m, struct finding *f)
{
	const struct trial_facts *trial = &m->facts->trial;

	if (trial->outcome == TRIAL_EXITED)
		raise_finding(f, SEV_ERROR, "While %s, the framework %s", trial->step,
		              trial->detail);
	if (trial->outcome != TRIAL_TIMED_OUT || m->topology.workers > 1)
		return;
	raise_finding(f, SEV_ERROR, "After %g s the framework was still %s.", trial->seconds,
	              trial->step);
	suggest_candidates(f, RULE_METADATA_UNREACHABLE " " RULE_CHIP_FAULT);
}

void check_crash(const struct model *m, struct finding *f)
{
	const struct trial_facts *trial = &m->facts->trial;

	if (trial->outcome != TRIAL_KILLED)
		return;
	raise_finding(f, SEV_ERROR, "While %s, the framework %s", trial->step, trial->detail);
	suggest_candidates(f, CAUSES_OF_CRASHES);
}

void check_logged_crash(const struct model *m, struct finding *f)
{
	long signal = m->ending ? m->ending->signal : UNSEEN;

	if (is_raised(f) || (signal != SIGSEGV && signal != SIGABRT && signal != SIGBUS &&
	                     signal != SIGILL && signal != SIGFPE))
		return;
	/* libtpu's crash banner starts with "***". Other reports may be about any program. */
	if ((!m->facts->log.about_tpu || m->ending->in_own_code) &&
	    !has_prefix(m->ending->text, "***"))
		return;
	raise_finding(f, SEV_ERROR, "%s", ending_in_words(m->ending, false));
	add_evidence(f, "The stack below it shows which library crashed. If that is not the TPU's, "
	                "look there first.");
	suggest_candidates(f, CAUSES_OF_CRASHES);
}

void check_last_crash(const struct model *m, struct finding *f)
{
	struct match_of_death match = death_of_last_run(m->facts, false);

	if (match.death)
		raise_finding(f, SEV_ERROR, "The kernel saw %s crash %s: %s",
		              match.certain ? "the last run" : "what was probably the last run",
		              time_ago(m->facts, match.death->time), match.death->text);
}

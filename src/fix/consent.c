/* Decides which steps of a fix the user has allowed, by an option or at the prompt. */
#include "fix/consent.h"

#include <unistd.h>

/* `flag` is the option that would allow it, or NULL if none does. */
static const char *refusal(const struct permissions *allowed, bool has_flag, const char *flag,
                           const char *question)
{
	if (allowed->dry_run)
		return "this is a dry run";
	if (has_flag)
		return NULL;
	if (allowed->ask && !(allowed->yes && !flag))
		return allowed->ask(question) ? NULL : "you declined";
	if (!flag)
		return "this step makes the host less secure, so it needs a yes typed at the "
		       "prompt";
	return format("there is no terminal to ask you on; run it again with %s to allow it", flag);
}

const char *refusal_of_step(const struct permissions *allowed, const struct step *step, bool needed)
{
	enum consent consent = action_of(step->action)->consent;

	if (step->sudo && geteuid() != 0)
		return "it needs root; run `sudo tpudoctor fix` with the same options";
	if (consent == CONSENT_PACKAGES)
		return refusal(allowed, allowed->install && needed,
		               needed ? "--install" : "--install with --fail-on warning",
		               "Change these packages?");
	return refusal(allowed, allowed->yes && consent == CONSENT_SAFE,
	               consent == CONSENT_SAFE ? "--yes" : NULL, "Do this?");
}

const char *refusal_to_end(const struct permissions *allowed, const struct holder *holder,
                           const char *pid)
{
	return refusal(allowed, strings_contain(allowed->kill, pid), format("--kill %s", pid),
	               format("End PID %s of %s (%s)? It loses the work that it does not save.",
	                      pid, holder->process->user, holder->command));
}

const char *step_durability(const struct step *step)
{
	const char *lasting = action_of(step->action)->lasting;

	return lasting ? format("A reboot undoes this. To make it last, %s.", lasting)
	               : "This change survives a reboot.";
}

const char *step_terms(const struct step *step)
{
	static const char *const flags[] = {
		[CONSENT_SAFE] = ", unless you give --yes",
		[CONSENT_ASK] = ", and no option skips the question",
		[CONSENT_PACKAGES] = ", unless you give --install",
		[CONSENT_PROCESS] = ", unless you give --kill PID",
	};
	enum consent consent = action_of(step->action)->consent;

	return format("This step asks first%s. %s", flags[consent],
	              consent == CONSENT_PROCESS ? "The process is given time to save its work."
	                                         : step_durability(step));
}

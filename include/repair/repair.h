/* Performing the steps of a fix. Each function returns NULL, or why it did not succeed. */
#pragma once

#include "facts/facts.h"
#include "rules/action.h"

enum consent {
	CONSENT_NEVER,    /* the step stays advice */
	CONSENT_SAFE,     /* it loses nothing and weakens no protection, so --yes covers it */
	CONSENT_ASK,      /* only a yes at the prompt */
	CONSENT_PACKAGES, /* that, or --install */
	CONSENT_PROCESS,  /* that for each process, or --kill */
};

enum consent repair_consent(enum action_id action);
/* Checks again, just before acting, whatever makes the step safe. */
const char *repair_perform(const struct step *step, const struct facts *facts);
/* Tries an installation without changing anything, so that nothing is removed in vain. */
const char *repair_rehearse(const struct step *step, const struct facts *facts);
/* TERM and CONT, and KILL if that does not do it. The process must still be the one described. */
const char *repair_end_process(const struct process *process);

/* For the other files of this folder. `python` is the environment whose owner runs it, or NULL. */
const char *repair_run(struct strings argv, const struct facts *facts,
                       const struct python_facts *python, int *exit_code);

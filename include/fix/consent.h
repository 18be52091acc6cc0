/* Decides which steps of a fix the user has allowed, by an option or at the prompt. */
#pragma once

#include "fix/action.h"
#include "model/model.h"

struct permissions {
	bool dry_run, yes, install;
	struct strings kill;
	bool (*ask)(const char *question); /* NULL if there is no terminal to ask on */
};

/* These two return why it must not be done, or NULL. `needed` says that the check fails without. */
const char *refusal_of_step(const struct permissions *allowed, const struct step *step,
                            bool needed);
const char *refusal_to_end(const struct permissions *allowed, const struct holder *holder,
                           const char *pid);

/* Says what consent a step needs, and how long its change lasts. */
const char *step_terms(const struct step *step);
const char *step_durability(const struct step *step);

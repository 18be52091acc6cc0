/* Chooses the steps of a fix that tpudoctor takes itself, and takes those that are allowed. */
#pragma once

#include "fix/consent.h"
#include "fix/ending.h"

struct fixing {
	struct permissions allowed;
	struct ending_request ending;
	struct criteria *criteria; /* A new environment becomes the one that is checked. */
	const struct model *model; /* of the latest look at the host */
	void *context;
	/* It is given the steps that are about to be taken as one. */
	void (*announce)(void *context, struct steps steps);
	void (*report)(void *context, const char *command, const char *outcome, const char *detail);
	/* Returns the harm that a change of packages has just done, or NULL. */
	const char *(*find_harm)(void *context);
	/* The functions below fill in the rest. */
	struct strings considered; /* the commands that have had their turn */
	struct strings remarks;
	bool changed, ended_process;
};

/* Returns NULL, or what is wrong with a process that --kill names. */
const char *plan_check_kills(const struct fixing *fixing);
/* Returns the steps of a fix that tpudoctor can take, and has not considered yet. */
struct steps plan_steps(const struct fixing *fixing, const struct fix *fix);
/* Ends the holders that --kill or one of these steps names. */
void plan_end_holders(struct fixing *fixing, struct steps steps);
/* Takes a fix's other steps. `needed` says that the check fails without it. */
void plan_carry_out(struct fixing *fixing, const struct fix *fix, bool needed);

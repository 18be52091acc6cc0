/* Declares the kernel messages that matter when they name a TPU. */
#pragma once

#include "base/str.h"

enum sign_kind {
	SIGN_STUCK,     /* the chip is unusable until it recovers */
	SIGN_UNHEALTHY, /* the same, but the driver's status attribute tells whether it still is */
	SIGN_CONCERN,   /* an error whose effect is not known */
	SIGN_NO_PROBE,  /* the driver could not take the chip */
	SIGN_RECOVERY,  /* the chip worked at this point */
};

struct kernel_sign {
	const char *text;
	enum sign_kind kind;
};

extern const struct kernel_signs LIST_OF(const struct kernel_sign) kernel_signs;

/* The sign that a line holds, or NULL. */
const struct kernel_sign *kernel_sign_in(const char *line);

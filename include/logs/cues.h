/* Defines a cue, which is a phrase of 03-cues.rules that shows what kind of line holds it. */
#pragma once

#include "logs/line.h"

enum cue_role {
	ANYWHERE,
	AT_START, /* of the line's body */
	/* Each of these holds only if a number follows, which is then noted. */
	COUNTS_STEPS,
	COUNTS_EPOCHS,
	COUNTS_PARTS,
	IS_METRIC,
	IS_LOSS,
	GIVES_SECONDS,
	GIVES_STATUS,
	GIVES_PYTHON
};

struct cue {
	const char *words;
	enum cue_role role;
	enum line_kind kind;
	enum sign signs;
	enum line_event event;
	const char *before,
		*later; /* the text that must stand just before it, and somewhere behind it */
};

extern const struct cues LIST_OF(const struct cue) cues;

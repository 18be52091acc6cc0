/* Lists the members of the facts about a training run. */
#include "facts/training.h"

static const struct strings pauses = NAMES("none", "save", "evaluation");

/* clang-format off */
#define THIS struct training_point
static const struct record_type point = TABLE("stretch",
	FIELD(step, PLAIN), FIELD(pace, PLAIN), FIELD(loss, PLAIN), FIELD(is_restart, PLAIN), FIELD(is_not_finite, PLAIN));
#undef THIS

#define THIS struct training
const struct record_type training_type = TABLE("training",
	FIELD(attempts, PLAIN), FIELD(seconds, PLAIN), FIELD(step, PLAIN), FIELD(total, PLAIN), FIELD(loss, PLAIN),
	FIELD(pace, PLAIN), FIELD(gap, PLAIN), FIELD(checkpoint, PLAIN), FIELD(saving, PLAIN), FIELD(nan_step, PLAIN),
	FIELD(nan_lines, PLAIN), FIELD(checkpoint_before_nan, PLAIN), FIELD(recompiling, PLAIN), FIELD(argument, FREE_TEXT),
	FIELD(nan_source, PLAIN), FIELD(moves, PLAIN), FIELD(quiet, PLAIN), ENUM(pause, pauses, PLAIN), FIELD(longest_pause, PLAIN),
	RECORDS(points, point, PLAIN));
#undef THIS
/* clang-format on */

/* Classifies and describes the end of a run that no known message explains. */
#pragma once

#include "facts/facts.h"

/* Whether the ending could be a mere consequence of an earlier TPU error. */
bool ending_is_vague(const struct ending *ending);
/* Whether it is one of Python's everyday exceptions, raised by the user's own code. */
bool ending_is_ordinary_bug(const struct ending *ending);
/* "line 12: KeyError: 'x' (train.py:210)" */
const char *ending_in_words(const struct ending *ending, bool with_source);
/* Returns the traceback's lines from its last frame on. */
struct strings ending_last_frame(const struct ending *ending);

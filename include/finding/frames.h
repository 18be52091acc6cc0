/* Declares the test for exceptions whose words say nothing without the code that raised them. */
#pragma once

#include "finding/finding.h"

/* Raises an error if the run ended with `words`, in a frame whose quoted source holds `code`. */
bool raise_if_ended_at(const struct model *m, struct finding *f, const char *code,
                       const char *words);

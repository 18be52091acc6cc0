/* Declares what is kept of each sample of a stack, so that workers can be compared. */
#pragma once

#include "facts/facts.h"

struct place {
	struct strings callers;
	bool in_framework;
};

/* Give it a sample's frames innermost first. */
void place_add_frame(struct place *place, const char *path, const char *text);
void place_record(struct place place, struct stack *stack);

/* Notes where in the program each sample of a stack was, and whether it was within a framework. */
#include "probe/places.h"

#include "logs/writer.h"

enum { CALLERS_KEPT = 12 };

/* torch and tensorflow are left out, since a job also waits there for its input. */
static bool drives_chips(const char *path)
{
	return contains(path, "/jax/") || contains(path, "/jaxlib/") ||
	       contains(path, "/torch_xla/");
}

/* A trainer is often installed as a package, so libraries count as the program here. */
void place_add_frame(struct place *place, const char *path, const char *text)
{
	if (streq(library_of(path), ""))
		place->in_framework |= !place->callers.len && drives_chips(path);
	else if (place->callers.len < CALLERS_KEPT)
		strings_add(&place->callers, text);
}

void place_record(struct place place, struct stack *stack)
{
	stack->callers = place.callers;
	strings_add(&stack->places, place.callers.len ? place.callers.items[0] : "");
	stack->in_framework += place.in_framework;
}

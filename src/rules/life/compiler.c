/* Chooses the advice for a program that the compiler refuses because a size varies. */
#include "finding/finding.h"
#include "knowledge.h"

void advise_static_shapes(const struct model *m UNUSED, struct finding *f)
{
	foreach (c, f->citations)
		foreach (words, WORDS_VARYING_SIZES)
			if (contains(str_lower(c->hit->text), *words))
				fix_summary(
					f, "Give every tensor a static shape: batch with "
					   "drop_remainder=True, and pad sequences to one length.");
}

/* Adds to a failed installation the platforms and Pythons for which wheels exist. */
#include "finding/finding.h"
#include "knowledge.h"
#include "model/releases.h"

static const char *span(enum behaviour behaviour, const char *between)
{
	return str_join(behaviour_bounds(behaviour), between);
}

void advise_wheels(const struct model *m, struct finding *f)
{
	if (log_mentions(f, "torch_xla") || log_mentions(f, "torch-xla"))
		fix_note(f,
		         "torch_xla has wheels for x86-64 Linux only: %s for Python %s, %s for %s, "
		         "and %s for %s.",
		         span(TORCH_XLA_OF_NEW_WHEELS, " and "), span(PYTHON_OF_NEW_WHEELS, " to "),
		         span(TORCH_XLA_OF_MIDDLE_WHEELS, " to "),
		         span(PYTHON_OF_MIDDLE_WHEELS, " to "),
		         span(TORCH_XLA_OF_OLD_WHEELS, " to "), span(PYTHON_OF_OLD_WHEELS, " to "));
	if (log_mentions(f, "libtpu") || log_mentions(f, "jax"))
		fix_note(f,
		         "libtpu has wheels for x86-64 Linux only. Older releases and "
		         "libtpu-nightly are found with -f %s",
		         JAX_LINKS);
	if (*m->python)
		fix_note(f, "This Python is %s.", m->python);
}

/* Adds to a failed installation the platforms and Pythons for which wheels exist. */
#include "finding/finding.h"
#include "knowledge.h"

void advise_wheels(const struct model *m, struct finding *f)
{
	if (log_mentions(f, "torch_xla") || log_mentions(f, "torch-xla"))
		fix_note(f,
		         "torch_xla has wheels for x86-64 Linux only: 2.8 and 2.9 for Python 3.10 "
		         "to 3.13, 2.4 to 2.7 for 3.9 to 3.11, and 2.1 to 2.3 for 3.8 to 3.11.");
	if (log_mentions(f, "libtpu") || log_mentions(f, "jax"))
		fix_note(f,
		         "libtpu has wheels for x86-64 Linux only. Older releases and "
		         "libtpu-nightly are found with -f %s",
		         JAX_LINKS);
	if (*m->python)
		fix_note(f, "This Python is %s.", m->python);
}

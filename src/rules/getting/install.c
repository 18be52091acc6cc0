/* Tells an index out of reach from a missing wheel, and says which wheels exist. */
#include "finding/finding.h"
#include "knowledge.h"
#include "model/ending.h"
#include "model/releases.h"

static const char *span(enum behaviour behaviour, const char *between)
{
	return str_join(behaviour_bounds(behaviour), between);
}

/* The ending's text lacks a label such as "[pip]", so this looks at its whole line. */
static bool ending_names_pip(const struct ending *ending)
{
	foreach (line, ending->traceback)
		if (contains(*line, ending->text) &&
		    strings_contain(str_words(*line, BLANKS "[]'\"`:,"), "pip"))
			return true;
	return false;
}

/* A retry is an error once the log says that pip itself failed. */
void check_index_reached(const struct model *m, struct finding *f)
{
	foreach (hit, m->facts->log.hits)
		if (streq(hit->signature, MESSAGE_INDEX_RETRIED) && hit->place > PLACE_OUTLIVED &&
		    m->ending && ending_names_pip(m->ending))
			raise_finding(f, SEV_ERROR, "%s", ending_in_words(m->ending, false));
}

void advise_wheels(const struct model *m, struct finding *f)
{
	if (log_shows(f, MESSAGE_INDEX_UNREACHED) || log_shows(f, MESSAGE_UV_INDEX_UNREACHED))
		return;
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

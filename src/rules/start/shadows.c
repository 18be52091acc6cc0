/* Checks for files of the user's that Python would import in place of a framework. */
#include "finding/finding.h"
#include "knowledge.h"

void check_shadows(const struct model *m, struct finding *f)
{
	foreach (path, m->facts->python.shadows)
		raise_finding(f, SEV_WARNING,
		              "Python would import %s, and not the installed package.", *path);
	fix_summary(f, "Rename it, or move it out of that folder.");
}

static bool ending_misses_from(const struct ending *ending, const char *path)
{
	const char *module = str_until(path_base(path), ".");

	return word_in(module, "jax jaxlib libtpu numpy torch torch_xla tensorflow") &&
	       word_in(str_until(ending->text, ":"),
	               "AttributeError ImportError ModuleNotFoundError") &&
	       (contains(ending->text, format("'%s'", module)) ||
	        contains(ending->text, format("'%s.", module)));
}

void check_shadowed_run(const struct model *m, struct finding *f)
{
	struct strings files = m->facts->python.shadows;

	/* A jax.py inside a package is harmless, so the log must show that it imported itself. */
	if (m->ending && !files.len &&
	    (contains(m->ending->text, "partially initialized") ||
	     contains(m->ending->text, "is not a package")))
		files = STRINGS(str_until(m->ending->frame, ":"));
	foreach (path, files)
		if (m->ending && ending_misses_from(m->ending, *path))
			raise_finding(f, SEV_ERROR,
			              "Python took %s for the package, and so failed with: %s",
			              *path, m->ending->text);
}

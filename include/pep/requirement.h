/* Declares the parser of a Python package's Requires-Dist lines (PEP 508). */
#pragma once

#include "base/str.h"

struct requirement {
	const char *name;      /* normalised */
	const char *specifier; /* without blanks or brackets; a wheel's URL becomes "==VERSION" */
	struct strings extras;
	const char *marker; /* "" if there is none */
};

/* Returns the name in lower case, with each run of "-", "_" and "." as one "-". */
const char *package_normal_name(const char *name);
/* Returns 0 or -EINVAL. */
int requirement_parse(const char *line, struct requirement *requirement);
/* Whether a marker holds on Linux. One that cannot be evaluated does not. */
bool marker_holds(const char *marker, const char *python_version, const char *extra);

/* Declares Python package versions and version specifiers (PEP 440). */
#pragma once

#include "base/str.h"

enum { VERSION_PARTS_MAX = 8 };

bool version_valid(const char *text);

/*
 * Whether `version` meets every clause of `specifier`, such as ">=1.2,!=1.3.*". Pre-releases
 * count, as for any installed package. An invalid version or clause meets nothing.
 */
bool version_meets(const char *version, const char *specifier);
bool specifier_valid(const char *specifier);

/* The same for the leading numbers alone, which is how frameworks compare: 2.9.0a0+git is 2.9.0. */
bool release_meets(const char *version, const char *specifier);
/* The first `parts` numbers of a version, or "". */
const char *version_prefix(const char *version, size_t parts);

/* Declares what the form of an exception shows about two packages that do not fit each other. */
#pragma once

#include "facts/facts.h"

enum skew_form {
	SKEW_NONE,
	SKEW_NO_PACKAGE, /* a whole top-level module is missing */
	SKEW_NO_NAME,    /* a module lacks a name or a submodule */
	SKEW_CALL,       /* a library passes an argument that another does not take */
	SKEW_NO_METHOD,  /* a library asks another's object for what it lacks, which the user may
	                    have passed */
	SKEW_AT_IMPORT,  /* a library fails in some other way while it is imported */
};

/* Each string is "" if it is not known. */
struct skew {
	enum skew_form form;
	const char *missing;  /* the dotted name */
	const char *provider; /* the distribution that should have it */
	const char *caller; /* the distribution that asks for it, and "" for the user's own code */
	struct strings libraries; /* the distributions in the traceback, outermost first */
};

/* Whether a name is missing because Python found a bare folder, or met an import in a circle. */
bool import_went_astray(const char *exception);
/* Reads the last line of a traceback alone. */
struct skew skew_in(const struct facts *facts, const char *exception);
/* Reads the log's ending, with its frames. */
struct skew skew_find(const struct facts *facts);

/* Declares what the form of an error shows about who must act, where no rule knows its message. */
#pragma once

#include "logs/message.h"
#include "model/model.h"

struct error_form {
	const char *name;
	const char *words, *code; /* phrases with " | " between; `code` may be NULL */
	enum owner owner;
	const char *step; /* In it, {library}, {place} and {report} are filled in. */
};

struct reported_bug {
	const char *package, *versions;
	const char *words; /* NULL if only the version shows it */
	const char *way_out, *source;
};

extern const struct error_forms LIST_OF(const struct error_form) error_forms;
extern const struct reported_bugs LIST_OF(const struct reported_bug) reported_bugs;

/* Each returns the first row that fits the log's ending, or NULL. */
const struct error_form *form_of_ending(const struct model *m);
const struct reported_bug *bug_behind_ending(const struct model *m);
/* Returns the distribution in whose code the run ended, or "". A framework counts only if no
 * library does. */
const char *library_of_ending(const struct model *m);
/* Returns the framework that the log shows to have run, as its distribution, or "". */
const char *framework_of_ending(const struct model *m);

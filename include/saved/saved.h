/* Reads a saved result back, trusting only its facts and validating those. */
#pragma once

#include "base/fs.h"
#include "facts/facts.h"

struct saved {
	struct facts *facts;
	struct criteria criteria;
	const char *verdict, *diagnosis, *version; /* as they were saved; "" if absent */
};

/* Brings facts that an earlier release saved into today's form. saved_from_json() calls it. */
void saved_migrate(struct saved *saved);

/* Each returns NULL, or what is wrong. */
const char *saved_from_json(const cJSON *json, struct saved *saved);
/* Finds the result in a JSON file, or in a report within any longer or quoted text. */
const char *saved_from_text(const char *text, struct saved *saved);
/* "-" is standard input. */
const char *saved_from_file(const char *path, struct saved *saved);

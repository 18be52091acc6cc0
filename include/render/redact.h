/* Declares redaction, which hides the names of people, hosts and projects in the facts. */
#pragma once

#include "facts/facts.h"

/*
 * Replaces whatever is not known to be harmless, each name by the same stand-in wherever it
 * appears. The rules reach the same findings from the result.
 */
void facts_redact(struct facts *facts, struct criteria *criteria);

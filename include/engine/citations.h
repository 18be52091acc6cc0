/* Declares how the lines of a log are paired with their rules, and how much each one counts. */
#pragma once

#include "finding/finding.h"

struct citations LIST_OF(struct citation);

/*
 * Returns the lines that count. A line is left out if this release does not know its message, if
 * the log lacks the context that the message needs, or if another line says more.
 */
struct citations citations_in(const struct log_facts *log);
/* Returns the severity that the message and its rule give, wherever the line is in the log. */
enum severity citation_severity(struct citation c);
bool was_outlived(struct citation c);
/* Whether the log marks the line as a notice or a warning, and that mark can be believed. */
bool is_only_a_notice(struct citation c);

/* The rule cases in tests/rules. docs/hacking.md describes their form. */
#pragma once

#include "support.h"

struct case_line {
	const char *place, *text; /* the place is "file:line" */
};
struct case_lines LIST_OF(struct case_line);

/* One host, run or slice, and what is expected of it. */
struct rule_case {
	const char *name;
	struct case_lines edits, expectations;
};
struct rule_cases LIST_OF(struct rule_case);

struct rule_cases cases_read(void);
const struct result *case_diagnose(const struct rule_case *c);
void case_check(const struct rule_case *c, const struct result *result);

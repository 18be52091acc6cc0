/* The cases in tests/rules, and what must hold for all of them and for the catalogue. */
#include "cases.h"
#include "probes.h"

#include <stdio.h>

#include "knowledge.h"
#include "render/render.h"
#include "rules/catalogue.h"

/* The linker sends every look-up of a variable through here. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__typeof__(facts_find_variable) __real_facts_find_variable, __wrap_facts_find_variable;

const struct variable *__wrap_facts_find_variable(const struct facts *facts, const char *name)
{
	static char last[128];

	if (!strings_contain(WORDS_COLLECTED_VARIABLES, name) && !streq(name, last)) {
		complain("src/facts/01-variables.rules", "%s is read, and not collected", name);
		snprintf(last, sizeof(last), "%s", name);
	}
	return __real_facts_find_variable(facts, name);
}

__typeof__(facts_variable) __wrap_facts_variable;

/* The linker wraps no call within one file, so the real function would go unseen. */
const char *__wrap_facts_variable(const struct facts *facts, const char *name)
{
	const struct variable *found = __wrap_facts_find_variable(facts, name);

	return found ? found->value : NULL;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void for_each_case(void (*check)(const struct rule_case *, const struct result *))
{
	struct rule_cases cases = cases_read();

	assert_true(cases.len > 0);
	foreach (c, cases) {
		struct pool scratch = { 0 }, *outer = pool_use(&scratch);

		check(c, case_diagnose(c));
		pool_use(outer);
		pool_clear(&scratch);
	}
}

TEST(each_case_holds)
{
	for_each_case(case_check);
}

static void lose_each_probe(const struct rule_case *c, const struct result *whole)
{
	if (whole->verdict != VERDICT_OK || !whole->model->has_host || !c->expectations.len)
		return;
	for (enum section section = 0; section < SEC_LOG; section++) {
		struct facts *facts = facts_copy(whole->model->facts);

		lose_probe(facts, section);

		const struct result *result = diagnose(facts, whole->model->criteria);

		if (result->verdict == VERDICT_PROBLEM)
			complain(c->expectations.items[0].place,
			         "%s: without the %s probe, ok becomes %s", c->name,
			         section_name(section), diagnosis_of(result));
	}
}

TEST(a_lost_probe_never_makes_a_problem)
{
	for_each_case(lose_each_probe);
}

static const char *judgement(const struct result *result)
{
	struct buf out = { 0 };

	foreach (f, result->findings)
		buf_printf(&out, "%s %s; ", severity_name(f->severity), f->rule->id);
	return format("%s%s", buf_text(&out), verdict_name(result->verdict));
}

static void redact_case(const struct rule_case *c, const struct result *plain)
{
	if (plain->model->has_workers || !c->expectations.len)
		return;

	const char *redacted = judgement(publish(plain, true, NO_ARGS));

	if (!streq(judgement(plain), redacted))
		complain(c->expectations.items[0].place, "%s: redacted, '%s' becomes '%s'", c->name,
		         judgement(plain), redacted);
}

TEST(redaction_changes_no_finding)
{
	for_each_case(redact_case);
}

TEST(each_section_has_its_table_and_probe)
{
	assert_int_equal(facts_type.count, SEC_COUNT);
	for (enum section section = 0; section < SEC_LOG; section++)
		if (!probe_is_listed(section))
			complain("src/probe/runner.c", "no row for %s", section_name(section));
}

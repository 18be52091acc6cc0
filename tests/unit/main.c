/* Runs the tests that TEST() has defined, with cmocka. */
#include "support.h"

#include <malloc.h>
#include <stdio.h>

static struct LIST_OF(struct CMUnitTest) tests;
static int complaints;

void complain(const char *place, const char *text, ...)
{
	va_list args;

	va_start(args, text);
	fprintf(stderr, "%s: %s\n", place, vformat(text, args));
	va_end(args);
	complaints++;
}

static void run_one(void **state)
{
	const struct test *test = *state;

	complaints = 0;
	test->run();
	assert_int_equal(complaints, 0);
}

void add_test(struct test *test)
{
	*list_add(&tests) = (struct CMUnitTest){ test->name, run_one, .initial_state = test };
}

int main(void)
{
	mallopt(M_PERTURB, 0xa5); /* Freed memory then reads as garbage. */
	json_init();
	return _cmocka_run_group_tests("unit", tests.items, tests.len, NULL, NULL);
}

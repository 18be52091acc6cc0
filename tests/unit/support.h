/* What the unit tests share: cmocka's prerequisites, and hosts that exist only as facts. */
#pragma once

/* clang-format off */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>
/* clang-format on */

#include "engine/result.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define RUN_TESTS(...)                                                                             \
	int main(void)                                                                             \
	{                                                                                          \
		const struct CMUnitTest tests[] = { __VA_ARGS__ };                                 \
		json_init();                                                                       \
		return cmocka_run_group_tests_name(__FILE__, tests, NULL, NULL);                   \
	}

struct host {
	struct facts *facts;
	struct criteria criteria;
};

/* A healthy host, changed by ";"-separated edits. docs/hacking.md lists their forms. */
struct host host_with(const char *script);
/* Returns false if the edit is malformed or names no fact. */
bool host_edit(struct host *host, const char *edit);
const struct result *diagnose_host(const char *script);
/* Judges a log, fed `piece` bytes at a time, beside a host if `script` is not NULL. */
const struct result *diagnose_log(const char *script, const char *bytes, size_t len, size_t piece);
const struct result *diagnose_log_beside(struct host host, const char *bytes, size_t len,
                                         size_t piece);
/* NULL if that rule was not raised. */
const struct finding *finding_in(const struct result *result, const char *id);
const char *diagnosis_of(const struct result *result);

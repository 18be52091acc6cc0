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

struct test {
	const char *name;
	void (*run)(void);
};

/* Defines a test, which main() then runs. It fails if it asserts falsely or complains. */
#define TEST(name)                                                                                 \
	static void name(void);                                                                    \
	__attribute__((constructor)) static void add_##name(void)                                  \
	{                                                                                          \
		static struct test test = { #name, name };                                         \
		add_test(&test);                                                                   \
	}                                                                                          \
	static void name(void)
void add_test(struct test *test);
/* Reports a failure and carries on, so that one run shows them all. */
PRINTF(2, 3) void complain(const char *place, const char *text, ...);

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

/* One entry for each of our own parsers, for libFuzzer and the seeded property tests. */
#pragma once

#include <stddef.h>

struct fuzz_target {
	const char *name;
	void (*run)(const char *text, size_t len); /* aborts if a property does not hold */
	const char *seed;                          /* NULL for a saved result */
};

/* It ends with a row whose name is NULL. */
extern const struct fuzz_target fuzz_targets[];

void fuzz_run(const struct fuzz_target *target, const char *bytes, size_t len);

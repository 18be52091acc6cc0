/* libFuzzer's entry points. FUZZ_TARGET chooses the parser; empty, it lists the names. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json.h"
#include "targets.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct fuzz_target *chosen;

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	(void)argc;
	(void)argv;
	json_init();
	for (chosen = fuzz_targets; chosen->name; chosen++)
		if (streq(chosen->name, getenv("FUZZ_TARGET")))
			return 0;
	for (chosen = fuzz_targets; chosen->name; chosen++)
		puts(chosen->name);
	exit(0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_run(chosen, (const char *)data, size);
	return 0;
}

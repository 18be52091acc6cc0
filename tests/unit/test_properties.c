/* The fuzz targets, on the same few thousand mutations every time. */
#include "support.h"

#include <string.h>

#include "../fuzz/targets.h"
#include "base/fs.h"

enum { ROUNDS = 1500 };

static size_t next_random(uint64_t *seed, size_t limit)
{
	*seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (size_t)(*seed >> 33) % limit;
}

static struct buf mutated(const char *text, uint64_t *seed)
{
	static const char *const pieces[] = { "\"", "\\", "\x1b", "\xff", "\n", "0", "9999999",
		                              "-",  ".",  ",",    "(",    "*",  " ", "null" };
	struct buf out = { 0 };
	size_t len = strlen(text), at = next_random(seed, len), skipped = next_random(seed, 4);

	buf_add_bytes(&out, text, at);
	if (next_random(seed, 2))
		buf_add(&out, pieces[next_random(seed, ARRAY_SIZE(pieces))]);
	else
		buf_add_char(&out, text[next_random(seed, len)]);
	buf_add(&out, text + (at + skipped < len ? at + skipped : len));
	return out;
}

TEST(every_parser_keeps_its_properties)
{
	const char *saved = fs_text("tests/compat/0.1.0/job_suspended.json", MIB);
	uint64_t seed = 2026;

	assert_true(*saved);
	for (const struct fuzz_target *target = fuzz_targets; target->name; target++) {
		for (int round = 0; round < ROUNDS; round++) {
			struct buf input = mutated(or_else(target->seed, saved), &seed);

			for (int more = round % 4; more && input.len; more--)
				input = mutated(input.data, &seed);
			fuzz_run(target, input.data, input.len);
		}
	}
}

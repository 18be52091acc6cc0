/* Finds the function that still compiles between recent steps, by the lines of JAX_LOG_COMPILES. */
#include <stdio.h>

#include "base/scrub.h"
#include "logs/training.h"

enum { GAPS_JUDGED = 10, GAPS_OF_A_FAULT = 5, ARGUMENTS_KEPT = 65536, ARGUMENT_SHOWN = 80 };

#define ARRAY "ShapedArray("

static uint32_t recent_gaps(const struct compiled *function, long lines)
{
	long age = lines - function->line;

	return age > GAPS_JUDGED ? 0 : function->gaps << age & ((2U << GAPS_JUDGED) - 1);
}

/* If the table is full, the function that compiled longest ago gives way. */
static struct compiled *slot_for(struct compilations *all, const char *name, size_t len)
{
	struct compiled *oldest = all->functions;

	foreach_array (function, all->functions) {
		if (strncmp(function->name, name, len) == 0 && !function->name[len])
			return function;
		oldest = !*function->name || (*oldest->name && function->line < oldest->line)
		                 ? function
		                 : oldest;
	}
	*(char *)mempcpy(oldest->name, name, len) = '\0';
	oldest->gaps = 0;
	oldest->arguments.len = oldest->change.len = 0;
	return oldest;
}

static void note_change(struct compiled *function, const char *now)
{
	const char *before =
		function->arguments.len ? strstr(function->arguments.data, ARRAY) : NULL;

	now = strstr(now, ARRAY);
	for (int number = 1; before && now; number++) {
		int old_len = (int)strcspn(before += strlen(ARRAY), ")"),
		    len = (int)strcspn(now += strlen(ARRAY), ")");
		char text[3 * ARGUMENT_SHOWN];

		if (old_len != len || memcmp(before, now, (size_t)len) != 0) {
			snprintf(text, sizeof(text), "array %d went from %.*s to %.*s", number,
			         old_len < ARGUMENT_SHOWN ? old_len : ARGUMENT_SHOWN, before,
			         len < ARGUMENT_SHOWN ? len : ARGUMENT_SHOWN, now);
			function->change.len = 0;
			buf_add(&function->change, text);
			return;
		}
		before = strstr(before, ARRAY);
		now = strstr(now, ARRAY);
	}
}

void compilations_take(struct compilations *all, const char *text, long lines)
{
	const char *start = strstr(text, "Compiling "),
		   *name = start ? start + strlen("Compiling ") : "a graph of torch_xla";

	name = or_else(after_prefix(name, "jit("), name);

	size_t len = start ? strcspn(name, " )") : strlen(name);
	struct compiled *function = slot_for(
		all, name, len < sizeof(function->name) ? len : sizeof(function->name) - 1);

	function->gaps = recent_gaps(function, lines) | 1;
	function->line = lines;
	note_change(function, text);
	function->arguments.len = 0;
	buf_add_bytes(&function->arguments, text, strnlen(text, ARGUMENTS_KEPT));
}

/* Small operations compile along with the step, so the function with the most arguments is named.
 */
void compilations_finish(const struct compilations *all, long lines, struct training *facts)
{
	const struct compiled *worst = NULL;

	foreach_array (function, all->functions)
		if (lines > GAPS_JUDGED &&
		    __builtin_popcount(recent_gaps(function, lines)) >= GAPS_OF_A_FAULT &&
		    (!worst || function->arguments.len > worst->arguments.len))
			worst = function;
	facts->recompiling = worst ? scrub(str_copy(worst->name)) : "";
	facts->argument = worst && worst->change.len ? scrub(str_copy(worst->change.data)) : "";
}

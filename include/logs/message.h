/* Defines a known message, which a .rules file gives as a pattern of text. */

/*
 * A pattern is matched without regard to case, blanks, line breaks, quotes, "|", ">" and non-ASCII
 * bytes, so wrapping and quoting do not matter. Besides literal text it can hold:
 *   *         a gap, of at most GAP_MAX bytes, that does not run into the next such message
 *   {name}    a word, captured       {name#}   digits, captured
 *   {name*}   such a gap, captured; last in a pattern, the rest of the line
 *   $         last in a pattern, the end of a word
 * It starts with at least ANCHOR_LEN significant literal characters. Of the patterns that match at
 * one place, the one with the most literal characters counts. A match starts at the start of a
 * word, or at a capital letter within one.
 */
#pragma once

#include "facts/facts.h"

enum { ANCHOR_LEN = 7, GAP_MAX = 500 };

enum message_trait {
	FROM_JAX = FW_JAX,
	FROM_TORCH = FW_TORCH,
	FROM_TENSORFLOW = FW_TENSORFLOW,
	FROM_TORCH_TPU = FW_TORCH_TPU,
	FROM_VLLM = FW_VLLM,
	/* These two replace the rule's usual severity. */
	AS_WARNING = 1 << 6,
	AS_ERROR = 1 << 7,
	/* Any program may print it, so it counts only in a log with other signs of a TPU... */
	NEEDS_TPU_CONTEXT = 1 << 8,
	/* ...or in a log that has no path of another package either. */
	NOT_IN_OTHER_PACKAGES = 1 << 9,
	/* It can end any program, and is named with or without a TPU. */
	OF_ANY_PROGRAM = 1 << 10,
	SAYS_NOTHING_OF_A_TPU = NEEDS_TPU_CONTEXT | NOT_IN_OTHER_PACKAGES | OF_ANY_PROGRAM,
	/* It means a failure even in a line that is marked as a notice or a warning. */
	AT_ANY_LEVEL = 1 << 11,
	/* A family's catch-all. It counts only if no more telling message does. */
	LAST_RESORT = 1 << 12,
	/* It is no finding by itself. Its rule's check reads what it captured. */
	ONLY_FOR_A_CHECK = 1 << 13,
	/* If a library gets here with no launcher of processes in between, the mistake is the
	   library's. */
	ONLY_UNDER_A_SPAWN = 1 << 14,
};

/* Who must act. A message that states none has its rule's. */
enum owner {
	OWNER_UNSTATED,
	OWNER_PROGRAM,
	OWNER_LIBRARY,
	OWNER_INSTALL,
	OWNER_HOST,
	OWNER_CLOUD,
	OWNER_UNKNOWN
};

/* Whether the same command can succeed next time. A wrong "no" stops a job that would have
 * recovered. */
enum restart { RESTART_UNSTATED, RESTART_YES, RESTART_ELSEWHERE, RESTART_NO, RESTART_UNKNOWN };

struct message {
	const char *id; /* saved in results: never change one */
	const char *pattern;
	unsigned traits;
	enum owner owner;
	enum restart restart;
	/* In these three, {name} stands for a capture. Each may be NULL. */
	const char *meaning;
	const char *fix; /* in place of the rule's */
	const char *note;
	const char *unless;     /* a line with this text in it is another program's */
	const char *candidates; /* the IDs of the rules that can cause it, likeliest first */
	const char *source;     /* a line for each */
	const char *
		example; /* NULL if the pattern is its own. It has «» around each captured value. */
};

struct messages LIST_OF(const struct message);

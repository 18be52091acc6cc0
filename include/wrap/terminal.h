/* Declares the pseudo-terminal that replaces the real one as the command's output. */

/*
 * The real terminal stays the command's input and its controlling terminal, so job control and
 * type-ahead still work.
 */
#pragma once

enum { TERMINAL_TICK_MS = 40 };

struct terminal;

/* Sets `ends` to the master and the slave. Returns NULL if no pseudo-terminal can be opened. */
struct terminal *terminal_open(int real, int ends[static 2]);
/* Syncs the two terminals. Call it before passing on any output, and at least every tick. */
void terminal_follow(struct terminal *terminal);

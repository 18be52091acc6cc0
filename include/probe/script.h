/* Declares the runner of the scripts that are built into tpudoctor, and run in the subject's
 * Python. */
#pragma once

#include "logs/reader.h"

/* Defines `name` as the text of a file. */
#define EMBEDDED_SCRIPT(name, path)                                                                \
	extern const char name[];                                                                  \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection")

/* A script starts the lines that it means for tpudoctor with this. */
#define SCRIPT_MARK "tpudoctor-verify: "

struct script {
	const char *text;
	struct strings args;
	double seconds;
	struct source *source; /* It is fed all the output, unless it is NULL. */
	void (*take_line)(void *context, const char *line);
	void *context;
	/* script_run() fills in the rest. */
	struct buf line;
	bool timed_out;
	int status;
};

/* Returns 0, or a negative errno if it could not be started. Nothing of it is left running. */
int script_run(struct script *script, const struct facts *facts);

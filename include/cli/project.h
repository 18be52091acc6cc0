/* Which Python a command will get, without starting anything. */
#pragma once

#include "base/str.h"

enum python_source {
	PYTHON_IS_NAMED, /* the command is a Python, or its first line or its project names one */
	PYTHON_IS_UP_TO_IT, /* any other program, which may or may not use the one on the PATH */
	PYTHON_IS_UNKNOWN,  /* a project's tool will choose or install it */
};

/* The program that this process's PATH and working directory give for a name, or NULL. */
const char *find_here(const char *name);
/* Sets `*python` to an interpreter or an environment, if one is named. */
enum python_source python_of_command(struct strings command, const char **python);
/* The Python file that a command runs, or "". */
const char *script_of_command(struct strings command);
/* The environment of the project in which the working directory lies; NULL if there is none. */
const char *project_environment(void);

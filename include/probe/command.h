/* Works out which Python and which variables a command will get, without starting anything. */
#pragma once

#include "base/str.h"

enum python_source {
	PYTHON_IS_NAMED, /* the command is a Python, or its first line or its project names one */
	PYTHON_IS_UP_TO_IT, /* any other program, which may or may not use the one on the PATH */
	PYTHON_IS_UNKNOWN,  /* a project's tool will choose or install it */
};

struct outlook {
	struct strings environment; /* each as "NAME=VALUE", as far as it can be followed */
	const char *program;        /* the first that does more than start another */
	enum python_source source;
	const char *python; /* an interpreter or an environment, or "" */
	const char *script; /* the Python file that it runs, or "" */
	bool is_followed; /* nothing else can change its variables or limits before Python starts */
	bool changes_user; /* it runs the job as another user, in a container or on another host */
	bool is_wrapped;   /* a program such as `timeout` starts the job, and passes on its death */
	size_t behind_env; /* the index of the word behind the last `env` and its settings, or 0 */
};

struct outlook command_outlook(struct strings argv);
/* Returns the program that this process would start for a name, or NULL. */
const char *find_here(const char *name);

/* Returns the environment that `uv run` or its like would use, or NULL if that is not known. */
const char *python_of_tool(struct strings argv, struct strings environment);
/* Returns the environment of the project in which the working directory lies, or NULL. */
const char *project_environment(void);

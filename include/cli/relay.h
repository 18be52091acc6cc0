/* Running a command as if tpudoctor were not in between, while its output is scanned. */
#pragma once

#include "facts/facts.h"

/* Returns the command's wait status, or a negative errno if it could not be started. */
int relay_command(struct strings argv, struct log_facts *log);
/* Ends this process as a child with that wait status ended, or returns its exit code. */
int relay_exit(int status);

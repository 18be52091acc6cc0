/* Lists the exit codes, which must not change because users' scripts depend on them. */
#pragma once

enum {
	EXIT_OK = 0,
	EXIT_PROBLEM = 1,
	EXIT_USAGE = 2,
	EXIT_UNKNOWN = 3,
	EXIT_REFUSED = 125,
};

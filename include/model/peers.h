/* Declares what one process's log says about the other processes of its job. */
#pragma once

#include "facts/facts.h"

struct peer_news {
	struct numbers dead;
	struct missed_barrier missed;
	const struct log_hit *witness; /* the line that names the dead, or else the barrier */
	const char *barrier;           /* its own, if the workers' names differed; else NULL */
	bool was_signalled;            /* it caught the SIGTERM for which all then stopped */
};

struct peer_news peer_news(const struct log_facts *log);

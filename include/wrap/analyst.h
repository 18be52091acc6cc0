/* Declares the analyst, a process that reads the command's output while it runs. */

/*
 * It is neither the relay nor the command's parent, so the job goes on even if reading the log is
 * slow or crashes.
 */
#pragma once

#include <sys/types.h>

#include "facts/facts.h"
#include "wrap/channel.h"

struct analyst {
	pid_t pid;
	int socket;
};

struct analyst analyst_start(const struct channel channels[static STREAMS]);
/* Says that the output is complete. The socket becomes readable once all of it has been read. */
void analyst_ask(struct analyst analyst);
/* Ends the process, and fills in the log. Without an answer, the output counts as unread. */
void analyst_end(struct analyst analyst, bool has_answered, struct log_facts *log);

/* Lets runs share a host: picks free chips, and makes waiting runs take turns. */
#pragma once

#include "model/model.h"
#include "probe/probe.h"

struct turn_request {
	long count; /* of the chips to pick, or 0 for all that are wanted */
	double deadline;
	struct probe_request look;
	void (*show)(const char *progress);
};

/* Returns NULL, or why this host cannot give that many chips. */
const char *turn_check_count(const struct model *m, long count);
/* Claims chips, and returns the variables that the command then needs. Without a turn, none. */
struct strings turn_await(const struct turn_request *request, const struct model *m);

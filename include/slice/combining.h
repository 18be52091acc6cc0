/* What the files that build a slice's result share. */
#pragma once

#include "slice/slice.h"

enum { DETAILS_MAX = 8 };

struct combining {
	struct slice *slice;
	struct result *result;
	struct inquiry q;
	long total;
	long *claims; /* by worker number */
};

/* Makes a rule's finding the current one; ending it drops it again if it did not fire. */
void finding_begin(struct combining *c, const char *id);
void finding_end(struct combining *c);

void roster_number(struct combining *c);
void roster_judge(struct combining *c);

/* Sets `slice->job` if one job has most workers. */
void job_find(struct slice *slice);
bool job_runs_on(const struct slice *slice, const struct worker *worker);
void job_judge_idle(struct combining *c);
void job_judge_orphans(struct combining *c);
void job_judge_logs(struct combining *c);

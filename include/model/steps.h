/* Judges the silence of a running job's log against the job's own pace. */
#pragma once

#include "model/job.h"

/* Sets the timing of a job whose ranks and idle time are known. */
void job_time_steps(const struct facts *facts, struct job *job);
/* Returns the seconds for which the first rank has run. */
double job_age(const struct facts *facts, const struct job *job);
/* "Its last step, 8,113, was logged 25 min ago, and it logs one every 2 s." */
const char *silence_in_words(const struct facts *facts, const struct job *job);
/* Says what began after the last step and how long that took before; "" if nothing did. */
const char *pause_in_words(const struct training *training);

/* Declares what follows from a training run's figures, and the words for them. */
#pragma once

#include "facts/facts.h"

/* Returns the steps since the last complete checkpoint, or UNSEEN if none is known. */
long training_unsaved_steps(const struct training *training);

struct slowdown {
	long step; /* from about which the pace has stayed slow; UNSEEN if it has not */
	double before, after;
};

struct slowdown training_slowdown(const struct training *training);
/* Returns the sentences that tell the run's story. `is_running` says that the job is alive. */
struct strings training_in_words(const struct log_facts *log, bool is_running);
/* "17,470" */
const char *step_in_words(long step);
/* "2.1 s" */
const char *pace_in_words(double seconds);

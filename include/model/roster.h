/* Works out which worker sent each answer, and whether one job runs on most workers. */
#pragma once

#include "facts/facts.h"

enum { WORKERS_DESCRIBED = 8 };

struct seat {
	const struct worker *worker;
	long local, number;    /* within its slice, and across all slices; UNSEEN if not known */
	const char *slice_job; /* what runs on most of its team, as in struct roster */
	bool runs_job;
};

/* A team is the workers that must agree: those of one slice, or of one multislice job. */
struct team {
	const char *name; /* NULL unless there are several */
	long first, size; /* their numbers */
	struct LIST_OF(struct seat *) seats;
};

struct roster {
	struct LIST_OF(struct seat) seats; /* in the order of the workers */
	long total;
	long per_slice; /* 0 unless the workers are those of a multislice job */
	long *claims;   /* by number: how many usable answers claim it */
	bool of_logs;
	size_t finishers;             /* the workers whose logs say that they finished */
	struct missed_barrier missed; /* as the first log that names one tells it */
	struct LIST_OF(struct team) teams;
	const char *job; /* NULL if no job has most workers of a team, and "" if a hidden one has */
};

struct roster roster_find(const struct workers_facts *workers);
bool has_answered(const struct worker *worker);
/* Whether a worker that has no finding may be reported as healthy. */
bool is_settled(const struct worker *worker);
bool any_lacks_program(const struct workers_facts *workers);
/* The worker that came alone to a barrier that timed out, in a running job of three or more, or
 * UNSEEN. */
long came_alone(const struct roster *roster);
/* Whether its program ended without an error, and before its work or the others' was done. */
bool has_left_early(const struct roster *roster, const struct seat *seat);
/* The commonest value, or NULL. A tie goes to the first. It sorts `values`. */
const char *majority_of(struct strings *values, size_t *votes);
/* "worker 3" or "workers 0-2,5" */
const char *workers_in_words(struct numbers numbers);

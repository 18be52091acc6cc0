/* Collects the workers' results through gcloud, ssh or kubectl. */
#pragma once

#include "base/tasks.h"
#include "slice/slice.h"

/* Once it is settled, exactly one of `tpu`, `hosts` and `selector` is set. */
struct launcher {
	const char *tpu, *zone, *project;
	const char *queued_resource; /* if set, `tpu` names it, and each of its slices is asked */
	const char *hosts;
	const char *instances; /* if set, the hosts are reached through `gcloud compute ssh` */
	bool iap, internal_ip;
	struct strings ssh_options;
	const char *selector, *namespace;
	long jobs;              /* 0 for the default */
	double timeout;         /* negative for the default */
	struct strings command; /* what runs on each worker */
	void (*show)(const char *progress);
};

/* Names the slice of which this host is a worker. Returns false if it is not known. */
bool launch_find_own_slice(struct launcher *launcher, const struct facts *facts);

/* Each returns NULL, or what is wrong. Call launch_settle() first, and once. */
const char *launch_settle(struct launcher *launcher);
/* A dry run's plan asks nothing of a cluster. */
const char *launch_plan(const struct launcher *launcher, bool dry_run, struct tasks *tasks);
const char *launch_collect(const struct launcher *launcher, struct slice *slice);
/* Copies this program to the workers that lack it. */
const char *launch_copy(const struct launcher *launcher, const struct workers_facts *workers);

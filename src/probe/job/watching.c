/* Finds the jobs that have the chips, and takes two samples of each some seconds apart. */
#include "probe/watching.h"

#include <math.h>

#include "base/deadline.h"
#include "base/words.h"
#include "logs/line.h"
#include "probe/job.h"

enum { JOBS_MAX = 16 };

long oldest_holder(const struct model *m)
{
	const struct process *best = NULL;

	foreach (holder, m->holding.holders)
		if (holder->nodes.len &&
		    (!best || holder->process->start_ticks < best->start_ticks))
			best = holder->process;
	return best ? best->pid : UNSEEN;
}

static struct facts *add_look(struct probe_request request, enum probe_set set,
                              const struct facts *earlier)
{
	request.set = set;
	request.earlier = earlier;
	return probe_host(&request);
}

/* Returns the oldest holder that belongs to none of the jobs so far, or UNSEEN. */
static long next_job(const struct model *m, struct watched jobs, struct numbers tried)
{
	const struct process *best = NULL;

	foreach (holder, m->holding.holders) {
		bool is_new = holder->nodes.len && holder->role != HOLDER_RUNTIME &&
		              !numbers_contain(tried, holder->process->pid);

		foreach (facts, jobs)
			foreach (process, (*facts)->job.processes)
				is_new &= process->pid != holder->process->pid;
		if (is_new && (!best || holder->process->start_ticks < best->start_ticks))
			best = holder->process;
	}
	return best ? best->pid : UNSEEN;
}

static struct facts *second_sample(struct probe_request request, struct facts *first)
{
	struct facts *facts = first->outcomes[SEC_JOB].status == PROBE_OK
	                              ? add_look(request, SET_JOB, first)
	                              : first;

	if (facts->outcomes[SEC_JOB].status == PROBE_OK)
		return facts;
	/* The job has died while it was watched, and its log may say why. */
	facts->output.source = first->output.source;
	facts->output.inode = first->output.inode;
	return add_look(request, SET_AROUND_JOB, facts);
}

struct watched watch_jobs(struct probe_request request, long pid, double window,
                          void (*show)(const char *progress))
{
	struct probe_request between = request;
	struct watched jobs = { 0 };
	struct numbers pids = { 0 };

	request.pid = UNSEEN; /* the job is watched with the caller's own rights */

	struct facts *host = probe_host(&request);
	const struct model *m = model_build(host, request.criteria, 0);
	double end = 0;

	for (request.job = pid != UNSEEN ? pid : oldest_holder(m);
	     request.job != UNSEEN && jobs.len < JOBS_MAX;
	     request.job = pid != UNSEEN ? UNSEEN : next_job(m, jobs, pids)) {
		numbers_add(&pids, request.job);
		show(format("Watching PID %s for %g s", words_ranges(pids), window));
		end = clock_now() + window;

		struct facts *facts =
			add_look(request, SET_AROUND_JOB, add_look(request, SET_JOB, host));

		*list_add(&jobs) = facts;
		request.logs.len = 0;
	}
	for (size_t i = 0; i < jobs.len; i++) {
		between.seconds = fmax((end - clock_now()) / (double)(jobs.len - i), 1);
		jobs.items[i] = add_look(between, SET_STACKS, jobs.items[i]);
	}
	sleep_until(end);
	for (size_t i = 0; i < jobs.len; i++) {
		request.job = pids.items[i];
		request.logs = between.logs;
		request.logs.len = i ? 0 : between.logs.len;
		jobs.items[i] = second_sample(request, jobs.items[i]);
	}
	show("");
	if (!jobs.len)
		*list_add(&jobs) = add_look(request, SET_AROUND_JOB, host);
	return jobs;
}

/* A failure that a living job has left behind ended an earlier attempt, or only one thread. */
static void outlive_failures(struct log_facts *log)
{
	record_reset(&ending_type, &log->ending);
	log->open_death = "";
	foreach (hit, log->hits)
		hit->place = hit->place > PLACE_OUTLIVED ? PLACE_OUTLIVED : hit->place;
}

void join_logs(struct facts *facts)
{
	struct output_facts *output = &facts->output;
	struct log_facts *log = &facts->log;

	if (facts->outcomes[SEC_JOB].status != PROBE_OK)
		return;
	/* The probe cannot read a stream, a folder or a packed file. */
	if (output->training.step == UNSEEN && log->training.step != UNSEEN && log->sources.len) {
		output->source = log->sources.items[0];
		output->training = log->training;
		output->is_copy = true;
		output->has_finish = log_proves_finish(log);
		output->has_break = log->ending.kind > ENDING_ERROR_LINE;
		output->quiet = 0;
		/* A progress bar has no time of day, so the last stamp may be far older. */
		output->age = line_bar_count(log->stop.text)
		                      ? 0
		                      : time_since_stamp(log->stop.time, facts->platform.time + 1);
	}

	struct job job = job_find(facts);

	if (job.progress == PROGRESS_SEEN || !job.at_rest || job.timing == STEPS_OF_THE_PAST ||
	    (*output->dead.error && *output->dead.name))
		outlive_failures(log);
	if (job.timing == STEPS_OF_THE_PAST) {
		record_reset(&training_type, &log->training);
	} else if (output->training.step != UNSEEN && log->training.step != output->training.step) {
		log->training = output->training;
		facts->outcomes[SEC_LOG].status = PROBE_OK;
	}
}

struct facts *watch_job(struct probe_request request, long pid, double window,
                        void (*show)(const char *progress))
{
	struct facts *facts = watch_jobs(request, pid, window, show).items[0];

	join_logs(facts);
	return facts;
}

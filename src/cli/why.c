/* The command why, which watches a job, or says how the last one ended. */
#include <unistd.h>

#include "base/fs.h"
#include "cli/cli.h"
#include "probe/watching.h"

static bool logs_are_of_this_boot(const struct invocation *call, const struct facts *facts)
{
	struct stat status;

	foreach (path, call->logs)
		if (fs_stat(*path, &status) < 0 || status.st_mtime < facts->last_run.booted)
			return false;
	return call->logs.len > 0;
}

/* The name is the job's own, and may mean another file outside its container. */
static struct strings log_left_by(const struct output_facts *output)
{
	struct stat status;
	bool is_there = *output->source && fs_stat(output->source, &status) == 0 &&
	                S_ISREG(status.st_mode) && (long)status.st_ino == output->inode &&
	                status.st_size && fs_access(output->source, R_OK) == 0;

	return STRINGS(is_there ? output->source : NULL);
}

/* Returns NULL after a usage error. */
static const struct result *judge(const struct invocation *call, struct facts *facts,
                                  struct strings logs)
{
	bool has_ended = facts->outcomes[SEC_JOB].status != PROBE_OK;

	if (has_ended && facts->driver_log.sources.len && !facts->last_run.still_running) {
		facts->log = facts->driver_log;
		record_keep(&log_type, &facts->log);
		facts->outcomes[SEC_LOG].status = PROBE_OK;
	}
	if (read_logs(facts, has_ended && !logs.len ? log_left_by(&facts->output) : logs, NULL))
		return NULL;
	join_logs(facts);
	/* The kernel has killed nothing since it booted, so it sent no SIGKILL of these logs. */
	if (facts->outcomes[SEC_LAST_RUN].status == PROBE_OK && facts->last_run.oom_kills == 0 &&
	    logs_are_of_this_boot(call, facts))
		facts->log.ending.oom_kills = 0;
	return diagnose(facts, &call->criteria);
}

static int gravity_of(const struct result *result)
{
	bool warns = false;

	/* The answer for a job that has just ended would say that none has the chips. */
	if (!result->model->has_job)
		return -1;
	foreach (finding, result->findings)
		warns |= finding->severity >= SEV_WARNING && !finding->ignored;
	return 2 * (result->verdict == VERDICT_PROBLEM ? 2 : result->verdict == VERDICT_UNKNOWN) +
	       warns;
}

static const char *other_job_in_words(const struct result *result)
{
	if (!result->model->has_job)
		return "Another job that held chips has ended meanwhile, or could not be watched.";

	long pid = result->model->facts->job.processes.items[0].pid;

	return format(
		"Another job, PID %ld, holds chips too%s%s. `tpudoctor why --pid %ld` says more.",
		pid, result->diagnosis ? ": " : ", and ",
		result->diagnosis               ? result->diagnosis->rule->title
		: result->verdict == VERDICT_OK ? "makes progress"
						: "was not seen to make progress",
		pid);
}

/* Returns the answer for the job that is worst off, and remarks on the others. */
static const struct result *look(struct invocation *call, long pid,
                                 const struct output_facts *last_seen)
{
	struct probe_request request = request_for(call, SET_HOLDERS);
	struct LIST_OF(const struct result *) results = { 0 };
	const struct result *worst = NULL;

	request.logs = call->logs;

	struct watched jobs = watch_jobs(request, pid, call->window, show_status);

	if (last_seen && !*jobs.items[0]->output.source &&
	    jobs.items[0]->outcomes[SEC_JOB].status != PROBE_OK)
		jobs.items[0]->output = *last_seen;
	foreach (facts, jobs) {
		/* Nothing says which job a given log is of, so it counts as the oldest one's. */
		const struct result *result =
			judge(call, *facts, facts == jobs.items ? call->logs : NO_ARGS);

		if (!result)
			return NULL;
		*list_add(&results) = result;
		worst = !worst || gravity_of(result) > gravity_of(worst) ? result : worst;
	}
	foreach (result, results)
		if (*result != worst)
			strings_add(&call->remarks, other_job_in_words(*result));
	return worst;
}

/* Each look has a pool of its own, which lasts until the next look has ended. */
static int keep_looking(const struct invocation *call, long pid)
{
	bool shows_text = call->format == FORMAT_TEXT && !call->output;
	struct pool pools[2] = { 0 };
	const struct output_facts *last_seen = NULL;
	bool goes_on = true;
	int code = EXIT_USAGE;

	for (size_t turn = 0; goes_on; turn++) {
		struct pool *outer = pool_use(&pools[turn % 2]);
		struct invocation once = *call;
		const struct result *result = look(&once, pid, last_seen);

		if (result && shows_text && turn)
			emit(call, isatty(STDOUT_FILENO) ? "\x1b[H\x1b[J" : "\n", 0);
		code = result ? emit_result(&once, result) : EXIT_USAGE;
		goes_on = code != EXIT_USAGE &&
		          (result->model->has_job || facts_failed(result->model->facts, SEC_JOB));
		last_seen =
			goes_on && result->model->has_job ? &result->model->facts->output : NULL;
		pool_use(outer);
		pool_clear(&pools[(turn + 1) % 2]);
	}
	foreach_array (pool, pools)
		pool_clear(pool);
	return code;
}

static int why(struct invocation *call)
{
	long pid = parse_number(call->criteria.pid, 10);

	if (pid != UNSEEN && !fs_is_dir(format("/proc/%ld", pid)))
		return fail("there is no process %ld. Without --pid, 'why' looks at the last run.",
		            pid);
	if (call->watch && strings_contain(call->logs, "-"))
		return fail("--watch reads the log again and again, so --log must name a file.");
	call->criteria.watching = true;
	if (call->watch)
		return keep_looking(call, pid);

	const struct result *result = look(call, pid, NULL);

	return result ? emit_result(call, result) : EXIT_USAGE;
}

const struct cli_command why_command = {
	.name = "why",
	.heading = "It is stuck, slow or gone:",
	.run = why,
	.options = OUTPUT_OPTIONS PROBE_OPTIONS
	"ignore only fail-on pid window watch log redact no-redact",
	.formats = RESULT_FORMATS,
	.summary = "find out why a job is stuck, slow or dead",
	.details = "Watches each job that has chips, reads its log, and says whether it makes "
		   "progress and "
		   "what it waits for. With no such job, it says how the last one ended. It never "
		   "signals, traces or pauses the job.",
	.examples = "tpudoctor why\nsudo tpudoctor why --pid 4121 --window 30\ntpudoctor why --log "
		    "train.log",
};

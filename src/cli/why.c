/* The command why, which watches a job, or says how the last one ended. */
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

static int why(struct invocation *call)
{
	long pid = parse_number(call->criteria.pid, 10);

	if (pid != UNSEEN && !fs_is_dir(format("/proc/%ld", pid)))
		return fail("there is no process %ld. Without --pid, 'why' looks at the last run.",
		            pid);
	call->criteria.watching = true;

	struct facts *facts =
		watch_job(request_for(call, SET_HOLDERS), pid, call->window, show_status);

	if (facts->outcomes[SEC_JOB].status != PROBE_OK && facts->driver_log.sources.len &&
	    !facts->last_run.still_running) {
		facts->log = facts->driver_log;
		record_keep(&log_type, &facts->log);
		facts->outcomes[SEC_LOG].status = PROBE_OK;
	}
	if (read_logs(facts, call->logs, NULL))
		return EXIT_USAGE;
	/* The kernel has killed nothing since it booted, so it sent no SIGKILL of these logs. */
	if (facts->outcomes[SEC_LAST_RUN].status == PROBE_OK && facts->last_run.oom_kills == 0 &&
	    logs_are_of_this_boot(call, facts))
		facts->log.ending.oom_kills = 0;
	return emit_result(call, diagnose(facts, &call->criteria));
}

const struct cli_command why_command = {
	.name = "why",
	.heading = "It is stuck, slow or gone:",
	.run = why,
	.options =
		OUTPUT_OPTIONS PROBE_OPTIONS "ignore only fail-on pid window log redact no-redact",
	.formats = RESULT_FORMATS,
	.summary = "find out why a job is stuck, slow or dead",
	.details = "Watches the job that has the chips, and says whether it makes progress and "
		   "what it waits for. With no such job, it says how the last one ended. It never "
		   "signals, traces or pauses the job.",
	.examples = "tpudoctor why\nsudo tpudoctor why --pid 4121 --window 30\ntpudoctor why --log "
		    "train.log",
};

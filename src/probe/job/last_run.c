/* Finds the last run's PID and times from its driver log, and the deaths that the kernel logged. */
#include <time.h>

#include "base/deadline.h"
#include "probe/deaths.h"
#include "probe/probe.h"
#include "probe/procfs.h"

/* The name ends in ".20260101-101010.4121": the local time of the start, and the PID. */
static void read_name(struct last_run_facts *last)
{
	struct strings parts = str_fields(path_base(last->driver_log), '.');
	struct process process = { 0 };
	struct tm date = { .tm_isdst = -1 };

	if (parts.len < 3 || !strptime(parts.items[parts.len - 2], "%Y%m%d-%H%M%S", &date))
		return;
	last->started = mktime(&date);
	last->pid = parse_number(parts.items[parts.len - 1], 10);
	last->still_running = proc_describe(last->pid, &process) == 0 && *process.state != 'Z' &&
	                      process.started <= last->last_write;
}

enum probe_status probe_last_run(struct probing *run)
{
	const struct log_facts *log = &run->facts->driver_log;
	struct last_run_facts *last = &run->facts->last_run;

	item_begin(run);
	if (log->sources.len) {
		last->driver_log =
			or_else(fs_resolve(log->sources.items[0]), log->sources.items[0]);
		last->last_write = log->modified;
		read_name(last);
	}
	read_deaths(last, last->still_running ? UNSEEN : last->last_write,
	            (clock_now() + run->deadline) / 2);
	item_failed(run, ITEM_OPTIONAL);
	return PROBE_OK;
}

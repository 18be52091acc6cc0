/* Takes one sample of a job's processes, and compares it with an earlier one if there is one. */
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/deadline.h"
#include "probe/job.h"
#include "probe/probe.h"

enum { PROCESSES_MAX = 256, EXAMINED_MAX = 16, CONNECTIONS_MAX = 4000, FORKED_NO_EXEC = 0x40 };

static bool holds_chips(const struct facts *facts, long pid)
{
	foreach (process, facts->holders.processes)
		if (process->pid == pid)
			return true;
	return false;
}

static bool is_frozen(long pid)
{
	struct strings group = proc_row(fs_text(proc_path(pid, "cgroup"), 16 * KIB), "0::");

	return group.len &&
	       proc_number(fs_text(format("/sys/fs/cgroup%s/cgroup.events", group.items[0]), KIB),
	                   "frozen", 0, 10) == 1;
}

static void add_process(struct facts *facts, long pid, const struct proc_stat *stat)
{
	const char *io = fs_text(proc_path(pid, "io"), KIB);

	*list_add(&facts->job.processes) = (struct job_process){
		pid,
		stat->ppid,
		stat->start_ticks,
		stat->threads,
		format("%c", stat->state),
		.holds_chips = holds_chips(facts, pid),
		.frozen = is_frozen(pid),
		.forked = stat->flags & FORKED_NO_EXEC,
		.tracer = proc_number(fs_text(proc_path(pid, "status"), 4 * KIB), "TracerPid:", 0,
		                      10),
		.cpu_ticks = stat->cpu_ticks,
		.io_bytes =
			*io ? proc_number(io, "rchar:", 0, 10) + proc_number(io, "wchar:", 0, 10)
			    : UNSEEN,
		.wait = { .thread = UNSEEN, .descriptor = UNSEEN, .switches = UNSEEN },
	};
}

static bool has_process(const struct job_facts *job, long pid)
{
	foreach (process, job->processes)
		if (process->pid == pid)
			return true;
	return false;
}

/* The job, all its descendants, and the other ranks that its launcher started. */
static void find_family(struct facts *facts, long root, const struct proc_stat *own)
{
	struct numbers pids;

	add_process(facts, root, own);
	proc_list("/proc", &pids);

	struct proc_stat *stats = pool_alloc(pids.len * sizeof(*stats) + 1);

	for (size_t i = 0; i < pids.len; i++)
		proc_read_stat(pids.items[i], &stats[i]);
	for (size_t known = 0; known < facts->job.processes.len; known++) {
		long parent = facts->job.processes.items[known].pid;

		for (size_t i = 0; i < pids.len && facts->job.processes.len < PROCESSES_MAX; i++) {
			bool is_rank = own->ppid > 1 && stats[i].ppid == own->ppid &&
			               holds_chips(facts, root) &&
			               holds_chips(facts, pids.items[i]);

			if ((stats[i].ppid == parent || is_rank) &&
			    !has_process(&facts->job, pids.items[i]) &&
			    !contains(stats[i].name, "tpudoctor"))
				add_process(facts, pids.items[i], &stats[i]);
		}
	}
}

/* A loader's thread can hang on a mount while the main one waits for its queue. */
static void look_at_threads(struct job_facts *job, struct job_process *process,
                            struct descriptors descriptors)
{
	struct numbers threads;

	proc_list(proc_path(process->pid, "task"), &threads);
	foreach (thread, threads) {
		struct proc_stat stat;

		proc_parse_stat(
			fs_text(format("/proc/%ld/task/%ld/stat", process->pid, *thread), KIB),
			&stat);
		job->compiler_runs |= stat.state == 'R' && (strcasestr(stat.name, "compil") ||
		                                            strcasestr(stat.name, "llvm"));
		if (stat.state != 'D' || process->wait.kind == WAIT_MOUNT)
			continue;

		struct wait wait =
			proc_wait(process->pid, *thread, descriptors, (struct tcp_sockets){ 0 });

		process->wait = wait.kind == WAIT_MOUNT ? wait : process->wait;
	}
}

static void note_sockets(struct job_facts *job, struct tcp_sockets sockets)
{
	foreach (socket, sockets)
		if (socket->listening && job->listening.len < PROCESSES_MAX)
			numbers_add_once(&job->listening, socket->local_port);
	foreach (socket, sockets) {
		bool inbound = numbers_contain(job->listening, socket->local_port);

		if (!socket->listening && job->connections.len < CONNECTIONS_MAX)
			*list_add(&job->connections) = (struct connection){
				socket->remote, inbound ? socket->local_port : socket->remote_port,
				inbound, socket->connecting
			};
	}
}

static void examine(struct job_facts *job, struct job_process *process)
{
	struct descriptors descriptors = proc_descriptors(process->pid);
	struct tcp_sockets sockets = proc_sockets(process->pid, descriptors, false);

	process->wait = proc_wait(process->pid, process->pid, descriptors, sockets);
	look_at_threads(job, process, descriptors);
	if (!process->forked || process == job->processes.items)
		note_sockets(job, sockets);
	foreach (descriptor, descriptors)
		if (!*job->driver_log && has_prefix(path_base(descriptor->target), "tpu_driver.") &&
		    contains(descriptor->target, ".INFO."))
			job->driver_log =
				proc_path(process->pid, format("root%s", descriptor->target));
}

/*
 * libtpu logs "END_TO_END stage duration" once for each compilation. See
 * docs/debugging/slow_tracing_compilation.md in JAX.
 */
static void count_compiles(struct job_facts *job, long since)
{
	CLEANUP(lines_close) struct lines lines = { .fd = -1 };
	long grown = job->driver_log_size - since;

	job->compiles = 0;
	if (grown <= 0 || lines_open(&lines, job->driver_log) < 0)
		return;
	lines_keep_tail(&lines, grown < 8 * MIB ? grown + 1 : 8 * MIB);
	for (const char *line; (line = lines_next(&lines));) {
		job->compiles += contains(line, "END_TO_END stage duration");
		if (contains(line, "(HLO module "))
			job->compiled = str_until(
				strstr(line, "(HLO module ") + strlen("(HLO module "), ")");
	}
}

static const struct job_process *same_process(const struct job_facts *job,
                                              const struct job_process *process)
{
	foreach (other, job->processes)
		if (other->pid == process->pid && other->start_ticks == process->start_ticks)
			return other;
	return NULL;
}

static void compare(struct job_facts *job, const struct job_facts *before)
{
	long ticks = 0;

	job->window = job->clock - before->clock;
	job->io_moved = 0;
	job->compiler_runs &= before->compiler_runs;
	foreach (process, job->processes) {
		const struct job_process *was = same_process(before, process);

		ticks += process->cpu_ticks - (was ? was->cpu_ticks : 0);
		job->io_moved += process->io_bytes > (was ? was->io_bytes : 0)
		                         ? process->io_bytes - (was ? was->io_bytes : 0)
		                         : 0;
		if (!was)
			continue;
		process->stayed_stopped = char_in(*process->state, STOPPED_STATES) &&
		                          streq(process->state, was->state) &&
		                          process->wait.switches == was->wait.switches;
		process->wait.lasted = process->wait.switches != UNSEEN &&
		                       process->wait.thread == was->wait.thread &&
		                       process->wait.kind == was->wait.kind &&
		                       process->wait.switches == was->wait.switches;
	}
	job->cores = (double)ticks / (double)sysconf(_SC_CLK_TCK) / job->window;
	if (before->driver_log_size != UNSEEN)
		count_compiles(job, before->driver_log_size);
}

enum probe_status probe_job(struct probing *run)
{
	const struct facts *earlier = run->request->earlier;
	struct job_facts *job = &run->facts->job;
	long pid = run->request->job;
	struct process process = { 0 };
	struct proc_stat stat;
	struct stat log;
	size_t examined = 0;

	job->clock = clock_now();
	if (proc_describe(pid, &process) < 0 || proc_read_stat(pid, &stat) < 0 ||
	    (stat.state == 'Z' && stat.threads < 2))
		return probe_end(run, PROBE_ABSENT, "PID %ld has ended", pid);
	job->user = process.user;
	job->started = process.started;
	job->command = facts_command(run->facts, pid) ? facts_command(run->facts, pid)->line
	                                              : or_else(proc_command_line(pid), stat.name);
	item_begin(run);
	find_family(run->facts, pid, &stat);
	foreach (member, job->processes)
		if (member->holds_chips || examined++ < EXAMINED_MAX)
			examine(job, member);
	job->driver_log_size =
		*job->driver_log && fs_stat(job->driver_log, &log) == 0 ? log.st_size : UNSEEN;
	if (earlier && earlier->job.processes.len && !isnan(earlier->job.clock))
		compare(job, &earlier->job);
	item_failed(run, ITEM_OPTIONAL);
	return PROBE_OK;
}

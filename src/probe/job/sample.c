/* Takes one sample of a job's processes, and compares it with an earlier one if there is one. */
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/deadline.h"
#include "model/threads.h"
#include "probe/job.h"
#include "probe/probe.h"

enum { PROCESSES_MAX = 256, BLOCKED_MAX = 16, CONNECTIONS_MAX = 4000, FORKED_NO_EXEC = 0x40 };

static bool holds_chips(const struct facts *facts, long pid)
{
	return processes_find(facts->holders.processes, pid);
}

static bool is_frozen(long pid)
{
	struct strings group = proc_row(proc_text(pid, "cgroup"), "0::");

	return group.len &&
	       proc_number(fs_text(format("/sys/fs/cgroup%s/cgroup.events", group.items[0]), KIB),
	                   "frozen", 0, 10) == 1;
}

static void add_process(struct facts *facts, const struct proc_stat *stat)
{
	const char *io = proc_text(stat->pid, "io");
	long moved = proc_number(io, "rchar:", 0, 10) + proc_number(io, "wchar:", 0, 10);

	*list_add(&facts->job.processes) = (struct job_process){
		.pid = stat->pid,
		.ppid = stat->ppid,
		.start_ticks = stat->start_ticks,
		.threads = stat->threads,
		.state = format("%c", stat->state),
		.holds_chips = holds_chips(facts, stat->pid),
		.frozen = is_frozen(stat->pid),
		.forked = stat->flags & FORKED_NO_EXEC,
		.tracer = proc_value(stat->pid, "status", "TracerPid:"),
		.cpu_ticks = stat->cpu_ticks,
		.io_bytes = *io ? moved : UNSEEN,
		.wait = { .thread = UNSEEN, .descriptor = UNSEEN, .switches = UNSEEN },
	};
}

static const struct job_process *find_process(const struct job_facts *job, long pid)
{
	foreach (process, job->processes)
		if (process->pid == pid)
			return process;
	return NULL;
}

/* A shell starts unrelated jobs, whereas a launcher or a loop starts one program many times. */
static bool is_fellow_rank(const struct facts *facts, const struct proc_stat *root,
                           const struct proc_stat *other)
{
	struct proc_stat parent;

	if (root->ppid <= 1 || other->ppid != root->ppid || !holds_chips(facts, root->pid) ||
	    !holds_chips(facts, other->pid))
		return false;
	if (proc_read_stat(root->ppid, &parent) < 0 ||
	    !word_in(str_until(parent.name, ":"), "sh bash dash zsh fish tmux screen systemd"))
		return true;

	const struct command *own = facts_command(facts, root->pid),
			     *its = facts_command(facts, other->pid);

	return !own || !its || streq(own->line, its->line);
}

/* The job, all its descendants, and the other ranks that its launcher started. */
static void find_family(struct facts *facts, const struct proc_stat *root)
{
	const struct job_facts *job = &facts->job;
	struct proc_stats all = proc_all();

	add_process(facts, root);
	for (size_t known = 0; known < job->processes.len; known++) {
		foreach (other, all) {
			bool is_rank = !known && is_fellow_rank(facts, root, other);

			if ((other->ppid == job->processes.items[known].pid || is_rank) &&
			    job->processes.len < PROCESSES_MAX && !find_process(job, other->pid) &&
			    !contains(other->name, "tpudoctor"))
				add_process(facts, other);
		}
	}
}

/* A loader's thread can hang on a mount or a socket while the main one waits for its queue. */
static void look_at_threads(struct job_facts *job, struct job_process *process,
                            struct descriptors descriptors, struct tcp_sockets sockets)
{
	struct numbers threads = proc_list(proc_path(process->pid, "task"));

	foreach (thread, threads) {
		const char *dir = format("/proc/%ld/task/%ld", process->pid, *thread);
		struct proc_stat stat;

		if (proc_parse_stat(fs_text(path_join(dir, "stat"), 4 * KIB), &stat) < 0)
			continue;
		job->compiler_runs |= stat.state == 'R' && (strcasestr(stat.name, "compil") ||
		                                            strcasestr(stat.name, "llvm"));
		/* Nearly all of a job's hundreds of threads sleep on a futex. */
		if (*thread == process->pid || stat.state == 'R' ||
		    contains(fs_line(path_join(dir, "wchan")), "futex"))
			continue;

		struct wait wait = proc_wait(process->pid, *thread, descriptors, sockets);

		wait.role = thread_role(stat.name, (struct strings){ 0 });
		if (wait.kind == WAIT_MOUNT && stat.state == 'D' &&
		    process->wait.kind != WAIT_MOUNT)
			process->wait = wait;
		else if (wait.kind > WAIT_CHILD && process->blocked.len < BLOCKED_MAX)
			*list_add(&process->blocked) = wait;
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
	look_at_threads(job, process, descriptors, sockets);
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
			job->compiled = proc_word(line, "(HLO module ", ")");
	}
}

static bool is_same_wait(const struct wait *wait, const struct wait *was)
{
	return wait->switches != UNSEEN && wait->thread == was->thread && wait->kind == was->kind &&
	       wait->switches == was->switches;
}

static void compare(struct job_facts *job, const struct job_facts *before)
{
	long ticks = 0;

	job->window = job->clock - before->clock;
	job->io_moved = 0;
	job->compiler_runs &= before->compiler_runs;
	foreach (process, job->processes) {
		const struct job_process *was = find_process(before, process->pid);
		bool is_same = was && was->start_ticks == process->start_ticks;
		long moved = process->io_bytes - (is_same ? was->io_bytes : 0);

		ticks += process->cpu_ticks - (is_same ? was->cpu_ticks : 0);
		job->io_moved += moved > 0 ? moved : 0;
		if (!is_same)
			continue;
		process->stayed_stopped = char_in(*process->state, STOPPED_STATES) &&
		                          streq(process->state, was->state) &&
		                          process->wait.switches == was->wait.switches;
		process->wait.lasted = is_same_wait(&process->wait, &was->wait);
		foreach (wait, process->blocked)
			foreach (old, was->blocked)
				wait->lasted |= is_same_wait(wait, old);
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
	double enough = (clock_now() + run->deadline) / 2;

	job->clock = clock_now();
	if (proc_describe(pid, &process) < 0 || proc_read_stat(pid, &stat) < 0 ||
	    (stat.state == 'Z' && stat.threads < 2))
		return probe_end(run, PROBE_ABSENT, "PID %ld has ended", pid);
	job->user = process.user;
	job->started = process.started;
	job->command = facts_command(run->facts, pid) ? facts_command(run->facts, pid)->line
	                                              : or_else(proc_command_line(pid), stat.name);
	item_begin(run);
	find_family(run->facts, &stat);
	foreach (member, job->processes)
		if (member->holds_chips || member == job->processes.items || clock_now() < enough)
			examine(job, member);
	job->driver_log_size =
		*job->driver_log && fs_stat(job->driver_log, &log) == 0 ? log.st_size : UNSEEN;
	if (earlier && earlier->job.processes.len && !isnan(earlier->job.clock))
		compare(job, &earlier->job);
	item_failed(run, ITEM_OPTIONAL);
	return PROBE_OK;
}

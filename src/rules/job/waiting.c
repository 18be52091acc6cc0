/* Checks whether a running job is stopped, or waits for something other than the chips. */
#include "finding/finding.h"
#include "knowledge.h"
#include "model/ports.h"
#include "model/steps.h"
#include "model/threads.h"

void check_job_stopped(const struct model *m, struct finding *f)
{
	struct strings pids = { 0 };

	foreach (process, m->facts->job.processes) {
		bool is_helper = process != m->facts->job.processes.items && !process->holds_chips;
		bool matters = !is_helper || m->job.at_rest;
		/* A host is also at rest while its chips compute. */
		enum severity severity = is_helper && m->job.progress != PROGRESS_NONE &&
		                                         m->job.timing != STEPS_STALLED
		                                 ? SEV_WARNING
		                                 : SEV_ERROR;

		/* A stopped helper matters only if the job waits, but a stopped rank wastes its
		 * chips. */
		if (m->job.progress == PROGRESS_SEEN ? !process->holds_chips || process->forked
		                                     : !matters)
			continue;
		if (process->frozen) {
			raise_finding(f, severity, "PID %ld is in a frozen control group.",
			              process->pid);
			fix_summary(f, "Let it run again, for example with `docker unpause` or "
			               "`systemctl thaw`.");
		} else if (process->stayed_stopped && *process->state == 'T') {
			raise_finding(f, severity, "PID %ld is suspended, as by Ctrl-Z%s.",
			              process->pid, where_in_python(m->facts, process->pid));
			strings_add(&pids, format("%ld", process->pid));
		}
	}
	fix_summary(f, "Resume it, with `fg` in its terminal or by a signal.");
	if (pids.len)
		fix_step(m, f, ACT_RESUME, pids)->sudo &=
			!streq(m->facts->job.user, m->facts->subject.user);
}

static const struct {
	const char *doing, *fix;
} waits[] = {
	[WAIT_PIPE_WRITE] = { "writing to a pipe that nobody reads",
	                      "The reader may be a pager, tee or an ssh session. Make it read "
	                      "again. Next time, send the output to a file." },
	[WAIT_PIPE_READ] = { "reading from a pipe or FIFO on which nothing arrives",
	                     "Look at the program that should write there." },
	[WAIT_FIFO_OPEN] = { "opening a FIFO whose other end nobody has opened",
	                     "Start the program that should open the other end." },
	[WAIT_TERMINAL] = { "waiting at its terminal, as at a debugger's prompt",
	                    "Answer it in its terminal. If there is no prompt, press Ctrl-Q or "
	                    "leave tmux's copy mode." },
	[WAIT_SOCKET] = { "waiting on a socket",
	                  "Check the service at the other end, and give that call a time-out." },
	[WAIT_TERMINAL_OR_SOCKET] = { "waiting at its terminal or on a socket",
	                              "Look for a prompt in its terminal. `sudo tpudoctor why` "
	                              "tells which of the two it is." },
	[WAIT_MOUNT] = { "waiting for a mount that does not answer",
	                 "Check the mount's own process or server, such as gcsfuse, and its log. "
	                 "Do not list or read the mount: that would hang too." },
};

static bool has_child(const struct model *m, const struct job_process *parent)
{
	foreach (process, m->facts->job.processes)
		if (process->ppid == parent->pid)
			return true;
	return false;
}

static bool is_blocked(const struct model *m, const struct job_process *process, bool is_rank)
{
	const struct wait *wait = &process->wait;

	if (!wait->lasted || wait->kind <= WAIT_CHILD || !(is_rank || wait->kind == WAIT_MOUNT))
		return false;
	if (m->job.wait_is_usual &&
	    (wait->kind == WAIT_SOCKET || wait->kind == WAIT_MOUNT || wait->kind == WAIT_PIPE_READ))
		return false;
	/* A parent reads what its child will write, and other threads can work while one waits. */
	if (wait->kind == WAIT_PIPE_READ && has_child(m, process) && *wait->target != '/')
		return false;
	return m->job.at_rest ||
	       (wait->kind == WAIT_PIPE_WRITE && m->job.progress == PROGRESS_NONE);
}

static const char *object_of(const struct wait *wait)
{
	if (*wait->mount && !*wait->target)
		return format(": likely %s (%s)", wait->mount, wait->filesystem);
	if (*wait->mount)
		return format(": %s%s, on %s (%s)", wait->descriptor == UNSEEN ? "likely " : "",
		              wait->target, wait->mount, wait->filesystem);
	if (wait->kind == WAIT_PIPE_WRITE && (wait->descriptor == 1 || wait->descriptor == 2))
		return wait->descriptor == 1 ? ": its standard output" : ": its standard error";
	return *wait->target ? format(": %s", wait->target) : "";
}

/* A short wait on a pipe or socket may only be slow, and late metrics may hide progress. */
static bool is_certain(const struct model *m, const struct wait *wait)
{
	enum { LONG_WAIT = 30 };
	bool may_be_slow = (wait->kind == WAIT_PIPE_READ && *wait->target != '/') ||
	                   (wait->kind == WAIT_SOCKET && m->job.idle_seconds < LONG_WAIT);

	return m->facts->outcomes[SEC_METRICS].status != PROBE_TIMEOUT &&
	       (!may_be_slow || m->job.timing == STEPS_STALLED ||
	        m->facts->job.window >= LONG_WAIT || m->job.idle_seconds >= LONG_WAIT);
}

/* Healthy threads wait on sockets too, so only a loader's counts, and only while steps are missed.
 */
static void check_loader(const struct model *m, struct finding *f)
{
	enum { LONG_STARVATION = 60 };
	struct suspects suspects = find_suspects(m->facts, &m->job);
	const struct suspect *loader = suspects.items;
	bool is_starved = m->job.progress == PROGRESS_NONE ? m->facts->metrics.queued == 0
	                                                   : m->job.timing >= STEPS_LATE;

	if (!suspects.len || !loader->loads_data || !loader->awaits_input || !is_starved ||
	    !m->job.at_rest || m->job.wait_is_usual || m->job.timing == STEPS_PAUSED ||
	    m->job.timing == STEPS_FINISHED)
		return;

	enum wait_kind kind = loader->wait ? loader->wait->kind : WAIT_SOCKET;
	bool certain = loader->wait && !facts_failed(m->facts, SEC_METRICS) &&
	               (m->job.timing == STEPS_STALLED ||
	                (m->job.timing == STEPS_UNKNOWN && m->job.idle_seconds >= LONG_STARVATION));

	raise_finding(f, certain ? SEV_ERROR : SEV_WARNING,
	              "The job likely waits for its data: %s %s %s%s.", suspect_in_words(loader),
	              loader->wait ? "has been" : "is", waits[kind].doing,
	              loader->wait ? object_of(loader->wait) : "");
	if (loader->stack)
		add_evidence(f, "It is in %s.",
		             frames_in_words(loader->stack->frames, loader->stack->own_frame));
	if (m->job.timing >= STEPS_LATE)
		add_evidence(f, "%s", silence_in_words(m->facts, &m->job));
	if (!certain)
		add_evidence(f, "The other end may only be slow. To be sure, watch for longer with "
		                "--window 60.");
	fix_summary(f, "%s", waits[kind].fix);
}

void check_blocked(const struct model *m, struct finding *f)
{
	if (m->job.progress == PROGRESS_SEEN)
		return;
	foreach (process, m->facts->job.processes) {
		bool is_rank = false;

		foreach (rank, m->job.ranks)
			is_rank |= *rank == process;
		if (is_rank && process->stayed_stopped && *process->state == 't') {
			raise_finding(f, SEV_ERROR, "A debugger, PID %ld, has stopped PID %ld.",
			              process->tracer, process->pid);
			fix_summary(f, "Continue the job in that debugger, or detach from it.");
		} else if (f->evidence.len < WORKERS_DESCRIBED && is_blocked(m, process, is_rank)) {
			raise_finding(f, is_certain(m, &process->wait) ? SEV_ERROR : SEV_WARNING,
			              "For the whole time, PID %ld has been %s%s%s.", process->pid,
			              waits[process->wait.kind].doing, object_of(&process->wait),
			              where_in_python(m->facts, process->pid));
			if (f->severity == SEV_WARNING)
				add_evidence(f, "The other end may only be slow. To be sure, watch "
				                "for longer with --window 60.");
			fix_summary(f, "%s", waits[process->wait.kind].fix);
		}
	}
	if (!is_raised(f))
		check_loader(m, f);
}

/* The coordinator has one connection for each process that has joined, its own among them. */
static void name_the_absent(const struct model *m, struct finding *f)
{
	struct strings expected = str_words(variable(m, "TPU_WORKER_HOSTNAMES"), ","),
		       joined = { 0 };
	struct numbers absent = { 0 };
	long count = 0;

	foreach (connection, m->facts->job.connections) {
		if (connection->inbound && is_peer_port(m->facts, connection->port)) {
			strings_add_once(&joined, connection->peer);
			count++;
		}
	}
	foreach (worker, expected)
		if (made_of(*worker, DIGITS ".") && !strings_contain(joined, *worker) &&
		    worker - expected.items != m->topology.worker)
			numbers_add(&absent, worker - expected.items);
	if (!count)
		return;

	const char *have = count == 1 ? " has" : " have";

	add_evidence(f, "It is the coordinator, and %ld%s joined, from %s.", count,
	             m->topology.workers > 1 ? format(" of %ld have", m->topology.workers) : have,
	             joined.len > WORKERS_DESCRIBED ? words_count((long)joined.len, "host")
	                                            : words_list(joined, "and"));
	if (absent.len)
		add_evidence(f, "No connection has come from %s.", workers_in_words(absent));
}

void check_peers(const struct model *m, struct finding *f)
{
	const struct job_facts *job = &m->facts->job;
	const struct job_process *process = m->job.ranks.items[0];
	const struct stack *stack = stack_of(m->facts, process->pid);

	if (!m->job.at_rest || m->job.progress != PROGRESS_UNKNOWN ||
	    process->wait.kind != WAIT_THREAD)
		return;
	foreach (connection, job->connections)
		if (connection->unanswered && is_peer_port(m->facts, connection->port))
			raise_finding(f, SEV_ERROR,
			              "PID %ld calls %s on port %ld and gets no answer, as behind "
			              "a firewall.",
			              process->pid, connection->peer, connection->port);
	if (stack_stays_in(stack, "initialize (jax/_src/distributed.py") ||
	    stack_stays_in(stack, "make_tpu_client ") || stack_stays_in(stack, "make_cpu_client "))
		raise_finding(f, SEV_ERROR, "PID %ld waits for the other processes%s.",
		              process->pid, where_in_python(m->facts, process->pid));
	/* A backend that has started listens on ports of its own. */
	else if (!stack && !process->holds_chips && job->listening.len == 1 &&
	         is_peer_port(m->facts, job->listening.items[0]))
		raise_finding(f, SEV_ERROR,
		              "PID %ld listens for the other processes on port %ld, and has not "
		              "started its backend.",
		              process->pid, job->listening.items[0]);
	if (!is_raised(f))
		return;
	name_the_absent(m, f);
	fix_summary(f, "Start the program on every worker. If you did, find the one that failed or "
	               "is late with `tpudoctor slice --why`.");
}

void check_deadlock(const struct model *m, struct finding *f)
{
	const struct job_process *parent = m->job.ranks.items[0];

	if (!m->job.at_rest || m->job.progress == PROGRESS_SEEN)
		return;
	if (stack_stays_in(stack_of(m->facts, parent->pid), "_shutdown (threading.py")) {
		raise_finding(f, SEV_ERROR,
		              "The program of PID %ld has finished, and Python waits for a thread "
		              "that never ends.",
		              parent->pid);
		fix_summary(f, "Stop that thread at the end of the program, or start it with "
		               "daemon=True.");
	}
	foreach (child, m->facts->job.processes) {
		const struct stack *stack = stack_of(m->facts, child->pid);
		bool in_jax = stack && contains(stack->frames.items[0], "(jax/");

		if (child->ppid != parent->pid || !child->forked || child->threads != 1 ||
		    parent->threads < 2 || child->wait.kind != WAIT_THREAD ||
		    !(stack ? in_jax : parent->wait.lasted && parent->wait.kind == WAIT_CHILD))
			continue;
		raise_finding(f, SEV_ERROR,
		              "PID %ld was forked from PID %ld, and waits for a lock or a thread "
		              "that the fork left behind%s.",
		              child->pid, parent->pid, where_in_python(m->facts, child->pid));
		fix_summary(f, "Start workers with multiprocessing's 'spawn' method, or keep JAX "
		               "out of forked children. This run will not recover.");
	}
}

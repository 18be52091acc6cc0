/* Queries the job's own metrics service on loopback, in a probe that `check` never runs. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/child.h"
#include "base/deadline.h"
#include "probe/grpc.h"
#include "probe/job.h"
#include "probe/probe.h"

enum { FIRST_PORT = 8431, LAST_PORT = 8438 };

static const double time_to_answer = 1;

/* Only a port on which the job itself listens is ever called. */
static long port_of(long pid)
{
	struct tcp_sockets sockets = proc_sockets(pid, proc_descriptors(pid), true);
	struct strings variables = { 0 };
	long port = UNSEEN;

	if (sockets.len)
		proc_environment(pid, &variables);

	struct strings named =
		str_words(environment_value(variables, "TPU_RUNTIME_METRICS_PORTS"), ",");

	foreach (socket, sockets) {
		long own = socket->local_port;

		if (((own >= FIRST_PORT && own <= LAST_PORT) ||
		     strings_contain(named, format("%ld", own))) &&
		    (port == UNSEEN || own < port))
			port = own;
	}
	return port;
}

/* A container has a loopback of its own, which only root can enter. */
static int socket_beside(long pid)
{
	const char *theirs = fs_link(proc_path(pid, "ns/net"));
	bool elsewhere = *theirs ? !streq(theirs, fs_link("/proc/self/ns/net"))
	                         : !streq(fs_text(proc_path(pid, "net/route"), 4 * KIB),
	                                  fs_text("/proc/self/net/route", 4 * KIB));
	CLEANUP(fs_close)
	int own = elsewhere ? open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC) : -1;
	CLEANUP(fs_close)
	int other = elsewhere ? open(proc_path(pid, "ns/net"), O_RDONLY | O_CLOEXEC) : -1;

	if (elsewhere && setns(other, CLONE_NEWNET) < 0)
		return -EPERM;

	int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
	    result = fd < 0 ? -errno : fd;

	if (elsewhere && setns(own, CLONE_NEWNET) < 0)
		_exit(1);
	return result;
}

static int ask(long pid, size_t count, struct metrics_facts *metrics, double deadline)
{
	struct sockaddr_in address = { AF_INET, htons((uint16_t)metrics->port),
		                       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	CLEANUP(fs_close) int fd = socket_beside(pid);
	struct grpc_call calls[METRICS_CALLS];

	if (fd < 0)
		return fd;
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 && errno != EINPROGRESS)
		return -errno;
	metrics_calls(calls);

	int result = wait_for_fd(fd, POLLOUT, deadline);

	result = result < 0 ? result : grpc_exchange(fd, calls, count, deadline);
	metrics_read(calls, metrics);
	return result;
}

static void compare(struct metrics_facts *now, const struct metrics_facts *before)
{
	bool by_runs = now->run_ids.len && now->run_ids.len == before->run_ids.len;
	bool by_count = now->executions != UNSEEN && before->executions != UNSEEN;

	/* The count may not be cumulative, so an unchanged count does not prove a stall. */
	now->advanced = (by_runs && memcmp(now->run_ids.items, before->run_ids.items,
	                                   now->run_ids.len * sizeof(long)) != 0) ||
	                (by_count && now->executions > before->executions);
	now->compared = by_runs || now->advanced;
	foreach (core, now->cores)
		foreach (was, before->cores)
			core->stood_still |= core->id == was->id && core->run_id == was->run_id &&
			                     core->queued > 0 && was->queued > 0;
}

static struct numbers processes_to_ask(const struct facts *facts)
{
	struct numbers pids = { 0 };

	foreach (process, facts->job.processes)
		if ((process->holds_chips || !pids.len) &&
		    !char_in(*process->state, STOPPED_STATES) && !process->frozen)
			numbers_add(&pids, process->pid);
	foreach (process, facts->holders.processes)
		if (!facts->job.processes.len && !char_in(*process->state, STOPPED_STATES))
			numbers_add(&pids, process->pid);
	return pids;
}

enum probe_status probe_metrics(struct probing *run)
{
	const struct facts *earlier = run->request->earlier;
	struct metrics_facts *metrics = &run->facts->metrics;
	struct numbers pids = processes_to_ask(run->facts);
	double deadline = fmin(clock_now() + time_to_answer, run->deadline);
	size_t count = run->facts->job.processes.len ? METRICS_CALLS : LOAD_CALLS;
	int result = -ENOENT;

	if (earlier && earlier->outcomes[SEC_METRICS].status == PROBE_ABSENT)
		return probe_end(run, PROBE_ABSENT, "%s", earlier->outcomes[SEC_METRICS].reason);
	/* One process answers for the whole host. */
	item_begin(run);
	for (size_t i = 0; i < pids.len && i < LAST_PORT - FIRST_PORT + 1 && result == -ENOENT;
	     i++) {
		metrics->port = port_of(pids.items[i]);
		result = metrics->port == UNSEEN ? -ENOENT
		                                 : ask(pids.items[i], count, metrics, deadline);
	}
	item_failed(run, ITEM_OPTIONAL);
	if (result == -ENOENT || result == -EPERM)
		return probe_end(run, PROBE_ABSENT,
		                 result == -ENOENT ? "the job serves no metrics"
		                                   : "only root can reach a container's metrics");
	if (result < 0 || (!metrics->devices.len && !metrics->run_ids.len && !metrics->errors.len))
		return probe_end(run, PROBE_ABSENT, "its metrics service gave %s",
		                 result == -ETIMEDOUT ? "no answer in time" : "no usable answer");
	if (earlier)
		compare(metrics, &earlier->metrics);
	return PROBE_OK;
}

/* Stands in for the clock, the signals, the programs and the network of a stage. */
#include "stage.h"

#include <errno.h>
#include <math.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/child.h"
#include "base/deadline.h"
#include "base/fs.h"
#include "probe/activity.h"
#include "probe/http.h"

/* The scene begins at noon of 1 June 2026 in UTC, 1,000 seconds after the boot. */
enum { START = 1780315200, UPTIME = 1000 };

struct event {
	double at, period, until;
	const char *steps;
};

static struct LIST_OF(struct event) events;
static double elapsed;
static int port; /* of the last connection */

double stage_clock(void)
{
	return elapsed;
}

/* The input is "5: STEPS", or "5 1 20: STEPS" for every second up to 20. There " , " divides the
 * steps. */
VIEW(at)
{
	struct event *event = list_add(&events);
	char *rest;

	event->at = strtod(input, &rest);
	event->period = strtod(rest, &rest);
	event->until = strtod(rest, &rest);
	event->steps = str_replace(rest + strlen(": "), " , ", " ; ");

	struct strings steps = str_words(str_replace(event->steps, " ; ", "\x01"), "\x01");

	/* The clock may never get there, so a slip must show now. */
	foreach (step, steps) {
		const char *name = str_until(*step, " ");

		if (**step != '/' && !view_named(name) && !contains(name, "="))
			return format("BAD STEP %s", *step);
	}
	return "";
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker sets these
 * names */

__typeof__(clock_gettime) __wrap_clock_gettime;
int __real_connect(int fd, const struct sockaddr *address, socklen_t len);
int __wrap_connect(int fd, const struct sockaddr *address, socklen_t len);
__typeof__(grpc_exchange) __wrap_grpc_exchange;
__typeof__(http_get) __wrap_http_get;
__typeof__(time) __wrap_time;
__typeof__(kill) __wrap_kill;
__typeof__(syscall) __wrap_syscall;
__typeof__(sleep_until) __wrap_sleep_until;
__typeof__(child_exec) __wrap_child_exec;
__typeof__(child_end) __wrap_child_end;
__typeof__(tcp_bytes_sent) __wrap_tcp_bytes_sent;
__typeof__(unix_clients) __wrap_unix_clients;

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
	now->tv_sec = (clock == CLOCK_REALTIME ? START : UPTIME) + (long)elapsed;
	now->tv_nsec = (long)((elapsed - (double)(long)elapsed) * 1e9);
	return 0;
}

time_t __wrap_time(time_t *out UNUSED) /* NOLINT(readability-non-const-parameter) */
{
	return START + (long)elapsed;
}

/* In an event's steps, "@" is the time in tenths of a second. */
void __wrap_sleep_until(double deadline)
{
	elapsed = fmax(elapsed,
	               ceil((deadline - UPTIME) * 512) / 512); /* That has no rounding error. */
	stage_require(elapsed < 1000, "the scene is too long");
	foreach (event, events) {
		while (event->steps && event->at <= elapsed) {
			scene_play(str_replace(event->steps, "@", format("%.0f", 10 * event->at)));
			event->at += event->period;
			event->steps = event->period > 0 && event->at <= event->until ? event->steps
			                                                              : NULL;
		}
	}
}

/* No real process is signalled. A made-up one dies of SIGKILL, unless its name says otherwise. */
int __wrap_kill(pid_t pid, int number)
{
	const char *dir = format("/proc/%d", pid), *stat = fs_line(path_join(dir, "stat"));

	errno = *stat ? EPERM : ESRCH;
	if (!*stat || contains(stat, "(foreign)"))
		return -1;
	scene_show(format("%s %d at %.0f s",
	                  number == SIGTERM   ? "TERM"
	                  : number == SIGCONT ? "CONT"
	                  : number == SIGKILL ? "KILL"
	                                      : "?",
	                  pid, elapsed));
	if (number == SIGKILL && !contains(stat, "(stuck)"))
		stage_edit_file(format("%s is gone", dir));
	return 0;
}

/* The stage's kernel has none of the newer calls, such as pidfd_open(). */
long __wrap_syscall(long number UNUSED, ...)
{
	errno = ENOSYS;
	return -1;
}

/* A program prints the file PROGRAM.LAST_ARGUMENT or PROGRAM.out, and fails without one. /ran lists
 * the runs. */
void __wrap_child_exec(struct strings argv, char **environment UNUSED)
{
	struct buf text;

	if (fs_read(format("%s.%s", argv.items[0], argv.items[argv.len - 1]), MIB, &text) < 0)
		fs_read(format("%s.out", argv.items[0]), MIB, &text);
	stage_edit_file(format("/ran += %d: %s\n", getuid(), str_until(str_join(argv, " "), "\n")));
	_exit(write_all(STDOUT_FILENO, text.data, text.len) < 0 || !text.len);
}

int __wrap_child_end(struct child *child, double deadline UNUSED)
{
	int status = -1;

	fs_close(&child->output);
	waitpid(child->pid, &status, 0);
	return status;
}

/* The file /sent/INODE has what a TCP socket has sent, and /clients/INODE marks a Unix client. */
struct numbers __wrap_tcp_bytes_sent(struct numbers inodes)
{
	struct numbers sent = { 0 };

	foreach (inode, inodes)
		numbers_add(&sent, parse_number(fs_line(format("/sent/%ld", *inode)), 10));
	return sent;
}

struct numbers __wrap_unix_clients(void)
{
	return parse_number_list(str_join(fs_names("/clients"), ","));
}

/* The file /metrics.PORT has the replies of the service on that port. */
int __wrap_connect(int fd, const struct sockaddr *address, socklen_t len)
{
	if (address->sa_family != AF_INET)
		return __real_connect(fd, address, len);
	port = ntohs(((const struct sockaddr_in *)(const void *)address)->sin_port);
	return 0;
}

int __wrap_grpc_exchange(int socket UNUSED, struct grpc_call *calls, size_t count UNUSED,
                         double deadline UNUSED)
{
	const char *replies = fs_line(format("/metrics.%d", port));

	answer_calls(calls, replies);
	return *replies ? 0 : -ETIMEDOUT;
}

/* The metadata server fails with the errno in /metadata. */
int __wrap_http_get(const char *host UNUSED, const char *path UNUSED, double deadline UNUSED,
                    struct http_reply *reply UNUSED)
{
	return -(int)parse_number(fs_line("/metadata"), 10);
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

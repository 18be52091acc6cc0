/* Reads kills and crashes from /dev/kmsg, /var/log/kern.log and the journal. */
#include "probe/deaths.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/child.h"
#include "base/deadline.h"
#include "base/scrub.h"
#include "probe/procfs.h"

enum { DEATHS_KEPT = 256, TEXT_SHOWN = 240, DAY = 24 * 60 * 60 };

/* Where the report of a crash starts, at the bracket behind the thread's ID, or NULL. */
static const char *crash_in(const char *message)
{
	/* Without "traps: ", a general protection fault is the kernel's own. */
	const char *trap = strstr(message, "traps: "),
		   *fault = trap ? strstr(trap, "] general protection") : NULL;

	return or_else(strstr(message, "]: segfault at "),
	               or_else(strstr(message, "] trap "), fault));
}

/* It reads "Out of memory: Killed process 361 (name) ..." or "python3[335]: segfault at 0 ...". */
static void note_death(struct last_run_facts *last, const char *message, long time)
{
	const char *killed = proc_word(message, "ut of memory: Killed process ", "");
	const char *crashed = crash_in(message);
	struct death death = { .time = time, .for_memory = *killed, .uid = UNSEEN, .name = "" };

	if (*killed) {
		death.pid = parse_number(str_until(killed, " "), 10);
		death.uid = parse_number(proc_word(killed, " UID:", " "), 10);
		death.name = proc_word(killed, "(", ")");
		death.text = format("%s: Killed process %s",
		                    contains(message, "cgroup") ? "Memory cgroup out of memory"
		                                                : "Out of memory",
		                    str_until(killed, ","));
	} else if (crashed) {
		const char *open = memrchr(message, '[', (size_t)(crashed - message));
		struct strings before =
			str_words(str_slice(message, open ? (size_t)(open - message) : 0), " ");

		death.pid = parse_number(open ? str_until(open + 1, "]") : "", 10);
		death.name = before.len ? before.items[before.len - 1] : "";
		death.text = scrub_and_cut(crashed + strspn(crashed, "]: "), TEXT_SHOWN);
	} else {
		return;
	}
	if (last->deaths.len == DEATHS_KEPT)
		memmove(last->deaths.items, last->deaths.items + 1,
		        --last->deaths.len * sizeof(death));
	*list_add(&last->deaths) = death;
}

/* A record is "priority,sequence,microseconds,flags;message". */
static bool read_kmsg(struct last_run_facts *last)
{
	CLEANUP(lines_close) struct lines lines = { "/dev/kmsg", .until_drained = true };

	lines.fd = open(lines.path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY);
	for (const char *line; lines.fd >= 0 && (line = lines_next(&lines));) {
		const char *second = strchr(line, ','),
			   *third = second ? strchr(second + 1, ',') : NULL;

		if (third && strchr(third, ';'))
			note_death(last, strchr(third, ';') + 1,
			           last->booted + strtol(third + 1, NULL, 10) / 1000000);
	}
	return lines.fd >= 0;
}

/* rsyslog writes local time, as "2026-01-02T03:04:05" or, without a year, as "Jan  2 03:04:05". */
static long time_of(const char *line)
{
	time_t now = time(NULL);
	struct tm date;

	localtime_r(&now, &date);
	if (!strptime(line, "%Y-%m-%dT%T", &date) && !strptime(line, "%b %d %T", &date))
		return UNSEEN;
	date.tm_isdst = -1;

	struct tm last_year = date;
	long when = mktime(&date);

	last_year.tm_year--;
	return when > now + DAY ? mktime(&last_year) : when;
}

static bool read_kern_log(struct last_run_facts *last)
{
	CLEANUP(lines_close) struct lines lines;

	if (lines_open(&lines, "/var/log/kern.log") < 0)
		return false;
	lines_keep_tail(&lines, 16 * MIB);
	for (const char *line; (line = lines_next(&lines));)
		if (contains(line, "Killed process") || crash_in(line))
			note_death(last, line, time_of(line));
	return true;
}

/* Each line starts with the seconds since 1970. A user who may not read it gets nothing. */
static bool read_journal(struct last_run_facts *last, long since, double deadline)
{
	enum { MARGIN = 120 };
	const char *program = find_program("journalctl", "/usr/bin:/bin", "/");
	struct buf output = { 0 };
	struct child child;

	if (!program || since == UNSEEN || child_fork(&child) < 0)
		return false;
	if (child.pid == 0) {
		dup2(child.output, STDOUT_FILENO);
		child_exec(STRINGS(program, "--quiet", "--no-pager", "--output=short-unix",
		                   format("--since=@%ld", since - MARGIN), "_TRANSPORT=kernel"),
		           NULL);
	}

	int result = read_to_end(child.output, &output, 8 * MIB, deadline);
	struct strings lines = str_words(buf_text(&output), "\n");

	child_end(&child, 0);
	foreach (line, lines)
		note_death(last, *line, parse_number(str_until(*line, ". "), 10));
	return result == 0 && lines.len > 0;
}

void read_deaths(struct last_run_facts *last, long since, double deadline)
{
	last->booted = proc_number(fs_text("/proc/stat", MIB), "btime", 0, 10);
	last->oom_kills = oom_counts_now().on_host;
	/* kern.log and the journal come first, because they reach back even past a reboot. */
	last->kernel_log = read_kern_log(last) ? "/var/log/kern.log" : "";
	if (!*last->kernel_log && read_journal(last, since, deadline))
		last->kernel_log = "the journal";
	if (read_kmsg(last) && !*last->kernel_log)
		last->kernel_log = "dmesg";
}

static long oom_kills_in(const char *path)
{
	return proc_number(fs_text(path, 64 * KIB), "oom_kill ", 0, 10);
}

/* A line of /proc/self/cgroup is "ID:CONTROLLERS:PATH". Version 2 names no controllers. */
static long oom_kills_in_own_cgroup(void)
{
	struct strings lines = str_words(fs_text("/proc/self/cgroup", 16 * KIB), "\n");
	long count = UNSEEN;

	foreach (line, lines) {
		const char *old = contains(*line, ":memory:") ? strchr(*line, '/') : NULL,
			   *new = after_prefix(*line, "0::");

		if (count == UNSEEN && old)
			count = oom_kills_in(
				format("/sys/fs/cgroup/memory%s/memory.oom_control", old));
		if (count == UNSEEN && new)
			count = oom_kills_in(format("/sys/fs/cgroup%s/memory.events", new));
	}
	return count;
}

struct oom_counts oom_counts_now(void)
{
	return (struct oom_counts){ time(NULL), oom_kills_in("/proc/vmstat"),
		                    oom_kills_in_own_cgroup() };
}

static long rise(long before, long now)
{
	return before == UNSEEN || now < before ? UNSEEN : now - before;
}

/* PIDs rise until they wrap, so a child's lies between the command's and the newest one. */
static bool may_descend_from(struct victim victim, const struct death *death)
{
	struct strings load = str_words(fs_line("/proc/loadavg"), " ");
	long newest = load.len ? parse_number(load.items[load.len - 1], 10) : UNSEEN;
	bool same_user =
		death->uid == UNSEEN || death->uid == getuid() || !getuid() || victim.changes_user;

	return victim.may_be_child && same_user && (death->pid > victim.pid || newest < victim.pid);
}

/* Within a container the kernel's log has other PIDs for the same processes. */
static bool sees_kernels_pids(void)
{
	return !fs_exists("/.dockerenv") && !fs_exists("/run/.containerenv") &&
	       !getenv("KUBERNETES_SERVICE_HOST");
}

long oom_kills_of(struct victim victim, struct oom_counts before)
{
	enum { CLOCK_SLACK = 60 };
	struct oom_counts now = oom_counts_now();
	long on_host = rise(before.on_host, now.on_host);
	long nearby = victim.changes_user ? UNSEEN : rise(before.in_own_cgroup, now.in_own_cgroup);
	struct last_run_facts log = { 0 };
	struct numbers strangers = { 0 };
	bool may_be_ours = false;

	if (on_host == 0)
		return 0;
	if (sees_kernels_pids())
		read_deaths(&log, before.time, clock_now() + 1);
	foreach (death, log.deaths) {
		if (!death->for_memory || death->time < before.time - CLOCK_SLACK)
			continue;
		if (death->pid == victim.pid)
			return 1;
		may_be_ours |= may_descend_from(victim, death);
		numbers_add_once(&strangers, death->pid);
	}
	return !may_be_ours && on_host != UNSEEN && (long)strangers.len >= on_host ? 0 : nearby;
}

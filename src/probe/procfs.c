/* Reads and parses the files that /proc has for each process. */
#include "probe/procfs.h"

#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/scrub.h"
#include "probe/identity.h"

long proc_self(void)
{
	long pid = parse_number(fs_link("/proc/self"), 10);

	return pid == UNSEEN ? getpid() : pid;
}

const char *proc_path(long pid, const char *name)
{
	return format("/proc/%ld/%s", pid, name);
}

const char *proc_text(long pid, const char *name)
{
	return fs_text(proc_path(pid, name), MIB);
}

long proc_value(long pid, const char *name, const char *key)
{
	return proc_number(proc_text(pid, name), key, 0, 10);
}

int proc_parse_stat(const char *text, struct proc_stat *stat)
{
	enum { STATE, PPID, FLAGS = 6, UTIME = 11, CSTIME = 14, THREADS = 17, START_TIME = 19 };
	/* The name can itself hold brackets and blanks. */
	const char *open = strchr(text, '('), *close = strrchr(text, ')');
	struct strings fields = str_words(close ? close + 1 : "", BLANKS);

	*stat = (struct proc_stat){ .name = "", .ppid = UNSEEN, .start_ticks = UNSEEN };
	if (!open || !close || close < open || fields.len <= START_TIME)
		return -EINVAL;
	stat->pid = parse_number(str_until(text, " "), 10);
	stat->name = str_slice(open + 1, (size_t)(close - open - 1));
	stat->state = fields.items[STATE][0];
	stat->ppid = parse_number(fields.items[PPID], 10);
	stat->flags = parse_number(fields.items[FLAGS], 10);
	stat->threads = parse_number(fields.items[THREADS], 10);
	for (size_t i = UTIME; i <= CSTIME; i++)
		stat->cpu_ticks += parse_number(fields.items[i], 10) % JSON_NUMBER_MAX;
	stat->start_ticks = parse_number(fields.items[START_TIME], 10);
	return 0;
}

int proc_read_stat(long pid, struct proc_stat *stat)
{
	return proc_parse_stat(proc_text(pid, "stat"), stat) < 0 ? -ESRCH : 0;
}

int proc_parse_lock(const char *line, struct proc_lock *lock)
{
	enum { KIND = 1, PID = 4, FILE_ID = 5 };
	struct strings words = str_words(line, BLANKS);

	if (words.len <= FILE_ID || !word_in(words.items[KIND], "POSIX OFDLCK"))
		return -EINVAL;
	*lock = (struct proc_lock){ parse_number(words.items[PID], 10), words.items[FILE_ID] };
	return 0;
}

struct strings proc_row(const char *text, const char *key)
{
	for (const char *line = text; line; line = strchr(line, '\n')) {
		const char *rest = after_prefix(line += *line == '\n', key);

		if (rest)
			return str_words(str_until(rest, "\n"), BLANKS);
	}
	return (struct strings){ 0 };
}

long proc_number(const char *text, const char *key, size_t column, int base)
{
	struct strings words = proc_row(text, key);

	return column < words.len ? parse_number(words.items[column], base) : UNSEEN;
}

const char *proc_word(const char *text, const char *marker, const char *stops)
{
	const char *at = strstr(text, marker);

	return at ? str_until(at + strlen(marker), stops) : "";
}

struct numbers proc_list(const char *dir)
{
	struct numbers ids = { 0 };
	struct strings names;

	fs_list(dir, &names);
	foreach (name, names)
		if (made_of(*name, DIGITS))
			numbers_add(&ids, parse_number(*name, 10));
	return ids;
}

struct proc_stats proc_all(void)
{
	struct numbers pids = proc_list("/proc");
	struct proc_stats all = { 0 };
	struct proc_stat stat;

	foreach (pid, pids)
		if (proc_read_stat(*pid, &stat) == 0)
			*list_add(&all) = stat;
	return all;
}

struct numbers proc_lineage(long pid)
{
	enum { DEPTH_MAX = 256 };
	struct numbers lineage = { 0 };
	struct proc_stat stat;

	while (pid > 0 && lineage.len < DEPTH_MAX) {
		numbers_add(&lineage, pid);
		pid = proc_read_stat(pid, &stat) == 0 ? stat.ppid : 0;
	}
	return lineage;
}

struct numbers proc_descendants(long pid)
{
	struct proc_stats all = proc_all();
	struct numbers family = { 0 };

	numbers_add(&family, pid);
	for (size_t known = 0; known < family.len && family.len <= all.len; known++)
		foreach (other, all)
			if (other->ppid == family.items[known])
				numbers_add(&family, other->pid);
	return family;
}

const char *proc_live_dir(long pid)
{
	struct numbers threads = { 0 };
	struct proc_stat stat;

	if (proc_read_stat(pid, &stat) == 0 && stat.state == 'Z')
		threads = proc_list(proc_path(pid, "task"));
	foreach (thread, threads)
		if (*thread != pid)
			return format("/proc/%ld/task/%ld", pid, *thread);
	return format("/proc/%ld", pid);
}

/* Reads a file of NUL-separated strings, such as cmdline or environ. */
static int read_strings(const char *path, size_t limit, struct strings *strings)
{
	struct buf content;
	int result = fs_read(path, limit, &content);

	*strings = (struct strings){ 0 };
	for (size_t at = 0; result == 0 && at < content.len; at += strlen(content.data + at) + 1)
		if (content.data[at])
			strings_add(strings, content.data + at);
	return result;
}

struct strings proc_arguments(long pid)
{
	struct strings arguments;

	read_strings(path_join(proc_live_dir(pid), "cmdline"), CMDLINE_MAX, &arguments);
	return arguments;
}

int proc_environment(long pid, struct strings *entries)
{
	return read_strings(path_join(proc_live_dir(pid), "environ"), ENVIRON_MAX, entries);
}

void proc_mapped_files(long pid, bool (*wanted)(const char *path), struct strings *files)
{
	enum { COLUMNS_BEFORE_PATH = 5, FILES_MAX = 256 };
	CLEANUP(lines_close) struct lines lines;
	const char *line;

	lines_open(&lines, path_join(proc_live_dir(pid), "maps"));
	while (files->len < FILES_MAX && (line = lines_next(&lines))) {
		for (int column = 0; column < COLUMNS_BEFORE_PATH; column++) {
			line += strcspn(line, " ");
			line += strspn(line, " ");
		}
		if (wanted(line) && !strings_contain(*files, line))
			strings_add(files, str_copy(line));
	}
}

static long start_time(long start_ticks)
{
	struct timespec uptime;

	clock_gettime(CLOCK_BOOTTIME, &uptime);
	return time(NULL) - uptime.tv_sec + start_ticks / sysconf(_SC_CLK_TCK);
}

int proc_describe(long pid, struct process *process)
{
	struct proc_stat stat;

	if (proc_read_stat(pid, &stat) < 0)
		return -ESRCH;
	process->pid = pid;
	process->ppid = stat.ppid;
	process->uid = proc_value(pid, "status", "Uid:");
	process->user = user_name(process->uid);
	process->name = stat.name;
	process->state = format("%c", stat.state);
	process->start_ticks = stat.start_ticks;
	process->started = start_time(stat.start_ticks);
	process->placement = proc_placement(pid);
	return process->uid == UNSEEN ? -ESRCH : 0;
}

const char *proc_command_line(long pid)
{
	enum { COMMAND_MAX = 512 };
	struct strings arguments = proc_arguments(pid);

	scrub_arguments(arguments);
	foreach (argument, arguments)
		if (strpbrk(*argument, BLANKS "\"") && arguments.len > 1)
			*argument = format("\"%s\"", str_replace(*argument, "\"", "'"));
	return scrub_and_cut(str_join(arguments, " "), COMMAND_MAX);
}

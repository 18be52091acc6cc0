/* Builds the files, the processes and the clock of a stage, and stands in for its programs. */
#include "stage.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/child.h"
#include "base/deadline.h"
#include "base/fs.h"
#include "probe/activity.h"

/* The scene begins at noon of 1 June 2026 in UTC, 1,000 seconds after the boot. */
enum { START = 1780315200, UPTIME = 1000, PIDS = 1024 };

struct event {
	double at, period, until;
	const char *steps;
};

static struct pool lasting; /* The program's own pools come and go. */
static struct LIST_OF(struct event) events;
static struct strings processes[PIDS];
static double elapsed;
static bool is_on_stage;

/* A failed assertion would jump back into cmocka, within the child. */
static void require(bool holds, const char *what)
{
	if (holds)
		return;
	perror(what);
	_exit(1);
}

double stage_clock(void)
{
	return elapsed;
}

static void make_folders(const char *path)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
		mkdir(str_slice(path, (size_t)(slash - path)), 0755);
}

static bool set_age(const char *path, long age)
{
	struct timespec then = { .tv_sec = time(NULL) - age };

	return utimensat(AT_FDCWD, path, (struct timespec[]){ then, then }, 0) == 0;
}

static bool put(const char *path, const void *bytes, size_t len, int flags)
{
	make_folders(path);

	CLEANUP(fs_close) int fd = open(path, O_WRONLY | O_CREAT | flags, 0755);

	return write_all(fd, bytes, len) == 0 && set_age(path, 0);
}

/* "␀" stands for a NUL byte. */
static bool put_text(const char *path, const char *text, int flags)
{
	struct buf bytes = { 0 };

	for (const char *rest; *text; text = rest ? rest : text + 1)
		buf_add_bytes(&bytes, (rest = after_prefix(text, "␀")) ? "" : text, 1);
	return put(path, bytes.data, bytes.len, flags);
}

static void stage_write(const char *path, const char *text)
{
	require(put_text(path, text, O_TRUNC), path);
}

static bool put_link(const char *path, const char *target)
{
	make_folders(path);
	unlink(path);
	return symlink(target, path) == 0;
}

/* The words are such as "needed=libc.so.6". */
static bool put_elf(const char *path, struct strings words)
{
	struct image {
		Elf64_Ehdr header;
		Elf64_Phdr segments[3];
		Elf64_Dyn entries[8];
		char names[256];
	} image = { .header = { { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64 },
		                ET_DYN,
		                .e_phoff = offsetof(struct image, segments),
		                .e_phnum = 3 },
		    .segments = { { PT_LOAD, .p_vaddr = 4096, .p_filesz = sizeof(image) },
		                  { PT_DYNAMIC, .p_offset = offsetof(struct image, entries) },
		                  { PT_NOTE, .p_vaddr = 4097, .p_filesz = sizeof(image) } },
		    .entries = { { DT_STRTAB, { 4096 + offsetof(struct image, names) } } } };
	size_t used = 0;

	foreach (word, words) {
		long tag = **word == 'n'                ? DT_NEEDED
		           : has_prefix(*word, "rpath") ? DT_RPATH
		                                        : DT_RUNPATH;

		image.entries[1 + word - words.items] = (Elf64_Dyn){ tag, { used } };
		used += 1 + (size_t)snprintf(image.names + used, sizeof(image.names) - used, "%s",
		                             strchr(*word, '=') + 1);
	}
	return put(path, &image, sizeof(image), O_TRUNC);
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int kind UNUSED,
                        struct FTW *walk UNUSED)
{
	return remove(path);
}

bool stage_edit_file(const char *step)
{
	const char *path = str_until(step, " "), *rest = step + strlen(path), *value;
	struct strings words = str_words(rest, " ");
	long number = words.len > 1 ? parse_number(words.items[1], 10) : 0;

	make_folders(path);
	if (!words.len)
		return has_suffix(path, "/") || put(path, "", 0, 0);
	if ((value = after_prefix(rest, " = ")))
		return put_text(path, value, O_TRUNC);
	if ((value = after_prefix(rest, " += ")))
		return put_text(path, value, O_APPEND);
	if ((value = after_prefix(rest, " -> ")))
		return put_link(path, value);
	if ((value = after_prefix(rest, " mode ")))
		return chmod(path, (mode_t)parse_number(value, 8)) == 0;
	if (streq(words.items[0], "elf"))
		return put_elf(path, strings_after(words, 1));
	if (streq(words.items[0], "device"))
		return mknod(path, S_IFCHR | 0666,
		             makedev((unsigned)number,
		                     (unsigned)parse_number(words.items[2], 10))) == 0;
	if (streq(words.items[0], "owner"))
		return lchown(path, (uid_t)number, (gid_t)number) == 0;
	if (streq(words.items[0], "size"))
		return put(path, "", 0, 0) && truncate(path, number) == 0 && set_age(path, 0);
	if (streq(words.items[0], "age"))
		return set_age(path, number);
	return streq(rest, " is gone") &&
	       nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0;
}

/* Each {name} is one of the process's values, and "{name:default}" says what it is otherwise. */
static const char *filled(const char *form, struct strings values)
{
	struct buf out = { 0 };

	for (; *form; form++) {
		if (*form != '{') {
			buf_add_char(&out, *form);
			continue;
		}

		const char *field = str_until(form + 1, "}"), *name = str_until(field, ":");

		buf_add(&out, or_else(environment_value(values, name),
		                      or_else(after_prefix(field + strlen(name), ":"), "0")));
		form += strlen(field) + 1;
	}
	return buf_text(&out);
}

static const char *const process_files[][2] = {
	{ "stat", "{pid} ({name:python}) {state:S} {parent:1} 0 0 0 0 {flags} 0 0 0 0 {cpu} 0 0 0 "
	          "0 0 {threads:1} 0 {start:40000} 0\n" },
	{ "status",
	  "TracerPid:\t0\nUid:\t{uid} {uid}\nGid:\t{uid} {uid}\nGroups:\t{groups: }\nVmRSS:\t{rss} "
	  "kB\nSigIgn:\t{ignores}\nCapEff:\t{capabilities}\nvoluntary_ctxt_switches:\t{switches}"
	  "\n" },
	{ "io", "rchar: {read}\nwchar: {written}\nsyscw: {writes}\nwrite_bytes: {stored}\n" },
	{ "wchan", "{wchan}" },
	{ "syscall", "0 0x{argument:63} 0x0 0x0 0x0\n" },
	{ "cmdline", "{command:python␀train.py}␀" },
	{ "environ", "{variables:HOME=/}␀" },
};

/* Makes or changes a process: "50 state=D 1=/log". A number names a descriptor, and "of=" a
 * thread's process. */
VIEW(process)
{
	struct pool *outer = pool_use(&lasting);
	struct strings words = str_words(input, " ");
	const char *dir = format("/proc/%s", words.items[0]);
	struct strings *values = &processes[parse_number(words.items[0], 10) % PIDS];

	strings_add(&words, format("pid=%s", words.items[0]));
	strings_extend(&words, *values);
	*values = words;
	pool_use(outer);
	foreach_array (file, process_files)
		stage_write(path_join(dir, (*file)[0]), filled((*file)[1], words));
	for (size_t i = words.len; i--;)
		if (made_of(str_until(words.items[i], "="), DIGITS) &&
		    contains(words.items[i], "="))
			put_link(format("%s/fd/%s", dir, str_until(words.items[i], "=")),
			         strchr(words.items[i], '=') + 1);
	put_link(path_join(dir, "root"), "/");
	put_link(format("/proc/%s/task/%s", or_else(environment_value(words, "of"), words.items[0]),
	                words.items[0]),
	         dir);
	return "";
}

void stage_enter(void)
{
	require(unshare(CLONE_NEWNS | CLONE_NEWNET) == 0 &&
	                mount("", "/", "", MS_REC | MS_PRIVATE, NULL) == 0,
	        "unshare");
	require(mount("stage", "/tmp", "tmpfs", 0, "mode=755,size=64m") == 0 &&
	                mkdir("/tmp/real", 0755) == 0,
	        "mount");
	require(mount("/proc", "/tmp/real", "", MS_BIND | MS_REC, NULL) == 0 &&
	                chroot("/tmp") == 0 && chdir("/") == 0,
	        "chroot");
	is_on_stage = true;
	umask(0);
	clearenv();
	setenv("TZ", "UTC", 1);
	tzset();
	scene_play("/dev/null device 1 3 ; /ran ; /ran mode 666 ; /proc/self -> 900 ; /proc/900/fd "
	           "-> /real/self/fd ; "
	           "process 900 name=tpudoctor capabilities=80000 ; "
	           "/etc/passwd = root:x:0:0::/root:\nann:x:1000:1000::/home/ann:\n ; /etc/group = "
	           "root:x:0:\nann:x:1000:\ntpu:x:44:bob,ann\n");
}

/* The input is "5: STEPS", or "5 1 20: STEPS" for every second up to 20. There " , " divides the
 * steps. */
VIEW(at)
{
	struct pool *outer = pool_use(&lasting);
	struct event *event = list_add(&events);
	char *rest;

	event->at = strtod(input, &rest);
	event->period = strtod(rest, &rest);
	event->until = strtod(rest, &rest);
	event->steps = str_replace(rest + strlen(": "), " , ", " ; ");
	pool_use(outer);
	return "";
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker sets these
 * names */

int __real_clock_gettime(clockid_t clock, struct timespec *now);
__typeof__(clock_gettime) __wrap_clock_gettime;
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
	if (!is_on_stage)
		return __real_clock_gettime(clock, now);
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
	require(elapsed < 1000, "the scene is too long");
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
	put_text("/ran", format("%d: %s\n", getuid(), str_until(str_join(argv, " "), "\n")),
	         O_APPEND);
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

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

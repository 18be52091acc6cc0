/* Reads /proc, where only the functions marked "Can block" wait for a process's memory lock. */
#pragma once

#include "base/fs.h"
#include "facts/facts.h"

/* The kernel starts no program with more than 6 MiB of variables. */
#define ENVIRON_MAX (8 * MIB)
#define CMDLINE_MAX (16 * KIB)

struct proc_stat {
	const char *name;
	char state;
	long pid, ppid, start_ticks, flags, threads;
	long cpu_ticks; /* of all its threads, and of the children that it has waited for */
};
struct proc_stats LIST_OF(struct proc_stat);

/* Each returns 0 or a negative errno. */
int proc_parse_stat(const char *text, struct proc_stat *stat);
int proc_read_stat(long pid, struct proc_stat *stat);
struct proc_stats proc_all(void);

struct proc_lock {
	long pid;         /* UNSEEN for a lock of an open file description */
	const char *file; /* "MAJOR:MINOR:INODE", with the device's numbers in hex */
};

/* Parses a line of /proc/locks. Waiters and kinds that libtpu's lock ignores give -EINVAL. */
int proc_parse_lock(const char *line, struct proc_lock *lock);
void proc_parse_cgroup(const char *text, struct placement *placement);
struct placement proc_placement(long pid);

/* This process, as /proc numbers it. */
long proc_self(void);
const char *proc_path(long pid, const char *name);
/* The first MiB of a file in /proc/PID; "" on failure. */
const char *proc_text(long pid, const char *name);
/* The decimal number behind `key` in such a file, or UNSEEN. */
long proc_value(long pid, const char *name, const char *key);
/* The words behind "key:" in /proc/PID/status, or behind `key` in /proc/PID/limits. */
struct strings proc_row(const char *text, const char *key);
/* The same for one number. */
long proc_number(const char *text, const char *key, size_t column, int base);
/* The text between `marker` and the first of `stops`; "" if there is no marker. */
const char *proc_word(const char *text, const char *marker, const char *stops);
/* The numeric entries of a directory such as /proc; none on failure. */
struct numbers proc_list(const char *dir);
/* The process and its ancestors. */
struct numbers proc_lineage(long pid);
/* Returns the process and its descendants, with parents before their children. */
struct numbers proc_descendants(long pid);
/* A directory with the process's files: a live thread's if the main thread has exited. */
const char *proc_live_dir(long pid);

/* Can block. Empty if the command line cannot be read. */
struct strings proc_arguments(long pid);
/* Can block. The same as one line, masked and cut to size. */
const char *proc_command_line(long pid);
/* Can block. A process's variables as it started. */
int proc_environment(long pid, struct strings *entries);
/* Can block. Adds each distinct file that the process maps and that `wanted` accepts. */
void proc_mapped_files(long pid, bool (*wanted)(const char *path), struct strings *files);

/* Fills in who a process is. Returns 0 or a negative errno. */
int proc_describe(long pid, struct process *process);

/* Declares the functions through which every file of the host is read. */

/*
 * Probes open only regular files, so a link cannot lead to a TPU node or a FIFO. Functions that
 * return int give 0 or a negative errno. A file that is absent or forbidden is an ordinary fact.
 * Any other failure is also remembered as "trouble", which fails the probe unless the probe
 * confines it to one item. So a forgotten check cannot make an I/O error look healthy.
 */
#pragma once

#include <sys/stat.h>

#include "base/str.h"

#define KIB 1024L
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* Returns `-error`, having remembered it if it is trouble. */
int fs_failed(const char *path, int error);
/* Describes and forgets the first trouble since the last call. NULL if there was none. */
const char *fs_take_trouble(void);

int fs_stat(const char *path, struct stat *status);
int fs_lstat(const char *path, struct stat *status);
bool fs_exists(const char *path);
bool fs_is_dir(const char *path);
bool fs_is_file(const char *path);
/* `mode` is as for access(). */
int fs_access(const char *path, int mode);
/* Returns the target of a link, or "" if `path` is not a link. */
const char *fs_link(const char *path);
/* Returns `path` with all links resolved, or "" if that fails. */
const char *fs_resolve(const char *path);
/* Lists the names in a directory, sorted. */
int fs_list(const char *path, struct strings *names);
/* Does the same, but treats a missing directory as empty. */
struct strings fs_names(const char *path);

/* Returns a descriptor for reading, or a negative errno. */
int fs_open(const char *path);
/* The same for a file that the user names, which may be a pipe; "-" is standard input. */
int fs_open_input(const char *path);
/* Whether fs_open_input() has opened this file. */
bool fs_was_input(const struct stat *file);
/* Returns "standard input" for "-", and `path` otherwise. */
const char *fs_input_name(const char *path);
/* Closes `*fd` unless it is negative. It takes a pointer so that CLEANUP() can call it. */
void fs_close(const int *fd);
/* Reads the first `limit` bytes, or all if there are fewer. */
int fs_read(const char *path, size_t limit, struct buf *content);
/* The same as a string; "" on failure. */
const char *fs_text(const char *path, size_t limit);
/* The trimmed first line; "" on failure. */
const char *fs_line(const char *path);

/* Reads a file of any size in fixed memory. Longer lines arrive in pieces. */
struct lines {
	const char *path;
	int fd;
	bool until_drained; /* for /dev/kmsg, which has no end and can skip ahead */
	size_t start, end;
	char data[16 * KIB];
};

int lines_open(struct lines *lines, const char *path);
/* Skips to the last `bytes` of the file. */
void lines_keep_tail(struct lines *lines, long bytes);
/* The next line without its ending, valid until the next call; NULL at the end. */
char *lines_next(struct lines *lines);
void lines_close(struct lines *lines);

int write_all(int fd, const char *bytes, size_t len);

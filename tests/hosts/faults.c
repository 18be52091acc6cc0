/*
 * Linked into the program with --wrap, this fails file access number $FAIL_AT with EIO, counted
 * across all its processes, and reports on standard error whether that number was reached.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
 */

static struct {
	atomic_long calls, leaks;
} * shared;
static long fail_at;

int __real_fstatat(int dir, const char *path, struct stat *status, int flags);
__attribute__((weak)) int __lsan_do_recoverable_leak_check(void);

static void report(void)
{
	fprintf(stderr, "calls=%ld leaks=%ld\n", (long)shared->calls, (long)shared->leaks);
}

__attribute__((constructor)) static void prepare(void)
{
	const char *number = getenv("FAIL_AT");

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
	              0);
	fail_at = number ? strtol(number, NULL, 10) : 0;
	atexit(report);
}

static bool fails(void)
{
	if (atomic_fetch_add(&shared->calls, 1) + 1 != fail_at)
		return false;
	errno = EIO;
	return true;
}

static bool is_file(int fd)
{
	struct stat status;

	return __real_fstatat(fd, "", &status, AT_EMPTY_PATH) == 0 &&
	       (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

#define WRAP(type, name, failure, condition, parameters, arguments)                                \
	type __real_##name parameters;                                                             \
	type __wrap_##name parameters;                                                             \
	type __wrap_##name parameters                                                              \
	{                                                                                          \
		return (condition) && fails() ? failure : __real_##name arguments;                 \
	}

/* clang-format off */
WRAP(int, open, -1, strcmp(path, "/dev/null") != 0, (const char *path, int flags, int mode), (path, flags, mode))
WRAP(ssize_t, read, -1, is_file(fd), (int fd, void *data, size_t len), (fd, data, len))
WRAP(int, stat, -1, true, (const char *path, struct stat *status), (path, status))
WRAP(int, lstat, -1, true, (const char *path, struct stat *status), (path, status))
WRAP(int, fstatat, -1, true, (int dir, const char *path, struct stat *status, int flags), (dir, path, status, flags))
WRAP(int, access, -1, true, (const char *path, int mode), (path, mode))
WRAP(ssize_t, readlink, -1, true, (const char *path, char *data, size_t len), (path, data, len))
WRAP(ssize_t, readlinkat, -1, true, (int dir, const char *path, char *data, size_t len), (dir, path, data, len))
WRAP(DIR *, opendir, NULL, true, (const char *path), (path))
WRAP(int, statvfs, -1, true, (const char *path, struct statvfs *volume), (path, volume))
/* clang-format on */

_Noreturn void __real__exit(int code);
_Noreturn void __wrap__exit(int code);

/* The probes' process leaves this way, so its open files and lost memory are counted here. */
void __wrap__exit(int code)
{
	for (int fd = 3; fd < 64; fd++)
		shared->leaks += is_file(fd);
	if (__lsan_do_recoverable_leak_check)
		shared->leaks += __lsan_do_recoverable_leak_check();
	__real__exit(code);
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */

/* Reads files and directories, and remembers any unexpected failure for the probe to report. */
#include "base/fs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* Stands for "not a regular file", which has no errno of its own. */
#define EIRREGULAR EMEDIUMTYPE

static char trouble[PATH_MAX + 128];

int fs_failed(const char *path, int error)
{
	bool ordinary = error == ENOENT || error == ENOTDIR || error == EACCES || error == EPERM ||
	                error == ESRCH || error == ELOOP || error == EROFS || error == ENAMETOOLONG;

	if (!ordinary && !*trouble)
		snprintf(trouble, sizeof(trouble), "cannot read %s: %s", path,
		         error == EIRREGULAR ? "not a regular file" : strerror(error));
	return error > 0 ? -error : -EIO;
}

const char *fs_take_trouble(void)
{
	const char *text = *trouble ? str_copy(trouble) : NULL;

	*trouble = '\0';
	return text;
}

int fs_stat(const char *path, struct stat *status)
{
	*status = (struct stat){ 0 };
	return stat(path, status) == 0 ? 0 : fs_failed(path, errno);
}

int fs_lstat(const char *path, struct stat *status)
{
	*status = (struct stat){ 0 };
	return lstat(path, status) == 0 ? 0 : fs_failed(path, errno);
}

bool fs_exists(const char *path)
{
	return fs_stat(path, &(struct stat){ 0 }) == 0;
}

bool fs_is_dir(const char *path)
{
	struct stat status;

	return fs_stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool fs_is_file(const char *path)
{
	struct stat status;

	return fs_stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

int fs_access(const char *path, int mode)
{
	return access(path, mode) == 0 ? 0 : fs_failed(path, errno);
}

const char *fs_link(const char *path)
{
	char target[PATH_MAX];
	ssize_t len = readlink(path, target, sizeof(target));

	if (len < 0 && errno != EINVAL)
		fs_failed(path, errno);
	return len > 0 ? str_slice(target, (size_t)len) : "";
}

const char *fs_resolve(const char *path)
{
	char resolved[PATH_MAX];

	if (realpath(path, resolved))
		return str_copy(resolved);
	fs_failed(path, errno);
	return "";
}

int fs_list(const char *path, struct strings *names)
{
	DIR *dir = opendir(path);
	const struct dirent *entry;

	*names = (struct strings){ 0 };
	if (!dir)
		return fs_failed(path, errno);
	for (errno = 0; (entry = readdir(dir)); errno = 0)
		if (!streq(entry->d_name, ".") && !streq(entry->d_name, ".."))
			strings_add(names, str_copy(entry->d_name));

	int result = errno ? fs_failed(path, errno) : 0;

	closedir(dir);
	strings_sort(names);
	return result;
}

struct strings fs_names(const char *path)
{
	struct strings names;

	fs_list(path, &names);
	return names;
}

int fs_open(const char *path)
{
	struct stat status;
	int result = fs_stat(path, &status);

	if (result < 0)
		return result;
	/* Container runtimes hide files of /proc under /dev/null. */
	if (S_ISCHR(status.st_mode) && has_prefix(path, "/proc/"))
		return -EACCES;
	if (!S_ISREG(status.st_mode))
		return fs_failed(path, EIRREGULAR);

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	return fd < 0 ? fs_failed(path, errno) : fd;
}

static struct LIST_OF(struct stat) inputs;

int fs_open_input(const char *path)
{
	static struct pool for_ever;
	int fd = streq(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
	                          : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat status;

	if (fd < 0)
		return -errno;

	struct pool *outer = pool_use(&for_ever);

	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
		*list_add(&inputs) = status;
	pool_use(outer);
	return fd;
}

bool fs_was_input(const struct stat *file)
{
	foreach (input, inputs)
		if (input->st_dev == file->st_dev && input->st_ino == file->st_ino)
			return true;
	return false;
}

const char *fs_input_name(const char *path)
{
	return streq(path, "-") ? "standard input" : path;
}

void fs_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

int fs_read(const char *path, size_t limit, struct buf *content)
{
	CLEANUP(fs_close) int fd = fs_open(path);
	char chunk[16 * KIB];

	*content = (struct buf){ 0 };
	if (fd < 0)
		return fd;
	while (content->len < limit) {
		ssize_t len = read(fd, chunk, MIN(limit - content->len, sizeof(chunk)));

		if (len < 0)
			return fs_failed(path, errno);
		if (len == 0)
			break;
		buf_add_bytes(content, chunk, (size_t)len);
	}
	return 0;
}

const char *fs_text(const char *path, size_t limit)
{
	struct buf content;

	return fs_read(path, limit, &content) < 0 ? "" : skip_byte_order_mark(buf_text(&content));
}

const char *fs_line(const char *path)
{
	return str_trim(str_until(fs_text(path, 4 * KIB), "\n"));
}

int lines_open(struct lines *lines, const char *path)
{
	lines->path = path;
	lines->until_drained = false;
	lines->start = lines->end = 0;
	lines->fd = fs_open(path);
	return lines->fd < 0 ? lines->fd : 0;
}

void lines_keep_tail(struct lines *lines, long bytes)
{
	/* On a shorter file this fails and leaves the position at the start. */
	if (lines->fd >= 0)
		lseek(lines->fd, -bytes, SEEK_END);
}

static bool lines_refill(struct lines *lines)
{
	lines->end -= lines->start;
	memmove(lines->data, lines->data + lines->start, lines->end);
	lines->start = 0;

	ssize_t len =
		read(lines->fd, lines->data + lines->end, sizeof(lines->data) - 1 - lines->end);

	if (len < 0 && lines->until_drained && (errno == EAGAIN || errno == EPIPE))
		return errno == EPIPE;
	if (len < 0)
		fs_failed(lines->path, errno);
	if (len > 0)
		lines->end += (size_t)len;
	return len > 0;
}

char *lines_next(struct lines *lines)
{
	char *end;

	if (lines->fd < 0)
		return NULL;
	while (!(end = memchr(lines->data + lines->start, '\n', lines->end - lines->start)))
		if (!lines_refill(lines))
			break;
	if (lines->start == lines->end)
		return NULL;

	char *line = lines->data + lines->start;

	lines->start = end ? (size_t)(end - lines->data) + 1 : lines->end;
	if (!end)
		end = lines->data + lines->end;
	if (end > line && end[-1] == '\r')
		end--;
	*end = '\0';
	return line;
}

void lines_close(struct lines *lines)
{
	fs_close(&lines->fd);
	lines->fd = -1;
}

int write_all(int fd, const char *bytes, size_t len)
{
	while (len) {
		ssize_t written = write(fd, bytes, len);

		if (written >= 0) {
			bytes += written;
			len -= (size_t)written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return -errno;
		}
	}
	return 0;
}

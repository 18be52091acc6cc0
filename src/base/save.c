/* Saves text to a file, atomically where that keeps the file's owner, mode and links. */
#include "base/save.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/fs.h"

enum { LINKS_MAX = 40 };

/* The descriptor that a path such as /dev/stdout stands for, or UNSEEN. */
static long descriptor_of(const char *path)
{
	bool own = streq(fs_resolve(path_dir(path)), fs_resolve("/proc/self/fd")) ||
	           streq(path_dir(path), "/dev/fd");
	long standard = strings_index(STRINGS("/dev/stdin", "/dev/stdout", "/dev/stderr"), path);

	return standard == UNSEEN && own && fs_is_dir("/proc/self/fd")
	               ? parse_number(path_base(path), 10)
	               : standard;
}

static int write_in_place(const char *path, const char *text, int flags)
{
	CLEANUP(fs_close) int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | flags, DEFFILEMODE);
	size_t len = strlen(text);

	if (fd < 0 || flags == O_APPEND)
		return fd < 0 ? -errno : write_all(fd, text, len);
	/* Reserve the space first, so that a full disk leaves the old text intact. */
	if (fallocate(fd, 0, 0, (off_t)len) < 0 &&
	    (errno == ENOSPC || errno == EFBIG || errno == EDQUOT))
		return -errno;
	return ftruncate(fd, (off_t)len) < 0 ? -errno : write_all(fd, text, len);
}

/* Returns -EPERM if the new file cannot be given to the old one's owner. */
static int replace(const char *path, const char *text, const struct stat *old)
{
	/* The name has no extension, so that a metrics collector skips the half-written file. */
	char *temporary = format("%s/.tpudoctor-XXXXXX", path_dir(path));
	CLEANUP(fs_close) int fd = mkostemp(temporary, O_CLOEXEC);
	mode_t mask = umask(0);

	umask(mask);
	if (fd < 0)
		return -errno;

	int result = write_all(fd, text, strlen(text));

	if (result == 0 &&
	    ((old && fchown(fd, old->st_uid, old->st_gid) < 0) ||
	     fchmod(fd, old ? old->st_mode & ACCESSPERMS : DEFFILEMODE & ~mask) < 0 ||
	     fsync(fd) < 0 || rename(temporary, path) < 0))
		result = -errno;
	if (result < 0)
		unlink(temporary);
	return result;
}

static int save(const char *path, const char *target, const char *text, const struct stat *old)
{
	if (old && !S_ISREG(old->st_mode))
		return write_in_place(path, text, O_APPEND);
	/*
	 * Write in place where replacing would drop hard links or an ACL, or bypass a read-only
	 * mode, and where the path is a link to a file that does not exist yet.
	 */
	if (old ? old->st_nlink > 1 || getxattr(path, "system.posix_acl_access", NULL, 0) > 0 ||
	                    access(path, W_OK) < 0
	        : !streq(path, target))
		return write_in_place(path, text, O_CREAT);

	int result = replace(target, text, old);

	/* Replacing fails for another user's file, in a read-only folder, and on a bind mount. */
	return old && (result == -EPERM || result == -EACCES || result == -EBUSY)
	               ? write_in_place(path, text, 0)
	               : result;
}

const char *save_text(const char *path, const char *text)
{
	const char *target = path;
	struct stat old;
	/* Following a link here lets the kernel refuse one that is planted in /tmp. */
	int result = stat(path, &old) < 0 ? -errno : 0;

	for (int links = 0;
	     links < LINKS_MAX && descriptor_of(target) == UNSEEN && *fs_link(target); links++)
		target = path_join(path_dir(target), fs_link(target));
	if (descriptor_of(target) != UNSEEN)
		result = write_all((int)descriptor_of(target), text, strlen(text));
	else if (result == 0 && fs_was_input(&old))
		return "this command also reads that file, and writing would destroy it";
	else if (result == 0 || result == -ENOENT)
		result = save(path, target, text, result == 0 ? &old : NULL);
	return result < 0 ? strerror(-result) : NULL;
}

/* Performs the repairs that need only system calls. */
#include "fix/repair.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/fs.h"

static const char *failure(const char *path)
{
	return format("%s: %s", path, strerror(errno));
}

static const char *write_setting(const char *path, const char *value)
{
	CLEANUP(fs_close) int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOFOLLOW);
	int result = fd < 0 ? -errno : write_all(fd, value, strlen(value));

	return result < 0 ? format("%s: %s", path, strerror(-result)) : NULL;
}

/* Holding the lock while unlinking proves that nobody else does, in any PID namespace. */
const char *repair_lockfile(struct strings args UNUSED, const struct facts *facts UNUSED)
{
	struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET };
	CLEANUP(fs_close) int fd = -1;
	struct stat named, opened;

	if (lstat(LOCKFILE, &named) < 0)
		return errno == ENOENT ? NULL : failure(LOCKFILE);
	if (S_ISDIR(named.st_mode))
		return rmdir(LOCKFILE) < 0 ? failure(LOCKFILE) : NULL;
	if (S_ISREG(named.st_mode)) {
		fd = open(LOCKFILE, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
		if (fd < 0)
			return format("cannot check whether the lock is free (%s); use sudo",
			              strerror(errno));
		if (fcntl(fd, F_SETLK, &lock) < 0)
			return "a process holds the lock";
		if (fstat(fd, &opened) < 0 || lstat(LOCKFILE, &named) < 0 ||
		    opened.st_ino != named.st_ino)
			return "another process has just replaced the lock file";
	}
	return unlink(LOCKFILE) < 0 ? failure(LOCKFILE) : NULL;
}

static const char *bind_chip(const char *address)
{
	const char *dir = path_join("/sys/bus/pci/devices", address),
		   *override = path_join(dir, "driver_override");
	const char *driver = path_base(fs_link(path_join(dir, "driver")));

	if (*driver)
		return streq(driver, "vfio-pci")
		               ? NULL
		               : format("%s belongs to %s, which may be using it", address, driver);

	const char *before = fs_line(override);
	const char *fault = write_setting(override, "vfio-pci\n");

	if (fault)
		return fault;
	fault = write_setting("/sys/bus/pci/drivers_probe", address);
	if (!fault && !*fs_link(path_join(dir, "driver")))
		fault = format("vfio-pci did not take %s; `dmesg` may say why", address);
	if (fault)
		write_setting(override, format("%s\n", streq(before, "(null)") ? "" : before));
	return fault;
}

const char *repair_binding(struct strings args, const struct facts *facts UNUSED)
{
	const char *fault = NULL;

	foreach (address, args)
		fault = fault ? fault : bind_chip(*address);
	return fault;
}

const char *repair_vfio_dir(struct strings args UNUSED, const struct facts *facts UNUSED)
{
	if (mkdir("/dev/vfio", 0) < 0)
		return errno == EEXIST ? NULL : failure("/dev/vfio");
	return chmod("/dev/vfio", 0755) < 0 ? failure("/dev/vfio") : NULL;
}

/* The node is made under another name and then renamed, so that a failure leaves the old one. */
const char *repair_node(struct strings args, const struct facts *facts UNUSED)
{
	const char *path = args.items[0],
		   *fresh = format("%s/.tpudoctor-%s", path_dir(path), path_base(path));
	dev_t device = makedev((unsigned)parse_number(args.items[1], 10),
	                       (unsigned)parse_number(args.items[2], 10));
	mode_t mode = (mode_t)parse_number(args.items[3], 8) & DEFFILEMODE;
	struct stat old;

	if (lstat(path, &old) == 0 &&
	    (S_ISDIR(old.st_mode) || (S_ISREG(old.st_mode) && old.st_size > 0)))
		return format("%s holds data; move it away first", path);
	unlink(fresh); /* a run that was killed may have left it */
	if (mknod(fresh, S_IFCHR, device) < 0)
		return failure(path);

	const char *fault =
		chmod(fresh, mode) < 0 || rename(fresh, path) < 0 ? failure(path) : NULL;

	if (fault)
		unlink(fresh);
	return fault;
}

static const char *widen_node(const char *path, long owner, mode_t bits)
{
	struct stat node;

	if (lstat(path, &node) < 0)
		return failure(path);
	if (!S_ISCHR(node.st_mode))
		return format("%s is not a device", path);
	if ((owner != UNSEEN && lchown(path, (uid_t)owner, (gid_t)-1) < 0) ||
	    chmod(path, (node.st_mode & ALLPERMS) | bits) < 0)
		return failure(path);
	return NULL;
}

const char *repair_node_owner(struct strings args, const struct facts *facts)
{
	const char *fault = NULL;

	for (size_t i = 1; !fault && i < args.len; i++)
		fault = widen_node(args.items[i], facts->subject.uid, S_IRUSR | S_IWUSR);
	return fault;
}

const char *repair_node_mode(struct strings args, const struct facts *facts UNUSED)
{
	const char *fault = NULL;

	foreach (path, args)
		fault = fault ? fault : widen_node(*path, UNSEEN, DEFFILEMODE);
	return fault;
}

const char *repair_shared_dir(struct strings args, const struct facts *facts UNUSED)
{
	const char *path = args.items[0];
	struct stat dir;

	if (mkdir(path, 0700) < 0 && errno != EEXIST)
		return failure(path);

	CLEANUP(fs_close) int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0 && (errno == ELOOP || errno == ENOTDIR))
		return format("%s is a link or a file, and is left alone", path);
	if (fstat(fd, &dir) == 0 && !(dir.st_mode & S_IXOTH) && fs_names(path).len)
		return format("%s is private, and sharing it would expose its files", path);
	return fd < 0 || fchmod(fd, S_ISVTX | ACCESSPERMS) < 0 ? failure(path) : NULL;
}

const char *repair_hugepages(struct strings args UNUSED, const struct facts *facts UNUSED)
{
	return write_setting(HUGEPAGES_FILE, "always\n");
}

const char *repair_interrupts(struct strings args UNUSED, const struct facts *facts UNUSED)
{
	return write_setting(UNSAFE_INTERRUPTS_FILE, "1\n");
}

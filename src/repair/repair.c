#include "repair/repair.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/fs.h"

typedef const char *repair_fn(const struct step *step, const struct facts *facts);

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
static const char *remove_lockfile(const struct step *step, const struct facts *facts)
{
	struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET };
	CLEANUP(fs_close) int fd = -1;
	struct stat named, opened;

	(void)step;
	(void)facts;
	if (lstat(LOCKFILE, &named) < 0)
		return errno == ENOENT ? NULL : failure(LOCKFILE);
	if (S_ISDIR(named.st_mode))
		return rmdir(LOCKFILE) < 0 ? failure(LOCKFILE) : NULL;
	if (S_ISREG(named.st_mode)) {
		fd = open(LOCKFILE, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
		if (fd < 0)
			return format("it cannot be shown to be free (%s); use sudo",
			              strerror(errno));
		if (fcntl(fd, F_SETLK, &lock) < 0)
			return "a process holds the lock";
		if (fstat(fd, &opened) < 0 || lstat(LOCKFILE, &named) < 0 ||
		    opened.st_ino != named.st_ino)
			return "the file was replaced meanwhile";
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

static const char *bind_vfio(const struct step *step, const struct facts *facts)
{
	const char *fault = NULL;

	(void)facts;
	foreach (address, step->args)
		fault = fault ? fault : bind_chip(*address);
	return fault;
}

static const char *make_vfio_dir(const struct step *step, const struct facts *facts)
{
	(void)step;
	(void)facts;
	if (mkdir("/dev/vfio", 0) < 0)
		return errno == EEXIST ? NULL : failure("/dev/vfio");
	return chmod("/dev/vfio", 0755) < 0 ? failure("/dev/vfio") : NULL;
}

/* Made under another name and then renamed, so that a failure leaves the old one. */
static const char *restore_node(const struct step *step, const struct facts *facts)
{
	const char *path = step->args.items[0],
		   *fresh = format("%s/.tpudoctor-%s", path_dir(path), path_base(path));
	dev_t device = makedev((unsigned)parse_number(step->args.items[1], 10),
	                       (unsigned)parse_number(step->args.items[2], 10));
	mode_t mode = (mode_t)parse_number(step->args.items[3], 8) & DEFFILEMODE;
	struct stat old;

	(void)facts;
	if (lstat(path, &old) == 0 &&
	    (S_ISDIR(old.st_mode) || (S_ISREG(old.st_mode) && old.st_size > 0)))
		return format("%s holds data; move it away first", path);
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

static const char *widen_nodes(const struct step *step, const struct facts *facts)
{
	bool grant = step->action == ACT_GRANT_NODES;
	const char *fault = NULL;

	for (size_t i = grant; !fault && i < step->args.len; i++)
		fault = widen_node(step->args.items[i], grant ? facts->subject.uid : UNSEEN,
		                   grant ? S_IRUSR | S_IWUSR : DEFFILEMODE);
	return fault;
}

static const char *share_dir(const struct step *step, const struct facts *facts)
{
	const char *path = step->args.items[0];

	(void)facts;
	if (mkdir(path, 0700) < 0 && errno != EEXIST)
		return failure(path);

	CLEANUP(fs_close) int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0 && (errno == ELOOP || errno == ENOTDIR))
		return format("%s is a link or a file, and is left alone", path);
	return fd < 0 || fchmod(fd, S_ISVTX | ACCESSPERMS) < 0 ? failure(path) : NULL;
}

static const char *change_setting(const struct step *step, const struct facts *facts)
{
	(void)facts;
	return step->action == ACT_ENABLE_HUGEPAGES ? write_setting(HUGEPAGES_FILE, "always\n")
	                                            : write_setting(UNSAFE_INTERRUPTS_FILE, "1\n");
}

static repair_fn run_program;

/* In `program`, "@" stands for the first argument; the others follow the whole. */
static const struct repair {
	enum consent consent;
	repair_fn *perform;
	const char *program;
} repairs[ACT_COUNT] = {
	[ACT_REMOVE_LOCKFILE] = { CONSENT_SAFE, remove_lockfile, NULL },
	[ACT_REMOVE_LOCK_DIR] = { CONSENT_SAFE, remove_lockfile, NULL },
	[ACT_LOAD_MODULE] = { CONSENT_SAFE, run_program, "modprobe @" },
	[ACT_BIND_VFIO] = { CONSENT_SAFE, bind_vfio, NULL },
	[ACT_MAKE_VFIO_DIR] = { CONSENT_SAFE, make_vfio_dir, NULL },
	[ACT_RESTORE_NODE] = { CONSENT_SAFE, restore_node, NULL },
	[ACT_GRANT_NODES] = { CONSENT_SAFE, widen_nodes, NULL },
	[ACT_SHARE_DIR] = { CONSENT_SAFE, share_dir, NULL },
	[ACT_ENABLE_HUGEPAGES] = { CONSENT_SAFE, change_setting, NULL },
	[ACT_HOLD_PACKAGES] = { CONSENT_SAFE, run_program, "apt-mark hold @" },
	[ACT_OPEN_NODES] = { CONSENT_ASK, widen_nodes, NULL },
	[ACT_ALLOW_UNSAFE_INTERRUPTS] = { CONSENT_ASK, change_setting, NULL },
	[ACT_ENSURE_PIP] = { CONSENT_PACKAGES, run_program, "@ -m ensurepip" },
	[ACT_PIP_INSTALL] = { CONSENT_PACKAGES, run_program, "@ -m pip install" },
	[ACT_PIP_UNINSTALL] = { CONSENT_PACKAGES, run_program, "@ -m pip uninstall -y" },
	[ACT_UV_INSTALL] = { CONSENT_PACKAGES, run_program, "uv pip install --python @" },
	[ACT_UV_UNINSTALL] = { CONSENT_PACKAGES, run_program, "uv pip uninstall --python @" },
	[ACT_END] = { CONSENT_PROCESS, NULL, NULL },
	[ACT_END_STOPPED] = { CONSENT_PROCESS, NULL, NULL },
};

static struct strings program_of(const struct step *step)
{
	struct strings argv = str_words(repairs[step->action].program, " ");

	foreach (word, argv)
		if (streq(*word, "@"))
			*word = step->args.items[0];
	strings_extend(&argv, (struct strings){ step->args.items + 1, step->args.len - 1 });
	return argv;
}

static const char *run_program(const struct step *step, const struct facts *facts)
{
	int code;

	return repair_run(program_of(step), facts,
	                  repair_consent(step->action) == CONSENT_PACKAGES ? &facts->python : NULL,
	                  &code);
}

const char *repair_rehearse(const struct step *step, const struct facts *facts)
{
	enum { PIP_USAGE_ERROR = 2 }; /* a pip from before --dry-run */
	struct strings argv = program_of(step);
	int code;

	strings_add(&argv, "--dry-run");

	const char *fault = repair_run(argv, facts, &facts->python, &code);

	return step->action == ACT_PIP_INSTALL && code == PIP_USAGE_ERROR ? NULL : fault;
}

enum consent repair_consent(enum action_id action)
{
	return repairs[action].consent;
}

const char *repair_perform(const struct step *step, const struct facts *facts)
{
	repair_fn *perform = repairs[step->action].perform;

	return perform ? perform(step, facts) : "this step is only advice";
}

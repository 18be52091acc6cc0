/* Checks whether the subject could open libtpu's lock file, without creating or locking it. */
#include <unistd.h>

#include "base/fs.h"
#include "probe/identity.h"
#include "probe/probe.h"

static enum entry_kind kind_of(mode_t mode)
{
	if (S_ISREG(mode))
		return ENTRY_FILE;
	if (S_ISDIR(mode))
		return ENTRY_DIRECTORY;
	return S_ISLNK(mode) ? ENTRY_LINK : ENTRY_OTHER;
}

enum probe_status probe_lockfile(struct probing *run)
{
	const struct subject_facts *subject = &run->facts->subject;
	struct lockfile_facts *lockfile = &run->facts->lockfile;
	struct stat status;

	lockfile->protected_regular = parse_number(fs_line("/proc/sys/fs/protected_regular"), 10);
	lockfile->tmp_exists = fs_stat("/tmp", &status) == 0 && S_ISDIR(status.st_mode);
	lockfile->tmp_uid = status.st_uid;
	lockfile->tmp_mode = status.st_mode & ALLPERMS;
	lockfile->tmp_writable = subject_may(subject, "/tmp", W_OK | X_OK);
	lockfile->kind = ENTRY_ABSENT;
	if (fs_lstat(LOCKFILE, &status) < 0)
		return PROBE_OK;
	lockfile->kind = kind_of(status.st_mode);
	lockfile->uid = status.st_uid;
	lockfile->owner = user_name(lockfile->uid);
	lockfile->mode = status.st_mode & ALLPERMS;
	lockfile->accessible = subject_may(subject, LOCKFILE, R_OK | W_OK);
	return PROBE_OK;
}

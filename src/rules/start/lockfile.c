/* Checks whether libtpu's open(O_CREAT | O_RDWR) of its lock file would succeed. */
#include <sys/stat.h>

#include "finding/advice.h"
#include "knowledge.h"

/* fs.protected_regular refuses O_CREAT on another user's file of any mode, to root too. */
static bool is_protected(const struct lockfile_facts *lockfile, long uid)
{
	long shared = S_IWOTH | (lockfile->protected_regular == 2 ? S_IWGRP : 0);

	return lockfile->protected_regular > 0 && lockfile->kind == ENTRY_FILE &&
	       lockfile->tmp_mode & S_ISVTX && lockfile->tmp_mode & shared &&
	       lockfile->uid != uid && lockfile->uid != lockfile->tmp_uid;
}

static const char *obstacle(const struct model *m)
{
	const struct lockfile_facts *lockfile = &m->facts->lockfile;
	const char *user = m->facts->subject.user;

	if (!lockfile->tmp_exists)
		return "/tmp does not exist";
	if (lockfile->kind == ENTRY_ABSENT)
		return lockfile->tmp_writable ? NULL : format("%s cannot create it in /tmp", user);
	if (lockfile->kind == ENTRY_DIRECTORY)
		return "it is a directory";
	if (!lockfile->accessible && lockfile->kind == ENTRY_LINK)
		return "it is a link that leads to no writable file";
	if (!lockfile->accessible)
		return format("it belongs to %s with mode %04lo, and %s may not write to it",
		              lockfile->owner, (unsigned long)lockfile->mode, user);
	if (is_protected(lockfile, m->facts->subject.uid))
		return format("it belongs to %s, and fs.protected_regular=%ld keeps everyone else "
		              "out, whatever its mode",
		              lockfile->owner, lockfile->protected_regular);
	return NULL;
}

static void advise_removal(const struct model *m, struct finding *f)
{
	const struct lockfile_facts *lockfile = &m->facts->lockfile;
	enum action_id action =
		lockfile->kind == ENTRY_DIRECTORY ? ACT_REMOVE_LOCK_DIR : ACT_REMOVE_LOCKFILE;

	if (!lockfile->tmp_exists || lockfile->kind == ENTRY_ABSENT) {
		fix_summary(f, "Give this user a writable /tmp; in a read-only container, mount "
		               "one there.");
		fix_step(m, f, ACT_SHARE_DIR, STRINGS("/tmp"));
		return;
	}
	fix_summary(f, "No process was seen to hold the lock, so remove the old lock file.");
	fix_step(m, f, action, NO_ARGS)->sudo &= lockfile->uid != m->facts->subject.uid;
}

void check_lockfile(const struct model *m, struct finding *f)
{
	if (!m->holding.lock_takers || !obstacle(m))
		return;
	/* A lock in another PID namespace is invisible, so busy chips count as a sign of one. */
	if (m->facts->holders.lock_held ||
	    (m->holding.hidden_nodes.len && m->facts->lockfile.kind == ENTRY_FILE)) {
		skip_as_irrelevant(f, "a running job may hold the lock");
		return;
	}
	raise_framework_fault(f, m->holding.lock_takers, "libtpu must open " LOCKFILE ", but %s.",
	                      obstacle(m));
	add_evidence(f,
	             "libtpu then reports that the TPU is \"already in use\", even if it is free.");
	advise_removal(m, f);
}

void advise_logged_lockfile(const struct model *m, struct finding *f)
{
	fix_step(m, f, ACT_SHOW_HOLDERS, STRINGS("tpudoctor"));
	fix_step(m, f, ACT_REMOVE_LOCKFILE, NO_ARGS)->label = "Only if that shows no holder:";
}

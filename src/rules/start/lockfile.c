/* Whether libtpu's open(O_CREAT | O_RDWR) of its lock file would succeed. */
#include <sys/stat.h>

#include "finding/advice.h"
#include "rules/sources.h"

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
	fix_summary(f, "Nobody is seen to hold the lock, so remove the old lock file.");
	fix_step(m, f, action, NO_ARGS)->sudo &= lockfile->uid != m->facts->subject.uid;
}

static void check_lockfile(const struct model *m, struct finding *f)
{
	if (!m->holding.lock_takers || !obstacle(m))
		return;
	/* A lock in another PID namespace does not show, but the busy chips of its job do. */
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

static void advise_logged_lockfile(const struct model *m, struct finding *f)
{
	fix_step(m, f, ACT_SHOW_HOLDERS, STRINGS("tpudoctor"));
	fix_step(m, f, ACT_REMOVE_LOCKFILE, NO_ARGS)->label = "Only if that shows no holder:";
}

static const struct message lockfile_unopenable_messages[] = {
	{ "lock-unopenable",
	  "The TPU is already in use by another process probably owned by another user",
	  .meaning = "libtpu could not open its lock file. That can happen even if nobody holds "
	             "the lock.",
	  .candidates = "lockfile-unopenable tpu-busy holder-hidden", .source = LIBTPU_LOCK,
	  .example = "ABORTED: The TPU is already in use by another process probably owned by "
	             "another user. Run \"$ sudo lsof -w /dev/accel0\"",
	  .near_miss = { "The TPU", "The port" } },
	{ "lock-other-user", "libtpu.so already in use by another process probably owned",
	  .meaning = "This release prints the same words whether the lock is held or the lock file "
	             "cannot be opened.",
	  .candidates = "lockfile-unopenable tpu-busy holder-hidden",
	  .source = TENSORFLOW("tensorflow/core/tpu/tpu_initializer_helper.cc"),
	  .example = "libtpu.so already in use by another process probably  owned by another user. "
	             "Run",
	  .near_miss = { "libtpu.so", "port 80" } },
};

static const struct rule lockfile_unopenable = {
	.id = "lockfile-unopenable",
	.title = "libtpu cannot open its lock file",
	.area = AREA_HOLDERS,
	.severity = SEV_ERROR,
	.about = "A run under sudo or another account left " LOCKFILE
		 " behind. A leftover that this user can open is harmless, and a held one "
		 "must never be removed.",
	.sign = "/tmp/libtpu_lockfile is another user's, and nobody holds it",
	.sources = LIBTPU_LOCK SEEN_ON_REAL_KERNEL,
	.needs = SECTION(LOCKFILE) | SECTION(HOLDERS),
	.traits = NEEDS_LOCAL_TPU | GONE_IF_HOST_IS_CLEAR,
	.follows = "gpu-cpu-jaxlib no-tpu",
	.check[ON_HOST] = check_lockfile,
	.advice = "The lock file belongs to another user, whose job may still be running. Check "
		  "that before you remove it.",
	.advise = advise_logged_lockfile,
	.messages = MESSAGES(lockfile_unopenable_messages),
};

const struct rule *const lockfile_rules[] = { &lockfile_unopenable, NULL };

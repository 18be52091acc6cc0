/* Whether libtpu's open(O_CREAT | O_RDWR) of its lock file would succeed. */
#include <sys/stat.h>

#include "rules/advice.h"
#include "rules/catalogue.h"
#include "rules/holding.h"

/* fs.protected_regular refuses O_CREAT on another user's file of any mode, to root too. */
static bool is_protected(const struct lockfile_facts *lockfile, long uid)
{
	long shared = S_IWOTH | (lockfile->protected_regular == 2 ? S_IWGRP : 0);

	return lockfile->protected_regular > 0 && streq(lockfile->kind, "file") &&
	       lockfile->tmp_mode & S_ISVTX && lockfile->tmp_mode & shared &&
	       lockfile->uid != uid && lockfile->uid != lockfile->tmp_uid;
}

static const char *obstacle(const struct inquiry *q)
{
	const struct lockfile_facts *lockfile = &q->facts->lockfile;
	const char *user = q->facts->subject.user;

	if (!lockfile->tmp_exists)
		return "/tmp does not exist";
	if (streq(lockfile->kind, "absent"))
		return lockfile->tmp_writable ? NULL : format("%s cannot create it in /tmp", user);
	if (streq(lockfile->kind, "directory"))
		return "it is a directory";
	if (!lockfile->accessible && streq(lockfile->kind, "link"))
		return "it is a link that leads to no writable file";
	if (!lockfile->accessible)
		return format("it belongs to %s with mode %04lo, and %s may not write to it",
		              lockfile->owner, (unsigned long)lockfile->mode, user);
	if (is_protected(lockfile, q->facts->subject.uid))
		return format("it belongs to %s, and fs.protected_regular=%ld keeps everyone else "
		              "out, whatever its mode",
		              lockfile->owner, lockfile->protected_regular);
	return NULL;
}

static void advise_removal(struct inquiry *q)
{
	const struct lockfile_facts *lockfile = &q->facts->lockfile;
	enum action_id action =
		streq(lockfile->kind, "directory") ? ACT_REMOVE_LOCK_DIR : ACT_REMOVE_LOCKFILE;

	if (!lockfile->tmp_exists || streq(lockfile->kind, "absent")) {
		fix_summary(q, "Give this user a writable /tmp; in a read-only container, mount "
		               "one there.");
		fix_step(q, ACT_SHARE_DIR, STRINGS("/tmp"));
		return;
	}
	fix_summary(q, "Nobody is seen to hold the lock, so remove the leftover.");
	fix_step(q, action, NO_ARGS)->sudo &= lockfile->uid != q->facts->subject.uid;
}

static void judge_lockfile(struct inquiry *q)
{
	struct holding holding = holding_find(q);

	if (!holding.lock_takers || !obstacle(q))
		return;
	/* A lock in another PID namespace does not show, but the busy chips of its job do. */
	if (q->facts->holders.lock_held ||
	    (holding.hidden_nodes.len && streq(q->facts->lockfile.kind, "file"))) {
		skip_rule(q, "a running job may hold the lock");
		return;
	}
	blocks(q, holding.lock_takers, "libtpu must open " LOCKFILE ", but %s.", obstacle(q));
	evidence(q, "It then reports that the TPU is \"already in use\", though it need not be.");
	advise_removal(q);
}

static void advise_logged_lockfile(struct inquiry *q)
{
	fix_step(q, ACT_SHOW_HOLDERS, STRINGS("tpudoctor"));
	fix_step(q, ACT_REMOVE_LOCKFILE, NO_ARGS)->label = "Only if that shows no holder:";
}

static const struct rule rules[] = {
	{
		.id = "lockfile-unopenable",
		.title = "libtpu cannot open its lock file",
		.severity = SEV_ERROR,
		.about = "A run under sudo or another account left " LOCKFILE
			 " behind. A leftover that this user can open is harmless, and a held one "
			 "must never be removed.",
		.needs = SECTION(LOCKFILE) | SECTION(HOLDERS),
		.traits = LOCAL_TPU | PASSING,
		.follows = "gpu-cpu-jaxlib no-tpu",
		.judge = judge_lockfile,
		.advice = "The file is another user's, whose job may or may not still run. Look "
			  "first.",
		.advise = advise_logged_lockfile,
	},
};

RULE_GROUP(lockfile_rules, AREA_HOLDERS, rules);

/* Reads the user, limits and variables of the subject: this process, sudo's caller or --pid. */
#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/child.h"
#include "base/text.h"
#include "knowledge.h"
#include "probe/identity.h"
#include "probe/probe.h"
#include "probe/procfs.h"

static void take_variables(struct subject_facts *subject, struct strings environment)
{
	/* Any value that exec() takes fits the limit, so a fix never sees a shortened one. */
	subject->variables_seen = true;
	foreach (name, WORDS_COLLECTED_VARIABLES) {
		const char *value = environment_value(environment, *name);

		if (value)
			*list_add(&subject->variables) =
				(struct variable){ *name, text_shorten(value, RECORD_STRING_MAX) };
	}
	subject->home = or_else(environment_value(environment, "HOME"), subject->home);
	if (made_of(subject->user, DIGITS))
		subject->user = or_else(environment_value(environment, "USER"), subject->user);
	subject->metadata_host =
		or_else(environment_value(environment, "GCE_METADATA_HOST"),
	                or_else(environment_value(environment, "GCE_METADATA_IP"), ""));
}

static int take_variables_of(struct subject_facts *subject, long pid)
{
	struct strings environment;
	int result = proc_environment(pid, &environment);

	if (result == 0)
		take_variables(subject, environment);
	return result;
}

static void take_user(struct subject_facts *subject, long uid, long gid)
{
	subject->uid = uid;
	subject->gid = gid;
	subject->user = user_name(uid);
	subject->home = user_home(uid);
}

/* A capability held in a user namespace does not lift the memlock limit. */
static bool in_user_namespace(long pid)
{
	const char *map = fs_line(proc_path(pid, "uid_map"));

	return *map && !has_suffix(map, " 4294967295");
}

static int take_rights_of(struct subject_facts *subject, long pid)
{
	enum { EFFECTIVE = 1, SOFT = 0, HARD = 1 };
	const char *status = proc_text(pid, "status"), *limits = proc_text(pid, "limits");
	struct strings groups = proc_row(status, "Groups:");
	long uid = proc_number(status, "Uid:", EFFECTIVE, 10);
	long capabilities = proc_number(status, "CapEff:", 0, 16);

	if (uid == UNSEEN || capabilities == UNSEEN)
		return -ESRCH;
	take_user(subject, uid, proc_number(status, "Gid:", EFFECTIVE, 10));
	foreach (group, groups)
		numbers_add(&subject->groups, parse_number(*group, 10));
	subject->can_lock_memory = capabilities >> CAP_IPC_LOCK & 1 && !in_user_namespace(pid);
	subject->can_override_modes = capabilities >> CAP_DAC_OVERRIDE & 1;
	subject->limits_seen = contains(limits, "Max locked memory");
	subject->memlock = proc_number(limits, "Max locked memory", SOFT, 10);
	subject->memlock_hard = proc_number(limits, "Max locked memory", HARD, 10);
	subject->address_space = proc_number(limits, "Max address space", SOFT, 10);
	return 0;
}

/* Falls back on system calls if /proc cannot be read. */
static void take_self(struct subject_facts *subject, long pid, const struct strings *environment)
{
	subject->source = SUBJECT_SELF;
	if (take_rights_of(subject, pid) < 0)
		take_user(subject, geteuid(), getegid());
	take_variables(subject, environment ? *environment : own_environment());
}

static bool is_sudo(long pid)
{
	struct proc_stat stat;

	return proc_read_stat(pid, &stat) == 0 && word_in(stat.name, "sudo sudo-rs");
}

/* Inside `sudo -i` or a script run by sudo the programs start as root, so root is the subject. */
static bool started_by_sudo(struct numbers lineage)
{
	const char *command = getenv("SUDO_COMMAND");

	if (geteuid() != 0 || parse_number(getenv("SUDO_UID"), 10) <= 0)
		return false;
	return !command || contains(command, program_invocation_short_name) ||
	       (lineage.len > 1 && is_sudo(lineage.items[1]));
}

/* The caller's variables survive in sudo's own environment, and the limits in sudo's parent. */
static void take_sudo_caller(struct subject_facts *subject)
{
	long uid = parse_number(getenv("SUDO_UID"), 10), gid = parse_number(getenv("SUDO_GID"), 10);
	struct numbers lineage = subject->lineage;
	size_t at = 1;

	subject->source = SUBJECT_SUDO;
	while (at < lineage.len && !is_sudo(lineage.items[at]))
		at++;
	while (at + 1 < lineage.len && is_sudo(lineage.items[at + 1]))
		at++;

	const char *parent = at + 1 < lineage.len ? proc_path(lineage.items[at + 1], "status") : "";

	if (proc_number(fs_text(parent, 4 * KIB), "Uid:", 1, 10) != uid ||
	    take_rights_of(subject, lineage.items[at + 1]) < 0) {
		take_user(subject, uid, gid == UNSEEN ? uid : gid);
		subject->groups = user_groups(subject->user);
	}
	if (at < lineage.len && take_variables_of(subject, lineage.items[at]) == 0)
		subject->pid = lineage.items[at];
}

static bool has_own_root(const char *dir)
{
	struct stat ours, theirs;

	if (fs_stat("/", &ours) < 0 || fs_stat(path_join(dir, "root/"), &theirs) < 0)
		return false;
	if (ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino)
		return true;
	/* PrivateTmp or PrivateDevices gives a service mounts that only root can enter. */
	return geteuid() == 0 &&
	       !streq(fs_link(path_join(dir, "ns/mnt")), fs_link("/proc/self/ns/mnt"));
}

static enum probe_status take_process(struct probing *run, long pid)
{
	struct subject_facts *subject = &run->facts->subject;
	const char *dir = proc_live_dir(pid);

	subject->source = SUBJECT_PID;
	if (take_rights_of(subject, pid) < 0)
		return probe_end(run, PROBE_ERROR, "there is no process %ld", pid);
	if (take_variables_of(subject, pid) < 0)
		return probe_end(run, PROBE_ERROR,
		                 "the environment of PID %ld (user %s) cannot be read; use sudo",
		                 pid, subject->user);
	subject->cwd = or_else(fs_link(path_join(dir, "cwd")), "/");
	subject->own_root = has_own_root(dir);
	return PROBE_OK;
}

/* sudo searches only the system directories, so elsewhere it needs the full path. */
static const char *own_command(void)
{
	const char *path = fs_link("/proc/self/exe");

	return word_in(path_dir(path), ". /usr/bin /usr/local/bin /bin") ? "tpudoctor" : path;
}

enum probe_status probe_subject(struct probing *run)
{
	struct subject_facts *subject = &run->facts->subject;
	enum probe_status status = PROBE_OK;
	long pid = run->request->pid != UNSEEN ? run->request->pid : run->owner;

	subject->pid = pid;
	subject->program = own_command();
	subject->lineage = proc_lineage(pid);
	subject->placement = proc_placement(pid);
	subject->cwd = or_else(fs_resolve("."), "/");
	if (run->request->pid != UNSEEN)
		status = take_process(run, pid);
	else if (!run->request->ignore_sudo && started_by_sudo(subject->lineage))
		take_sudo_caller(subject);
	else
		take_self(subject, pid, run->request->environment);
	/* tpudoctor's own variables override the subject's in choosing the metadata server. */
	subject->metadata_host =
		or_else(or_else(getenv("GCE_METADATA_HOST"), getenv("GCE_METADATA_IP")),
	                subject->metadata_host);
	return status;
}

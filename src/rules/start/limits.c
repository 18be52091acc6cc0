/* Checks the memory limits, disk space and other resources that the runtime needs. */
#include "base/fs.h"
#include "finding/advice.h"
#include "knowledge.h"

/* 8 MiB is the default of systemd and containerd, and is known to fail. No minimum is published. */
#define MEMLOCK_FATAL (8 * MIB)
#define MEMLOCK_SMALL GIB
/* One user has reported a failure under this limit on the address space. */
#define ADDRESS_SPACE_SMALL (16 * GIB)

static void advise_memlock(const struct model *m, struct finding *f)
{
	const struct subject_facts *subject = &m->facts->subject;
	bool named = subject->source == SUBJECT_PID;

	if (!named && subject->limits_seen &&
	    (subject->memlock_hard == UNSEEN || subject->memlock_hard >= MEMLOCK_SMALL)) {
		fix_summary(f, "Raise the soft limit to the hard one.");
		fix_step(m, f, ACT_RAISE_SOFT_MEMLOCK, NO_ARGS);
	} else if (m->facts->platform.kubernetes) {
		fix_summary(f, "Run the container as root with IPC_LOCK, because other users do "
		               "not get that capability.");
		f->fix.snippet = "securityContext:\n  runAsUser: 0\n  capabilities:\n    "
				 "add: [IPC_LOCK, SYS_RESOURCE]";
	} else if (m->facts->platform.container) {
		advise_container_restart(m, f, "Start the container without that limit.");
	} else if (*subject->placement.unit && !subject->placement.user_unit &&
	           !has_prefix(subject->placement.unit, "ssh")) {
		fix_summary(
			f,
			"Set LimitMEMLOCK=infinity for %s; limits.conf does not apply to services.",
			subject->placement.unit);
		fix_step(m, f, ACT_RAISE_SERVICE_MEMLOCK, STRINGS(subject->placement.unit));
	} else {
		fix_summary(f, "Lift the limit for this shell%s.",
		            m->has_host ? " and for later logins" : "");
		fix_step(m, f, ACT_RAISE_SHELL_MEMLOCK, NO_ARGS);
		if (shape_fits(SHAPE_WORD, subject->user))
			fix_step(m, f, ACT_RAISE_LOGIN_MEMLOCK, STRINGS(subject->user));
		fix_note(f, "For a systemd service, set LimitMEMLOCK=infinity instead. For docker, "
		            "add --ulimit memlock=-1:-1.");
	}
}

void advise_logged_limit(const struct model *m, struct finding *f)
{
	if (log_shows(f, MESSAGE_MMAP_NO_MEMORY))
		fix_summary(f, "Start the program without `ulimit -v` or LimitAS. If it has "
		               "neither, lift the limit on locked memory.");
	advise_memlock(m, f);
}

void check_memlock(const struct model *m, struct finding *f)
{
	const struct subject_facts *subject = &m->facts->subject;

	if (!subject->limits_seen) {
		skip_as_unseen(f, "the user's limits could not be seen");
		return;
	}
	if (!subject->can_lock_memory && subject->memlock != UNSEEN &&
	    subject->memlock < MEMLOCK_SMALL) {
		raise_finding(f, subject->memlock <= MEMLOCK_FATAL ? SEV_ERROR : SEV_WARNING,
		              "%s may lock only %s of memory and lacks CAP_IPC_LOCK. The runtime "
		              "%s more, and then fails with \"Couldn't mmap\".",
		              subject->user, words_size(subject->memlock),
		              subject->memlock <= MEMLOCK_FATAL ? "pins" : "may pin");
		advise_memlock(m, f);
	}
	if (subject->address_space != UNSEEN && subject->address_space <= ADDRESS_SPACE_SMALL) {
		raise_finding(
			f, SEV_WARNING,
			"The address space is limited to %s, which has been seen to break the "
			"runtime's mappings.",
			words_size(subject->address_space));
		fix_summary(f, "Start the program without `ulimit -v` or LimitAS.");
	}
}

void check_disk(const struct model *m, struct finding *f)
{
	const struct environment_facts *environment = &m->facts->environment;

	if (environment->log_dir_free == UNSEEN || environment->log_dir_free >= GIB)
		return;
	raise_finding(f, SEV_WARNING, "Only %s is free where the TPU logs go, in %s.",
	              words_size(environment->log_dir_free), environment->log_dir);
	fix_summary(f, "Free some space. This command shows what is using it.");
	fix_step(m, f, ACT_SHOW_USAGE, STRINGS(path_dir(environment->log_dir)));
}

void check_last_disk(const struct model *m, struct finding *f)
{
	long free = m->facts->environment.log_dir_free;

	if (free != UNSEEN && free < MIB && *m->facts->last_run.driver_log &&
	    !m->facts->last_run.still_running)
		raise_finding(f, SEV_ERROR,
		              "The disk has no room left at all, so a failed write probably ended "
		              "the last run.");
}

void advise_log_dir(const struct model *m, struct finding *f)
{
	const char *dir = m->facts->environment.log_dir;

	if (*dir && !streq(dir, DEFAULT_LOG_DIR)) {
		fix_summary(
			f, "Point TPU_LOG_DIR at a writable directory, or go back to the default.");
		advise_unset(m, f, "TPU_LOG_DIR");
	} else if (m->facts->environment.log_dir_private) {
		fix_summary(f, "The directory's owner keeps it private, so make a directory of "
		               "your own, and set TPU_LOG_DIR to it.");
		advise_export(m, f, "TPU_LOG_DIR",
		              path_join(or_else(m->facts->subject.home, "/tmp"), "tpu_logs"));
	} else {
		fix_summary(f, "Let every user write there, as in /tmp itself.");
		fix_step(m, f, ACT_SHARE_DIR, STRINGS(DEFAULT_LOG_DIR));
	}
}

void check_log_dir(const struct model *m, struct finding *f)
{
	const struct environment_facts *environment = &m->facts->environment;

	if (!*environment->log_dir || environment->log_dir_writable)
		return;
	raise_finding(
		f, SEV_WARNING,
		"%s cannot %s %s%s. The runtime will print errors about its log files, and run on.",
		m->facts->subject.user, environment->log_dir_exists ? "write to" : "create",
		environment->log_dir,
		environment->log_dir_exists
			? format(", which belongs to %s", environment->log_dir_owner)
			: "");
	advise_log_dir(m, f);
}

void advise_shm(const struct model *m, struct finding *f)
{
	if (m->facts->platform.kubernetes) {
		fix_summary(f, "Mount a memory-backed volume at /dev/shm.");
		f->fix.snippet =
			"volumes:\n- {name: shm, emptyDir: {medium: Memory}}\ncontainers:\n"
			"- volumeMounts:\n  - {name: shm, mountPath: /dev/shm}";
	} else if (m->facts->platform.container || !m->has_host) {
		advise_container_restart(m, f, "Start the container with a larger --shm-size.");
	} else {
		fix_summary(f, "Enlarge /dev/shm.");
		fix_step(m, f, ACT_GROW_SHM, NO_ARGS);
	}
}

void check_shm(const struct model *m, struct finding *f)
{
	long size = m->facts->environment.shm_size;
	bool vllm = importable(m->facts, "vllm") || importable(m->facts, "vllm-tpu") ||
	            importable(m->facts, "tpu-inference");

	if (size == UNSEEN || size >= GIB || !(vllm || m->installed & FW_ON_TORCH))
		return;
	raise_finding(f, SEV_WARNING,
	              "/dev/shm holds only %s, and %s passes data between processes through it.",
	              words_size(size), vllm ? "vLLM" : "PyTorch");
	advise_shm(m, f);
}

void advise_hugepages(const struct model *m, struct finding *f)
{
	if (m->hosted_notebook) {
		fix_summary(f, "A hosted notebook cannot change this. The warning can be ignored.");
		return;
	}
	fix_summary(f, "Turn transparent hugepages on.");
	fix_step(m, f, ACT_ENABLE_HUGEPAGES, NO_ARGS);
	advise_on_host(m, f, 0);
}

void check_hugepages(const struct model *m, struct finding *f)
{
	const char *setting = m->facts->environment.hugepages;

	if (!m->tpu.generation->wants_hugepages || !*setting || streq(setting, "always"))
		return;
	raise_finding(
		f, SEV_WARNING,
		"The setting is '%s'. On %s that slows the runtime's start and exit, and nothing "
		"else.",
		setting, m->tpu.generation->name);
	advise_hugepages(m, f);
}

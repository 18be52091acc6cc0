/* Limits and resources that the runtime draws on. */
#include "base/fs.h"
#include "rules/advice.h"
#include "rules/catalogue.h"

/* The default of systemd and containerd, which is known to fail. No minimum is published. */
#define MEMLOCK_FATAL (8 * MIB)
#define MEMLOCK_SMALL GIB
/* One report of failure under this address-space limit. */
#define ADDRESS_SPACE_SMALL (16 * GIB)

static void advise_memlock(struct inquiry *q)
{
	const struct subject_facts *subject = &q->facts->subject;
	bool named = streq(subject->source, "pid");

	if (!named && subject->limits_seen &&
	    (subject->memlock_hard == UNSEEN || subject->memlock_hard >= MEMLOCK_SMALL)) {
		fix_summary(q, "Raise the soft limit to the hard one.");
		fix_step(q, ACT_RAISE_SOFT_MEMLOCK, NO_ARGS);
	} else if (q->facts->platform.kubernetes) {
		fix_summary(q, "Run the container as root with IPC_LOCK: the capability does not "
		               "reach other users.");
		q->finding->fix.snippet = "securityContext:\n  runAsUser: 0\n  capabilities:\n    "
					  "add: [IPC_LOCK, SYS_RESOURCE]";
	} else if (q->facts->platform.container) {
		advise_container_restart(q, "Start the container without that limit.");
	} else if (*subject->placement.unit && !subject->placement.user_unit &&
	           !has_prefix(subject->placement.unit, "ssh")) {
		fix_summary(
			q, "Set LimitMEMLOCK=infinity for %s; limits.conf does not reach services.",
			subject->placement.unit);
		fix_step(q, ACT_RAISE_SERVICE_MEMLOCK, STRINGS(subject->placement.unit));
	} else {
		fix_summary(q, "Lift the limit for this shell%s.",
		            q->has_host ? " and for later logins" : "");
		fix_step(q, ACT_RAISE_SHELL_MEMLOCK, NO_ARGS);
		if (shape_fits(SHAPE_WORD, subject->user))
			fix_step(q, ACT_RAISE_LOGIN_MEMLOCK, STRINGS(subject->user));
		fix_note(q, "A service needs LimitMEMLOCK=infinity instead, and docker --ulimit "
		            "memlock=-1:-1.");
	}
}

static void advise_logged_limit(struct inquiry *q)
{
	if (log_shows(q, "mmap-no-memory"))
		fix_summary(q, "Start the program without `ulimit -v` or LimitAS. If it has "
		               "neither, lift the limit on locked memory.");
	advise_memlock(q);
}

static void judge_memlock(struct inquiry *q)
{
	const struct subject_facts *subject = &q->facts->subject;

	if (!subject->limits_seen) {
		skip_rule(q, "the user's limits could not be seen");
		return;
	}
	if (!subject->can_lock_memory && subject->memlock != UNSEEN &&
	    subject->memlock < MEMLOCK_SMALL) {
		found(q, subject->memlock <= MEMLOCK_FATAL ? SEV_ERROR : SEV_WARNING,
		      "%s may lock only %s of memory and lacks CAP_IPC_LOCK. The runtime %s more, "
		      "and then fails with \"Couldn't mmap\".",
		      subject->user, words_size(subject->memlock),
		      subject->memlock <= MEMLOCK_FATAL ? "pins" : "may pin");
		advise_memlock(q);
	}
	if (subject->address_space != UNSEEN && subject->address_space <= ADDRESS_SPACE_SMALL) {
		found(q, SEV_WARNING,
		      "The address space is limited to %s, which has been seen to break the "
		      "runtime's mappings.",
		      words_size(subject->address_space));
		fix_summary(q, "Start the program without `ulimit -v` or LimitAS.");
	}
}

static void judge_disk(struct inquiry *q)
{
	const struct environment_facts *environment = &q->facts->environment;

	if (environment->log_dir_free == UNSEEN || environment->log_dir_free >= GIB)
		return;
	found(q, SEV_WARNING, "Only %s is free where the TPU logs go, in %s.",
	      words_size(environment->log_dir_free), environment->log_dir);
	fix_summary(q, "Free some space. This shows what takes it.");
	fix_step(q, ACT_SHOW_USAGE, STRINGS(path_dir(environment->log_dir)));
}

static void advise_log_dir(struct inquiry *q)
{
	const char *dir = q->facts->environment.log_dir;

	if (*dir && !streq(dir, DEFAULT_LOG_DIR)) {
		fix_summary(
			q, "Point TPU_LOG_DIR at a writable directory, or go back to the default.");
		advise_unset(q, "TPU_LOG_DIR");
	} else {
		fix_summary(q, "Let every user write there, as in /tmp itself.");
		fix_step(q, ACT_SHARE_DIR, STRINGS(DEFAULT_LOG_DIR));
	}
}

static void judge_log_dir(struct inquiry *q)
{
	const struct environment_facts *environment = &q->facts->environment;

	if (!*environment->log_dir || environment->log_dir_writable)
		return;
	found(q, SEV_WARNING,
	      "%s cannot %s %s%s. The runtime will print errors about its log files, and run on.",
	      q->facts->subject.user, environment->log_dir_exists ? "write to" : "create",
	      environment->log_dir,
	      environment->log_dir_exists
	              ? format(", which belongs to %s", environment->log_dir_owner)
	              : "");
	advise_log_dir(q);
}

static void advise_shm(struct inquiry *q)
{
	if (q->facts->platform.kubernetes) {
		fix_summary(q, "Mount a memory-backed volume at /dev/shm.");
		q->finding->fix.snippet =
			"volumes:\n- {name: shm, emptyDir: {medium: Memory}}\ncontainers:\n"
			"- volumeMounts:\n  - {name: shm, mountPath: /dev/shm}";
	} else if (q->facts->platform.container || !q->has_host) {
		advise_container_restart(q, "Start the container with a larger --shm-size.");
	} else {
		fix_summary(q, "Enlarge it.");
		fix_step(q, ACT_GROW_SHM, NO_ARGS);
	}
}

static void judge_shm(struct inquiry *q)
{
	long size = q->facts->environment.shm_size;
	bool vllm = importable(q->facts, "vllm") || importable(q->facts, "vllm-tpu") ||
	            importable(q->facts, "tpu-inference");

	if (size == UNSEEN || size >= GIB || !(vllm || q->installed & FW_TORCH))
		return;
	found(q, SEV_WARNING,
	      "/dev/shm holds only %s, and %s passes data between processes through it.",
	      words_size(size), vllm ? "vLLM" : "PyTorch");
	advise_shm(q);
}

static void advise_hugepages(struct inquiry *q)
{
	if (hosted_notebook(q)) {
		fix_summary(q, "A hosted notebook cannot change this. The warning can be ignored.");
		return;
	}
	fix_summary(q, "Turn them on.");
	fix_step(q, ACT_ENABLE_HUGEPAGES, NO_ARGS);
	advise_on_host(q, 0);
}

static void judge_hugepages(struct inquiry *q)
{
	const char *setting = q->facts->environment.hugepages;

	if (!q->tpu.generation->wants_hugepages || !*setting || streq(setting, "always"))
		return;
	found(q, SEV_WARNING,
	      "The setting is '%s'. On %s that slows the runtime's start and exit, and nothing "
	      "else.",
	      setting, q->tpu.generation->name);
	advise_hugepages(q);
}

static const struct rule rules[] = {
	{
		.id = "memlock-low",
		.title = "a limit on locked or mapped memory is too low",
		.severity = SEV_ERROR,
		.about = "The runtime pins memory for the chips. 8 MiB, the default of systemd and "
			 "containerd, is known to fail, so a job can work over SSH and not as a "
			 "service. Other limits under 1 GiB give a warning.",
		.needs = SECTION(SUBJECT),
		.traits = LOCAL_TPU,
		.judge = judge_memlock,
		.advice = "Lift the limit wherever the program is started.",
		.advise = advise_logged_limit,
	},
	{
		.id = "disk-full",
		.title = "the disk is nearly full",
		.severity = SEV_WARNING,
		.about = "Under 1 GiB is free where the TPU logs go.",
		.needs = SECTION(ENVIRONMENT),
		.traits = LOCAL_TPU | PASSING,
		.judge = judge_disk,
		.advice = "Free some space. Old files in " DEFAULT_LOG_DIR " can go.",
	},
	{
		.id = "log-dir-unwritable",
		.title = "the TPU log directory is not writable",
		.severity = SEV_WARNING,
		.about = "Another user made " DEFAULT_LOG_DIR
			 " or TPU_LOG_DIR. It is noisy, not fatal.",
		.needs = SECTION(ENVIRONMENT),
		.traits = LOCAL_TPU | PASSING,
		.judge = judge_log_dir,
		.advice = "Let every user write there, as in /tmp itself.",
		.advise = advise_log_dir,
	},
	{
		.id = "shm-small",
		.title = "shared memory is small",
		.severity = SEV_WARNING,
		.about = "/dev/shm is under 1 GiB, with vLLM or PyTorch installed. Docker's "
			 "default is 64 MiB.",
		.needs = SECTION(ENVIRONMENT) | SECTION(PYTHON),
		.traits = LOCAL_TPU,
		.judge = judge_shm,
		.advice = "If /dev/shm is small, enlarge it.",
		.advise = advise_shm,
	},
	{
		.id = "hugepages-off",
		.title = "transparent hugepages are off",
		.severity = SEV_WARNING,
		.about = "On v5e, v6e and later the runtime starts and exits faster with them.",
		.needs = SECTION(ENVIRONMENT),
		.traits = LOCAL_TPU | PASSING,
		.judge = judge_hugepages,
		.advice = "Turn them on for a faster start and exit. Nothing else depends on them.",
		.advise = advise_hugepages,
	},
};

RULE_GROUP(limit_rules, AREA_LIMITS, rules);

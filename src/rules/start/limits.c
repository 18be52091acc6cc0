/* Limits and resources that the runtime draws on. */
#include "base/fs.h"
#include "finding/advice.h"
#include "rules/sources.h"

/* The default of systemd and containerd, which is known to fail. No minimum is published. */
#define MEMLOCK_FATAL (8 * MIB)
#define MEMLOCK_SMALL GIB
/* One report of failure under this address-space limit. */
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
		fix_summary(f, "Run the container as root with IPC_LOCK: the capability does not "
		               "reach other users.");
		f->fix.snippet = "securityContext:\n  runAsUser: 0\n  capabilities:\n    "
				 "add: [IPC_LOCK, SYS_RESOURCE]";
	} else if (m->facts->platform.container) {
		advise_container_restart(m, f, "Start the container without that limit.");
	} else if (*subject->placement.unit && !subject->placement.user_unit &&
	           !has_prefix(subject->placement.unit, "ssh")) {
		fix_summary(
			f, "Set LimitMEMLOCK=infinity for %s; limits.conf does not reach services.",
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

static void advise_logged_limit(const struct model *m, struct finding *f)
{
	if (log_shows(f, "mmap-no-memory"))
		fix_summary(f, "Start the program without `ulimit -v` or LimitAS. If it has "
		               "neither, lift the limit on locked memory.");
	advise_memlock(m, f);
}

static void check_memlock(const struct model *m, struct finding *f)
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
		              "%s more, "
		              "and then fails with \"Couldn't mmap\".",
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

static const struct message memlock_low_messages[] = {
	{ "mmap-memlock", "Couldn't mmap: Resource temporarily unavailable",
	  .meaning = "The limit on locked memory refused the mapping.", .source = GKE_TROUBLE,
	  .example = "Couldn't mmap: Resource temporarily unavailable",
	  .near_miss = { "mmap", "fork" } },
	{ "mmap-no-memory", "Couldn't mmap: Cannot allocate memory",
	  .meaning = "A limit refused the mapping: the one on address space (ulimit -v), or on "
	             "locked memory.",
	  .source = USERS_LOGS, .example = "Couldn't mmap: Cannot allocate memory",
	  .near_miss = { "mmap", "fork" } },
	{ "mmap-forbidden", "Couldn't mmap: Operation not permitted",
	  .meaning = "The limit on locked memory is likely 0.", .source = JAX_ISSUE(30834),
	  .example = "Couldn't mmap: Operation not permitted", .near_miss = { "mmap", "chown" } },
	{ "memlock-kernel", "RLIMIT_MEMLOCK ({limit#}) exceeded",
	  .meaning = "The limit is {limit} bytes.", .source = SEEN_ON_REAL_KERNEL,
	  .example = "vfio_pin_pages_remote: RLIMIT_MEMLOCK («8388608») exceeded",
	  .near_miss = { "MEMLOCK", "NOFILE" } },
};

static const struct rule memlock_low = {
	.id = "memlock-low",
	.title = "a limit on locked or mapped memory is too low",
	.area = AREA_LIMITS,
	.severity = SEV_ERROR,
	.about = "The runtime pins memory for the chips. 8 MiB, the default of systemd and "
		 "containerd, is known to fail, so a job can work over SSH and not as a "
		 "service. Other limits under 1 GiB give a warning.",
	.sources = GKE_TROUBLE CUSTOM_IMAGE_GUIDE SEEN_ON_REAL_KERNEL,
	.needs = SECTION(SUBJECT),
	.traits = NEEDS_LOCAL_TPU,
	.check[ON_HOST] = check_memlock,
	.advice = "Lift the limit wherever the program is started.",
	.advise = advise_logged_limit,
	.messages = MESSAGES(memlock_low_messages),
};

static void check_disk(const struct model *m, struct finding *f)
{
	const struct environment_facts *environment = &m->facts->environment;

	if (environment->log_dir_free == UNSEEN || environment->log_dir_free >= GIB)
		return;
	raise_finding(f, SEV_WARNING, "Only %s is free where the TPU logs go, in %s.",
	              words_size(environment->log_dir_free), environment->log_dir);
	fix_summary(f, "Free some space. This shows what takes it.");
	fix_step(m, f, ACT_SHOW_USAGE, STRINGS(path_dir(environment->log_dir)));
}

static void check_last_disk(const struct model *m, struct finding *f)
{
	long free = m->facts->environment.log_dir_free;

	if (free != UNSEEN && free < MIB && *m->facts->last_run.driver_log &&
	    !m->facts->last_run.still_running)
		raise_finding(
			f, SEV_ERROR,
			"With no room left at all, a failed write probably ended the last run.");
}

static const struct message disk_full_messages[] = {
	{ "no-space", "No space left on device", OF_ANY_PROGRAM | AS_ERROR,
	  .source = SOURCE("ENOSPC in errno(3)"),
	  .example = "/tmp/tpu_logs/x: No space left on device",
	  .near_miss = { "No space", "Some space" } },
	{ "hub-no-space", "Not enough free disk space to download the file", OF_ANY_PROGRAM,
	  .fix = "Point HF_HOME at a larger disk.",
	  .source = GITHUB("huggingface/huggingface_hub", "src/huggingface_hub/file_download.py"),
	  .example = "Not enough free disk space to download the file",
	  .near_miss = { "download", "other" } },
	{ "evicted-for-disk", "The node was low on resource: ephemeral-storage",
	  OF_ANY_PROGRAM | AS_ERROR | AT_ANY_LEVEL, .meaning = "The kubelet evicted the Pod.",
	  .fix = "Write downloads, caches and checkpoints to a volume or a bucket, or give the "
	         "nodes a larger boot disk.",
	  .source = GITHUB("kubernetes/kubernetes", "pkg/kubelet/eviction/helpers.go"),
	  .example = "The node was low on resource: ephemeral-storage",
	  .near_miss = { "ephemeral", "other" } },
	{ "pod-disk-limit", "ephemeral local storage usage exceeds the total limit",
	  OF_ANY_PROGRAM | AS_ERROR | AT_ANY_LEVEL, .meaning = "The kubelet evicted the Pod.",
	  .fix = "Raise the Pod's ephemeral-storage limit, or write to a volume.",
	  .source = GITHUB("kubernetes/kubernetes", "pkg/kubelet/eviction/helpers.go"),
	  .example = "ephemeral local storage usage exceeds the total limit",
	  .near_miss = { "ephemeral", "other" } },
	{ "volume-limit", "Usage of EmptyDir volume \"{volume}\" exceeds the limit",
	  OF_ANY_PROGRAM | AS_ERROR | AT_ANY_LEVEL, .meaning = "The kubelet evicted the Pod.",
	  .fix = "Raise the sizeLimit of {volume}.",
	  .source = GITHUB("kubernetes/kubernetes", "pkg/kubelet/eviction/helpers.go"),
	  .example = "Usage of EmptyDir volume \"«cache»\" exceeds the limit",
	  .near_miss = { "EmptyDir", "other" } },
	{ "disk-quota", "Disk quota exceeded", OF_ANY_PROGRAM | AS_ERROR,
	  .source = SOURCE("EDQUOT in errno(3)"),
	  .example = "OSError: [Errno 122] Disk quota exceeded",
	  .near_miss = { "exceeded", "other" } },
};

static const struct rule disk_full = {
	.id = "disk-full",
	.title = "a disk is full, or nearly",
	.area = AREA_LIMITS,
	.severity = SEV_WARNING,
	.about = "Under 1 GiB is free where the TPU logs go. It is an error if a write failed for "
		 "want of space.",
	.sources = TORCH_XLA_ISSUE(7816) SOURCE("The limit of 1 GiB is this project's own choice"),
	.needs = SECTION(ENVIRONMENT),
	.traits = NEEDS_LOCAL_TPU | BEARS_ON_A_JOB,
	.check[ON_HOST] = check_disk,
	.advice = "Free some space on the disk that was written to; `df -h` shows which is full. "
		  "Old files in " DEFAULT_LOG_DIR
		  " can go, and caches and checkpoints can move to a larger disk.",
	.messages = MESSAGES(disk_full_messages),
	.check[ON_LAST_RUN] = check_last_disk,
};

static void advise_log_dir(const struct model *m, struct finding *f)
{
	const char *dir = m->facts->environment.log_dir;

	if (*dir && !streq(dir, DEFAULT_LOG_DIR)) {
		fix_summary(
			f, "Point TPU_LOG_DIR at a writable directory, or go back to the default.");
		advise_unset(m, f, "TPU_LOG_DIR");
	} else if (m->facts->environment.log_dir_private) {
		fix_summary(f, "Its owner keeps it private, so make a directory of your own, and "
		               "set TPU_LOG_DIR to it.");
		advise_export(m, f, "TPU_LOG_DIR",
		              path_join(or_else(m->facts->subject.home, "/tmp"), "tpu_logs"));
	} else {
		fix_summary(f, "Let every user write there, as in /tmp itself.");
		fix_step(m, f, ACT_SHARE_DIR, STRINGS(DEFAULT_LOG_DIR));
	}
}

static void check_log_dir(const struct model *m, struct finding *f)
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

static const struct message log_dir_unwritable_messages[] = {
	{ "log-denied", "Could not open the log file '{path}': Permission denied",
	  .meaning = "The program runs on without its driver log.", .source = TORCH_XLA_ISSUE(7816),
	  .example = "Could not open the log file '«/tmp/tpu_logs/tpu_driver.a.b.log.INFO.1»': "
	             "Permission denied",
	  .near_miss = { "log file", "config file" } },
};

static const struct rule log_dir_unwritable = {
	.id = "log-dir-unwritable",
	.title = "the TPU log directory is not writable",
	.area = AREA_LIMITS,
	.severity = SEV_WARNING,
	.about = "Another user made " DEFAULT_LOG_DIR " or TPU_LOG_DIR. It is noisy, not fatal.",
	.sources = TORCH_XLA_ISSUE(7816),
	.needs = SECTION(ENVIRONMENT),
	.traits = NEEDS_LOCAL_TPU | GONE_IF_HOST_IS_CLEAR,
	.check[ON_HOST] = check_log_dir,
	.advice = "Let every user write there, as in /tmp itself.",
	.advise = advise_log_dir,
	.messages = MESSAGES(log_dir_unwritable_messages),
};

static void advise_shm(const struct model *m, struct finding *f)
{
	if (m->facts->platform.kubernetes) {
		fix_summary(f, "Mount a memory-backed volume at /dev/shm.");
		f->fix.snippet =
			"volumes:\n- {name: shm, emptyDir: {medium: Memory}}\ncontainers:\n"
			"- volumeMounts:\n  - {name: shm, mountPath: /dev/shm}";
	} else if (m->facts->platform.container || !m->has_host) {
		advise_container_restart(m, f, "Start the container with a larger --shm-size.");
	} else {
		fix_summary(f, "Enlarge it.");
		fix_step(m, f, ACT_GROW_SHM, NO_ARGS);
	}
}

static void check_shm(const struct model *m, struct finding *f)
{
	long size = m->facts->environment.shm_size;
	bool vllm = importable(m->facts, "vllm") || importable(m->facts, "vllm-tpu") ||
	            importable(m->facts, "tpu-inference");

	if (size == UNSEEN || size >= GIB || !(vllm || m->installed & FW_TORCH))
		return;
	raise_finding(f, SEV_WARNING,
	              "/dev/shm holds only %s, and %s passes data between processes through it.",
	              words_size(size), vllm ? "vLLM" : "PyTorch");
	advise_shm(m, f);
}

static const struct message shm_small_messages[] = {
	{ "shm-bus-error", "might be caused by insufficient shared memory (shm)", OF_ANY_PROGRAM,
	  .source = GITHUB("pytorch/pytorch", "torch/csrc/DataLoader.cpp"),
	  .example = "    import torch_xla\nERROR: Unexpected bus error encountered in worker. "
	             "This might be caused by insufficient shared memory (shm).",
	  .near_miss = { "shared memory (shm)", "alignment" } },
	{ "shm-exhausted", "workers are out of shared memory", OF_ANY_PROGRAM | AS_ERROR,
	  .source = GITHUB("pytorch/pytorch", "torch/csrc/DataLoader.cpp"),
	  .example = "workers are out of shared memory", .near_miss = { "workers", "other" } },
};

static const struct rule shm_small = {
	.id = "shm-small",
	.title = "shared memory is small",
	.area = AREA_LIMITS,
	.severity = SEV_WARNING,
	.about = "/dev/shm is under 1 GiB, with vLLM or PyTorch installed. Docker's "
		 "default is 64 MiB.",
	.sources = TORCH_XLA("README.md") GITHUB("pytorch/pytorch", "torch/csrc/DataLoader.cpp"),
	.needs = SECTION(ENVIRONMENT) | SECTION(PYTHON),
	.traits = NEEDS_LOCAL_TPU,
	.check[ON_HOST] = check_shm,
	.advice = "If /dev/shm is small, enlarge it.",
	.advise = advise_shm,
	.messages = MESSAGES(shm_small_messages),
	.sign = "/dev/shm is small, as in a container",
};

static void advise_hugepages(const struct model *m, struct finding *f)
{
	if (m->hosted_notebook) {
		fix_summary(f, "A hosted notebook cannot change this. The warning can be ignored.");
		return;
	}
	fix_summary(f, "Turn transparent hugepages on.");
	fix_step(m, f, ACT_ENABLE_HUGEPAGES, NO_ARGS);
	advise_on_host(m, f, 0);
}

static void check_hugepages(const struct model *m, struct finding *f)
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

static const struct message hugepages_off_messages[] = {
	{ "hugepages", "Transparent hugepages are not enabled",
	  .source = JAX("jax/_src/cloud_tpu_init.py"),
	  .example = "UserWarning: Transparent hugepages are not enabled. TPU runtime startup and "
	             "shutdown time",
	  .near_miss = { "are not", "are" } },
};

static const struct rule hugepages_off = {
	.id = "hugepages-off",
	.title = "transparent hugepages are off",
	.area = AREA_LIMITS,
	.severity = SEV_WARNING,
	.about = "On v5e, v6e and later the runtime starts and exits faster with them.",
	.sources = JAX("jax/_src/cloud_tpu_init.py"),
	.needs = SECTION(ENVIRONMENT),
	.traits = NEEDS_LOCAL_TPU | GONE_IF_HOST_IS_CLEAR,
	.check[ON_HOST] = check_hugepages,
	.advice = "Turn them on for a faster start and exit. Nothing else depends on them.",
	.advise = advise_hugepages,
	.messages = MESSAGES(hugepages_off_messages),
};

const struct rule *const limit_rules[] = { &memlock_low, &disk_full,     &log_dir_unwritable,
	                                   &shm_small,   &hugepages_off, NULL };

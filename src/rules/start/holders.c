/* Whether something else has the chips or the lock. */
#include "finding/holders.h"
#include "finding/advice.h"
#include "rules/sources.h"

enum { DESCRIBED_MAX = 4 };

/* Whether a conflict is an error depends on --allow-busy, and on who would take the lock. */
static void raise_conflict(const struct model *m, struct finding *f, bool chips, const char *fact)
{
	if (m->criteria->allow_busy)
		raise_finding(f, SEV_INFO, "%s", fact);
	else if (chips)
		raise_finding(f, SEV_ERROR, "%s", fact);
	else
		raise_framework_fault(f, m->holding.lock_takers, "%s", fact);
}

static void check_runtime_service(const struct model *m, struct finding *f)
{
	const struct holder *holder = m->holding.runtime_service;
	bool tensorflow = m->relevant == FW_TENSORFLOW ||
	                  (!m->wanted && !(m->installed & (FW_JAX | FW_TORCH)) &&
	                   tensorflow_package(m->facts));
	bool no_libtpu = streq(variable(m, "TPU_LOAD_LIBRARY"), "0"),
	     client = tensorflow && no_libtpu;

	if (!holder)
		return;
	/* Only the framework tells a client of that worker from a rival. */
	if (no_libtpu && !m->wanted && !facts_seen(m->facts, SEC_PYTHON)) {
		skip_as_unseen(f, facts_unseen_reason(m->facts, SECTION(PYTHON)));
		return;
	}
	raise_finding(f, client || m->criteria->allow_busy ? SEV_INFO : SEV_ERROR, "%s",
	              describe_holder(m, holder));
	add_evidence(f, "It is the image's own TPU worker, which serves TensorFlow clients.");
	if (f->severity == SEV_INFO)
		return;
	if (tensorflow) {
		fix_summary(f, "Connect to that worker as a client, without loading libtpu.");
		advise_export(m, f, "TPU_LOAD_LIBRARY", "0");
	} else {
		fix_summary(f, "This image is made for TensorFlow pods. Use one that leaves the "
		               "chips free.");
		advise_new_vm(m, f, NULL);
	}
}

static const struct rule runtime_service_owns_tpu = {
	.id = "runtime-service-owns-tpu",
	.title = "the image's own TPU worker has the chips",
	.area = AREA_HOLDERS,
	.severity = SEV_ERROR,
	.about = "On TensorFlow pod images the tpu-runtime service rightly owns the chips, "
		 "and clients set TPU_LOAD_LIBRARY=0. For such a client this is only "
		 "information.",
	.sign = "the VM has a TensorFlow pod image",
	.sources = GITHUB("AI-Hypercomputer/tpu-recipes",
	                  "training/v5p/DLRM-V2-Tensorflow/README.md") USERS_LOGS,
	.needs = SECTION(SUBJECT) | SECTION(HOLDERS),
	.traits = NEEDS_LOCAL_TPU | AWAITED | MEANS_CHIPS_TAKEN,
	.check[ON_HOST] = check_runtime_service,
};

/* A claim matters only to a new process. */
static void check_claims(const struct model *m, struct finding *f)
{
	struct numbers wanted = wanted_chips(m), claimed = { 0 };

	foreach (chip, wanted)
		if (numbers_contain(m->facts->holders.claimed_chips, *chip))
			numbers_add(&claimed, *chip);
	if (!claimed.len || !m->criteria->launching || m->holding.wanted_chip_hidden)
		return;
	raise_conflict(m, f, true,
	               format("Another `tpudoctor run` has claimed chip%s %s for its command.",
	                      claimed.len > 1 ? "s" : "", words_ranges(claimed)));
	fix_summary(f, "Wait for a turn with `tpudoctor run --wait SECONDS -- COMMAND`.");
	offer_free_chips(m, f);
}

static void check_busy(const struct model *m, struct finding *f)
{
	struct numbers undescribed = { 0 };
	size_t described = 0;
	bool any_chip = false;

	foreach (holder, m->holding.holders) {
		if (holder->role != HOLDER_OTHER || !holder->conflicts)
			continue;
		any_chip |= holder->has_wanted_chip;
		if (described++ < DESCRIBED_MAX) {
			raise_conflict(m, f, holder->has_wanted_chip, describe_holder(m, holder));
			describe_circumstances(m, f, holder);
		} else {
			numbers_add(&undescribed, holder->process->pid);
		}
	}
	if (undescribed.len)
		raise_conflict(m, f, any_chip,
		               format("More holders: PID %s.", words_ranges(undescribed)));
	if (!described)
		check_claims(m, f);
	if (!described || m->criteria->allow_busy)
		return;
	offer_free_chips(m, f);
	advise_ending_holders(m, f);
}

/* A detached job that skips the lock looks the same, so this is a warning and advises no kill. */
static void check_leftovers(const struct model *m, struct finding *f)
{
	if (is_raised(f))
		return;
	foreach (seat, m->roster.seats)
		if (seat->runs_job && seat->worker->job_orphaned)
			numbers_add(&f->workers, seat->number);
	if (!f->workers.len)
		return;
	raise_finding(f, SEV_WARNING,
	              "On %s the holder's parent is PID 1 and the libtpu lock is free, so it may "
	              "be left over from a job that has died.",
	              workers_in_words(f->workers));
	fix_summary(
		f, "If you have no job running, `tpudoctor fix` on each of them offers to end it.");
}

static const char *own_command(const struct model *m)
{
	return shape_fits(SHAPE_SELF, m->facts->subject.program) ? m->facts->subject.program
	                                                         : "tpudoctor";
}

static void advise_logged_holder(const struct model *m, struct finding *f)
{
	const char *pid = log_value(f, "pid");

	if (pid && shape_fits(SHAPE_PID, pid) && !m->has_host) {
		fix_step(m, f, ACT_SHOW_PROCESS, STRINGS(pid));
		advise_signals(m, f, ACT_END, STRINGS(pid), false);
		f->fix.steps.items[1].label = "If it is yours and you no longer need it, end it. "
					      "Use the shell or container that printed this error:";
	} else {
		fix_step(m, f, ACT_SHOW_HOLDERS, STRINGS(own_command(m)));
	}
	fix_note(f, "Deleting " LOCKFILE ", chmod and sudo do not free a busy chip.");
}

static const struct message tpu_busy_messages[] = {
	{ "node-busy", "open(/dev/vfio/{group}): Device or resource busy",
	  .meaning = "Another process has /dev/vfio/{group} open.",
	  .candidates = "tpu-busy holder-hidden runtime-service-owns-tpu held-by-caller",
	  .source = ISSUE("google/gvisor", 11545),
	  .example = "UNKNOWN: open(/dev/vfio/«12»): Device or resource busy: Device or resource "
	             "busy; Couldn't open iommu group /dev/vfio/12",
	  .near_miss = { "open(/dev/vfio/12)", "open(/dev/ttyS0)" } },
	{ "accel-busy", "open(/dev/accel{index#}): Device or resource busy",
	  .meaning = "Another process has /dev/accel{index} open.",
	  .candidates = "tpu-busy holder-hidden runtime-service-owns-tpu held-by-caller",
	  .source = USERS_LOGS, .example = "open(/dev/accel«2»): Device or resource busy",
	  .near_miss = { "accel2", "video2" } },
	{ "accel-owned", "open(/dev/accel{index#}): Operation not permitted",
	  .meaning = "On /dev/accel{index} this error means that the chip is busy, even for root. "
	             "It has nothing to do with permissions.",
	  .candidates = "tpu-busy holder-hidden runtime-service-owns-tpu held-by-caller",
	  .source = ACCEL_DRIVER TORCH_XLA_ISSUE(3947),
	  .example = "PERMISSION_DENIED: open(/dev/accel«2»): Operation not permitted: Operation "
	             "not permitted",
	  .near_miss = { "accel2", "mem" } },
	{ "accel-owned-older", "Couldn't open device: /dev/accel{index#} (Operation not permitted)",
	  .meaning = "On /dev/accel{index} this error means that the chip is busy, even for root. "
	             "It has nothing to do with permissions.",
	  .candidates = "tpu-busy holder-hidden runtime-service-owns-tpu held-by-caller",
	  .source = ACCEL_DRIVER TORCH_XLA_ISSUE(3165),
	  .example = "Couldn't open device: /dev/accel«1» (Operation not permitted)",
	  .near_miss = { "accel1", "apex_0" } },
	{ "lock-holder", "already in use by process with pid {pid#}.",
	  .meaning = "PID {pid} has the TPU open.",
	  .candidates = "tpu-busy runtime-service-owns-tpu held-by-caller tensorflow-conflict",
	  .source = LIBTPU_LOCK,
	  .example = "ABORTED: libtpu.so is already in use by process with pid «90210». Not "
	             "attempting to load libtpu.so in this process.",
	  .near_miss = { "by process with pid", "by session" } },
	{ "lock-holder-cut", "already in use by process with pid",
	  .candidates = "tpu-busy runtime-service-owns-tpu held-by-caller tensorflow-conflict",
	  .source = LIBTPU_LOCK, .example = "The TPU is already in use by process with pid 90",
	  .near_miss = { "by process with pid", "by session" } },
	{ "vfio-busy-errno", "open(/dev/vfio/{group}): {errno#}: Device or resource busy",
	  .source = USERS_LOGS, .example = "open(/dev/vfio/«1»): «16»: Device or resource busy",
	  .near_miss = { "resource", "other" } },
	{ "accel-busy-errno", "open(/dev/accel{index#}): {errno#}: Device or resource busy",
	  .source = USERS_LOGS, .example = "open(/dev/accel«0»): «16»: Device or resource busy",
	  .near_miss = { "resource", "other" } },
	{ "accel-owned-errno", "open(/dev/accel{index#}): {errno#}: Operation not permitted",
	  .source = USERS_LOGS, .example = "open(/dev/accel«0»): «1»: Operation not permitted",
	  .near_miss = { "Operation", "other" } },
	{ "vfio-busy-python", "Device or resource busy: '/dev/vfio/{group#}",
	  .meaning = "Another process has /dev/vfio/{group} open.",
	  .source = SOURCE("EBUSY in errno(3), as Python's OSError prints it"),
	  .example = "OSError: [Errno 16] Device or resource busy: '/dev/vfio/«0»'",
	  .near_miss = { "vfio", "pts" } },
	{ "group-busy", "Device or resource busy*Couldn't open iommu group", LAST_RESORT,
	  .source = USERS_LOGS, .example = "Device or resource busy; Couldn't open iommu group",
	  .near_miss = { "resource", "other" } },
	{ "torch-tpu-busy", "Failed to acquire a TPU device node*already opened by another process",
	  FROM_TORCH, .source = USERS_LOGS,
	  .example = "Failed to acquire a TPU device node '/dev/vfio/5' because it is already "
	             "opened by another process",
	  .near_miss = { "acquire", "other" } },
};

static const struct rule tpu_busy = {
	.id = "tpu-busy",
	.title = "another process is using the TPU",
	.area = AREA_HOLDERS,
	.severity = SEV_ERROR,
	.about = "A chip serves one process. A second gets \"Device or resource busy\", or "
		 "\"Operation not permitted\" on /dev/accel*. Only chips that this "
		 "environment would use count. With --allow-busy this is only information.",
	.sign = "`sudo tpudoctor ps` names a holder",
	.sources = LIBTPU_LOCK LINUX("drivers/vfio/group.c") ACCEL_DRIVER SEEN_ON_REAL_KERNEL,
	.needs = SECTION(SUBJECT) | SECTION(HOLDERS),
	.traits = NEEDS_LOCAL_TPU | GONE_IF_HOST_IS_CLEAR | AWAITED | MEANS_CHIPS_TAKEN |
	          BLAMES_A_JOB,
	.follows = "gpu-cpu-jaxlib no-tpu",
	.check = { [ON_HOST] = check_busy, [ON_WORKERS] = check_leftovers },
	.advice = "See who the holder is, then wait for it or end it.",
	.advise = advise_logged_holder,
	.messages = MESSAGES(tpu_busy_messages),
};

static void explain_hiding(const struct model *m, struct finding *f)
{
	const struct holders_facts *holders = &m->facts->holders;
	bool denied = m->holding.root_would_see_more;

	if (denied)
		add_evidence(f, "%s",
		             holders->hidepid
		                     ? "/proc is mounted with hidepid, which hides other users' "
		                       "processes."
		                     : "Other users' open files cannot be seen without root.");
	if (m->facts->platform.container)
		add_evidence(f, "Processes outside this container cannot be seen from inside it.");
	else if (!denied)
		add_evidence(f, "No process in this PID namespace has them open%s.",
		             holders->unreadable > 0 ? ", though some cannot be inspected" : "");
	if (m->criteria->allow_busy)
		return;
	if (m->hosted_notebook) {
		fix_summary(f, "Restart the session; if that does not help, delete the runtime and "
		               "connect again.");
		return;
	}
	fix_summary(f, "Find the holder, then wait for it or end it.");
	if (m->facts->platform.container || !denied) {
		fix_step(m, f, ACT_SHOW_HOLDERS, STRINGS("tpudoctor"))->label =
			"From the host's own PID namespace:";
		advise_on_host(m, f, 0);
	} else {
		fix_step(m, f, ACT_SHOW_HOLDERS, STRINGS(own_command(m)));
	}
	fix_note(f, "After a job is killed, its chips can stay busy for up to 30 s.");
	offer_free_chips(m, f);
}

/* No reading of an idle TPU's `enable` count is known, unless another chip here gives one. */
static bool only_enable_count_says_so(const struct model *m)
{
	return is_vfio_node(m->holding.hidden_nodes.items[0]) && !m->facts->holders.lock_held &&
	       m->facts->holders.busy_nodes.len == tpu_nodes(&m->tpu).len;
}

static void report_hidden_chips(const struct model *m, struct finding *f)
{
	const char *nodes = words_names(m->holding.hidden_nodes);
	bool could_hide = m->holding.root_would_see_more || m->facts->holders.unreadable > 0 ||
	                  m->facts->platform.container;

	if (!only_enable_count_says_so(m)) {
		raise_conflict(m, f, true, format("The kernel shows %s as in use.", nodes));
		return;
	}

	const char *fact =
		format("The kernel shows %s as enabled, which likely means in use.", nodes);

	/* The chips of a job that was just killed look so too, and are worth waiting for. */
	if (could_hide || m->criteria->awaiting || m->criteria->allow_busy)
		raise_conflict(m, f, true, fact);
	else
		raise_finding(f, SEV_WARNING, "%s", fact);
}

static void check_hidden(const struct model *m, struct finding *f)
{
	if (m->holding.wanted_chip_hidden)
		report_hidden_chips(m, f);
	if (m->holding.lock_hidden && m->holding.lock_takers)
		raise_conflict(m, f, false,
		               "A live process holds the libtpu lock, so deleting the file would "
		               "free nothing.");
	if (is_raised(f))
		explain_hiding(m, f);
}

static const struct message holder_hidden_messages[] = {
	{ "lock-oldest", "libtpu.so already in use by another process",
	  .meaning = "This release prints the same words whether the lock is held or the lock file "
	             "cannot be opened.",
	  .candidates = "tpu-busy holder-hidden lockfile-unopenable tensorflow-conflict",
	  .source = GITHUB("ayaka14732/tpu-starter", "README.md"),
	  .example =
	          "libtpu.so already in use by another process. Run \"$ sudo lsof -w /dev/accel0\"",
	  .near_miss = { "libtpu.so", "port 80" } },
	{ "lock-misspelt", "libtpu.so already in used by another process", AS_WARNING,
	  .meaning = "Programs have been seen to work in spite of this line.",
	  .candidates = "tpu-busy holder-hidden lockfile-unopenable",
	  .source = TORCH_XLA_ISSUE(3214),
	  .example = "libtpu.so already in used by another process. Not attempting to load "
	             "libtpu.so in this process.",
	  .near_miss = { "libtpu.so already", "port 80 already" } },
	{ "lock-held", "Internal error when accessing libtpu multi-process lockfile",
	  .meaning = "A live process holds the lock. Removing the file, as the message advises, "
	             "frees nothing.",
	  .candidates = "holder-hidden tpu-busy held-by-caller", .source = LIBTPU_LOCK,
	  .example = "ABORTED: Internal error when accessing libtpu multi-process lockfile. Run "
	             "\"$ sudo rm /tmp/libtpu_lockfile\".",
	  .near_miss = { "libtpu multi", "the cache's multi" } },
};

static const struct rule holder_hidden = {
	.id = "holder-hidden",
	.title = "the TPU is held by a process that cannot be seen from here",
	.area = AREA_HOLDERS,
	.severity = SEV_ERROR,
	.about = "The kernel shows a chip or the lock as taken, by another user's process "
		 "or one in another container. With --allow-busy this is only information.",
	.sign = "another user's process, or one in another container, has the TPU",
	.sources = LIBTPU_LOCK SEEN_ON_REAL_KERNEL,
	.needs = SECTION(SUBJECT) | SECTION(HOLDERS),
	.traits = NEEDS_LOCAL_TPU | GONE_IF_HOST_IS_CLEAR | AWAITED | MEANS_CHIPS_TAKEN |
	          BLAMES_A_JOB,
	.follows = "gpu-cpu-jaxlib no-tpu tpu-busy",
	.check[ON_HOST] = check_hidden,
	.advice = "Look for the holder as root, on the host and outside any container.",
	.advise = advise_logged_holder,
	.messages = MESSAGES(holder_hidden_messages),
};

static void check_caller(const struct model *m, struct finding *f)
{
	bool named = m->facts->subject.source == SUBJECT_PID;

	foreach (holder, m->holding.holders)
		if (holder->role == HOLDER_CALLER && holder->conflicts &&
		    f->evidence.len < DESCRIBED_MAX)
			raise_finding(f, m->criteria->launching ? SEV_ERROR : SEV_INFO, "%s",
			              describe_holder(m, holder));
	if (!is_raised(f))
		return;
	if (named)
		add_evidence(
			f, "That is the job that you asked about, so it has the TPU as it should.");
	else if (m->facts->caller.notebook)
		add_evidence(f,
		             "That is this notebook's kernel. Its cells can use the TPU; programs "
		             "that it starts cannot.");
	else
		add_evidence(f,
		             "That process started this command. It can use the TPU; programs that "
		             "it starts cannot.");
	if (m->criteria->launching)
		fix_summary(f, "%s", f->rule->advice);
}

static const struct rule held_by_caller = {
	.id = "held-by-caller",
	.title = "the calling process has the TPU",
	.area = AREA_HOLDERS,
	.severity = SEV_INFO,
	.about = "The holder is an ancestor of this command, such as a notebook's kernel. "
		 "That is an error only for run, wait and verify, which are about a new "
		 "process.",
	.sign = "the program was started from a notebook that uses the TPU",
	.sources =
		LIBTPU_LOCK SOURCE("fcntl(2): a child does not inherit its parent's record locks"),
	.needs = SECTION(HOLDERS),
	.traits = NEEDS_LOCAL_TPU | AWAITED | MEANS_CHIPS_TAKEN | BLAMES_THE_CALLER,
	.follows = "tensorflow-conflict",
	.check[ON_HOST] = check_caller,
	.advice = "Start the program before its parent process uses the TPU. In a notebook, "
		  "restart the kernel first.",
};

const struct rule *const holder_rules[] = { &runtime_service_owns_tpu, &tpu_busy, &holder_hidden,
	                                    &held_by_caller, NULL };

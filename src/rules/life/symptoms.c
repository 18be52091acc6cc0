/* Messages that several causes share. Their rows list the candidates; none is guessed. */
#include <signal.h>

#include "finding/advice.h"
#include "model/death.h"
#include "rules/sources.h"

#define NO_DEVICE                                                                                  \
	"no-tpu kernel-lacks-driver driver-not-bound container-no-devices device-node-missing "    \
	"stack-too-old"
#define FALLBACK                                                                                   \
	"libtpu-missing tpu-busy holder-hidden lockfile-unopenable driver-not-bound "              \
	"tensorflow-conflict libtpu-path-invalid no-tpu gpu-cpu-jaxlib tpu-node-setup"

static void advise_fallback(const struct model *m, struct finding *f)
{
	advise_check(m, f);
	if (m->relevant & FW_JAX)
		fix_note(f, "With JAX_PLATFORMS=tpu, JAX raises the real error in place of falling "
		            "back.");
}

static void check_platform(const struct model *m, struct finding *f)
{
	if (m->facts->trial.outcome != TRIAL_FELL_BACK)
		return;
	raise_finding(f, SEV_ERROR, "The framework started on %s, and not on the TPU.",
	              m->facts->trial.detail);
	suggest_candidates(f, FALLBACK " platform-forced-cpu");
}

static const struct message cpu_fallback_messages[] = {
	{ "fallback", "No GPU/TPU found, falling back to CPU", FROM_JAX,
	  .meaning = "Any machine without an accelerator prints this too.", .candidates = FALLBACK,
	  .source = JAX_BRIDGE, .example = "No GPU/TPU found, falling back to CPU.",
	  .near_miss = { "No GPU/TPU", "No MPS" } },
	{ "fallback-with-chip",
	  "A Google TPU may be present on this machine, but either a TPU-enabled jaxlib or libtpu "
	  "is not installed",
	  FROM_JAX,
	  .meaning = "JAX found a TPU and could not start it. It prints this warning whatever the "
	             "cause.",
	  .candidates = "libtpu-missing tpu-busy holder-hidden lockfile-unopenable libtpu-broken "
	                "driver-not-bound tensorflow-conflict",
	  .source = JAX_BRIDGE JAX_ISSUE(22070),
	  .example = "A Google TPU may be present on this machine, but either a TPU-enabled jaxlib "
	             "or libtpu is not installed. Falling back to cpu.",
	  .near_miss = { "Google TPU", "Neuron chip" } },
	{ "fallback-torch", "Defaulting to PJRT_DEVICE=CPU", FROM_TORCH,
	  .candidates = "libtpu-missing no-tpu stack-too-old",
	  .source = TORCH_XLA("torch_xla/runtime.py"),
	  .example = "WARNING:root:Defaulting to PJRT_DEVICE=CPU", .near_miss = { "CPU", "TPU" } },
	{ "fallback-mesh", "Insufficient devices for {shape} mesh: found 1, expected {wanted#}",
	  .meaning = "One device is what a CPU shows.", .candidates = FALLBACK,
	  .source = TPU_INFERENCE("runner/tpu_runner.py"),
	  .example = "ValueError: Insufficient devices for «2D» mesh: found 1, expected «4»",
	  .near_miss = { "found 1,", "found 16," } },
	{ "fallback-reshape", "cannot reshape array of size 1 into shape", NEEDS_TPU_CONTEXT,
	  .meaning = "If the array is jax.devices(), one device is what a CPU shows.",
	  .candidates = FALLBACK, .source = USERS_LOGS,
	  .example = "    np.array(jax.devices()).reshape(2, 4)\nValueError: cannot reshape array "
	             "of size 1 into shape (2,4)",
	  .near_miss = { "size 1 ", "size 12 " } },
	{ "fallback-vllm", "Failed to infer device type",
	  .meaning = "vLLM found no platform; on a TPU host, libtpu could not be imported.",
	  .candidates = "libtpu-missing vllm-no-tpu libtpu-broken no-tpu",
	  .source = VLLM("config/device.py"),
	  .example =
	          "RuntimeError: Failed to infer device type, please set the environment variable",
	  .near_miss = { "device type", "model type" } },
};

static const struct rule cpu_fallback = {
	.id = "cpu-fallback",
	.title = "the framework fell back to the CPU",
	.area = AREA_SYMPTOMS,
	.severity = SEV_ERROR,
	.about = "The TPU backend failed quietly. The message blames a missing libtpu even "
		 "when the chips are only busy.",
	.sources = JAX_BRIDGE JAX_ISSUE(22070),
	.traits = IS_SYMPTOM | MEANS_CPU_RUN,
	.follows = "init-failed runtime-crash",
	.advice = "The log alone cannot tell these causes apart.",
	.advise = advise_fallback,
	.check[ON_TRIAL] = check_platform,
	.messages = MESSAGES(cpu_fallback_messages),
};

static bool suggests_hiding(const struct finding *f)
{
	foreach (citation, f->citations)
		if (contains(citation->hit->text, "set JAX_PLATFORMS="))
			return true;
	return false;
}

static void advise_failure(const struct model *m, struct finding *f)
{
	advise_check(m, f);
	if (suggests_hiding(f))
		fix_note(f, "JAX_PLATFORMS='', which the message suggests, would only hide the "
		            "fault and run on the CPU.");
}

static const struct message no_device_found_messages[] = {
	{ "no-device", "No ba16c7433 device found", .candidates = NO_DEVICE,
	  .source = JAX_ISSUE(13260) JAX_ISSUE(18780),
	  .example = "NOT_FOUND: No ba16c7433 device found.",
	  .near_miss = { "No ba16c7433", "One ba16c7433" } },
	{ "no-device-named", "TPU initialization failed: No {family} device found",
	  .candidates = NO_DEVICE, .source = USERS_LOGS,
	  .example = "UNKNOWN: TPU initialization failed: No «jellyfish» device found.",
	  .near_miss = { "TPU init", "CUDA init" } },
	{ "no-hardware", "No hardware is found. Using default TPU version",
	  .candidates = "driver-not-bound no-tpu kernel-lacks-driver container-no-devices",
	  .source = CLOUD_DOCS("tpu/docs/troubleshooting/trouble-jax"),
	  .example = "No hardware is found. Using default TPU version: jellyfish",
	  .near_miss = { "No hardware", "Hardware" } },
	{ "no-platform", "No TPU Platform available",
	  .candidates = "kernel-lacks-driver driver-not-bound no-tpu libtpu-missing",
	  .source = JAX_ISSUE(13260), .example = "UNAVAILABLE: No TPU Platform available.",
	  .near_miss = { "No TPU", "No CUDA" } },
	{ "no-platform-fatal",
	  "TpuPlatform is not available.(set JAX_PLATFORMS='' to automatically", FROM_JAX,
	  .candidates = "libtpu-missing no-tpu tpu-busy", .source = JAX_BRIDGE,
	  .example = "RuntimeError: Unable to initialize backend 'tpu': INVALID_ARGUMENT: "
	             "TpuPlatform is not available. (set JAX_PLATFORMS='' to automatically choose "
	             "an available backend)",
	  .near_miss = { "(set JAX_PLATFORMS=''", "(" } },
	{ "no-topology", "Failed to get global TPU topology",
	  .candidates = "driver-not-bound container-no-devices iommu-off metadata-unreachable",
	  .source = TORCH_XLA_ISSUE(9753),
	  .example = "INTERNAL: Failed to get global TPU topology.",
	  .near_miss = { "Failed to get", "Got" } },
	{ "no-devices", "Backend 'tpu' provides no devices", FROM_JAX, .candidates = NO_DEVICE,
	  .source = JAX_BRIDGE, .example = "RuntimeError: Backend 'tpu' provides no devices.",
	  .near_miss = { "'tpu'", "'cuda'" } },
	{ "lightning-no-tpu", "No TPU devices were found", FROM_TORCH,
	  .candidates = "no-tpu libtpu-missing tpu-busy", .source = USERS_LOGS,
	  .example = "No TPU devices were found", .near_miss = { "devices", "other" } },
	{ "no-matching-devices", "No matching devices found for '/device:TPU_SYSTEM",
	  FROM_TENSORFLOW, .candidates = "tensorflow-no-tpu no-tpu", .source = USERS_LOGS,
	  .example = "No matching devices found for '/device:TPU_SYSTEM",
	  .near_miss = { "TPU_SYSTEM", "other" } },
	{ "spawn-no-chips", "max_workers must be greater than 0", NEEDS_TPU_CONTEXT,
	  .meaning = "If this is torch_xla's spawn, it counted no chips.",
	  .candidates = "stack-too-old no-tpu container-no-devices",
	  .source = ISSUE("pytorch/xla", 8591),
	  .example = "torch_xla/_internal/pjrt.py\nValueError: max_workers must be greater than 0",
	  .near_miss = { "max_workers", "other" } },
};

static const struct rule no_device_found = {
	.id = "no-device-found",
	.title = "the runtime found no TPU",
	.area = AREA_SYMPTOMS,
	.severity = SEV_ERROR,
	.about = "libtpu started and saw no chip. The word ba16c7433 in the message is its "
		 "default, not your hardware.",
	.sources = JAX_ISSUE(13260) JAX_ISSUE(18780) TORCH_XLA_ISSUE(9753),
	.traits = IS_SYMPTOM,
	.advice = "The log alone cannot tell these causes apart.",
	.advise = advise_failure,
	.messages = MESSAGES(no_device_found_messages),
};

static void check_start(const struct model *m, struct finding *f)
{
	const struct trial_facts *trial = &m->facts->trial;

	if (trial->outcome == TRIAL_EXITED)
		raise_finding(f, SEV_ERROR, "While %s, the framework %s", trial->step,
		              trial->detail);
	if (trial->outcome != TRIAL_TIMED_OUT || m->topology.workers > 1)
		return;
	raise_finding(f, SEV_ERROR, "After %g s the framework was still %s.", trial->seconds,
	              trial->step);
	suggest_candidates(f, "metadata-unreachable chip-fault");
}

static const struct message init_failed_messages[] = {
	{ "jax-init-fatal",
	  "Unable to initialize backend 'tpu':{reason*}(set JAX_PLATFORMS='' to automatically",
	  FROM_JAX, .meaning = "The reason given: {reason}", .source = JAX_BRIDGE,
	  .example = "Unable to initialize backend 'tpu': «INTERNAL: the moon is full» (set "
	             "JAX_PLATFORMS='' to automatically choose an available backend)",
	  .near_miss = { "'tpu'", "'cuda'" } },
	{ "jax-init-raised", "RuntimeError: Unable to initialize backend 'tpu':{reason*}", FROM_JAX,
	  .meaning = "The reason given: {reason}", .source = JAX_BRIDGE,
	  .example = "RuntimeError: Unable to initialize backend 'tpu': «INTERNAL: the moon is "
	             "full (you may need to uninstall the failing plugin package»",
	  .near_miss = { "RuntimeError", "INFO" } },
	{ "jax-init-later", "Backend 'tpu' failed to initialize: {reason*}", FROM_JAX,
	  .meaning = "The reason given: {reason}", .source = JAX_BRIDGE,
	  .example = "RuntimeError: Backend 'tpu' failed to initialize: «the moon is full»",
	  .near_miss = { "'tpu'", "'cuda'" } },
	{ "jax-init-requested", "Requested backend tpu, but it failed to initialize: {reason*}",
	  FROM_JAX, .meaning = "The reason given: {reason}", .source = JAX_BRIDGE,
	  .example = "RuntimeError: Requested backend tpu, but it failed to initialize: «the moon "
	             "is full»",
	  .near_miss = { "backend tpu", "backend gpu" } },
	{ "libtpu-init", "TPU initialization failed: {reason*}",
	  .meaning = "The reason given: {reason}", .source = USERS_LOGS,
	  .example = "RuntimeError: Bad StatusOr access: UNKNOWN: TPU initialization failed: «the "
	             "moon is full»",
	  .near_miss = { "TPU init", "CUDA init" } },
	{ "system-init", "Failed to initialize TPU system with error: {reason*}",
	  .meaning = "The reason given: {reason}", .source = JAX_ISSUE(30834),
	  .example = "Failed to initialize TPU system with error: «the moon is full»",
	  .near_miss = { "TPU system", "audio system" } },
	{ "import-init", "cloud_tpu_init failed: {reason*}", AS_WARNING | FROM_JAX,
	  .meaning = "The import went on. In spite of the words, the cause is usually in the "
	             "environment.",
	  .source = JAX("jax/__init__.py"),
	  .example = "UserWarning: cloud_tpu_init failed: «KeyError('x')»",
	  .near_miss = { "failed", "done" } },
	{ "plugin-error", "Jax plugin configuration error: {reason*}",
	  AS_WARNING | FROM_JAX | NEEDS_TPU_CONTEXT,
	  .meaning = "Start-up went on without that plugin.", .source = JAX_BRIDGE,
	  .example = "ERROR:jax._src.xla_bridge:Jax plugin configuration error: «Exception when "
	             "calling initialize()»",
	  .near_miss = { "error:", "loaded:" } },
	{ "core-array", "Global core array does not contain host cores", .source = USERS_LOGS,
	  .example = "Global core array does not contain host cores",
	  .near_miss = { "contain", "other" } },
};

static const struct rule init_failed = {
	.id = "init-failed",
	.title = "the TPU failed to start, for an unlisted reason",
	.area = AREA_SYMPTOMS,
	.severity = SEV_ERROR,
	.about = "Start-up failed with a message that is not in the catalogue. The reason "
		 "is quoted.",
	.sources = JAX_BRIDGE,
	.traits = IS_SYMPTOM | IS_CATCH_ALL,
	.advice = "Read the quoted reason, and the newest tpu_driver file in " DEFAULT_LOG_DIR ".",
	.advise = advise_failure,
	.check[ON_TRIAL] = check_start,
	.messages = MESSAGES(init_failed_messages),
};

static void check_crash(const struct model *m, struct finding *f)
{
	const struct trial_facts *trial = &m->facts->trial;

	if (trial->outcome != TRIAL_KILLED)
		return;
	raise_finding(f, SEV_ERROR, "While %s, the framework %s", trial->step, trial->detail);
	suggest_candidates(f, "libtpu-mismatch tensorflow-conflict preload-broken");
}

static void check_logged_crash(const struct model *m, struct finding *f)
{
	long signal = m->ending ? m->ending->signal : UNSEEN;

	if (is_raised(f) || (signal != SIGSEGV && signal != SIGABRT && signal != SIGBUS &&
	                     signal != SIGILL && signal != SIGFPE))
		return;
	/* libtpu prints such a banner. A shell's word alone could be about any program. */
	if ((!m->facts->log.about_tpu || m->ending->in_own_code) &&
	    !has_prefix(m->ending->text, "***"))
		return;
	raise_finding(f, SEV_ERROR, "%s", ending_in_words(m->ending, false));
	add_evidence(f, "The stack below it shows which library crashed. If that is not the TPU's, "
	                "look there first.");
	suggest_candidates(f, "libtpu-mismatch tensorflow-conflict preload-broken");
}

static void check_last_crash(const struct model *m, struct finding *f)
{
	struct match_of_death match = death_of_last_run(m->facts, false);

	if (match.death)
		raise_finding(f, SEV_ERROR, "The kernel saw %s crash %s: %s",
		              match.certain ? "the last run" : "what was probably the last run",
		              time_ago(m->facts, match.death->time), match.death->text);
}

static const struct message runtime_crash_messages[] = {
	{ "init-unfinished", "InitGoogle() has not finished yet",
	  .candidates = "libtpu-mismatch tensorflow-conflict", .source = USERS_LOGS,
	  .example = "F0000 x.cc:12] File: InitGoogle() has not finished yet.",
	  .near_miss = { "has not", "has" } },
	{ "failed-check", "] Check failed: {reason*}", NEEDS_TPU_CONTEXT,
	  .source = GITHUB("abseil/abseil-cpp", "absl/log/check.h"),
	  .example = "F0101 pjrt_api.cc:12] Check failed: «x != nullptr»",
	  .near_miss = { "Check failed", "Check passed" } },
	{ "failed-status", "] Non-OK-status: {reason*}", NEEDS_TPU_CONTEXT,
	  .source = XLA("xla/tsl/platform/status.h"),
	  .example = "F0101 pjrt_computation_client.cc:12] Non-OK-status: «s status: INTERNAL»",
	  .near_miss = { "Non-OK-status", "OK-status" } },
	{ "fatal-signal", "SIGABRT received by PID {pid#} (TID {thread#}) on cpu", LAST_RESORT,
	  .meaning = "The process aborted itself, so look for its reason just above this line.",
	  .candidates = "libtpu-mismatch tensorflow-conflict preload-broken",
	  .source = DEBUGGING_WIKI("symptoms/megascale-hang"),
	  .example = "*** SIGABRT received by PID «12» (TID «14») on cpu 3 from PID 12; stack "
	             "trace: ***",
	  .near_miss = { "SIGABRT", "SIGTERM" } },
	{ "torch-xla-check", "torch_xla/csrc/runtime/*Check failed: {reason*}",
	  FROM_TORCH | LAST_RESORT, .source = ISSUE("pytorch/xla", 8661),
	  .example = "torch_xla/csrc/runtime/pjrt_client.h:194 : Check failed: «HasValue()»",
	  .near_miss = { "torch_xla", "other" } },
};

static const struct rule runtime_crash = {
	.id = "runtime-crash",
	.title = "the process crashed in native code",
	.area = AREA_SYMPTOMS,
	.severity = SEV_ERROR,
	.about = "A fatal signal or a failed check, with no better clue in the log.",
	.sources = GITHUB("abseil/abseil-cpp", "absl/debugging/failure_signal_handler.cc"),
	.traits = IS_SYMPTOM | TRAILS_FAILURES,
	.advice = "Try a fresh environment with one framework and the libtpu that it pins. "
		  "If it still crashes, file a bug with `tpudoctor report --log FILE`.",
	.advise = advise_check,
	.check = { [ON_LAST_RUN] = check_last_crash,
	           [ON_LOG] = check_logged_crash,
	           [ON_TRIAL] = check_crash },
	.messages = MESSAGES(runtime_crash_messages),
	.sign = "the child's output has a fatal line or a stack trace",
};

const struct rule *const symptom_rules[] = { &no_device_found, &cpu_fallback, &init_failed,
	                                     &runtime_crash, NULL };

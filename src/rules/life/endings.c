/* Runs that were ended from outside, or by the death of a child. */
#include <signal.h>

#include "finding/advice.h"
#include "model/death.h"
#include "rules/sources.h"

static void check_killed(const struct model *m, struct finding *f)
{
	if (!m->ending || m->ending->signal != SIGKILL || m->ending->oom_kills == 0 || is_raised(f))
		return;
	raise_finding(f, SEV_ERROR, "%s", ending_in_words(m->ending, false));
	if (m->ending->oom_kills > 0) {
		add_evidence(f, "While it ran, the kernel killed this command, or a process in its "
		                "control group, for lack of memory. That is likely what ended it.");
		return;
	}
	add_evidence(f, "That is SIGKILL, likely sent by the kernel because memory ran out. A "
	                "scheduler also sends it to a job that does not stop when told to.");
	suggest_candidates(f, "host-oom terminated");
	fix_note(f, "To be sure, look for 'Killed process' in `sudo dmesg -T`, or for OOMKilled in "
	            "`kubectl describe pod`.");
}

static void check_last_kill(const struct model *m, struct finding *f)
{
	const struct last_run_facts *last = &m->facts->last_run;
	struct match_of_death match = death_of_last_run(m->facts, true);

	if (match.death)
		raise_finding(f, SEV_ERROR, "The kernel killed PID %ld %s, %s: %s",
		              match.death->pid, time_ago(m->facts, match.death->time),
		              match.certain ? "which was the last run"
		                            : "which was probably the last run",
		              match.death->text);
	else if (!*last->kernel_log && last->oom_kills > 0 && !last->still_running)
		raise_finding(f, SEV_WARNING,
		              "Since it booted, the kernel has killed a process for lack of memory "
		              "%s. Only the kernel's log can say whether it was this job.",
		              words_count(last->oom_kills, "time"));
}

static const struct message host_oom_messages[] = {
	{ "oom-killed", "OOMKilled", OF_ANY_PROGRAM,
	  .source = DEBUGGING_WIKI("concepts/exit-codes"), .example = "Reason: OOMKilled",
	  .near_miss = { "OOMKilled", "other" } },
	{ "oom-killer", "Killed process {pid#} ({name}) total-vm:", OF_ANY_PROGRAM,
	  .meaning = "The kernel killed {name}, PID {pid}.", .source = LINUX("mm/oom_kill.c"),
	  .example = "Killed process «361» («python3») total-vm:",
	  .near_miss = { "process", "other" } },
	{ "oom-node-agent", "Killed process {pid#} (vbar_control_ag) total-vm:",
	  .meaning = "That is an agent of the node, and not your job.",
	  .fix = "Poll the TPU's metrics less often.",
	  .source = GITHUB("google/skills", "skills/cloud/gke-ai-troubleshooting-tpu-vbar-oom"),
	  .example = "Killed process «361» (vbar_control_ag) total-vm:",
	  .near_miss = { "vbar_control_ag", "other" } },
	{ "oom-systemd", "has been killed by the OOM killer", OF_ANY_PROGRAM,
	  .source = GITHUB("systemd/systemd", "src/core/unit.c"),
	  .example = "has been killed by the OOM killer", .near_miss = { "killed", "other" } },
	{ "oom-slurm", "oom_kill event", OF_ANY_PROGRAM,
	  .source = GITHUB("SchedMD/slurm", "src/plugins/task/cgroup/task_cgroup_memory.c"),
	  .example = "slurmstepd: error: Detected 1 oom_kill event",
	  .near_miss = { "oom_kill", "other" } },
	{ "oom-ray", "killed due to the node running low on memory", OF_ANY_PROGRAM | AT_ANY_LEVEL,
	  .source = SOURCE("https://docs.ray.io/en/latest/ray-observability/user-guides/debug-apps/"
	                   "debug-memory.html"),
	  .example = "killed due to the node running low on memory",
	  .near_miss = { "running", "other" } },
	{ "oom-ray-workers", "killed due to memory pressure (OOM)", OF_ANY_PROGRAM | AT_ANY_LEVEL,
	  .source = SOURCE("https://docs.ray.io/en/latest/ray-observability/user-guides/debug-apps/"
	                   "debug-memory.html"),
	  .example = "killed due to memory pressure (OOM)", .near_miss = { "pressure", "other" } },
	{ "oom-evicted", "The node was low on resource: memory", OF_ANY_PROGRAM | AT_ANY_LEVEL,
	  .source = GITHUB("kubernetes/kubernetes", "pkg/kubelet/eviction/helpers.go"),
	  .example = "The node was low on resource: memory", .near_miss = { "resource", "other" } },
	{ "oom-colab", "Your session crashed after using all available RAM", OF_ANY_PROGRAM,
	  .source = USERS_LOGS, .example = "Your session crashed after using all available RAM",
	  .near_miss = { "available", "other" } },
	{ "oom-kaggle", "Your notebook tried to allocate more memory than is available",
	  OF_ANY_PROGRAM, .source = USERS_LOGS,
	  .example = "Your notebook tried to allocate more memory than is available",
	  .near_miss = { "available", "other" } },
	{ "oom-bad-alloc", "std::bad_alloc", OF_ANY_PROGRAM | LAST_RESORT,
	  .meaning = "An allocation in the host's memory failed.", .source = USERS_LOGS,
	  .example = "std::bad_alloc", .near_miss = { "bad_alloc", "other" } },
	{ "oom-numpy", "MemoryError: Unable to allocate", OF_ANY_PROGRAM,
	  .unless = "OutOfMemoryError",
	  .source = GITHUB("numpy/numpy", "numpy/_core/_exceptions.py"),
	  .example = "MemoryError: Unable to allocate", .near_miss = { "MemoryError", "other" } },
	{ "oom-torch", "DefaultCPUAllocator: can't allocate memory", OF_ANY_PROGRAM,
	  .source = GITHUB("pytorch/pytorch", "c10/core/impl/alloc_cpu.cpp"),
	  .example = "DefaultCPUAllocator: can't allocate memory",
	  .near_miss = { "DefaultCPUAllocator", "other" } },
	{ "oom-errno", "OSError: [Errno 12] Cannot allocate memory", OF_ANY_PROGRAM | LAST_RESORT,
	  .source = SOURCE("ENOMEM in errno(3)"),
	  .example = "OSError: [Errno 12] Cannot allocate memory",
	  .near_miss = { "allocate", "other" } },
	{ "oom-python", "MemoryError$", OF_ANY_PROGRAM | LAST_RESORT, .unless = "OutOfMemoryError",
	  .source = GITHUB("python/cpython", "Doc/library/exceptions.rst"),
	  .example = "\nMemoryError", .near_miss = { "MemoryError", "other" } },
	{ "oom-systemd-newer", "The kernel OOM killer killed some processes in this unit",
	  OF_ANY_PROGRAM, .source = USERS_LOGS,
	  .example = "The kernel OOM killer killed some processes in this unit",
	  .near_miss = { "processes", "other" } },
};

static const struct rule host_oom = {
	.id = "host-oom",
	.title = "the host's memory ran out",
	.area = AREA_ENDINGS,
	.severity = SEV_ERROR,
	.about = "The kernel, Kubernetes or Ray killed the job because the VM's memory ran out. "
		 "This is not about the chips' memory. A SIGKILL alone makes it likely, but not "
		 "certain.",
	.sign = "the kernel's log has 'Killed process', or the Pod is OOMKilled",
	.sources = DEBUGGING_WIKI("concepts/exit-codes") LINUX("mm/oom_kill.c"),
	.follows = "preempted memlock-low",
	.check[ON_LOG] = check_killed,
	.advice = "Use less of the host's memory: fewer data-loader workers, smaller shuffle and "
		  "prefetch buffers, and no whole copy of the model in each process. In a "
		  "container, raise its memory limit.",
	.messages = MESSAGES(host_oom_messages),
	.check[ON_LAST_RUN] = check_last_kill,
};

static void check_stopped(const struct model *m, struct finding *f)
{
	long signal = m->ending ? m->ending->signal : UNSEEN;

	if (is_raised(f) || (signal != SIGTERM && signal != SIGHUP && signal != SIGINT &&
	                     !(signal == SIGKILL && m->ending->oom_kills == 0)))
		return;
	raise_finding(f, SEV_ERROR, "%s", ending_in_words(m->ending, false));
	add_evidence(f, signal == SIGKILL ? "The kernel did not kill it for lack of memory, so a "
	                                    "person or a program sent the signal."
	                                  : "It was told to stop. It did not crash.");
	if (signal == SIGINT)
		fix_summary(f, "That is Ctrl-C. If you pressed it because the job hung, the "
		               "traceback shows where it waited.");
	if (signal == SIGHUP)
		fix_summary(f, "Its terminal or ssh connection closed. Start long jobs under tmux "
		               "or nohup.");
}

static void check_reboot(const struct model *m, struct finding *f)
{
	enum { SHORTLY = 15 * 60 };
	const struct last_run_facts *last = &m->facts->last_run;

	/* A driver log has no mark of a clean exit, so the run may also have finished first. */
	if (last->last_write != UNSEEN && last->booted > last->last_write)
		raise_finding(f,
		              last->booted - last->last_write < SHORTLY ? SEV_ERROR : SEV_WARNING,
		              "The VM booted %s, %s after the run's last line, so a reboot or a "
		              "preemption probably ended it.",
		              time_ago(m->facts, last->booted),
		              words_duration(last->booted - last->last_write));
}

static void advise_sender(const struct model *m UNUSED, struct finding *f)
{
	if (streq(log_value(f, "sender"), "1") || streq(log_value(f, "sender"), "0"))
		fix_note(f, "That sender is the system or the container's runtime: a shutdown, an "
		            "eviction or a deleted Pod.");
}

static const struct message terminated_messages[] = {
	{ "sigterm-from", "SIGTERM received by PID {pid#}*from PID {sender#}", OF_ANY_PROGRAM,
	  .meaning = "PID {sender} told PID {pid} to stop. It did not crash.", .source = USERS_LOGS,
	  .example = "*** SIGTERM received by PID «76» (TID 76) on cpu 3 from PID «12»; stack "
	             "trace: ***",
	  .near_miss = { "SIGTERM", "SIGSEGV" } },
	{ "sigterm-pathways", "Got SIGTERM signal, forwarding to Pathways", AT_ANY_LEVEL,
	  .meaning = "Pathways says this of every SIGTERM, so it does not prove a preemption.",
	  .source = DEBUGGING_WIKI("symptoms/false-preemption-sigterm"),
	  .example = "Got SIGTERM signal, forwarding to Pathways",
	  .near_miss = { "forwarding", "other" } },
	{ "sigterm-torchrun", "Process {pid#} got signal: {signal#}", OF_ANY_PROGRAM,
	  .source = GITHUB("pytorch/pytorch", "torch/distributed/elastic/multiprocessing/api.py"),
	  .example = "SignalException: Process «76» got signal: «15»",
	  .near_miss = { "Process", "other" } },
	{ "slurm-limit", "CANCELLED AT {time} DUE TO TIME LIMIT", OF_ANY_PROGRAM,
	  .fix = "Ask Slurm for more time, or save checkpoints and resume.",
	  .source = GITHUB("SchedMD/slurm", "src/slurmd/slurmstepd/req.c"),
	  .example = "CANCELLED AT «2026-01-01T00:00:00» DUE TO TIME LIMIT",
	  .near_miss = { "CANCELLED", "other" } },
	{ "slurm-cancelled", "CANCELLED AT {time} DUE TO {reason}", OF_ANY_PROGRAM,
	  .source = GITHUB("SchedMD/slurm", "src/slurmd/slurmstepd/req.c"),
	  .example = "CANCELLED AT «2026-01-01T00:00:00» DUE TO «PREEMPTION»",
	  .near_miss = { "CANCELLED", "other" } },
	{ "evicted", "The node was low on resource: {resource}", OF_ANY_PROGRAM | AT_ANY_LEVEL,
	  .meaning = "The kubelet evicted the Pod, because the node ran short of {resource}.",
	  .source = GITHUB("kubernetes/kubernetes", "pkg/kubelet/eviction/helpers.go"),
	  .example = "The node was low on resource: «pids»", .near_miss = { "resource", "other" } },
	{ "kueue-preempted", "Preempted to accommodate a workload", OF_ANY_PROGRAM | AT_ANY_LEVEL,
	  .meaning = "Kueue evicted it for a workload of higher priority. This is not Spot's "
	             "preemption.",
	  .fix = "Raise its priority, or let it resume from a checkpoint.",
	  .source = GITHUB("kubernetes-sigs/kueue", "pkg/scheduler/preemption"),
	  .example = "Preempted to accommodate a workload",
	  .near_miss = { "accommodate", "other" } },
	{ "kueue-not-ready", "Exceeded the PodsReady timeout", OF_ANY_PROGRAM | AT_ANY_LEVEL,
	  .meaning = "Kueue evicted it, because not all of its Pods started in time.",
	  .fix = "Find the Pod that was late, and read its events.",
	  .source = GITHUB("kubernetes-sigs/kueue", "pkg/controller/core"),
	  .example = "Exceeded the PodsReady timeout", .near_miss = { "PodsReady", "other" } },
	{ "job-deadline", "Job was active longer than specified deadline",
	  OF_ANY_PROGRAM | AT_ANY_LEVEL, .fix = "Raise the Job's activeDeadlineSeconds.",
	  .source = GITHUB("kubernetes/kubernetes", "pkg/controller/job/job_controller.go"),
	  .example = "Job was active longer than specified deadline",
	  .near_miss = { "specified", "other" } },
};

static const struct rule terminated = {
	.id = "terminated",
	.title = "the job was stopped from outside",
	.area = AREA_ENDINGS,
	.severity = SEV_ERROR,
	.about = "A signal, an eviction or a time limit ended it. The stack that it printed is "
		 "incidental.",
	.sign = "the scheduler or the VM logged a stop at that time",
	.sources = DEBUGGING_WIKI("concepts/exit-codes")
		GITHUB("kubernetes/kubernetes", "pkg/kubelet/eviction/helpers.go"),
	.traits = TRAILS_FAILURES,
	.follows = "preempted host-oom disk-full chip-fault slice-hang workers-diverged "
		   "peer-unreachable slice-needs-all-workers metadata-unreachable",
	.check[ON_LOG] = check_stopped,
	.advise = advise_sender,
	.advice = "Find out what stopped it: look at the events of the Pod, the scheduler or the "
		  "VM at that time. Then resume from the last checkpoint.",
	.messages = MESSAGES(terminated_messages),
	.check[ON_LAST_RUN] = check_reboot,
};

static const struct message child_died_messages[] = {
	{ "pool-broken", "terminated abruptly while the future was running or pending",
	  OF_ANY_PROGRAM, .candidates = "host-oom runtime-crash tpu-busy",
	  .source = GITHUB("python/cpython", "Lib/concurrent/futures/process.py"),
	  .example = "terminated abruptly while the future was running or pending",
	  .near_miss = { "terminated", "other" } },
	{ "child-killed", "terminated with signal SIGKILL", OF_ANY_PROGRAM,
	  .meaning = "SIGKILL usually means that the host's memory ran out.",
	  .candidates = "host-oom terminated",
	  .source = GITHUB("pytorch/pytorch", "torch/multiprocessing/spawn.py"),
	  .example = "ProcessExitedException: process 1 terminated with signal SIGKILL",
	  .near_miss = { "terminated", "other" } },
	{ "child-signal", "terminated with signal SIG{signal}", OF_ANY_PROGRAM,
	  .candidates = "runtime-crash terminated",
	  .source = GITHUB("pytorch/pytorch", "torch/multiprocessing/spawn.py"),
	  .example = "terminated with signal SIG«SEGV»", .near_miss = { "terminated", "other" } },
	{ "child-status", "ProcessExitedException: process {index#} terminated with exit code",
	  OF_ANY_PROGRAM, .source = GITHUB("pytorch/pytorch", "torch/multiprocessing/spawn.py"),
	  .example = "ProcessExitedException: process «0» terminated with exit code",
	  .near_miss = { "ProcessExitedException", "other" } },
	{ "loader-exited", "DataLoader worker (pid*exited unexpectedly", OF_ANY_PROGRAM,
	  .candidates = "host-oom shm-small",
	  .source = GITHUB("pytorch/pytorch", "torch/utils/data/dataloader.py"),
	  .example = "DataLoader worker (pid(s) 12) exited unexpectedly",
	  .near_miss = { "unexpectedly", "other" } },
	{ "loader-killed", "DataLoader worker (pid*is killed by signal", OF_ANY_PROGRAM,
	  .candidates = "host-oom shm-small",
	  .source = GITHUB("pytorch/pytorch", "torch/csrc/DataLoader.cpp"),
	  .example = "DataLoader worker (pid 12) is killed by signal",
	  .near_miss = { "DataLoader", "other" } },
	{ "torchrun-child", "ChildFailedError", OF_ANY_PROGRAM,
	  .meaning = "The rank under 'Root Cause' failed first. A negative exitcode is a signal, "
	             "and -15 is only clean-up.",
	  .source = GITHUB("pytorch/pytorch",
	                   "torch/distributed/elastic/multiprocessing/errors/__init__.py"),
	  .example = "torch.distributed.elastic.multiprocessing.errors.ChildFailedError",
	  .near_miss = { "ChildFailedError", "other" } },
	{ "engine-failed", "Engine core initialization failed", OF_ANY_PROGRAM,
	  .source = VLLM("v1/engine/utils.py"), .example = "Engine core initialization failed",
	  .near_miss = { "initialization", "other" } },
	{ "engine-dead", "EngineCore encountered an issue", OF_ANY_PROGRAM,
	  .source = VLLM("v1/engine/exceptions.py"), .example = "EngineCore encountered an issue",
	  .near_miss = { "encountered", "other" } },
	{ "ray-worker", "Worker unexpectedly exits with a connection error code 2",
	  OF_ANY_PROGRAM | AT_ANY_LEVEL, .meaning = "Ray's list of causes is a guess.",
	  .candidates = "host-oom runtime-crash terminated",
	  .source = SOURCE("https://docs.ray.io/en/latest/ray-observability/user-guides/debug-apps/"
	                   "debug-memory.html"),
	  .example = "Worker unexpectedly exits with a connection error code 2",
	  .near_miss = { "unexpectedly", "other" } },
	{ "jobset-restarts", "jobset failed due to", OF_ANY_PROGRAM | AT_ANY_LEVEL,
	  .fix = "Read the log of the first job that failed.",
	  .source = GITHUB("kubernetes-sigs/jobset", "pkg/constants"),
	  .example = "jobset failed due to", .near_miss = { "jobset", "other" } },
	{ "ray-owner", "ray.exceptions.OwnerDiedError", OF_ANY_PROGRAM,
	  .candidates = "preempted host-oom terminated",
	  .source = GITHUB("ray-project/ray", "python/ray/exceptions.py"),
	  .example = "ray.exceptions.OwnerDiedError", .near_miss = { "OwnerDiedError", "other" } },
	{ "ray-actor", "ray.exceptions.ActorDiedError", OF_ANY_PROGRAM,
	  .candidates = "preempted host-oom terminated",
	  .source = GITHUB("ray-project/ray", "python/ray/exceptions.py"),
	  .example = "ray.exceptions.ActorDiedError", .near_miss = { "ActorDiedError", "other" } },
	{ "ray-node", "ray.exceptions.NodeDiedError", OF_ANY_PROGRAM,
	  .candidates = "preempted host-oom terminated",
	  .source = GITHUB("ray-project/ray", "python/ray/exceptions.py"),
	  .example = "ray.exceptions.NodeDiedError", .near_miss = { "NodeDiedError", "other" } },
	{ "ray-crashed", "ray.exceptions.WorkerCrashedError", OF_ANY_PROGRAM,
	  .candidates = "host-oom runtime-crash preempted",
	  .source = GITHUB("ray-project/ray", "python/ray/exceptions.py"),
	  .example = "ray.exceptions.WorkerCrashedError",
	  .near_miss = { "WorkerCrashedError", "other" } },
	{ "torchrun-killed", "Signal 9 (SIGKILL) received by PID {pid#}", OF_ANY_PROGRAM,
	  .meaning = "SIGKILL usually means that the host's memory ran out.",
	  .candidates = "host-oom terminated", .source = USERS_LOGS,
	  .example = "traceback : Signal 9 (SIGKILL) received by PID «81»",
	  .near_miss = { "received", "other" } },
};

static const struct rule child_died = {
	.id = "child-died",
	.title = "a worker process died, and its parent reports only that",
	.area = AREA_ENDINGS,
	.severity = SEV_ERROR,
	.about = "The cause is in the child's own output, or the child was killed before it could "
		 "print anything.",
	.sources = GITHUB("pytorch/pytorch", "torch/multiprocessing/spawn.py")
		GITHUB("python/cpython", "Lib/concurrent/futures/process.py"),
	.traits = IS_SYMPTOM | TRAILS_FAILURES,
	.follows = "no-device-found cpu-fallback init-failed runtime-crash peer-unreachable",
	.advice = "Look above for the child's own error. If there is none, it was killed: look for "
		  "'Killed process' in `sudo dmesg -T`, and run one process alone to see it fail.",
	.messages = MESSAGES(child_died_messages),
};

const struct rule *const ending_rules[] = { &host_oom, &terminated, &child_died, NULL };

/* Faults of the program itself, which only its log shows. */
#include "finding/advice.h"
#include "rules/sources.h"

static const struct message spawn_misuse_messages[] = {
	{ "spawn-late", "Runtime is already initialized. Do not use the XLA device before calling",
	  FROM_TORCH, .source = TORCH_XLA("torch_xla/_internal/pjrt.py"),
	  .example = "RuntimeError: Runtime is already initialized. Do not use the XLA device "
	             "before calling xmp.spawn.",
	  .near_miss = { "the XLA device", "the GPU" } },
	{ "spawn-replicate", "Cannot replicate if number of devices ({devices#}) is different from",
	  FROM_TORCH, .meaning = "The XLA device was used before spawn.",
	  .source = TORCH_XLA("torch_xla/core/xla_model.py"),
	  .example = "Cannot replicate if number of devices («1») is different from 4",
	  .near_miss = { "devices", "shards" } },
	{ "nprocs", "Unsupported nprocs ({nprocs})", FROM_TORCH,
	  .meaning = "nprocs is {nprocs}, and must be 1 or None.",
	  .fix = "Remove the argument nprocs. Without it, torch_xla starts a process for each "
	         "chip.",
	  .source = TORCH_XLA("torch_xla/_internal/pjrt.py"),
	  .example = "ValueError: Unsupported nprocs («8»). Please use nprocs=1 or None (default).",
	  .near_miss = { "Unsupported", "Using" } },
};

static const struct rule spawn_misuse = {
	.id = "spawn-misuse",
	.title = "torch_xla's processes were started wrongly",
	.area = AREA_PROGRAM,
	.severity = SEV_ERROR,
	.about = "The XLA device was touched before spawn, or nprocs is neither 1 nor None.",
	.sources = TORCH_XLA("torch_xla/_internal/pjrt.py"),
	.advice = "Touch the XLA device only inside the function given to "
		  "torch_xla.launch() or xmp.spawn(), and leave nprocs at None. In a "
		  "notebook, restart the kernel first.",
	.messages = MESSAGES(spawn_misuse_messages),
};

static const struct message fork_after_init_messages[] = {
	{ "fork", "os.fork() was called. os.fork() is incompatible with multithreaded code",
	  FROM_JAX, .source = JAX_BRIDGE,
	  .example = "RuntimeWarning: os.fork() was called. os.fork() is incompatible with "
	             "multithreaded code, and JAX is multithreaded",
	  .near_miss = { "is incompatible", "is safe" } },
};

static const struct rule fork_after_init = {
	.id = "fork-after-init",
	.title = "the program forked after the backend had started",
	.area = AREA_PROGRAM,
	.severity = SEV_WARNING,
	.about = "A forked child can deadlock, and keeps the chips busy if it outlives its "
		 "parent.",
	.sources = JAX_BRIDGE,
	.advice = "Start workers with multiprocessing's 'spawn' method, or before the "
		  "first use of JAX.",
	.messages = MESSAGES(fork_after_init_messages),
};

const struct rule *const program_rules[] = { &spawn_misuse, &fork_after_init, NULL };

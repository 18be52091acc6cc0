/* Faults of the program itself, which only its log shows. */
#include "rules/catalogue.h"

static void advise_memory(struct inquiry *q)
{
	if (log_value(q, "over"))
		fix_note(q, "It needs %s less on each chip.", log_value(q, "over"));
	if (word_in(log_value(q, "space"), "vmem smem"))
		fix_note(q, "This is a kernel's scratch memory: use smaller blocks or tiles.");
	fix_note(q, "Free memory on the host says nothing about the chip's.");
}

static const struct rule rules[] = {
	{
		.id = "spawn-misuse",
		.title = "torch_xla's processes were started wrongly",
		.severity = SEV_ERROR,
		.about =
			"The XLA device was touched before spawn, or nprocs is neither 1 nor None.",
		.advice = "Touch the XLA device only inside the function given to "
			  "torch_xla.launch() or xmp.spawn(), and leave nprocs at None. In a "
			  "notebook, restart the kernel first.",
	},
	{
		.id = "fork-after-init",
		.title = "the program forked after the backend had started",
		.severity = SEV_WARNING,
		.about = "A forked child can deadlock, and keeps the chips busy if it outlives its "
			 "parent.",
		.advice = "Start workers with multiprocessing's 'spawn' method, or before the "
			  "first use of JAX.",
	},
	{
		.id = "device-oom",
		.title = "the program needs more memory than a chip has",
		.severity = SEV_ERROR,
		.about = "HBM, VMEM or SMEM is exhausted. The TPU and its backend are fine.",
		.advice = "Use a smaller batch, rematerialisation or bfloat16, or shard over more "
			  "chips.",
		.advise = advise_memory,
	},
	{
		.id = "core-halted",
		.title = "the program halted a TPU core",
		.severity = SEV_ERROR,
		.about = "An on-device check failed, as a kernel's bug or a fork can cause. It is "
			 "no proof of bad hardware.",
		.follows = "chip-fault",
		.advice =
			"Look at the kernel or computation that the message names, and at any fork "
			"after start-up. Suspect the chip only if other programs halt on it too.",
	},
};

RULE_GROUP(program_rules, AREA_PROGRAM, rules);

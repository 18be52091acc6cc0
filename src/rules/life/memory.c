/* The chips' memory. */
#include "finding/advice.h"
#include "rules/sources.h"

static void advise_memory(const struct model *m, struct finding *f)
{
	if (word_in(str_lower(or_else(log_value(f, "space"), "")), "vmem smem")) {
		fix_summary(f, "This is one kernel's scratch memory, so more chips do not help. "
		               "Use smaller blocks or tiles, or raise vmem_limit_bytes or "
		               "--xla_tpu_scoped_vmem_limit_kib.");
		fix_note(f, "If the kernel is a library's or the compiler's, report it there with "
		            "the shapes.");
		return;
	}
	if (m->facts->log.serving)
		fix_summary(f,
		            "The KV cache likely left too little for the programs: lower "
		            "--gpu-memory-utilization, --max-num-batched-tokens or --max-num-seqs. "
		            "If it failed while loading weights, use more chips.");
	if (log_value(f, "over"))
		fix_note(f, "To fit, it must use %s less on each chip.", log_value(f, "over"));
	fix_note(f, "This is the TPU's own memory, and not the VM's.");
}

static const struct message device_oom_messages[] = {
	{ "oom-figures",
	  "Ran out of memory in memory space {space}. Used {used} of {capacity} *capacity by "
	  "{over}",
	  .meaning = "It needs {used} of {space}, and a chip has {capacity}.",
	  .source = XLA_ERROR("1000"),
	  .example = "RESOURCE_EXHAUSTED: Ran out of memory in memory space «hbm». Used «17.10G» "
	             "of «15.75G» hbm. Exceeded hbm capacity by «1.35G».",
	  .near_miss = { "Ran out of memory in", "Allocated in" } },
	{ "oom", "Ran out of memory in memory space {space}", .source = XLA_ERROR("1001"),
	  .example = "RESOURCE_EXHAUSTED: Ran out of memory in memory space «vmem» while "
	             "allocating on stack",
	  .near_miss = { "in memory space vmem", "on the host" } },
	{ "oom-reserve", "Attempting to reserve {size} at the bottom of memory",
	  .meaning = "{size} could not be reserved.", .source = XLA_ERROR("0101"),
	  .example =
	          "Attempting to reserve «2.50G» at the bottom of memory. That was not possible.",
	  .near_miss = { "at the bottom of memory", "of disk" } },
	{ "oom-allocate", "Attempting to allocate {size}. That was not possible",
	  .meaning = "{size} could not be allocated.", .source = XLA_ERROR("0100"),
	  .example = "Error allocating device buffer: Attempting to allocate «4.00G». That was not "
	             "possible.",
	  .near_miss = { "That was not possible", "Done" } },
	{ "oom-used", "Ran out of memory in memory space {space}. Used {used} of {capacity}",
	  .meaning = "It needs {used} of {space}, and a chip has {capacity}.",
	  .source = XLA_ERROR("1000"),
	  .example = "Ran out of memory in memory space «smem». Used «1.06M» of «1.00M»",
	  .near_miss = { "memory", "other" } },
	{ "oom-temporaries",
	  "the total memory required for HLO temporaries ({used}) exceeds available HBM "
	  "({capacity})",
	  .meaning = "Its temporaries need {used}, and a chip has {capacity}.",
	  .source = USERS_LOGS,
	  .example = "the total memory required for HLO temporaries («40.1G») exceeds available "
	             "HBM («31.2G»)",
	  .near_miss = { "temporaries", "other" } },
	{ "oom-hbm", "Ran out of memory on HBM", LAST_RESORT, .source = USERS_LOGS,
	  .example = "Ran out of memory on HBM", .near_miss = { "memory", "other" } },
	{ "oom-capacity", "Exceeded hbm capacity by {over}", LAST_RESORT,
	  .source = XLA_ERROR("1000"), .example = "Exceeded hbm capacity by «1.2G»",
	  .near_miss = { "Exceeded", "other" } },
	{ "oom-free", "Attempting to allocate {size}. That was not possible. There are {free} free",
	  .meaning = "{size} was asked for, and {free} was free.", .source = XLA_ERROR("0100"),
	  .example =
	          "Attempting to allocate «4.00G». That was not possible. There are «1.20G» free",
	  .near_miss = { "Attempting", "other" } },
	{ "oom-buffer", "Error allocating device buffer", LAST_RESORT, .source = XLA_ERROR("0100"),
	  .example = "Error allocating device buffer", .near_miss = { "allocating", "other" } },
	{ "oom-fragmented",
	  "The largest contiguous region of free memory is {region} due to fragmentation",
	  .meaning = "The free memory is in pieces of at most {region}.",
	  .source = XLA_ERROR("0100"),
	  .example = "The largest contiguous region of free memory is «63M» due to fragmentation",
	  .near_miss = { "fragmentation", "other" } },
	{ "oom-sparsecore",
	  "TPU TensorCore Hbm usage: {tensor}, SparseCore Hbm usage {sparse}, exceeding available "
	  "bytes: {capacity}",
	  .meaning = "TensorCore needs {tensor} and SparseCore {sparse}, of {capacity} in all. "
	             "Reduce the larger of the two.",
	  .source = XLA_ERROR("1000"),
	  .example = "TPU TensorCore Hbm usage: «30G», SparseCore Hbm usage «90G», exceeding "
	             "available bytes: «95G»",
	  .near_miss = { "TensorCore", "other" } },
	{ "oom-one-array",
	  "Allocation (size={bytes#}) would exceed memory (size={room#})*space={space},",
	  .meaning = "One array alone is larger than all of {space}.",
	  .note = "Shard that array, or shrink its block. More chips help only once it is sharded.",
	  .source = XLA("docs/oom_debugging.md"),
	  .example = "Allocation (size=«9000») would exceed memory (size=«8000») :: #allocation7 "
	             "[shape = 'u8[9000]', space=«hbm»,",
	  .near_miss = { "Allocation", "other" } },
	{ "oom-one-allocation", "would exceed memory (size=", LAST_RESORT,
	  .source = XLA("docs/oom_debugging.md"),
	  .example = "would exceed memory (size=", .near_miss = { "exceed", "other" } },
	{ "oom-scoped",
	  "Scoped allocation with size {used} and limit {limit} exceeded scoped {space} limit",
	  .meaning = "One operation needs {used} of {space}, and its limit is {limit}.",
	  .source = USERS_LOGS,
	  .example =
	          "Scoped allocation with size «31M» and limit «16M» exceeded scoped «vmem» limit",
	  .near_miss = { "allocation", "other" } },
	{ "oom-totals", "Total hbm usage >= {total}:*program {program}*arguments {arguments}",
	  .meaning = "Of {total}, activations and temporaries take {program}, and weights and "
	             "optimiser state {arguments}.",
	  .source = USERS_LOGS,
	  .example = "Total hbm usage >= «20.3G»:\n  reserved 258M\n  program «12.1G»\n  arguments "
	             "«8.0G»",
	  .near_miss = { "arguments", "other" } },
	{ "oom-largest", "Largest program allocations in {memory}:*Size: {largest}*Shape: {shape}]",
	  .meaning = "The largest allocation is {largest}, for {shape}].", .source = USERS_LOGS,
	  .example = "Largest program allocations in «hbm»:\n\n  1. Size: «8.00G»\n  Shape: "
	             "«f32[32,2048»]",
	  .near_miss = { "allocations", "other" } },
	{ "oom-code-buffer", "RuntimeBufferAllocationFailure", LAST_RESORT,
	  .source = XLA_ERROR("0100"), .example = "RuntimeBufferAllocationFailure",
	  .near_miss = { "RuntimeBufferAllocationFailure", "other" } },
	{ "oom-code-program", "RuntimeProgramAllocationFailure", LAST_RESORT,
	  .source = XLA_ERROR("0101"), .example = "RuntimeProgramAllocationFailure",
	  .near_miss = { "RuntimeProgramAllocationFailure", "other" } },
	{ "oom-code-hbm", "CompileTimeHbmOom", LAST_RESORT, .source = XLA_ERROR("1000"),
	  .example = "CompileTimeHbmOom", .near_miss = { "CompileTimeHbmOom", "other" } },
	{ "oom-code-vmem", "CompileTimeScoped{space}Oom", LAST_RESORT, .source = XLA_ERROR("1001"),
	  .example = "CompileTimeScoped«Vmem»Oom", .near_miss = { "CompileTimeScoped", "other" } },
	{ "oom-tensorflow", "Failed to allocate request for {size}*on device ordinal",
	  NEEDS_TPU_CONTEXT, .source = USERS_LOGS,
	  .example = "TPU job: Failed to allocate request for «1.5GiB» (1610612736B) on device "
	             "ordinal",
	  .near_miss = { "allocate", "other" } },
	{ "serving-weights", "total_hbm_used_gb={used} exceeds total_hbm_limit_cap_gb={cap} by",
	  .meaning = "The weights alone take {used}, and vLLM may use {cap}.",
	  .fix = "Raise --gpu-memory-utilization, which applies to TPUs too, or use more chips or "
	         "a quantised model. A shorter --max-model-len does not help.",
	  .source = TPU_INFERENCE("worker/tpu_worker.py"),
	  .example = "total_hbm_used_gb=«30GiB» exceeds total_hbm_limit_cap_gb=«28GiB» by",
	  .near_miss = { "total_hbm_limit_cap_gb", "other" } },
	{ "serving-length", "the estimated maximum model length is {length#}", OF_ANY_PROGRAM,
	  .fix = "Pass --max-model-len {length}, or raise --gpu-memory-utilization.",
	  .source = VLLM("v1/core/kv_cache_utils.py"),
	  .example = "the estimated maximum model length is «65536»",
	  .near_miss = { "estimated", "other" } },
	{ "serving-one-request", "To serve at least one request with the model",
	  OF_ANY_PROGRAM | LAST_RESORT,
	  .meaning = "The KV cache cannot hold one request of full length.",
	  .fix = "Lower --max-model-len, or raise --gpu-memory-utilization.",
	  .source = VLLM("v1/core/kv_cache_utils.py"),
	  .example = "To serve at least one request with the model",
	  .near_miss = { "request", "other" } },
	{ "serving-old-length",
	  "is larger than the maximum number of tokens that can be stored in KV cache",
	  OF_ANY_PROGRAM, .fix = "Lower --max-model-len, or raise --gpu-memory-utilization.",
	  .source = VLLM("worker/worker.py"),
	  .example = "is larger than the maximum number of tokens that can be stored in KV cache",
	  .near_miss = { "maximum", "other" } },
	{ "serving-no-cache", "No available memory for the cache blocks", OF_ANY_PROGRAM,
	  .fix = "Raise --gpu-memory-utilization, or use more chips.",
	  .source = VLLM("v1/core/kv_cache_utils.py"),
	  .example = "No available memory for the cache blocks",
	  .near_miss = { "available", "other" } },
};

static const struct rule device_oom = {
	.id = "device-oom",
	.title = "the program needs more memory than a chip has",
	.area = AREA_PROGRAM,
	.severity = SEV_ERROR,
	.about = "HBM, VMEM or SMEM is exhausted. The TPU and its backend are fine.",
	.sources = XLA_ERROR("1000") XLA("docs/oom_debugging.md"),
	.advise = advise_memory,
	.advice = "Use a smaller batch or sequence, rematerialisation or bfloat16, or shard over "
		  "more chips.",
	.messages = MESSAGES(device_oom_messages),
};

const struct rule *const memory_rules[] = { &device_oom, NULL };

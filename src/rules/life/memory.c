/* Chooses the advice for a program that ran out of the chips' memory. */
#include "finding/finding.h"
#include "knowledge.h"

void advise_memory(const struct model *m, struct finding *f)
{
	const char *space = str_lower(or_else(log_value(f, "space"), ""));

	if (streq(space, "vmem"))
		fix_summary(f, "This is one kernel's scratch memory, so more chips do not help. "
		               "Use smaller blocks or tiles, or raise the limit with "
		               "--xla_tpu_scoped_vmem_limit_kib=N in LIBTPU_INIT_ARGS. "
		               "If a kernel's own vmem_limit_bytes does not suffice, give that "
		               "flag too, with a larger "
		               "value.");
	if (streq(space, "smem"))
		fix_summary(f, "SMEM holds one kernel's scalars, so neither more chips nor a "
		               "higher VMEM limit helps. "
		               "Shrink the scalars and index arrays that the kernel prefetches, "
		               "such as page tables and block masks. In vLLM, lower "
		               "--max-model-len or --max-num-seqs.");
	if (word_in(space, "vmem smem")) {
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
		fix_note(f, "To fit, the program must use %s less on each chip.",
		         log_value(f, "over"));
	fix_note(f, "This is the TPU's own memory, and not the VM's.");
}

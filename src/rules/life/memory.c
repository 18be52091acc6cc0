/* Chooses the advice for a program that ran out of the chips' memory. */
#include "finding/finding.h"
#include "knowledge.h"

void advise_memory(const struct model *m, struct finding *f)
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
		fix_note(f, "To fit, the program must use %s less on each chip.",
		         log_value(f, "over"));
	fix_note(f, "This is the TPU's own memory, and not the VM's.");
}

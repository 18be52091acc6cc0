/* Chooses the advice for a mesh, batch or parallel size that does not fit the devices. */
#include "finding/finding.h"
#include "knowledge.h"

void advise_count(const struct model *m, struct finding *f)
{
	if (m->relevant == FW_TORCH)
		fix_summary(
			f, "Make the mesh's size torch_xla.runtime.global_runtime_device_count().");
	if (streq(log_value(f, "devices"), "1"))
		fix_note(f, "A program that runs on the CPU also sees one device. If there should "
		            "be more, run `tpudoctor check`.");
	else if (log_value(f, "devices"))
		fix_note(f, "If %s is one host's share of a slice, the other hosts did not join.",
		         log_value(f, "devices"));
}

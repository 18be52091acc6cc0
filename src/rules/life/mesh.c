/* Finds and advises on a mesh, batch or parallel size that does not fit the devices. */
#include "finding/finding.h"
#include "finding/frames.h"
#include "knowledge.h"
#include "model/ending.h"

/* Whether pmap itself failed, and not the function that it maps. */
static bool ends_in_pmap(const struct ending *ending)
{
	bool inside = false;

	foreach (line, ending->traceback)
		if (contains(*line, "jax/_src/pmap.py"))
			inside = true;
		else if ((contains(*line, "File ") || contains(*line, ".py")) &&
		         !contains(*line, "/jax/"))
			inside = false;
	return inside && !ending->in_own_code;
}

/* Any wrong squeeze has the words of the present pmap, so no message can stand for them. */
static void check_pmap_axis(const struct model *m, struct finding *f)
{
	if (!m->ending || !contains(m->ending->text, "cannot select an axis to squeeze out") ||
	    !ends_in_pmap(m->ending))
		return;
	raise_finding(f, SEV_ERROR, "%s", ending_in_words(m->ending, false));
	add_evidence(f,
	             "pmap says this when the mapped axis is longer than the number of devices.");
	fix_summary(f,
	            "Give the leading axis of pmap's arguments the size jax.local_device_count().");
}

/* A program that catches the mesh's error often goes on to reshape the list of devices itself. */
static bool reshapes_logged_devices(const struct model *m)
{
	foreach (hit, m->facts->log.hits)
		foreach (value, hit->values)
			if (has_prefix(hit->signature, "mesh-") && streq(value->name, "devices") &&
			    contains(m->ending->text,
			             format("cannot reshape array of size %s into", value->value)))
				return true;
	return false;
}

void check_logged_count(const struct model *m, struct finding *f)
{
	check_pmap_axis(m, f);
	/* With one device, the likelier cause is a run on the CPU. */
	if (!m->ending || contains(m->ending->text, "of size 1 into"))
		return;
	if (reshapes_logged_devices(m))
		raise_finding(f, SEV_ERROR, "%s", ending_in_words(m->ending, false));
	else if (!raise_if_ended_at(m, f, "devices()", "cannot reshape array of size"))
		return;
	add_evidence(f, "That array is the list of devices, and the mesh is for another number.");
	if (streq(m->ending->library, "orbax"))
		fix_summary(f, "The checkpoint was saved on another number of devices. Restore it "
		               "with a target tree that has the shardings of this mesh.");
}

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

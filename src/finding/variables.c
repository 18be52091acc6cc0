/* Advises changing a variable, and says where the change must be made to last. */
#include "finding/advice.h"

static void note_variable_origin(const struct model *m, struct finding *f, const char *name)
{
	const struct subject_facts *subject = &m->facts->subject;

	foreach (origin, m->facts->environment.origins)
		if (streq(origin->name, name))
			fix_note(f, "Line %ld of %s sets %s. Change it there too.", origin->line,
			         origin->file, name);
	if (subject->source == SUBJECT_PID)
		fix_note(f, "Make that change where PID %ld is started%s%s, and start it again.",
		         subject->pid, *subject->placement.unit ? ", in " : "",
		         subject->placement.unit);
	else if (m->notebook)
		fix_note(f, "Run that in the first cell, after restarting the kernel.");
	else if (m->facts->platform.kubernetes)
		fix_note(f, "To make it last, change `env` in the Pod spec.");
}

void advise_unset(const struct model *m, struct finding *f, const char *name)
{
	fix_step(m, f, ACT_UNSET, STRINGS(name));
	note_variable_origin(m, f, name);
}

void advise_export(const struct model *m, struct finding *f, const char *name, const char *value)
{
	fix_step(m, f, ACT_EXPORT, STRINGS(name, value));
	note_variable_origin(m, f, name);
}

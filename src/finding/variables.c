/* Advises changing a variable, and says where the change must be made to last. */
#include "finding/advice.h"
#include "model/stack.h"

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

void advise_on_stray_copy(const struct model *m, struct finding *f, const char *names)
{
	foreach (package, m->facts->python.packages) {
		struct strings path = str_words(variable(m, "PYTHONPATH"), ":"), kept = { 0 };

		if (!is_raised(f) || !package->is_stray || !word_in(package->name, names))
			continue;
		add_evidence(f,
		             "Python takes %s from %s, which it searches before the environment's "
		             "own folder.",
		             package_label(package), package->location);
		foreach (dir, path)
			if (!streq(path_join(m->facts->subject.cwd, *dir), package->location))
				strings_add(&kept, *dir);
		f->fix = (struct fix){ 0 };
		fix_summary(f, "Replace that copy, or take its folder off Python's path. "
		               "Installing into the environment changes nothing.");
		if (kept.len == path.len)
			fix_note(f, "A .pth file or a sitecustomize.py in site-packages puts it "
			            "there.");
		else if (kept.len)
			advise_export(m, f, "PYTHONPATH", str_join(kept, ":"));
		else
			advise_unset(m, f, "PYTHONPATH");
		/* The folder may hold other modules that the program needs. */
		fix_optional(f, 0, NULL);
		return;
	}
}

#include "rules/advice.h"

#include "pep/version.h"

static const char *interpreter(const struct inquiry *q)
{
	const char *path = q->facts->python.interpreter;

	return shape_fits(SHAPE_PYTHON, path) ? path : "python3";
}

static bool uses_uv(const struct python_facts *python)
{
	bool installed_by_uv = false;

	foreach (package, python->packages)
		installed_by_uv |= streq(package->installer, "uv");
	return python->has_uv && streq(python->kind, "venv") &&
	       (installed_by_uv || !python->has_pip);
}

/* pip refuses to touch a Python that the distribution manages. */
static bool needs_new_venv(const struct inquiry *q)
{
	const struct python_facts *python = &q->facts->python;

	if (!q->has_host || hosted_notebook(q) ||
	    !word_in(or_else(python->kind, "system"), "system"))
		return false;
	return !*python->interpreter || python->externally_managed || !python->has_pip;
}

static const char *new_venv_path(const struct inquiry *q)
{
	return path_join(or_else(q->facts->subject.home, "/tmp"), "tpu-venv");
}

static void package_step(struct inquiry *q, enum action_id action, const char *python,
                         struct strings args)
{
	const struct python_facts *facts = &q->facts->python;
	struct strings all = STRINGS(python);

	strings_extend(&all, args);

	struct step *step = fix_step(q, action, all);

	/* Outside a venv pip falls back to the user's own directory. */
	step->sudo &= streq(facts->kind, "venv") && !facts->writable;
	/* %pip acts on the notebook's kernel, which --python need not name. */
	if (*q->criteria->python && !streq(q->criteria->python, q->facts->caller.interpreter))
		step->in_cell = false;
	if (q->notebook)
		fix_note(q,
		         "Then restart the notebook's kernel, so that it loads the new packages.");
}

static void install_in_new_venv(struct inquiry *q, struct strings requirements)
{
	const char *venv = new_venv_path(q);
	size_t first = q->finding->fix.steps.len;
	bool whole = false;

	foreach (requirement, requirements)
		whole |= contains(*requirement, "[") || contains(*requirement, "tensorflow-tpu");
	if (!*q->facts->python.interpreter)
		fix_step(q, ACT_APT_INSTALL, STRINGS("python3-venv"));
	fix_step(q, ACT_MAKE_VENV, STRINGS(interpreter(q), venv));
	package_step(q, ACT_PIP_INSTALL, path_join(venv, "bin/python"), requirements);
	fix_step(q, ACT_ACTIVATE_VENV, STRINGS(venv));
	fix_optional(q, first, NULL);
	if (*q->facts->python.interpreter)
		fix_note(q, "pip cannot install into %s, hence the new virtual environment.%s",
		         interpreter(q), whole ? "" : " Install your framework there too.");
}

void advise_install(struct inquiry *q, struct strings requirements)
{
	const struct python_facts *python = &q->facts->python;

	if (needs_new_venv(q)) {
		install_in_new_venv(q, requirements);
		return;
	}
	if (*python->interpreter && !python->has_pip && !uses_uv(python) && !hosted_notebook(q))
		package_step(q, ACT_ENSURE_PIP, interpreter(q), NO_ARGS);
	package_step(q, uses_uv(python) ? ACT_UV_INSTALL : ACT_PIP_INSTALL, interpreter(q),
	             requirements);
}

void advise_uninstall(struct inquiry *q, struct strings names)
{
	const struct python_facts *python = &q->facts->python;

	if (needs_new_venv(q))
		return;
	if (*python->interpreter && !python->has_pip && !uses_uv(python) && !hosted_notebook(q))
		package_step(q, ACT_ENSURE_PIP, interpreter(q), NO_ARGS);
	package_step(q, uses_uv(python) ? ACT_UV_UNINSTALL : ACT_PIP_UNINSTALL, interpreter(q),
	             names);
}

/* The newest PyTorch/XLA that is known. It is named, since an unpinned torch would be too new. */
#define TORCH_XLA_CURRENT "2.9.0"

static struct strings framework_requirements(unsigned framework, const char *version)
{
	const char *release = version_prefix(version, VERSION_PARTS_MAX);
	struct strings requirements = { 0 };

	if (framework == FW_TORCH) {
		release = or_else(release, TORCH_XLA_CURRENT);
		requirements = STRINGS(format("torch==%s.*", version_prefix(release, 2)),
		                       format("torch_xla[%s]==%s",
		                              release_meets(release, "<2.1.1") ? "tpuvm" : "tpu",
		                              release));
	} else {
		const char *name = framework == FW_JAX ? "jax[tpu]" : "tensorflow-tpu";

		requirements = *release ? STRINGS(format("%s==%s", name, release))
		                        : STRINGS("--upgrade", name);
	}
	/* Older releases pin a libtpu-nightly, which only Google's own page offers. */
	if (release_meets(release, framework == FW_JAX ? "<0.5.1" : "<2.7") ||
	    framework == FW_TENSORFLOW)
		strings_extend(&requirements, STRINGS("-f", libtpu_nightly_links));
	return requirements;
}

void advise_framework(struct inquiry *q, unsigned framework, const char *version)
{
	unsigned others = q->installed & ~framework;

	advise_install(q, framework_requirements(framework, version));
	if (others && !needs_new_venv(q))
		fix_note(q,
		         "%s here would then load that libtpu too, and may not work with it. Each "
		         "framework is safest in an environment of its own.",
		         framework_titles(others));
}

static void note_variable_origin(struct inquiry *q)
{
	const struct subject_facts *subject = &q->facts->subject;

	if (streq(subject->source, "pid"))
		fix_note(q, "Make that change where PID %ld is started%s%s, and start it again.",
		         subject->pid, *subject->placement.unit ? ", in " : "",
		         subject->placement.unit);
	else if (q->notebook)
		fix_note(q, "Run that in the first cell, after restarting the kernel.");
	else if (q->facts->platform.kubernetes)
		fix_note(q, "To make it last, change `env` in the Pod spec.");
}

void advise_unset(struct inquiry *q, const char *name)
{
	fix_step(q, ACT_UNSET, STRINGS(name));
	note_variable_origin(q);
}

void advise_export(struct inquiry *q, const char *name, const char *value)
{
	fix_step(q, ACT_EXPORT, STRINGS(name, value));
	note_variable_origin(q);
}

static const char *word_or_none(const char *text)
{
	return text && shape_fits(SHAPE_WORD, text) ? text : "";
}

void advise_new_vm(struct inquiry *q, const char *label)
{
	const struct generation *generation = q->tpu.generation;
	size_t first = q->finding->fix.steps.len;

	if (hosted_notebook(q)) {
		fix_note(q, "In a hosted notebook, delete the runtime and connect again for "
		            "another machine.");
		return;
	}
	if (q->facts->platform.kubernetes) {
		fix_note(q, "On GKE, drain this node and let its pool replace it.");
		return;
	}
	if (!generation)
		generation = generation_of_type(q->topology.type);
	fix_step(q, ACT_CREATE_VM,
	         STRINGS(format("%s-new", or_else(word_or_none(q->topology.name), "tpu")),
	                 word_or_none(q->topology.zone), word_or_none(q->topology.type),
	                 word_or_none(generation ? generation->runtime_version : "")));
	fix_optional(q, first, label);
}

const char *notebook_accelerator_steps(const struct inquiry *q)
{
	return q->facts->platform.kaggle ? "choose Settings > Accelerator > TPU"
	                                 : "choose Runtime > Change runtime type > TPU";
}

void advise_pod_chips(struct inquiry *q)
{
	long chips = q->tpu.chips ? q->tpu.chips : 4;

	fix_step(q, ACT_REQUEST_CHIPS, STRINGS(format("%ld", chips)))->optional = true;
	q->finding->fix.snippet = format("nodeSelector:  # the labels of your TPU node pool\n"
	                                 "  cloud.google.com/gke-tpu-accelerator: ...\n"
	                                 "  cloud.google.com/gke-tpu-topology: ...\n"
	                                 "containers:\n"
	                                 "- resources:\n"
	                                 "    limits:\n"
	                                 "      google.com/tpu: %ld",
	                                 chips);
}

void advise_on_host(struct inquiry *q, size_t first)
{
	struct steps *steps = &q->finding->fix.steps;

	if (!q->facts->platform.container)
		return;
	for (size_t i = first; i < steps->len; i++) {
		steps->items[i].sudo = true;
		steps->items[i].in_cell = false;
	}
	fix_optional(q, first, "On the host, outside this container:");
}

void advise_container_restart(struct inquiry *q, const char *summary)
{
	size_t first = q->finding->fix.steps.len;

	if (hosted_notebook(q)) {
		fix_summary(q,
		            "Only the notebook service can change this. If it stops your program, "
		            "delete the runtime, connect again and %s.",
		            notebook_accelerator_steps(q));
		return;
	}
	fix_summary(q, "%s", summary);
	fix_step(q, ACT_DOCKER_RUN, NO_ARGS)->optional = true;
	advise_on_host(q, first);
}

void advise_grant(struct inquiry *q, struct strings nodes)
{
	const struct subject_facts *subject = &q->facts->subject;
	bool listed = shape_fits(SHAPE_WORD, subject->user);
	struct strings args = STRINGS(listed ? subject->user : format("%ld", subject->uid));

	strings_extend(&args, nodes);
	if (nodes.len)
		fix_step(q, ACT_GRANT_NODES, args);
}

void advise_check(struct inquiry *q)
{
	if (!q->has_host)
		fix_step(q, ACT_CHECK, NO_ARGS)->label =
			"On that machine, this shows the cause and the exact commands:";
}

void advise_all_workers(struct inquiry *q)
{
	if (!q->facts->platform.kubernetes)
		fix_step(q, ACT_ON_ALL_WORKERS,
		         STRINGS(word_or_none(q->topology.name), word_or_none(q->topology.zone)));
}

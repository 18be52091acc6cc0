/* Builds the pieces of fixes that several rules share, such as installing a package. */
#include "finding/advice.h"

#include "model/releases.h"
#include "model/stack.h"
#include "pep/version.h"

static const char *interpreter(const struct model *m)
{
	return or_else(m->facts->python.interpreter, "python3");
}

static bool uses_uv(const struct python_facts *python)
{
	bool installed_by_uv = false;

	foreach (package, python->packages)
		installed_by_uv |= streq(package->installer, "uv");
	return python->has_uv && python->kind == PYTHON_VENV &&
	       (installed_by_uv || !python->has_pip);
}

/* pip refuses to touch a Python that the distribution manages. */
static bool needs_new_venv(const struct model *m)
{
	const struct python_facts *python = &m->facts->python;

	if (!m->has_host || m->hosted_notebook || python->kind == PYTHON_VENV ||
	    python->kind == PYTHON_CONDA)
		return false;
	return !*python->interpreter || python->externally_managed || !python->has_pip;
}

static bool has_a_framework(const struct model *m, const char *prefix)
{
	if (m->installed && streq(prefix, m->facts->python.prefix))
		return true;
	foreach (env, m->facts->nearby.envs)
		if (streq(env->prefix, prefix))
			return true;
	return false;
}

/*
 * Returns a path that has no framework yet, because a second one would replace the first's libtpu.
 */
static const char *new_venv_path(const struct model *m)
{
	const char *first = path_join(or_else(m->facts->subject.home, "/tmp"), NEW_VENV_NAME),
		   *path = first;

	for (int number = 2; has_a_framework(m, path); number++)
		path = format("%s-%d", first, number);
	return path;
}

static void package_step(const struct model *m, struct finding *f, enum action_id action,
                         const char *python, struct strings args)
{
	const struct python_facts *facts = &m->facts->python;
	struct strings all = STRINGS(python);

	strings_extend(&all, args);

	struct step *step = fix_step(m, f, action, all);

	/* Outside a venv pip falls back to the user's own directory. */
	step->sudo &=
		facts->kind == PYTHON_VENV && !facts->writable && streq(python, facts->interpreter);
	if (step->sudo)
		fix_note(f, "sudo is needed only because %s may not write to this environment.",
		         m->facts->subject.user);
	/* %pip acts on the notebook's kernel, which --python need not name. */
	if (*m->criteria->python && !streq(m->criteria->python, m->facts->caller.interpreter))
		step->in_cell = false;
	if (m->notebook)
		fix_note(f,
		         "Then restart the notebook's kernel, so that it loads the new packages.");
}

static void install_in_new_venv(const struct model *m, struct finding *f,
                                struct strings requirements, const char *reason)
{
	const char *venv = new_venv_path(m);
	size_t first = f->fix.steps.len;
	bool whole = false;

	foreach (requirement, requirements)
		whole |= contains(*requirement, "[") || contains(*requirement, "tensorflow-tpu");
	if (!*m->facts->python.interpreter || m->facts->python.lacks_venv) {
		fix_step(m, f, ACT_APT_UPDATE, STRINGS("update"));
		fix_step(m, f, ACT_APT_INSTALL, STRINGS("python3-venv"));
	}
	fix_step(m, f, ACT_MAKE_VENV, STRINGS(interpreter(m), venv));
	package_step(m, f, ACT_PIP_INSTALL, path_join(venv, "bin/python"), requirements);
	fix_step(m, f, ACT_ACTIVATE_VENV, STRINGS(venv));
	/*
	 * If a framework is installed here, the steps are optional, so that `fix` does not run
	 * them.
	 */
	if (m->installed)
		fix_optional(f, first, NULL);
	if (*m->facts->python.interpreter)
		fix_note(f, "The new virtual environment is needed because %s.%s", reason,
		         whole ? "" : " Install your framework there too.");
}

static void add_to_project(const struct model *m, struct finding *f, struct strings requirements)
{
	const struct python_facts *python = &m->facts->python;
	bool is_uv = streq(python->project_tool, "uv");
	struct strings args = STRINGS(python->project);

	/* Only uv takes pip's options, and its --upgrade would move every locked package. */
	foreach (word, requirements)
		if (!streq(*word, "--upgrade") &&
		    (is_uv || (**word != '-' && !contains(*word, "://"))))
			strings_add(&args, *word);
	fix_step(m, f,
	         is_uv                                 ? ACT_UV_ADD
	         : streq(python->project_tool, "pixi") ? ACT_PIXI_ADD
	                                               : ACT_POETRY_ADD,
	         args);
	fix_note(f, "This is a %s project, so a change made with pip would be undone.",
	         python->project_tool);
}

void advise_install(const struct model *m, struct finding *f, struct strings requirements)
{
	const struct python_facts *python = &m->facts->python;

	if (*python->project) {
		add_to_project(m, f, requirements);
		return;
	}
	if (needs_new_venv(m)) {
		install_in_new_venv(m, f, requirements,
		                    format("pip cannot install into %s", interpreter(m)));
		return;
	}
	if (*python->interpreter && !python->has_pip && !uses_uv(python) && !m->hosted_notebook)
		package_step(m, f, ACT_ENSURE_PIP, interpreter(m), NO_ARGS);
	package_step(m, f, uses_uv(python) ? ACT_UV_INSTALL : ACT_PIP_INSTALL, interpreter(m),
	             requirements);
}

void advise_uninstall(const struct model *m, struct finding *f, struct strings names)
{
	const struct python_facts *python = &m->facts->python;

	if (needs_new_venv(m))
		return;
	if (*python->project)
		fix_note(f, "If the project lists that package, take it out with `%s remove` too.",
		         python->project_tool);
	if (*python->interpreter && !python->has_pip && !uses_uv(python) && !m->hosted_notebook)
		package_step(m, f, ACT_ENSURE_PIP, interpreter(m), NO_ARGS);
	package_step(m, f, uses_uv(python) ? ACT_UV_UNINSTALL : ACT_PIP_UNINSTALL, interpreter(m),
	             names);
}

static struct strings framework_requirements(unsigned framework, const char *version)
{
	const char *release = version_prefix(version, VERSION_PARTS_MAX);
	struct strings requirements = { 0 };

	if (framework == FW_TORCH) {
		requirements =
			STRINGS(format("torch==%s.*", version_prefix(release, 2)),
		                format("torch_xla[%s]==%s",
		                       release_behaves(release, TORCH_XLA_HAS_TPUVM_EXTRA) ? "tpuvm"
		                                                                           : "tpu",
		                       release));
	} else {
		const char *name = framework == FW_JAX ? "jax[tpu]" : "tensorflow-tpu";

		requirements = *release ? STRINGS(format("%s==%s", name, release))
		                        : STRINGS("--upgrade", name);
	}
	return requirements;
}

/*
 * Returns pip's -f options for a libtpu that the package index lacks. Each framework's README names
 * these pages.
 */
static struct strings links_options(const struct model *m, unsigned framework, const char *version)
{
	const char *release = version_prefix(version, VERSION_PARTS_MAX);

	if (framework == FW_TENSORFLOW)
		return STRINGS("-f", TENSORFLOW_LINKS);
	if (framework == FW_TORCH && release_behaves(release, TORCH_XLA_NEEDS_LINKS))
		return STRINGS("-f", TORCH_XLA_NIGHTLY_LINKS,
		               release_behaves(release, TORCH_XLA_PINS_STABLE_LIBTPU) ? "-f" : NULL,
		               TORCH_XLA_LINKS);
	if (framework == FW_JAX &&
	    (*release ? release_behaves(release, JAX_NEEDS_LINKS)
	              : release_behaves(m->python, PYTHON_GETS_ONLY_OLD_JAX)))
		return STRINGS("-f", JAX_LINKS);
	return NO_ARGS;
}

/* Returns the other frameworks whose working libtpu would be replaced by installing `framework`. */
static unsigned endangered_by(const struct model *m, unsigned framework, const char *version)
{
	const struct package *own = framework_package(m, framework), *libtpu = libtpu_package(m);
	unsigned others = 0;

	if (!libtpu || m->facts->python.libtpu.state != LIBRARY_OK ||
	    (own && streq(own->version, version) && is_pinned_by(m, own, libtpu)))
		return 0;
	foreach_framework (other, m->installed & ~framework)
		others |= libtpu_for(m, other) == &m->facts->python.libtpu ? other : 0;
	return others;
}

void advise_framework(const struct model *m, struct finding *f, unsigned framework,
                      const char *version)
{
	unsigned others = endangered_by(m, framework, version);

	if (framework == FW_TORCH && !*version)
		version = newest_torch_xla(m->python);
	if (!version) {
		fix_note(f,
		         "No current torch_xla has a wheel for Python %s. Make an environment with "
		         "Python 3.11, and install torch and torch_xla[tpu] of one release there.",
		         m->python);
		return;
	}

	struct strings requirements = framework_requirements(framework, version);

	strings_extend(&requirements, links_options(m, framework, version));
	if (others && !m->hosted_notebook && !*m->facts->python.project && !needs_new_venv(m)) {
		f->fix = (struct fix){ 0 }; /* Drop earlier steps, such as an uninstall. */
		fix_summary(f, "Install %s in an environment of its own.",
		            framework_titles(framework));
		install_in_new_venv(m, f, requirements,
		                    format("here it would replace the libtpu that %s uses",
		                           framework_titles(others)));
		return;
	}
	advise_install(m, f, requirements);
	if (others && !needs_new_venv(m))
		fix_note(f,
		         "This also replaces the libtpu that %s uses here, and may break it. Each "
		         "framework is safest in an environment of its own.",
		         framework_titles(others));
}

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

void advise_signals(const struct model *m, struct finding *f, enum action_id action,
                    struct strings pids, bool of_others)
{
	struct step *step = fix_step(m, f, action, pids);

	step->sudo &= of_others;
	if (action == ACT_END_STOPPED)
		step->label = "To end it (the second command wakes it, so that it can exit):";
	/* After jax.distributed.initialize(), JAX takes SIGTERM for a notice of preemption. */
	fix_note(f, "A job may save for minutes before it exits, and a multi-host JAX job survives "
	            "a plain kill. Use `kill -KILL` only if it is not saving; `tpudoctor fix "
	            "--kill PID` checks that.");
}

static const char *word_or_none(const char *text)
{
	return text && shape_fits(SHAPE_WORD, text) ? text : "";
}

void advise_new_vm(const struct model *m, struct finding *f, const char *label)
{
	const struct generation *generation = m->tpu.generation;
	size_t first = f->fix.steps.len;

	if (m->hosted_notebook) {
		fix_note(f, "In a hosted notebook, delete the runtime and connect again to get "
		            "another machine.");
		return;
	}
	if (m->facts->platform.kubernetes) {
		fix_note(f, "On GKE, drain this node and let its pool replace it.");
		return;
	}
	if (!generation)
		generation = generation_of_type(m->topology.type);
	/* The image families are those of https://docs.cloud.google.com/tpu/docs/tpu-os-images */
	if (m->topology.instance)
		fix_step(m, f, ACT_CREATE_INSTANCE,
		         STRINGS(word_or_none(m->topology.zone),
		                 generation && generation->functions == 2
		                         ? "ubuntu-accel-2404-amd64-tpu-tpu7x"
		                         : "ubuntu-accel-2204-amd64-tpu-v5e-v5p-v6e"));
	else
		fix_step(m, f, ACT_CREATE_VM,
		         STRINGS(format("%s-new", or_else(word_or_none(m->topology.name), "tpu")),
		                 word_or_none(m->topology.zone), word_or_none(m->topology.type),
		                 word_or_none(generation ? generation->runtime_version : "")));
	fix_optional(f, first, label);
}

const char *notebook_accelerator_steps(const struct model *m)
{
	return m->facts->platform.kaggle ? "choose Settings > Accelerator > TPU"
	                                 : "choose Runtime > Change runtime type > TPU";
}

void advise_pod_chips(const struct model *m, struct finding *f)
{
	long chips = m->tpu.chips ? container_share(m) : 4;

	fix_step(m, f, ACT_REQUEST_CHIPS, STRINGS(format("%ld", chips)))->optional = true;
	f->fix.snippet = format("nodeSelector:  # the labels of your TPU node pool\n"
	                        "  cloud.google.com/gke-tpu-accelerator: ...\n"
	                        "  cloud.google.com/gke-tpu-topology: ...\n"
	                        "containers:\n"
	                        "- resources:\n"
	                        "    limits:\n"
	                        "      google.com/tpu: %ld",
	                        chips);
}

void advise_on_host(const struct model *m, struct finding *f, size_t first)
{
	struct steps *steps = &f->fix.steps;

	if (!m->facts->platform.container)
		return;
	for (size_t i = first; i < steps->len; i++) {
		steps->items[i].sudo = true;
		steps->items[i].in_cell = false;
	}
	fix_optional(f, first, "On the host, outside this container:");
}

void advise_container_restart(const struct model *m, struct finding *f, const char *summary)
{
	size_t first = f->fix.steps.len;

	if (m->hosted_notebook) {
		fix_summary(f,
		            "Only the notebook service can change this. If it stops your program, "
		            "delete the runtime, connect again and %s.",
		            notebook_accelerator_steps(m));
		return;
	}
	fix_summary(f, "%s", summary);
	fix_step(m, f, ACT_DOCKER_RUN, NO_ARGS)->optional = true;
	advise_on_host(m, f, first);
}

void advise_grant(const struct model *m, struct finding *f, struct strings nodes)
{
	const struct subject_facts *subject = &m->facts->subject;
	bool listed = shape_fits(SHAPE_WORD, subject->user);
	struct strings args = STRINGS(listed ? subject->user : format("%ld", subject->uid));

	strings_extend(&args, nodes);
	if (nodes.len)
		fix_step(m, f, ACT_GRANT_NODES, args);
}

void advise_check(const struct model *m, struct finding *f)
{
	if (!m->has_host)
		fix_step(m, f, ACT_CHECK, NO_ARGS)->label =
			"On that machine, this shows the cause and the exact commands:";
}

void advise_all_workers(const struct model *m, struct finding *f)
{
	if (m->topology.instance)
		fix_step(m, f, ACT_CHECK_SLICE, NO_ARGS)->label = "To check every worker:";
	else if (!m->facts->platform.kubernetes)
		fix_step(m, f, ACT_ON_ALL_WORKERS,
		         STRINGS(word_or_none(m->topology.name), word_or_none(m->topology.zone)))
			->label = "To check every worker:";
}

/* Advises installing and removing packages, with the installer that suits the environment. */
#include "finding/advice.h"

#include "model/libraries.h"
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

/* Returns a path without a framework, since a second one would replace the libtpu of the first. */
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
		whole |= contains(*requirement, "[") || contains(*requirement, "-tpu");
	if (!*m->facts->python.interpreter || m->facts->python.lacks_venv) {
		fix_step(m, f, ACT_APT_UPDATE, STRINGS("update"));
		fix_step(m, f, ACT_APT_INSTALL, STRINGS("python3-venv"));
	}
	fix_step(m, f, ACT_MAKE_VENV, STRINGS(interpreter(m), venv));
	package_step(m, f, ACT_PIP_INSTALL, path_join(venv, "bin/python"), requirements);
	fix_step(m, f, ACT_ACTIVATE_VENV, STRINGS(venv));
	/* Where a framework is installed, the steps are optional, so `fix` leaves them out. */
	if (m->installed)
		fix_optional(f, first, NULL);
	if (*m->facts->python.interpreter)
		fix_note(f, "The new virtual environment is needed because %s.%s", reason,
		         whole ? "" : " Install your framework there too.");
}

/* uv's --upgrade moves every package beneath too, so each is named instead. */
static struct strings for_uv(struct strings requirements)
{
	struct strings words = { 0 }, rest = { 0 };

	foreach (word, requirements) {
		if (streq(*word, "--upgrade"))
			continue;
		if (strings_contain(requirements, "--upgrade") && char_in(**word, ALNUM) &&
		    !strpbrk(*word, "<>=:"))
			strings_extend(&words, STRINGS("-P", str_until(*word, "[")));
		strings_add(&rest, *word);
	}
	strings_extend(&words, rest);
	return words;
}

static void note_project(const struct model *m, struct finding *f)
{
	fix_note(f, "This is a %s project, so a change made with pip would be undone.",
	         m->facts->python.project_tool);
}

static void add_to_project(const struct model *m, struct finding *f, struct strings requirements)
{
	const struct python_facts *python = &m->facts->python;
	bool is_uv = streq(python->project_tool, "uv");
	enum action_id other = streq(python->project_tool, "pixi") ? ACT_PIXI_ADD : ACT_POETRY_ADD;
	struct strings args = STRINGS(python->project);

	/* Only uv takes pip's options. */
	requirements = is_uv ? for_uv(requirements) : requirements;
	foreach (word, requirements)
		if (is_uv || (**word != '-' && !contains(*word, "://")))
			strings_add(&args, *word);
	fix_step(m, f, is_uv ? ACT_UV_ADD : other, args);
	note_project(m, f);
}

/* Adds the step of whichever installer the environment has, and installs pip if it has neither. */
static void installer_step(const struct model *m, struct finding *f, enum action_id by_pip,
                           enum action_id by_uv, struct strings args)
{
	const struct python_facts *python = &m->facts->python;

	if (*python->interpreter && !python->has_pip && !uses_uv(python) && !m->hosted_notebook)
		package_step(m, f, ACT_ENSURE_PIP, interpreter(m), NO_ARGS);
	package_step(m, f, uses_uv(python) ? by_uv : by_pip, interpreter(m),
	             uses_uv(python) ? for_uv(args) : args);
}

void advise_install(const struct model *m, struct finding *f, struct strings requirements)
{
	if (*m->facts->python.project)
		add_to_project(m, f, requirements);
	else if (needs_new_venv(m))
		install_in_new_venv(m, f, requirements,
		                    format("pip cannot install into %s", interpreter(m)));
	else
		installer_step(m, f, ACT_PIP_INSTALL, ACT_UV_INSTALL, requirements);
}

/* A project's own list has lower bounds, so going back changes that list, and not just its lock
 * file. */
void advise_update(const struct model *m, struct finding *f, struct strings requirements)
{
	const struct python_facts *python = &m->facts->python;
	struct strings args = STRINGS(python->project), names = { 0 }, ceilings = { 0 };

	foreach (word, requirements)
		if (contains(*word, "<") && !contains(*word, ">"))
			strings_add(&ceilings, *word);
	if (!*python->project || ceilings.len) {
		advise_install(m, f, *python->project ? ceilings : requirements);
		return;
	}
	foreach (word, requirements) {
		if (**word == '-' || contains(*word, "://"))
			continue;
		strings_extend(&args, STRINGS("-P", str_replace(*word, "[tpu]", "")));
		if (!strpbrk(*word, "<>="))
			strings_add(&names, str_until(*word, "["));
	}
	note_project(m, f);
	if (names.len)
		fix_note(f, "If pyproject.toml pins one of these packages, loosen that first.");
	if (streq(python->project_tool, "uv")) {
		fix_step(m, f, ACT_UV_SYNC, args);
		fix_note(f, "Add your usual --extra options, since `uv sync` removes what is not "
		            "asked for.");
	} else if (names.len && !contains(str_join(f->fix.notes, ""), " update ")) {
		fix_note(f, "Run `%s update %s` there.", python->project_tool,
		         str_join(names, " "));
	}
}

/* Makes an environment with a Python that gets the newest jax, by whichever tool is at hand. */
void advise_newer_python(const struct model *m, struct finding *f, struct strings requirements)
{
	const struct python_facts *python = &m->facts->python;
	const char *version = behaviour_bound(PYTHON_GETS_NEWEST_JAX), *venv = new_venv_path(m);
	size_t first = f->fix.steps.len;

	fix_summary(f, "Python %s gets no jax newer than %s, so move to Python %s.", m->python,
	            last_jax(m->python), version);
	if (streq(python->project_tool, "uv")) {
		fix_step(m, f, ACT_UV_PIN_PYTHON, STRINGS(python->project, version));
		advise_update(m, f, requirements);
		return;
	}
	if (m->hosted_notebook || *python->project || (!python->has_uv && !*python->newer_python)) {
		fix_note(f,
		         "Make an environment with Python %s, for example with uv or conda, and "
		         "install 'jax[tpu]' and your other packages there.",
		         version);
		return;
	}
	fix_step(m, f, python->has_uv ? ACT_UV_MAKE_VENV : ACT_MAKE_VENV,
	         STRINGS(python->has_uv ? version : python->newer_python, venv));
	package_step(m, f, python->has_uv ? ACT_UV_INSTALL : ACT_PIP_INSTALL,
	             path_join(venv, "bin/python"), requirements);
	fix_step(m, f, ACT_ACTIVATE_VENV, STRINGS(venv));
	for (size_t i = first; i < f->fix.steps.len; i++)
		f->fix.steps.items[i].is_manual = true;
	fix_note(f, "Install your other packages there too. The old environment stays as it is.");
}

void advise_uninstall(const struct model *m, struct finding *f, struct strings names)
{
	if (needs_new_venv(m))
		return;
	if (*m->facts->python.project)
		fix_note(f, "If the project lists that package, take it out with `%s remove` too.",
		         m->facts->python.project_tool);
	installer_step(m, f, ACT_PIP_UNINSTALL, ACT_UV_UNINSTALL, names);
}

static struct strings framework_requirements(const struct model *m, unsigned framework,
                                             const char *release)
{
	const char *extra = release_behaves(release, TORCH_XLA_HAS_TPUVM_EXTRA) ? "tpuvm" : "tpu";
	const char *name = framework == FW_TORCH_TPU ? "torch-tpu"
	                   : framework == FW_VLLM    ? "vllm-tpu"
	                   : framework == FW_JAX     ? "jax[tpu]"
	                                             : "tensorflow-tpu";

	if (framework == FW_TORCH)
		return STRINGS(format("torch==%s.*", version_prefix(release, 2)),
		               format("torch_xla[%s]==%s", extra, release));
	/* torchax requires neither torch nor jax. */
	if (framework == FW_TORCHAX)
		return STRINGS("torch", "torchax", m->installed & FW_JAX ? NULL : "jax[tpu]");
	return *release ? STRINGS(format("%s==%s", name, release)) : STRINGS("--upgrade", name);
}

/* Returns pip's -f options for a libtpu that the index lacks, as each framework's README does. */
static struct strings links_options(const struct model *m, unsigned framework, const char *release)
{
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
	    (framework == FW_TORCHAX && m->installed & FW_JAX) ||
	    (own && streq(own->version, version) &&
	     (framework == FW_VLLM || is_pinned_by(m, own, libtpu))))
		return 0;
	foreach_framework (other, m->installed & FW_RUNTIMES & ~framework)
		others |= libtpu_for(m, other) == &m->facts->python.libtpu ? other : 0;
	return others;
}

/* vLLM's backend pins a jax, and another libtpu than that jax does, so `jax[tpu]` would break it.
 */
static bool advise_jax_of_vllm(const struct model *m, struct finding *f, const char *version)
{
	struct strings names = STRINGS("jax", "jaxlib", "libtpu"), pins = { 0 };

	if (!((m->has_host ? m->installed : m->wanted) & FW_VLLM))
		return false;
	foreach (name, names) {
		const char *pin =
			package_pin(m->facts, facts_package(m->facts, "tpu-inference"), *name, "");

		if (pin)
			strings_add(&pins, format("%s%s", *name, pin));
	}
	if (pins.len < names.len && m->has_host && !importable(m->facts, "vllm-tpu"))
		return false;
	fix_summary(f, "Install the jax, jaxlib and libtpu that vLLM's backend pins.");
	if (m->has_host && !streq(version, version_of(m, "jax")))
		advise_install(m, f, STRINGS("--upgrade", "vllm-tpu"));
	else
		advise_install(m, f, pins.len == names.len ? pins : STRINGS("vllm-tpu"));
	return true;
}

/* Returns whether this Python is too old for the framework, and then says what to do. */
static bool advise_on_old_python(const struct model *m, struct finding *f, unsigned framework)
{
	if (framework != FW_TORCH_TPU || !release_behaves(m->python, PYTHON_HAS_NO_TORCH_TPU))
		return false;
	fix_note(f,
	         "TorchTPU needs Python %s or later. Make an environment with that, and install "
	         "torch-tpu there.",
	         behaviour_bound(PYTHON_HAS_NO_TORCH_TPU));
	return true;
}

void advise_framework(const struct model *m, struct finding *f, unsigned framework,
                      const char *version)
{
	unsigned others = endangered_by(m, framework, version);

	if ((framework == FW_JAX && advise_jax_of_vllm(m, f, version)) ||
	    advise_on_old_python(m, f, framework))
		return;

	if (framework == FW_JAX && !*version && python_limits_jax(m)) {
		advise_newer_python(m, f, STRINGS("jax[tpu]"));
		return;
	}
	if (framework == FW_TORCH && !*version)
		version = newest_torch_xla(m->python);
	if (!version) {
		fix_note(f,
		         "No current torch_xla has a wheel for Python %s. Make an environment with "
		         "Python %s, and install torch and torch_xla[tpu] of one release there.",
		         m->python, behaviour_bound(PYTHON_SUITS_TORCH_XLA));
		return;
	}

	const char *release = version_prefix(version, VERSION_PARTS_MAX);
	struct strings requirements = framework_requirements(m, framework, release);

	strings_extend(&requirements, links_options(m, framework, release));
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

bool may_change_jax(const struct model *m)
{
	return !endangered_by(m, FW_JAX, "") && !strings_contain(m->facts->python.unindexed, "jax");
}

const char *held_jax(const struct model *m)
{
	const struct package *jax = importable(m->facts, "jax"), *libtpu = libtpu_package(m);

	if (!*version_of(m, "jax"))
		return m->has_host ? NULL : "jax[tpu]";
	/* The extra would replace a libtpu that an image or another framework has chosen. */
	return format("jax%s==%s",
	              needs_new_venv(m) || (libtpu && is_pinned_by(m, jax, libtpu)) ? "[tpu]" : "",
	              jax->version);
}

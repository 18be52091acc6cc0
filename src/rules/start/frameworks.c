/* Checks which frameworks an environment has, and whether they get in each other's way. */
#include "finding/advice.h"
#include "knowledge.h"
#include "model/stack.h"

static struct strings tensorflow_names(const struct model *m)
{
	struct strings names = { 0 };

	foreach (package, m->facts->python.packages)
		if (framework_of_package(package->name) == FW_TENSORFLOW)
			strings_add(&names, package->name);
	return names.len ? names : STRINGS("tensorflow", "tensorflow-tpu");
}

void advise_cpu_tensorflow(const struct model *m, struct finding *f)
{
	advise_uninstall(m, f, tensorflow_names(m));
	advise_install(m, f, STRINGS("tensorflow-cpu"));
	fix_note(f, "TensorFlow itself can then no longer use the TPU from this environment.");
}

void check_tensorflow_conflict(const struct model *m, struct finding *f)
{
	const struct package *tensorflow = tensorflow_package(m->facts);
	const char *keras = or_else(variable(m, "KERAS_BACKEND"), "");
	long backend = strings_index(framework_choices, keras);
	unsigned intended = m->wanted || backend == UNSEEN
	                            ? m->wanted
	                            : frameworks_meant((unsigned)backend, m->installed);
	unsigned rivals = m->installed & (FW_JAX | FW_TORCH | FW_TORCH_TPU);

	if (!is_tpu_tensorflow(tensorflow) || !rivals || intended == FW_TENSORFLOW)
		return;

	raise_finding(
		f, SEV_WARNING,
		"%s is a TPU build. It takes the TPU from %s as soon as anything imports it, as "
		"tensorboard, transformers and Keras can.",
		package_label(tensorflow), framework_titles(rivals));
	foreach (holder, m->holding.holders) {
		if (holder->role != HOLDER_CALLER ||
		    !strings_contain(holder->libraries, "tensorflow"))
			continue;
		raise_finding(f, intended & rivals ? SEV_ERROR : SEV_WARNING,
		              "PID %ld, which this check was started from, has imported it and "
		              "holds the TPU.",
		              holder->process->pid);
		break;
	}
	if (!*keras && facts_package(m->facts, "keras"))
		add_evidence(f, "KERAS_BACKEND is not set, so Keras imports TensorFlow.");
	fix_summary(f, "%s it with tensorflow-cpu, which never takes the TPU.",
	            intended ? "Replace" : "Unless TensorFlow is what should use the TPU, replace");
	advise_cpu_tensorflow(m, f);
}

void advise_one_runtime(const struct model *m, struct finding *f)
{
	if (!log_shows(f, MESSAGE_VLLM_TWO_PLATFORMS))
		return;
	fix_summary(f, "Keep one accelerator's packages in this environment. On a GPU host, remove "
	               "libtpu.");
	advise_uninstall(m, f, STRINGS("libtpu"));
}

void advise_tpu_tensorflow(const struct model *m, struct finding *f)
{
	advise_uninstall(m, f, tensorflow_names(m));
	advise_framework(m, f, FW_TENSORFLOW, "");
}

static bool tensorflow_lacks_tpu(const struct model *m)
{
	return tensorflow_package(m->facts) && !(m->installed & FW_TENSORFLOW) &&
	       (m->wanted ? m->wanted == FW_TENSORFLOW : !m->installed);
}

void check_tensorflow_no_tpu(const struct model *m, struct finding *f)
{
	const struct package *tensorflow = tensorflow_package(m->facts);

	if (!tensorflow_lacks_tpu(m))
		return;
	/*
	 * It may be fine: the TPU images' build is named plain "tensorflow", and a client of a TPU
	 * worker needs no TPU build.
	 */
	bool unsure = streq(variable(m, "TPU_LOAD_LIBRARY"), "0") || !*tensorflow->version ||
	              (streq(tensorflow->name, "tensorflow") &&
	               m->facts->environment.loader_libtpu.state == LIBRARY_OK);

	raise_finding(f, unsure ? SEV_WARNING : SEV_ERROR, "%s %s built without TPU support.",
	              package_label(tensorflow),
	              unsure ? "shows no sign of being a TPU build, so it may have been" : "was");
	fix_summary(f, "Replace it with the TPU build.");
	advise_tpu_tensorflow(m, f);
}

static const struct nearby_env *nearby_with(const struct model *m, unsigned frameworks)
{
	foreach (env, m->facts->nearby.envs)
		foreach (name, env->packages)
			if (framework_shown_by(*name) & frameworks &&
			    (framework_of_package(*name) != FW_TENSORFLOW ||
			     contains(*name, "tpu")))
				return env;
	return NULL;
}

static void advise_nearby(const struct model *m, struct finding *f, const struct nearby_env *env)
{
	enum action_id activate =
		env->kind == PYTHON_CONDA ? ACT_ACTIVATE_CONDA : ACT_ACTIVATE_VENV;

	add_evidence(f, "The environment %s has %s.", env->prefix,
	             words_list(env->packages, "and"));
	if (env->has_moved) {
		activate = ACT_PUT_ON_PATH;
		add_evidence(f, "It was moved or copied, so its scripts, such as `activate` and "
		                "`pip`, still name the old place.");
		fix_summary(f, "Put its Python first on PATH, and start tools as `python -m pip`. "
		               "Or make it anew.");
	}
	fix_summary(f, m->notebook ? "Choose a kernel from that environment."
	                           : "Activate that environment.");
	if (!m->notebook)
		fix_step(m, f, activate, STRINGS(env->prefix));
}

static void advise_first_framework(const struct model *m, struct finding *f, unsigned likely)
{
	unsigned framework = likely ? likely : FW_JAX;

	fix_summary(f,
	            "Install %s for the TPU. If you have it in another environment, name that with "
	            "--python.",
	            framework_titles(framework));
	advise_framework(m, f, framework, "");
	if (!likely)
		fix_note(f, "For another framework, run this again with --framework and one of "
		            "torch, torch_tpu, torchax, vllm and tensorflow.");
}

/* The framework that the user named, or that a failed run could not do without. */
static unsigned demanded_framework(const struct model *m)
{
	if (m->named || !m->ending)
		return m->named;
	if (m->skew.form == SKEW_NO_PACKAGE && m->wanted & framework_of_package(m->skew.provider))
		return framework_of_package(m->skew.provider);
	return m->wanted == FW_TORCH_TPU && !(m->installed & FW_TORCH) ? m->wanted : 0;
}

/* torchax requires neither of the frameworks beneath it, so pip leaves them out. */
static void check_beneath(const struct model *m, struct finding *f)
{
	bool lacks_torch = m->installed & FW_TORCHAX && !importable(m->facts, "torch");

	foreach_framework (framework, m->installed & FW_ON_JAX) {
		const char *label = package_label(framework_package(m, framework));

		if (!(m->installed & FW_JAX))
			raise_framework_fault(f, framework, "%s runs on JAX, which %s lacks.",
			                      label, m->facts->python.prefix);
		if (lacks_torch)
			raise_framework_fault(f, framework, "%s is installed without torch.",
			                      label);
	}
	if (!is_raised(f))
		return;
	if (!(m->installed & FW_JAX))
		advise_framework(m, f, FW_JAX, "");
	if (lacks_torch)
		advise_install(m, f,
		               STRINGS(importable(m->facts, "vllm-tpu") ? "vllm-tpu" : "torch"));
	fix_summary(f, "Install what %s runs on.", framework_titles(f->stopped));
}

void check_no_framework(const struct model *m, struct finding *f)
{
	unsigned wanted = demanded_framework(m);
	const struct python_facts *python = &m->facts->python;
	bool plain_torch = importable(m->facts, "torch") && !(m->installed & FW_ON_TORCH) &&
	                   (!wanted || wanted == FW_TORCH);
	unsigned guess = plain_torch ? FW_TORCH : m->wanted, likely = wanted ? wanted : guess;
	/* `torch` stands for any way to run PyTorch. */
	unsigned sought = likely == FW_TORCH ? FW_TORCH | FW_TORCH_TPU | FW_TORCHAX : likely;
	const struct nearby_env *nearby = nearby_with(m, sought ? sought : FW_ALL);

	if (with_runtimes(m->installed) & (wanted ? wanted : FW_ALL)) {
		check_beneath(m, f);
		return;
	}
	if (tensorflow_lacks_tpu(m))
		return;
	if (!*python->interpreter)
		raise_finding(f, wanted ? SEV_ERROR : SEV_WARNING, "There is no python3 on PATH.");
	else
		raise_finding(f, wanted ? SEV_ERROR : SEV_WARNING, "%s has no %s.",
		              python->interpreter,
		              wanted ? framework_titles(wanted)
		                     : "JAX, PyTorch/XLA, TorchTPU or TensorFlow");
	foreach (package, python->packages)
		if (!package->importable && framework_of_package(package->name) &&
		    has_prefix(package->origin, "file://"))
			add_evidence(
				f, "%s was installed from %s, and Python no longer finds it there.",
				package_label(package), package->origin + strlen("file://"));
	if (plain_torch)
		add_evidence(f, "It has torch, which reaches a TPU only through torch_xla, "
		                "torch_tpu or torchax.");
	if (nearby)
		advise_nearby(m, f, nearby);
	else if (!wanted && importable(m->facts, "vllm"))
		fix_summary(f, "For vLLM, install vllm-tpu in a fresh environment. It brings the "
		               "framework that it needs.");
	else
		advise_first_framework(m, f, likely & FW_VLLM ? FW_VLLM : likely & -likely);
}

void check_restart(const struct model *m, struct finding *f)
{
	const struct caller_facts *caller = &m->facts->caller;

	if (!caller->replaced_libraries.len)
		return;
	raise_finding(f, SEV_WARNING,
	              "PID %ld still runs %s, which has since been replaced on disk.", caller->pid,
	              str_replace(caller->replaced_libraries.items[0], " (deleted)", ""));
	fix_summary(f, "Restart %s, so that it loads the new packages.",
	            caller->notebook ? "the notebook's kernel" : "that process");
}

/* Which frameworks an environment has, and whether they get in each other's way. */
#include "rules/advice.h"
#include "rules/catalogue.h"
#include "rules/holding.h"
#include "rules/stack.h"

static struct strings tensorflow_names(const struct inquiry *q)
{
	struct strings names = { 0 };

	foreach (package, q->facts->python.packages)
		if (framework_of_package(package->name) == FW_TENSORFLOW)
			strings_add(&names, package->name);
	return names.len ? names : STRINGS("tensorflow", "tensorflow-tpu");
}

static void advise_cpu_tensorflow(struct inquiry *q)
{
	advise_uninstall(q, tensorflow_names(q));
	advise_install(q, STRINGS("tensorflow-cpu"));
	fix_note(q, "TensorFlow itself can then no longer use the TPU from this environment.");
}

/* The caller that has TensorFlow loaded and holds the TPU, or NULL. */
static const struct holder *tensorflow_holder(const struct inquiry *q)
{
	struct holding holding = holding_find(q);

	foreach (holder, holding.holders)
		if (holder->role == HOLDER_CALLER && holder_maps(q, holder, "tensorflow"))
			return holder;
	return NULL;
}

static void judge_tensorflow_conflict(struct inquiry *q)
{
	const struct package *tensorflow = tensorflow_package(q->facts);
	const char *keras = or_else(variable(q, "KERAS_BACKEND"), "");
	unsigned intended = q->wanted ? q->wanted : framework_from_name(keras);
	unsigned rivals = q->installed & (FW_JAX | FW_TORCH);

	if (!is_tpu_tensorflow(tensorflow) || !rivals || intended == FW_TENSORFLOW)
		return;

	const struct holder *holder = tensorflow_holder(q);

	found(q, SEV_WARNING,
	      "%s is a TPU build. It takes the TPU from %s as soon as anything imports it, as "
	      "tensorboard, transformers and Keras can.",
	      package_label(tensorflow), framework_titles(rivals));
	if (holder)
		found(q, intended & rivals ? SEV_ERROR : SEV_WARNING,
		      "PID %ld, which this check was started from, has imported it and holds the "
		      "TPU.",
		      holder->process->pid);
	if (!*keras && facts_package(q->facts, "keras"))
		evidence(q, "KERAS_BACKEND is not set, so Keras imports TensorFlow.");
	fix_summary(q, "%s it with tensorflow-cpu, which never takes the TPU.",
	            intended ? "Replace" : "Unless TensorFlow is what should use the TPU, replace");
	advise_cpu_tensorflow(q);
}

static void advise_one_runtime(struct inquiry *q)
{
	if (!log_shows(q, "vllm-two-platforms"))
		return;
	fix_summary(q, "Keep one accelerator's packages in this environment. On a GPU host, remove "
	               "libtpu.");
	advise_uninstall(q, STRINGS("libtpu"));
}

static void advise_tpu_tensorflow(struct inquiry *q)
{
	advise_uninstall(q, tensorflow_names(q));
	advise_framework(q, FW_TENSORFLOW, "");
}

static bool tensorflow_lacks_tpu(const struct inquiry *q)
{
	return tensorflow_package(q->facts) && !(q->installed & FW_TENSORFLOW) &&
	       (q->wanted ? q->wanted == FW_TENSORFLOW : !q->installed);
}

static void judge_tensorflow_no_tpu(struct inquiry *q)
{
	const struct package *tensorflow = tensorflow_package(q->facts);

	if (!tensorflow_lacks_tpu(q))
		return;
	/* The TPU images' own build has the plain name, and a client of a worker needs no TPU
	 * build. */
	bool unsure = streq(variable(q, "TPU_LOAD_LIBRARY"), "0") || !*tensorflow->version ||
	              (streq(tensorflow->name, "tensorflow") &&
	               streq(q->facts->environment.loader_libtpu.state, "ok"));

	found(q, unsure ? SEV_WARNING : SEV_ERROR, "%s %s built without TPU support.",
	      package_label(tensorflow),
	      unsure ? "shows no sign of being a TPU build, so it may have been" : "was");
	fix_summary(q, "Replace it with the TPU build.");
	advise_tpu_tensorflow(q);
}

static const struct nearby_env *nearby_with(const struct inquiry *q, unsigned frameworks)
{
	foreach (env, q->facts->nearby.envs)
		foreach (name, env->packages)
			if (framework_of_package(*name) & frameworks &&
			    (framework_of_package(*name) != FW_TENSORFLOW ||
			     contains(*name, "tpu")))
				return env;
	return NULL;
}

static void judge_no_framework(struct inquiry *q)
{
	unsigned wanted = framework_from_name(q->criteria->framework);
	const struct nearby_env *nearby = nearby_with(q, wanted ? wanted : FW_ALL);
	const struct python_facts *python = &q->facts->python;
	bool plain_torch = importable(q->facts, "torch") && (!wanted || wanted == FW_TORCH);

	if (q->installed & (wanted ? wanted : FW_ALL) || tensorflow_lacks_tpu(q))
		return;
	if (!*python->interpreter)
		found(q, wanted ? SEV_ERROR : SEV_WARNING, "There is no python3 on PATH.");
	else
		found(q, wanted ? SEV_ERROR : SEV_WARNING, "%s has no %s.", python->interpreter,
		      wanted ? framework_titles(wanted) : "JAX, PyTorch/XLA or TensorFlow");
	if (plain_torch)
		evidence(q,
		         "It has torch, which reaches a TPU only through torch_xla or torch_tpu.");
	if (!nearby) {
		fix_summary(q, "Install one, or name the right interpreter with --python.");
		advise_framework(q, wanted ? wanted : plain_torch ? FW_TORCH : FW_JAX, "");
		return;
	}
	evidence(q, "The environment %s has %s.", nearby->prefix,
	         words_list(nearby->packages, "and"));
	fix_summary(q, q->notebook ? "Choose a kernel from that environment."
	                           : "Activate that environment.");
	if (!q->notebook)
		fix_step(q, streq(nearby->kind, "conda") ? ACT_ACTIVATE_CONDA : ACT_ACTIVATE_VENV,
		         STRINGS(nearby->prefix));
}

static void judge_restart(struct inquiry *q)
{
	const struct caller_facts *caller = &q->facts->caller;

	if (!caller->replaced_libraries.len)
		return;
	found(q, SEV_WARNING, "PID %ld still runs %s, which has since been replaced on disk.",
	      caller->pid, str_replace(caller->replaced_libraries.items[0], " (deleted)", ""));
	fix_summary(q, "Restart %s, so that it loads the new packages.",
	            caller->notebook ? "the notebook's kernel" : "that process");
}

static const struct rule rules[] = {
	{
		.id = "tensorflow-conflict",
		.title = "TensorFlow competes for the TPU",
		.severity = SEV_WARNING,
		.about = "A TPU build of TensorFlow takes the chips at import, even an indirect "
			 "one. It is an error once it holds them against the wanted framework "
			 "(--framework or KERAS_BACKEND). tensorflow-cpu and PyPI's tensorflow "
			 "never do this.",
		.needs = SECTION(PYTHON),
		.traits = LOCAL_TPU,
		.judge = judge_tensorflow_conflict,
		.advice = "If TensorFlow is a TPU build, replace it with tensorflow-cpu.",
		.advise = advise_cpu_tensorflow,
	},
	{
		.id = "framework-conflict",
		.title = "two runtimes collide in one process",
		.severity = SEV_ERROR,
		.about = "Two frameworks, or two copies of libtpu, registered themselves in one "
			 "process.",
		.follows = "tensorflow-conflict",
		.advice = "Let one framework per process use the TPU. Look for an import of "
			  "tensorflow, torch_xla or tpu_info before the framework you want.",
		.advise = advise_one_runtime,
	},
	{
		.id = "tensorflow-no-tpu",
		.title = "this TensorFlow has no TPU support",
		.severity = SEV_ERROR,
		.about = "TensorFlow is the only or the wanted framework, and it is not a TPU "
			 "build.",
		.needs = SECTION(PYTHON) | SECTION(ENVIRONMENT),
		.traits = LOCAL_TPU,
		.judge = judge_tensorflow_no_tpu,
		.advice = "Install TensorFlow's TPU build. If you have it, it could not see the "
			  "chips.",
		.advise = advise_tpu_tensorflow,
	},
	{
		.id = "tensorflow-resolver",
		.title = "the TPU resolver is set up for a TPU Node",
		.severity = SEV_ERROR,
		.about = "Without an argument, TPUClusterResolver looks for a remote TPU Node.",
		.advice = "On a TPU VM, write "
			  "tf.distribute.cluster_resolver.TPUClusterResolver(tpu='local').",
	},
	{
		.id = "removed-api",
		.title = "the program uses an interface that JAX has removed",
		.severity = SEV_ERROR,
		.about = "Old recipes import jax.config as a module, which JAX no longer has.",
		.advice = "Write `import jax` and then jax.config.update(...). On a TPU VM, drop "
			  "any lines that set jax_xla_backend or jax_backend_target.",
	},
	{
		.id = "no-framework",
		.title = "this Python has no TPU framework",
		.severity = SEV_WARNING,
		.about = "The interpreter that the user would get lacks a TPU framework; often an "
			 "environment is just not activated. With --framework it is an error.",
		.needs = SECTION(PYTHON),
		.traits = LOCAL_TPU | PASSING,
		.judge = judge_no_framework,
		.advice = "Activate the environment that has the framework, or install it.",
		.advise = advise_check,
	},
	{
		.id = "restart-needed",
		.title = "the running kernel has old copies of the framework",
		.severity = SEV_WARNING,
		.about = "Packages were replaced after the notebook's kernel had loaded them.",
		.needs = SECTION(CALLER),
		.traits = LOCAL_TPU,
		.judge = judge_restart,
	},
};

RULE_GROUP(framework_rules, AREA_FRAMEWORKS, rules);

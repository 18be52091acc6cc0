/* Which frameworks an environment has, and whether they get in each other's way. */
#include "finding/advice.h"
#include "model/stack.h"
#include "rules/sources.h"

static struct strings tensorflow_names(const struct model *m)
{
	struct strings names = { 0 };

	foreach (package, m->facts->python.packages)
		if (framework_of_package(package->name) == FW_TENSORFLOW)
			strings_add(&names, package->name);
	return names.len ? names : STRINGS("tensorflow", "tensorflow-tpu");
}

static void advise_cpu_tensorflow(const struct model *m, struct finding *f)
{
	advise_uninstall(m, f, tensorflow_names(m));
	advise_install(m, f, STRINGS("tensorflow-cpu"));
	fix_note(f, "TensorFlow itself can then no longer use the TPU from this environment.");
}

/* The caller that has TensorFlow loaded and holds the TPU, or NULL. */
static const struct holder *tensorflow_holder(const struct model *m)
{
	foreach (holder, m->holding.holders)
		if (holder->role == HOLDER_CALLER &&
		    strings_contain(holder->libraries, "tensorflow"))
			return holder;
	return NULL;
}

static unsigned keras_framework(const char *backend)
{
	long index = strings_index(framework_choices, backend);

	return index == UNSEEN ? 0 : (unsigned)index;
}

static void check_tensorflow_conflict(const struct model *m, struct finding *f)
{
	const struct package *tensorflow = tensorflow_package(m->facts);
	const char *keras = or_else(variable(m, "KERAS_BACKEND"), "");
	unsigned intended = m->wanted ? m->wanted : keras_framework(keras);
	unsigned rivals = m->installed & (FW_JAX | FW_TORCH);

	if (!is_tpu_tensorflow(tensorflow) || !rivals || intended == FW_TENSORFLOW)
		return;

	const struct holder *holder = tensorflow_holder(m);

	raise_finding(
		f, SEV_WARNING,
		"%s is a TPU build. It takes the TPU from %s as soon as anything imports it, as "
		"tensorboard, transformers and Keras can.",
		package_label(tensorflow), framework_titles(rivals));
	if (holder)
		raise_finding(
			f, intended & rivals ? SEV_ERROR : SEV_WARNING,
			"PID %ld, which this check was started from, has imported it and holds the "
			"TPU.",
			holder->process->pid);
	if (!*keras && facts_package(m->facts, "keras"))
		add_evidence(f, "KERAS_BACKEND is not set, so Keras imports TensorFlow.");
	fix_summary(f, "%s it with tensorflow-cpu, which never takes the TPU.",
	            intended ? "Replace" : "Unless TensorFlow is what should use the TPU, replace");
	advise_cpu_tensorflow(m, f);
}

static const struct message tensorflow_conflict_messages[] = {
	{ "ioctl-failed", "TPU initialization failed: ioctl failed", AS_ERROR,
	  .meaning = "Colab showed this with TensorFlow and JAX in one process.",
	  .candidates = "tensorflow-conflict framework-conflict",
	  .source = ISSUE("googlecolab/colabtools", 4567),
	  .example = "UNKNOWN: TPU initialization failed: ioctl failed",
	  .near_miss = { "TPU init", "Camera init" } },
};

static const struct rule tensorflow_conflict = {
	.id = "tensorflow-conflict",
	.title = "TensorFlow competes for the TPU",
	.area = AREA_FRAMEWORKS,
	.severity = SEV_WARNING,
	.about = "A TPU build of TensorFlow takes the chips at import, even an indirect "
		 "one. It is an error once it holds them against the wanted framework "
		 "(--framework or KERAS_BACKEND). tensorflow-cpu and PyPI's tensorflow "
		 "never do this.",
	.sign = "a TPU build of TensorFlow is installed",
	.sources = TENSORFLOW("tensorflow/core/tpu/tpu_api_dlsym_initializer.cc")
		TORCH_XLA_ISSUE(3786) JAX_ISSUE(13260),
	.needs = SECTION(PYTHON),
	.traits = NEEDS_LOCAL_TPU | GIVES_UP_TENSORFLOW,
	.check[ON_HOST] = check_tensorflow_conflict,
	.advice = "If TensorFlow is a TPU build, replace it with tensorflow-cpu.",
	.advise = advise_cpu_tensorflow,
	.messages = MESSAGES(tensorflow_conflict_messages),
};

static void advise_one_runtime(const struct model *m, struct finding *f)
{
	if (!log_shows(f, "vllm-two-platforms"))
		return;
	fix_summary(f, "Keep one accelerator's packages in this environment. On a GPU host, remove "
	               "libtpu.");
	advise_uninstall(m, f, STRINGS("libtpu"));
}

static const struct message framework_conflict_messages[] = {
	{ "platform-twice", "TPU platform already registered",
	  .candidates = "framework-conflict tensorflow-conflict", .source = USERS_LOGS,
	  .example = "TPU platform already registered for platform hardware version",
	  .near_miss = { "TPU platform", "CUDA platform" } },
	{ "pjrt-twice", "PJRT_Api already exists for device type tpu",
	  .candidates = "framework-conflict tensorflow-conflict",
	  .source = XLA("xla/pjrt/pjrt_api.cc"),
	  .example = "ALREADY_EXISTS: PJRT_Api already exists for device type tpu",
	  .near_miss = { "type tpu", "type cuda" } },
	{ "proto-twice", "File already exists in database: tsl/",
	  .candidates = "tensorflow-conflict framework-conflict",
	  .source = ISSUE("huggingface/transformers", 30516),
	  .example = "File already exists in database: tsl/protobuf/status.proto",
	  .near_miss = { "tsl/", "onnx/" } },
	{ "proto-twice-other", "File already exists in database: {file}", NOT_IN_OTHER_PACKAGES,
	  .candidates = "tensorflow-conflict framework-conflict", .source = USERS_LOGS,
	  .example = "    import jax\nFile already exists in database: «xla/xla_data.proto»",
	  .near_miss = { "in database", "on disk" } },
	{ "vllm-two-platforms", "Only one platform plugin can be activated, but got:",
	  .meaning = "vLLM picks the TPU whenever libtpu can be imported, even on a GPU host.",
	  .source = VLLM("platforms/__init__.py"),
	  .example = "RuntimeError: Only one platform plugin can be activated, but got: ['tpu', "
	             "'cuda']",
	  .near_miss = { "platform plugin", "logging plugin" } },
};

static const struct rule framework_conflict = {
	.id = "framework-conflict",
	.title = "two runtimes collide in one process",
	.area = AREA_FRAMEWORKS,
	.severity = SEV_ERROR,
	.about = "Two frameworks, or two copies of libtpu, registered themselves in one "
		 "process.",
	.sign = "the program imports two frameworks",
	.sources = JAX_ISSUE(20148) TORCH_XLA_ISSUE(5625),
	.follows = "tensorflow-conflict",
	.advice = "Let one framework per process use the TPU. Look for an import of "
		  "tensorflow, torch_xla or tpu_info before the framework you want.",
	.advise = advise_one_runtime,
	.messages = MESSAGES(framework_conflict_messages),
};

static void advise_tpu_tensorflow(const struct model *m, struct finding *f)
{
	advise_uninstall(m, f, tensorflow_names(m));
	advise_framework(m, f, FW_TENSORFLOW, "");
}

static bool tensorflow_lacks_tpu(const struct model *m)
{
	return tensorflow_package(m->facts) && !(m->installed & FW_TENSORFLOW) &&
	       (m->wanted ? m->wanted == FW_TENSORFLOW : !m->installed);
}

static void check_tensorflow_no_tpu(const struct model *m, struct finding *f)
{
	const struct package *tensorflow = tensorflow_package(m->facts);

	if (!tensorflow_lacks_tpu(m))
		return;
	/* The TPU images' own build has the plain name, and a client of a worker needs no TPU
	 * build. */
	bool unsure = streq(variable(m, "TPU_LOAD_LIBRARY"), "0") || !*tensorflow->version ||
	              (streq(tensorflow->name, "tensorflow") &&
	               m->facts->environment.loader_libtpu.state == LIBRARY_OK);

	raise_finding(f, unsure ? SEV_WARNING : SEV_ERROR, "%s %s built without TPU support.",
	              package_label(tensorflow),
	              unsure ? "shows no sign of being a TPU build, so it may have been" : "was");
	fix_summary(f, "Replace it with the TPU build.");
	advise_tpu_tensorflow(m, f);
}

static const struct message tensorflow_no_tpu_messages[] = {
	{ "tf-no-kernel", "No OpKernel was registered to support Op 'ConfigureDistributedTPU'",
	  .meaning = "No TPU was registered with TensorFlow.",
	  .candidates = "tensorflow-no-tpu container-no-devices no-tpu", .source = USERS_LOGS,
	  .example = "InvalidArgumentError: No OpKernel was registered to support Op "
	             "'ConfigureDistributedTPU' used by",
	  .near_miss = { "ConfigureDistributedTPU", "CudnnRNN" } },
	{ "tf-unregistered", "No TPU platform registered",
	  .candidates = "tensorflow-no-tpu libtpu-missing no-tpu", .source = USERS_LOGS,
	  .example = "NotFoundError: No TPU platform registered",
	  .near_miss = { "No TPU", "No CUDA" } },
};

static const struct rule tensorflow_no_tpu = {
	.id = "tensorflow-no-tpu",
	.title = "this TensorFlow has no TPU support",
	.area = AREA_FRAMEWORKS,
	.severity = SEV_ERROR,
	.about = "TensorFlow is the only or the wanted framework, and it is not a TPU "
		 "build.",
	.sign = "`pip list` shows no tensorflow-tpu",
	.sources = TENSORFLOW("ci/official/envs/linux_x86_tpu"),
	.needs = SECTION(PYTHON) | SECTION(ENVIRONMENT),
	.needs_whole = SECTION(PYTHON),
	.traits = NEEDS_LOCAL_TPU,
	.check[ON_HOST] = check_tensorflow_no_tpu,
	.advice = "Install TensorFlow's TPU build. If you already have that build, it could not "
		  "see the chips.",
	.advise = advise_tpu_tensorflow,
	.messages = MESSAGES(tensorflow_no_tpu_messages),
};

static const struct nearby_env *nearby_with(const struct model *m, unsigned frameworks)
{
	foreach (env, m->facts->nearby.envs)
		foreach (name, env->packages)
			if (framework_of_package(*name) & frameworks &&
			    (framework_of_package(*name) != FW_TENSORFLOW ||
			     contains(*name, "tpu")))
				return env;
	return NULL;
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
		fix_note(f, "For another framework, run this again with --framework torch or "
		            "--framework tensorflow.");
}

static void check_no_framework(const struct model *m, struct finding *f)
{
	unsigned wanted = m->criteria->framework;
	const struct python_facts *python = &m->facts->python;
	bool plain_torch = importable(m->facts, "torch") && (!wanted || wanted == FW_TORCH);
	unsigned likely = wanted ? wanted : plain_torch ? FW_TORCH : m->wanted;
	const struct nearby_env *nearby = nearby_with(m, likely ? likely : FW_ALL);

	if (m->installed & (wanted ? wanted : FW_ALL) || tensorflow_lacks_tpu(m))
		return;
	if (!*python->interpreter)
		raise_finding(f, wanted ? SEV_ERROR : SEV_WARNING, "There is no python3 on PATH.");
	else
		raise_finding(f, wanted ? SEV_ERROR : SEV_WARNING, "%s has no %s.",
		              python->interpreter,
		              wanted ? framework_titles(wanted) : "JAX, PyTorch/XLA or TensorFlow");
	if (plain_torch)
		add_evidence(
			f,
			"It has torch, which reaches a TPU only through torch_xla or torch_tpu.");
	if (!nearby && !wanted && importable(m->facts, "vllm")) {
		fix_summary(f, "For vLLM, install vllm-tpu in a fresh environment. It brings the "
		               "framework that it needs.");
		return;
	}
	if (!nearby) {
		advise_first_framework(m, f, likely & -likely);
		return;
	}
	add_evidence(f, "The environment %s has %s.", nearby->prefix,
	             words_list(nearby->packages, "and"));
	fix_summary(f, m->notebook ? "Choose a kernel from that environment."
	                           : "Activate that environment.");
	if (!m->notebook)
		fix_step(m, f,
		         nearby->kind == PYTHON_CONDA ? ACT_ACTIVATE_CONDA : ACT_ACTIVATE_VENV,
		         STRINGS(nearby->prefix));
}

static const struct message no_framework_messages[] = {
	{ "jax-absent", "ModuleNotFoundError: No module named 'jax$", AS_ERROR | FROM_JAX,
	  .source = SEEN_WITH_REAL_JAX, .example = "ModuleNotFoundError: No module named 'jax'",
	  .near_miss = { "'jax'", "'jaxtyping'" } },
	{ "torch-xla-absent", "ModuleNotFoundError: No module named 'torch_xla$",
	  AS_ERROR | FROM_TORCH, .source = TORCH_XLA("README.md"),
	  .example = "ModuleNotFoundError: No module named 'torch_xla'",
	  .near_miss = { "torch_xla", "torch_xlab" } },
};

static const struct rule no_framework = {
	.id = "no-framework",
	.title = "this Python has no TPU framework",
	.area = AREA_FRAMEWORKS,
	.severity = SEV_WARNING,
	.about = "The interpreter that the user would get lacks a TPU framework; often an "
		 "environment is just not activated. With --framework it is an error.",
	.sources = JAX("docs/installation.md") TORCH_XLA("README.md"),
	.needs = SECTION(PYTHON),
	.needs_whole = SECTION(PYTHON),
	.traits = NEEDS_LOCAL_TPU | GONE_IF_HOST_IS_CLEAR,
	.check[ON_HOST] = check_no_framework,
	.advice = "Activate the environment that has the framework, or install it.",
	.advise = advise_check,
	.sign = "the framework is not installed in this Python",
	.messages = MESSAGES(no_framework_messages),
};

static void check_restart(const struct model *m, struct finding *f)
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

static const struct message tensorflow_resolver_messages[] = {
	{ "tf-no-name", "Please provide a TPU Name to connect to", FROM_TENSORFLOW,
	  .source = TENSORFLOW("tensorflow/python/tpu/client/client.py"),
	  .example = "ValueError: Please provide a TPU Name to connect to.",
	  .near_miss = { "TPU Name", "host name" } },
	{ "tf-no-lookup", "Could not lookup TPU metadata from name", FROM_TENSORFLOW,
	  .source = TENSORFLOW("tensorflow/python/tpu/client/client.py"),
	  .example = "ValueError: Could not lookup TPU metadata from name 'b'big''. Please "
	             "doublecheck",
	  .near_miss = { "TPU metadata", "table metadata" } },
};

static const struct rule tensorflow_resolver = {
	.id = "tensorflow-resolver",
	.title = "the TPU resolver is set up for a TPU Node",
	.area = AREA_FRAMEWORKS,
	.severity = SEV_ERROR,
	.about = "Without an argument, TPUClusterResolver looks for a remote TPU Node.",
	.sources = TENSORFLOW("tensorflow/python/tpu/client/client.py"),
	.advice = "On a TPU VM, write "
		  "tf.distribute.cluster_resolver.TPUClusterResolver(tpu='local').",
	.messages = MESSAGES(tensorflow_resolver_messages),
	.sign = "this is a TPU VM, and the resolver was given a name",
};

static const struct rule restart_needed = {
	.id = "restart-needed",
	.title = "the notebook still runs old copies of the packages",
	.area = AREA_FRAMEWORKS,
	.severity = SEV_WARNING,
	.about = "Packages were replaced after the notebook's kernel had loaded them.",
	.sources = SOURCE("proc(5): a mapped file that was replaced is marked (deleted)"),
	.needs = SECTION(CALLER),
	.traits = NEEDS_LOCAL_TPU | FOLLOWS_ANY_INSTALL,
	.check[ON_HOST] = check_restart,
};

const struct rule *const framework_rules[] = { &tensorflow_conflict,
	                                       &framework_conflict,
	                                       &tensorflow_no_tpu,
	                                       &tensorflow_resolver,
	                                       &no_framework,
	                                       &restart_needed,
	                                       NULL };

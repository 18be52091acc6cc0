/* pip and uv cannot install the TPU stack. */
#include "finding/advice.h"
#include "rules/sources.h"

static bool log_names(const struct finding *f, const char *word)
{
	foreach (citation, f->citations)
		if (contains(citation->hit->text, word))
			return true;
	return false;
}

static void advise_wheels(const struct model *m, struct finding *f)
{
	if (log_names(f, "torch_xla") || log_names(f, "torch-xla"))
		fix_note(f,
		         "torch_xla has wheels for x86-64 Linux only: 2.8 and 2.9 for Python 3.10 "
		         "to 3.13, 2.4 to 2.7 for 3.9 to 3.11, and 2.1 to 2.3 for 3.8 to 3.11.");
	if (log_names(f, "libtpu") || log_names(f, "jax"))
		fix_note(f,
		         "libtpu has wheels for x86-64 Linux only. Older releases and "
		         "libtpu-nightly are found with -f %s",
		         JAX_LINKS);
	if (*m->python)
		fix_note(f, "This Python is %s.", m->python);
}

static const struct message install_failed_messages[] = {
	{ "no-version-at-all",
	  "Could not find a version that satisfies the requirement {requirement}*(from versions: "
	  "none)",
	  NEEDS_TPU_CONTEXT,
	  .meaning = "No release of {requirement} has a wheel for this Python and platform, or the "
	             "index was not reached.",
	  .source = GITHUB("pypa/pip", "src/pip/_internal/resolution"),
	  .example = "Could not find a version that satisfies the requirement «libtpu» (from "
	             "versions: none)",
	  .near_miss = { "requirement", "other" } },
	{ "no-such-version",
	  "Could not find a version that satisfies the requirement {requirement}",
	  NEEDS_TPU_CONTEXT,
	  .meaning = "The index has no {requirement} for this Python and platform.",
	  .source = GITHUB("pypa/pip", "src/pip/_internal/resolution"),
	  .example = "Could not find a version that satisfies the requirement «jax==9.9»",
	  .near_miss = { "requirement", "other" } },
	{ "no-distribution", "No matching distribution found for {requirement}",
	  NEEDS_TPU_CONTEXT | LAST_RESORT,
	  .source = GITHUB("pypa/pip", "src/pip/_internal/resolution"),
	  .example = "No matching distribution found for «torch_xla»",
	  .near_miss = { "distribution", "other" } },
	{ "other-python", "requires a different Python: {reason*}", NEEDS_TPU_CONTEXT,
	  .source = GITHUB("pypa/pip", "src/pip/_internal/resolution"),
	  .example = "ERROR: Package 'jax' requires a different Python: «3.9.2 not in '>=3.11'»",
	  .near_miss = { "different", "other" } },
	{ "other-python-ignored",
	  "Ignored the following versions that require a different python version",
	  NEEDS_TPU_CONTEXT | LAST_RESORT, .meaning = "Newer releases need another Python.",
	  .source = GITHUB("pypa/pip", "src/pip/_internal/resolution"),
	  .example = "ERROR: Ignored the following versions that require a different python "
	             "version: jax 0.7",
	  .near_miss = { "following", "other" } },
	{ "wheel-unsupported", "is not a supported wheel on this platform", NEEDS_TPU_CONTEXT,
	  .meaning = "The tag in the wheel's name, such as cp310, is not this Python's.",
	  .source = GITHUB("pypa/pip", "src/pip/_internal/resolution"),
	  .example = "ERROR: torch_xla-2.1-cp38-cp38-linux_x86_64.whl is not a supported wheel on "
	             "this platform",
	  .near_miss = { "supported", "other" } },
	{ "pins-collide", "because these package versions have conflicting dependencies",
	  NEEDS_TPU_CONTEXT, .meaning = "Nothing was installed.",
	  .fix = "Loosen one of the pins that pip lists, or give each package an environment of "
	         "its own.",
	  .source = GITHUB("pypa/pip", "src/pip/_internal/resolution"),
	  .example = "jax: Cannot install it because these package versions have conflicting "
	             "dependencies",
	  .near_miss = { "dependencies", "other" } },
	{ "resolution-impossible", "ResolutionImpossible", NEEDS_TPU_CONTEXT | LAST_RESORT,
	  .fix = "Loosen one of the pins that pip lists, or give each package an environment of "
	         "its own.",
	  .source = GITHUB("pypa/pip", "src/pip/_internal/resolution"),
	  .example = "jax: ResolutionImpossible",
	  .near_miss = { "ResolutionImpossible", "other" } },
	{ "uv-no-solution", "No solution found when resolving", NEEDS_TPU_CONTEXT,
	  .fix = "Follow uv's reasons to the two requirements that collide, and loosen one. If it "
	         "speaks of wheels or tags, choose another Python with --python.",
	  .source = USERS_LOGS, .example = "No solution found when resolving dependencies: jax",
	  .near_miss = { "resolving", "other" } },
	{ "uv-no-wheel", "has no wheels with a matching", NEEDS_TPU_CONTEXT, .source = USERS_LOGS,
	  .example = "jaxlib has no wheels with a matching", .near_miss = { "matching", "other" } },
	{ "uv-no-platform-wheel",
	  "doesn't have a source distribution or wheel for the current platform", NEEDS_TPU_CONTEXT,
	  .source = USERS_LOGS,
	  .example =
	          "libtpu: it doesn't have a source distribution or wheel for the current platform",
	  .near_miss = { "distribution", "other" } },
	{ "uv-install", "error: Failed to install: {wheel}", NEEDS_TPU_CONTEXT | LAST_RESORT,
	  .fix = "Read the cause in the next line. pip accepts some wheels that uv refuses.",
	  .source = USERS_LOGS, .example = "error: Failed to install: «torch_xla-2.7.0-cp311.whl»",
	  .near_miss = { "install", "other" } },
	{ "wheel-misnamed", "Wheel version does not match filename", NEEDS_TPU_CONTEXT,
	  .fix = "Install this wheel with pip, which accepts it, or choose a release.",
	  .source = USERS_LOGS, .example = "torch_xla: Wheel version does not match filename",
	  .near_miss = { "filename", "other" } },
	{ "wheel-inconsistent", "has inconsistent version:", NEEDS_TPU_CONTEXT,
	  .fix = "Install a release, or name the wheel with the version in its metadata.",
	  .source = GITHUB("pypa/pip", "src/pip/_internal/exceptions/__init__.py"),
	  .example = "torch_xla.whl has inconsistent version:",
	  .near_miss = { "inconsistent", "other" } },
	{ "wheel-gone", "Could not install requirement*HTTP error {status#}", NEEDS_TPU_CONTEXT,
	  .fix = "That address no longer serves the wheel. Install a current release by its name.",
	  .source = GITHUB("pypa/pip", "src/pip/_internal/operations/prepare.py"),
	  .example = "torch_xla: Could not install requirement x because of HTTP error «404»",
	  .near_miss = { "requirement", "other" } },
	{ "no-tpu-extra", "does not provide the extra 'tpu'", AS_WARNING,
	  .meaning = "libtpu was not installed.",
	  .fix = "Check the package's name and release: it has no extra called tpu.",
	  .source = GITHUB("pypa/pip", "src/pip/_internal/resolution"),
	  .example = "does not provide the extra 'tpu'", .near_miss = { "provide", "other" } },
	{ "no-such-torch",
	  "Could not find a version that satisfies the requirement torch=={version}",
	  OF_ANY_PROGRAM,
	  .meaning = "The index has no torch {version} for this Python and platform. Old nightlies "
	             "are deleted.",
	  .source = GITHUB("pypa/pip", "src/pip/_internal/resolution"),
	  .example = "Could not find a version that satisfies the requirement "
	             "torch==«2.6.0.dev20241216+cpu»",
	  .near_miss = { "requirement", "other" } },
	{ "no-final-version",
	  "Could not find a final version that satisfies the requirement {requirement}",
	  NEEDS_TPU_CONTEXT,
	  .meaning = "The index has no release {requirement} for this Python and platform.",
	  .source = GITHUB("pypa/pip", "src/pip/_internal/resolution"),
	  .example = "Could not find a final version that satisfies the requirement «jax==9.9»",
	  .near_miss = { "requirement", "other" } },
};

static const struct rule install_failed = {
	.id = "install-failed",
	.title = "pip or uv cannot install the packages",
	.area = AREA_GETTING,
	.severity = SEV_ERROR,
	.about = "No wheel fits this Python or platform, or the pins contradict each other.",
	.sources = GITHUB("pypa/pip", "src/pip/_internal/resolution")
		TORCH_XLA("infra/tpu-pytorch-releases/artifacts.auto.tfvars"),
	.advise = advise_wheels,
	.advice = "Use a Python for which that release has a wheel, or a release that has one for "
		  "this Python.",
	.messages = MESSAGES(install_failed_messages),
};

const struct rule *const install_rules[] = { &install_failed, NULL };

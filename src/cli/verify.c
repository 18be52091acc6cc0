/* The command verify, which really starts the framework on the chips. */
#include <errno.h>
#include <string.h>

#include "base/deadline.h"
#include "cli/cli.h"
#include "probe/trial.h"
#include "rules/catalogue.h"

#define TIMEOUT_DEFAULT 120.0

/*
 * Returns the first framework that is expected to start, or else the first that is installed. The
 * trial of one that runs on JAX tries JAX too, so it goes first.
 */
static unsigned choose_framework(const struct result *result)
{
	const struct model *m = result->model;
	unsigned choices = m->installed & (m->named ? m->named : m->relevant);
	unsigned starting = choices & ~result->stopped;

	if (starting & FW_ON_JAX)
		return starting & FW_VLLM ? FW_VLLM : FW_TORCHAX;
	choices = starting ? starting : choices;
	return choices & -choices;
}

static const char *reason_to_decline(const struct result *result)
{
	const struct model *m = result->model;

	if (finding_with(result, MEANS_CHIPS_TAKEN, SEV_WARNING))
		return "the chips are busy";
	if (m->chips < 1)
		return "no local TPU can be seen";
	if (!facts_seen(m->facts, SEC_HOLDERS))
		return "it is not known whether the chips are free";
	/* Such a client loads no runtime of its own, and its connecting resets the whole pod. */
	if (choose_framework(result) == FW_TENSORFLOW &&
	    streq(variable(m, "TPU_LOAD_LIBRARY"), "0"))
		return "this is the client of a TensorFlow pod, and a trial would reset the TPU "
		       "for its other clients";
	return choose_framework(result) ? trial_danger(m->facts) : "there is no framework to start";
}

static void show_step(const char *step)
{
	tell("  %s", step);
}

static int verify(struct invocation *call)
{
	call->criteria.launching = true;

	struct facts *facts = look_at_host(call, SET_START);

	if (!facts)
		return EXIT_USAGE;

	/* What the user ignores or did not ask about can still make a start harmful. */
	struct criteria *strict = criteria_copy(&call->criteria);

	strict->only.len = 0;

	const struct result *before = diagnose(facts, strict);
	struct trial_facts *trial = &facts->trial;

	facts->outcomes[SEC_TRIAL].status = PROBE_OK;
	trial->outcome = TRIAL_DECLINED;
	trial->detail = or_else(reason_to_decline(before), "");
	if (*trial->detail)
		return emit_result(call, diagnose(facts, &call->criteria));
	trial->framework = choose_framework(before);
	trial->seconds = call->timeout < 0 ? TIMEOUT_DEFAULT : call->timeout;
	if (before->model->topology.workers > 1)
		tell("This is one of %ld workers. Unless every worker runs verify now, start-up "
		     "will hang.",
		     before->model->topology.workers);
	tell("Starting %s, for at most %g s:", framework_titles(trial->framework), trial->seconds);

	int result = trial_run(facts, catalogue_messages(), show_step);

	if (result == -EINTR)
		return 128 + interrupted();
	if (result < 0)
		return fail("cannot start a process: %s.", strerror(-result));
	call->criteria.framework = trial->framework;
	return emit_result(call, diagnose(facts, &call->criteria));
}

const struct cli_command verify_command = {
	.name = "verify",
	.run = verify,
	.options = OUTPUT_OPTIONS PROBE_OPTIONS RULE_OPTIONS
	"python expect-chips timeout redact no-redact",
	.formats = RESULT_FORMATS,
	.summary = "really start the framework and compute on every chip",
	.details = "Starts the framework in a child process, lists its devices and runs a small "
		   "matrix product on each. It occupies the chips meanwhile, and does nothing if "
		   "they are already busy. Then it imports the libraries that need jax, on the "
		   "CPU. The default limit is 120 s.",
	.examples = "tpudoctor verify --framework jax",
};

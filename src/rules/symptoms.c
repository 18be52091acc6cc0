/* Messages that several causes share. Their signatures list the candidates; none is guessed. */
#include "rules/advice.h"
#include "rules/catalogue.h"

static void advise_fallback(struct inquiry *q)
{
	advise_check(q);
	if (relevant_frameworks(q) & FW_JAX)
		fix_note(q, "With JAX_PLATFORMS=tpu, JAX raises the real error in place of falling "
		            "back.");
}

static void advise_failure(struct inquiry *q)
{
	advise_check(q);
	if (log_shows(q, "jax-init-fatal") || log_shows(q, "jax-init-raised"))
		fix_note(q, "JAX_PLATFORMS='', which the message suggests, would only hide the "
		            "fault and run on the CPU.");
}

static const struct rule rules[] = {
	{
		.id = "no-device-found",
		.title = "the runtime found no TPU",
		.severity = SEV_ERROR,
		.about = "libtpu started and saw no chip. The word ba16c7433 in the message is its "
			 "default, not your hardware.",
		.traits = SYMPTOM,
		.advice = "The log alone cannot tell these causes apart.",
		.advise = advise_failure,
	},
	{
		.id = "cpu-fallback",
		.title = "the framework fell back to the CPU",
		.severity = SEV_ERROR,
		.about = "The TPU backend failed quietly. The message blames a missing libtpu even "
			 "when the chips are only busy.",
		.traits = SYMPTOM,
		.follows = "init-failed runtime-crash",
		.advice = "The log alone cannot tell these causes apart.",
		.advise = advise_fallback,
	},
	{
		.id = "init-failed",
		.title = "the TPU failed to start, for an unlisted reason",
		.severity = SEV_ERROR,
		.about = "Start-up failed with a message that is not in the catalogue. The reason "
			 "is quoted.",
		.traits = SYMPTOM,
		.advice =
			"Read the quoted reason, and the newest tpu_driver file in " DEFAULT_LOG_DIR
			".",
		.advise = advise_failure,
	},
	{
		.id = "runtime-crash",
		.title = "the TPU runtime crashed",
		.severity = SEV_ERROR,
		.about = "A fatal signal or a failed check, with no better clue in the log.",
		.traits = SYMPTOM,
		.advice = "Try a fresh environment with one framework and the libtpu that it pins. "
			  "If it still crashes, file a bug with `tpudoctor report --log FILE`.",
		.advise = advise_check,
	},
	{
		.id = "harmless-noise",
		.title = "these lines look alarming and need no action",
		.severity = SEV_INFO,
		.about = "Healthy programs print them too. A real failure may still follow them.",
	},
};

RULE_GROUP(symptom_rules, AREA_SYMPTOMS, rules);

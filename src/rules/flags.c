/* Flags, retired settings and preloaded libraries. */
#include <string.h>

#include "pep/version.h"
#include "rules/advice.h"
#include "rules/catalogue.h"
#include "rules/stack.h"

/* Splits at blanks outside quotes, as XLA does. */
static struct strings xla_tokens(const char *text)
{
	struct strings tokens = { 0 };

	while (*(text += strspn(text, BLANKS))) {
		const char *end = text;

		for (char quote = 0; *end && (quote || !char_in(*end, BLANKS)); end++)
			if (quote ? *end == quote : char_in(*end, "'\""))
				quote = (char)(quote ? 0 : *end);
		strings_add(&tokens, str_slice(text, (size_t)(end - text)));
		text = end;
	}
	return tokens;
}

static void set_or_unset(struct inquiry *q, const char *name, struct strings flags)
{
	if (flags.len)
		advise_export(q, name, str_join(flags, " "));
	else
		advise_unset(q, name);
}

/* Returns the flags that belong to libtpu. */
static struct strings judge_xla_flags(struct inquiry *q)
{
	const char *value = or_else(variable(q, "XLA_FLAGS"), "");
	struct strings tokens = xla_tokens(value), kept = { 0 }, moved = { 0 };
	bool stopped = false;

	if (tokens.len && tokens.items[0][0] != '-' && q->facts->environment.flags_file_exists)
		return moved;
	foreach (token, tokens) {
		if (**token != '-' && token == tokens.items)
			found(q, SEV_ERROR,
			      "XLA_FLAGS starts with '%s' and not a dash, so XLA takes it for the "
			      "name of a file, and there is no such file.",
			      *token);
		else if (**token != '-' && !stopped)
			found(q, SEV_WARNING,
			      "XLA stops reading XLA_FLAGS at '%s', which has no dash.", *token);
		else if (has_prefix(*token, "--xla_tpu_"))
			found(q, stopped ? SEV_WARNING : SEV_ERROR,
			      "XLA_FLAGS has %s. That is a flag of libtpu and belongs in "
			      "LIBTPU_INIT_ARGS; XLA aborts on a flag that it does not know.",
			      str_until(*token, "="));
		stopped |= **token != '-';

		const char *flag = has_prefix(*token, "xla_") ? format("--%s", *token) : *token;

		if (*flag == '-')
			strings_add(has_prefix(flag, "--xla_tpu_") ? &moved : &kept, flag);
	}
	if (has_fired(q))
		set_or_unset(q, "XLA_FLAGS", kept);
	return moved;
}

/* libtpu splits at the space character alone, and knows no quoting. */
static bool judge_libtpu_args(struct inquiry *q, const char *value)
{
	struct strings tokens = str_words(value, " ");
	size_t before = q->finding->evidence.len;
	bool takes_value = false;

	foreach (token, tokens) {
		const char *flag = str_trim(*token);

		if (strpbrk(flag, BLANKS))
			found(q, SEV_ERROR,
			      "LIBTPU_INIT_ARGS has a tab or line break inside '%s', so libtpu "
			      "reads it as one flag.",
			      flag);
		else if (*flag && **token != '-' && !takes_value)
			found(q, SEV_WARNING,
			      "LIBTPU_INIT_ARGS has '%s', which libtpu will not take for a flag.",
			      *token);
		takes_value = **token == '-' && !contains(*token, "=");
	}
	return q->finding->evidence.len > before;
}

static void judge_flags(struct inquiry *q)
{
	const char *value = variable(q, "LIBTPU_INIT_ARGS");
	struct strings moved = judge_xla_flags(q), words = str_words(value, BLANKS "'\"\\"),
		       flags = { 0 };

	if (judge_libtpu_args(q, value) || moved.len) {
		foreach (word, words)
			strings_add(&flags,
			            has_prefix(*word, "xla_") ? format("--%s", *word) : *word);
		strings_extend(&flags, moved);
		set_or_unset(q, "LIBTPU_INIT_ARGS", flags);
	}
	if (has_fired(q))
		fix_summary(q, "Put each flag in its own variable, with dashes before it and "
		               "spaces between.");
}

static void advise_logged_flag(struct inquiry *q)
{
	const char *flag = log_value(q, "flag");

	if (has_prefix(flag, "--xla_tpu_"))
		fix_note(q,
		         "Move %s from XLA_FLAGS to LIBTPU_INIT_ARGS. It does not belong in "
		         "TF_XLA_FLAGS, whatever the message hints.",
		         flag);
	else if (flag && log_shows(q, "libtpu-unknown-flag"))
		fix_note(q,
		         "Remove %s from LIBTPU_INIT_ARGS. If you never set it, the framework did, "
		         "and the libtpu that was loaded is the wrong one.",
		         flag);
	else if (flag)
		fix_note(q, "Remove %s from XLA_FLAGS: this release does not have it.", flag);
}

static void advise_pjrt(struct inquiry *q)
{
	advise_unset(q, "XRT_TPU_CONFIG");
	advise_export(q, "PJRT_DEVICE", "TPU");
}

static void judge_xrt(struct inquiry *q)
{
	const char *config = variable(q, "XRT_TPU_CONFIG"), *version = version_of(q, "torch-xla");

	if (!*version)
		return;
	if (!is_empty(config) && release_meets(version, ">=2.1") && !contains(version, "xrt")) {
		found(q, SEV_WARNING, "XRT_TPU_CONFIG is set, and torch_xla %s ignores it.",
		      version);
		fix_summary(q, "Remove the setting. PJRT needs none.");
		advise_unset(q, "XRT_TPU_CONFIG");
	} else if (release_meets(version, "<2.1") && is_empty(variable(q, "PJRT_DEVICE"))) {
		if (is_empty(config) && release_meets(version, "<2"))
			found(q, SEV_WARNING,
			      "torch_xla %s needs XRT_TPU_CONFIG, which is not set.", version);
		else if (!is_empty(config) && !has_prefix(config, "localservice;0;"))
			found(q, SEV_WARNING,
			      "XRT_TPU_CONFIG=%s does not name this VM's own service.", config);
		if (!has_fired(q))
			return;
		fix_summary(
			q,
			"Point XRT at this VM, or better, move to a current torch_xla and PJRT.");
		advise_export(q, "XRT_TPU_CONFIG", "localservice;0;localhost:51011");
	}
}

static void advise_no_preload(struct inquiry *q)
{
	advise_unset(q, "LD_PRELOAD");
}

static void judge_preload(struct inquiry *q)
{
	struct strings missing = q->facts->environment.missing_preloads, kept = { 0 };
	struct strings named = str_words(variable(q, "LD_PRELOAD"), " :");

	if (!missing.len)
		return;
	found(q, SEV_WARNING,
	      "LD_PRELOAD names %s, which does not exist. Every program will print an ld.so error, "
	      "and then run.",
	      words_list(missing, "and"));
	foreach (name, named)
		if (!strings_contain(missing, *name))
			strings_add(&kept, *name);
	fix_summary(q, "Take it out of the variable.");
	set_or_unset(q, "LD_PRELOAD", kept);
}

static const struct rule rules[] = {
	{
		.id = "flag-invalid",
		.title = "a flag is malformed, unknown or in the wrong variable",
		.severity = SEV_ERROR,
		.about = "--xla_tpu_* flags belong in LIBTPU_INIT_ARGS and the others in "
			 "XLA_FLAGS. An unknown flag in either ends the process.",
		.needs = SECTION(ENVIRONMENT),
		.traits = LOCAL_TPU | VARIABLES,
		.follows = "tensorflow-conflict",
		.judge = judge_flags,
		.advice = "Correct the variable before the framework starts.",
		.advise = advise_logged_flag,
	},
	{
		.id = "xrt-obsolete",
		.title = "the settings are for XRT, a retired runtime",
		.severity = SEV_WARNING,
		.about = "torch_xla dropped XRT for PJRT in 2.1. XRT settings are since ignored, "
			 "and older releases fail without the right ones.",
		.needs = SECTION(PYTHON),
		.traits = LOCAL_TPU | VARIABLES,
		.judge = judge_xrt,
		.advice = "Move to torch_xla 2.1 or later, which uses PJRT and needs no XRT "
			  "settings.",
		.advise = advise_pjrt,
	},
	{
		.id = "preload-broken",
		.title = "LD_PRELOAD is getting in the way",
		.severity = SEV_WARNING,
		.about = "It names a missing file, which is only noisy, or a tcmalloc that clashes "
			 "with the framework's allocator, which crashes.",
		.needs = SECTION(ENVIRONMENT),
		.traits = LOCAL_TPU | VARIABLES,
		.judge = judge_preload,
		.advice = "Run the program without LD_PRELOAD.",
		.advise = advise_no_preload,
	},
};

RULE_GROUP(flag_rules, AREA_ENVIRONMENT, rules);

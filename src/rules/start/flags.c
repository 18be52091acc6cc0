/* Flags, retired settings and preloaded libraries. */
#include <string.h>

#include "finding/advice.h"
#include "model/stack.h"
#include "pep/version.h"
#include "rules/sources.h"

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

static void set_or_unset(const struct model *m, struct finding *f, const char *name,
                         struct strings flags)
{
	if (flags.len)
		advise_export(m, f, name, str_join(flags, " "));
	else
		advise_unset(m, f, name);
}

/* XLA itself defines the two that detect NaN and infinity. */
static bool is_libtpu_flag(const char *flag)
{
	return has_prefix(flag, "--xla_tpu_") && !has_prefix(flag, "--xla_tpu_detect_");
}

static void attach_value(struct strings *flags, const char *value)
{
	if (flags->len)
		flags->items[flags->len - 1] = format("%s=%s", flags->items[flags->len - 1], value);
}

/* Returns the flags that belong to libtpu. */
static struct strings check_xla_flags(const struct model *m, struct finding *f)
{
	const char *value = or_else(variable(m, "XLA_FLAGS"), "");
	struct strings tokens = xla_tokens(value), kept = { 0 }, moved = { 0 };
	bool stopped = false;

	if (tokens.len && tokens.items[0][0] != '-' && m->facts->environment.flags_file_exists)
		return moved;
	foreach (token, tokens) {
		if (**token != '-' && token == tokens.items)
			raise_finding(f, SEV_ERROR,
			              "XLA_FLAGS starts with '%s' and not a dash, so XLA takes it "
			              "for the "
			              "name of a file, and there is no such file.",
			              *token);
		else if (**token != '-' && !stopped)
			raise_finding(f, SEV_WARNING,
			              "XLA stops reading XLA_FLAGS at '%s', which has no dash.",
			              *token);
		else if (is_libtpu_flag(*token))
			raise_finding(
				f, stopped ? SEV_WARNING : SEV_ERROR,
				"XLA_FLAGS has %s. That is a flag of libtpu and belongs in "
				"LIBTPU_INIT_ARGS; XLA aborts on a flag that it does not know.",
				str_until(*token, "="));
		stopped |= **token != '-';

		const char *flag = has_prefix(*token, "xla_") ? format("--%s", *token) : *token;

		if (*flag == '-')
			strings_add(is_libtpu_flag(flag) ? &moved : &kept, flag);
		else if (token != tokens.items && *token[-1] == '-' && !contains(token[-1], "="))
			attach_value(is_libtpu_flag(token[-1]) ? &moved : &kept, flag);
		else
			fix_note(f, "'%s' is not a flag, so the command leaves it out.", flag);
	}
	if (is_raised(f))
		set_or_unset(m, f, "XLA_FLAGS", kept);
	return moved;
}

/* libtpu splits at the space character alone, and knows no quoting. */
static bool check_libtpu_args(struct finding *f, const char *value)
{
	struct strings tokens = str_words(value, " ");
	size_t before = f->evidence.len;
	bool takes_value = false;

	foreach (token, tokens) {
		const char *flag = str_trim(*token);

		if (strpbrk(flag, BLANKS))
			raise_finding(
				f, SEV_ERROR,
				"LIBTPU_INIT_ARGS has a tab or line break inside '%s', so libtpu "
				"reads it as one flag.",
				flag);
		else if (*flag && **token != '-' && !takes_value)
			raise_finding(f, SEV_WARNING,
			              "LIBTPU_INIT_ARGS has '%s', which libtpu will not recognise "
			              "as a flag.",
			              *token);
		takes_value = **token == '-' && !contains(*token, "=");
	}
	return f->evidence.len > before;
}

static void check_flags(const struct model *m, struct finding *f)
{
	const char *value = variable(m, "LIBTPU_INIT_ARGS");
	struct strings moved = check_xla_flags(m, f), words = str_words(value, BLANKS "'\"\\"),
		       flags = { 0 };

	if (check_libtpu_args(f, value) || moved.len) {
		foreach (word, words)
			strings_add(&flags,
			            has_prefix(*word, "xla_") ? format("--%s", *word) : *word);
		strings_extend(&flags, moved);
		set_or_unset(m, f, "LIBTPU_INIT_ARGS", flags);
	}
	if (is_raised(f))
		fix_summary(f, "Put each flag in its own variable, with dashes before it and "
		               "spaces between.");
}

static void advise_logged_flag(const struct model *m UNUSED, struct finding *f)
{
	const char *flag = log_value(f, "flag");

	if (has_prefix(flag, "--xla_tpu_"))
		fix_note(f,
		         "Move %s from XLA_FLAGS to LIBTPU_INIT_ARGS. It does not belong in "
		         "TF_XLA_FLAGS, whatever the message hints.",
		         flag);
	else if (flag && log_shows(f, "libtpu-unknown-flag"))
		fix_note(f,
		         "Remove %s from LIBTPU_INIT_ARGS. If you never set it, the framework did, "
		         "and the libtpu that was loaded is the wrong one.",
		         flag);
	else if (flag)
		fix_note(f, "Remove %s from XLA_FLAGS: this release does not have it.", flag);
}

static const struct message flag_invalid_messages[] = {
	{ "xla-unknown-flag", "Unknown flag in XLA_FLAGS: {flag}",
	  .source = XLA("xla/parse_flags_from_env.cc") SEEN_WITH_REAL_JAX,
	  .example = "F0102 parse_flags_from_env.cc:234] Unknown flag in XLA_FLAGS: "
	             "«--xla_nonsense=1»",
	  .near_miss = { "XLA_FLAGS", "MAKEFLAGS" } },
	{ "xla-unknown-flags", "Unknown flags in XLA_FLAGS: {flag}",
	  .source = XLA("xla/parse_flags_from_env.cc") JAX_ISSUE(15616),
	  .example = "F0102 parse_flags_from_env.cc:234] Unknown flags in XLA_FLAGS: «--xla_a» "
	             "--xla_b",
	  .near_miss = { "XLA_FLAGS", "MAKEFLAGS" } },
	{ "xla-flags-file", "to read flags for environment variable \"XLA_FLAGS\"",
	  .meaning = "XLA_FLAGS does not start with a dash, so XLA took it for a file name.",
	  .source = XLA("xla/parse_flags_from_env.cc") SEEN_WITH_REAL_JAX,
	  .example = "Could not open file \"xla_x=1\" to read flags for environment variable "
	             "\"XLA_FLAGS\".",
	  .near_miss = { "XLA_FLAGS", "MY_FLAGS" } },
	{ "xla-flag-value", "Couldn't interpret value {value} for flag {name}", NEEDS_TPU_CONTEXT,
	  .meaning = "The flag {name} cannot be {value}.",
	  .source = XLA("xla/tsl/util/command_line_flags.cc"),
	  .example = "E command_line_flags.cc:99] Couldn't interpret value «maybe» for flag "
	             "«xla_dump_hlo_as_text».",
	  .near_miss = { "for flag", "for column" } },
	{ "libtpu-unknown-flag", "ERROR: Unknown command line flag '{flag}'", OF_ANY_PROGRAM,
	  .unless = "parsing error",
	  .candidates = "flag-invalid tensorflow-conflict libtpu-mismatch",
	  .source = ISSUE("googlecolab/colabtools", 4628) TORCH_XLA_ISSUE(6990),
	  .example = "ERROR: Unknown command line flag '«xla_tpu_nonsense»'",
	  .near_miss = { "command line flag", "option" } },
	{ "retired-flag", "Accessing retired flag '{flag}'",
	  .fix = "Remove {flag} from LIBTPU_INIT_ARGS and XLA_FLAGS.",
	  .source = GITHUB("abseil/abseil-cpp", "absl/flags/reflection.cc"),
	  .example = "Accessing retired flag '«xla_old»'", .near_miss = { "Accessing", "other" } },
};

static const struct rule flag_invalid = {
	.id = "flag-invalid",
	.title = "a flag is malformed, unknown or in the wrong variable",
	.area = AREA_ENVIRONMENT,
	.severity = SEV_ERROR,
	.about = "--xla_tpu_* flags belong in LIBTPU_INIT_ARGS and the others in "
		 "XLA_FLAGS. An unknown flag in either ends the process.",
	.sign = "the flag is in LIBTPU_INIT_ARGS",
	.sources = XLA("xla/parse_flags_from_env.cc") LIBTPU_LOCK JAX_ISSUE(15616),
	.needs = SECTION(ENVIRONMENT),
	.traits = NEEDS_LOCAL_TPU | NEEDS_VARIABLES,
	.follows = "tensorflow-conflict",
	.check[ON_HOST] = check_flags,
	.advice = "Correct the variable before the framework starts.",
	.advise = advise_logged_flag,
	.messages = MESSAGES(flag_invalid_messages),
};

static void advise_pjrt(const struct model *m, struct finding *f)
{
	advise_unset(m, f, "XRT_TPU_CONFIG");
	advise_export(m, f, "PJRT_DEVICE", "TPU");
}

static void check_xrt(const struct model *m, struct finding *f)
{
	const char *config = variable(m, "XRT_TPU_CONFIG"), *version = version_of(m, "torch-xla");

	if (!*version)
		return;
	if (!is_empty(config) && release_meets(version, ">=2.1") && !contains(version, "xrt")) {
		raise_finding(f, SEV_WARNING, "XRT_TPU_CONFIG is set, and torch_xla %s ignores it.",
		              version);
		fix_summary(f, "Remove the setting. PJRT needs none.");
		advise_unset(m, f, "XRT_TPU_CONFIG");
	} else if (release_meets(version, "<2.1") && is_empty(variable(m, "PJRT_DEVICE"))) {
		if (is_empty(config) && release_meets(version, "<2"))
			raise_finding(f, SEV_WARNING,
			              "torch_xla %s needs XRT_TPU_CONFIG, which is not set.",
			              version);
		else if (!is_empty(config) && !has_prefix(config, "localservice;0;"))
			raise_finding(f, SEV_WARNING,
			              "XRT_TPU_CONFIG=%s does not name this VM's own service.",
			              config);
		if (!is_raised(f))
			return;
		fix_summary(
			f,
			"Point XRT at this VM, or better, move to a current torch_xla and PJRT.");
		advise_export(m, f, "XRT_TPU_CONFIG", "localservice;0;localhost:51011");
	}
}

static const struct message xrt_obsolete_messages[] = {
	{ "xrt-unset", "Missing XLA configuration", AS_ERROR | FROM_TORCH,
	  .candidates = "xrt-obsolete no-tpu",
	  .source = SOURCE("https://github.com/pytorch/xla/blob/v2.0.0/third_party/xla_client/"
	                   "computation_client.cc"),
	  .example = "computation_client.cc:280 : Missing XLA Configuration",
	  .near_miss = { "XLA Conf", "AWS Conf" } },
	{ "xrt-device-count", "num_tpu_devices_per_task()", AS_ERROR | FROM_TORCH,
	  .meaning = "This XRT release assumes other chips than the host has.",
	  .source = USERS_LOGS,
	  .example = "Check failed: parsed_device.id <= topology_proto->num_tpu_devices_per_task() "
	             "(7 vs. 4)",
	  .near_miss = { "num_tpu_devices_per_task", "num_tasks" } },
	{ "xrt-run-step", "method \"RunStep\" not implemented", AS_ERROR | FROM_TORCH,
	  .source = USERS_LOGS, .example = "UNIMPLEMENTED: method \"RunStep\" not implemented",
	  .near_miss = { "RunStep", "Predict" } },
};

static const struct rule xrt_obsolete = {
	.id = "xrt-obsolete",
	.title = "the settings are for XRT, a retired runtime",
	.area = AREA_ENVIRONMENT,
	.severity = SEV_WARNING,
	.about = "torch_xla dropped XRT for PJRT in 2.1. Newer releases ignore XRT settings, and "
		 "older releases fail without the right ones.",
	.sign = "torch_xla is older than 2.1",
	.sources = TORCH_XLA("torch_xla/runtime.py"),
	.needs = SECTION(PYTHON),
	.traits = NEEDS_LOCAL_TPU | NEEDS_VARIABLES,
	.check[ON_HOST] = check_xrt,
	.advice = "Move to torch_xla 2.1 or later, which uses PJRT and needs no XRT "
		  "settings.",
	.advise = advise_pjrt,
	.messages = MESSAGES(xrt_obsolete_messages),
};

static void advise_no_preload(const struct model *m, struct finding *f)
{
	advise_unset(m, f, "LD_PRELOAD");
}

static void check_preload(const struct model *m, struct finding *f)
{
	struct strings missing = m->facts->environment.missing_preloads, kept = { 0 };
	struct strings named = str_words(variable(m, "LD_PRELOAD"), " :");

	if (!missing.len)
		return;
	raise_finding(f, SEV_WARNING,
	              "LD_PRELOAD names %s, which does not exist. Every program will print an "
	              "ld.so error, "
	              "and then run.",
	              words_list(missing, "and"));
	foreach (name, named)
		if (!strings_contain(missing, *name))
			strings_add(&kept, *name);
	fix_summary(f, "Take it out of the variable.");
	set_or_unset(m, f, "LD_PRELOAD", kept);
}

static const struct message preload_broken_messages[] = {
	{ "preload-absent", "ld.so: object '{object}' from LD_PRELOAD cannot be preloaded",
	  .meaning = "{object} is missing. Programs run on without it.",
	  .source = TORCH_XLA_ISSUE(3669),
	  .example = "ERROR: ld.so: object '«/usr/lib/libtcmalloc.so.4»' from LD_PRELOAD cannot be "
	             "preloaded: ignored.",
	  .near_miss = { "LD_PRELOAD", "LD_AUDIT" } },
	{ "invalid-free", "Attempt to free invalid pointer", AS_ERROR | NOT_IN_OTHER_PACKAGES,
	  .meaning = "tcmalloc, which TPU VMs used to preload, clashes with the framework's "
	             "allocator.",
	  .source = GITHUB("gperftools/gperftools", "src/tcmalloc.cc")
	          GITHUB("ayaka14732/tpu-starter", "README.md"),
	  .example = "src/tcmalloc.cc:333] Attempt to free invalid pointer 0x7ff0",
	  .near_miss = { "invalid pointer", "the cache" } },
};

static const struct rule preload_broken = {
	.id = "preload-broken",
	.title = "LD_PRELOAD is getting in the way",
	.area = AREA_ENVIRONMENT,
	.severity = SEV_WARNING,
	.about = "It names a missing file, which is only noisy, or a tcmalloc that clashes "
		 "with the framework's allocator, which crashes.",
	.sign = "LD_PRELOAD is set",
	.sources = TORCH_XLA_ISSUE(3669),
	.needs = SECTION(ENVIRONMENT),
	.traits = NEEDS_LOCAL_TPU | NEEDS_VARIABLES,
	.check[ON_HOST] = check_preload,
	.advice = "Run the program without LD_PRELOAD.",
	.advise = advise_no_preload,
	.messages = MESSAGES(preload_broken_messages),
};

const struct rule *const flag_rules[] = { &flag_invalid, &xrt_obsolete, &preload_broken, NULL };

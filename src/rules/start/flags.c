/* Checks the flags of XLA and libtpu, the retired XRT settings, and LD_PRELOAD. */
#include "finding/advice.h"
#include "knowledge.h"
#include "model/releases.h"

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

static bool is_libtpu_flag(const char *flag)
{
	foreach (family, WORDS_LIBTPU_FLAGS)
		if (has_prefix(flag, *family))
			return !strings_contain(WORDS_XLA_FLAGS_FOR_TPUS, str_until(flag, "="));
	return false;
}

static const char *with_dashes(const char *word)
{
	return has_prefix(word, "xla_") ? format("--%s", word) : word;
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
			              "for the name of a file, and there is no such file.",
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

		const char *flag = with_dashes(*token);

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

void check_flags(const struct model *m, struct finding *f)
{
	const char *value = variable(m, "LIBTPU_INIT_ARGS");
	struct strings moved = check_xla_flags(m, f), words = str_words(value, BLANKS "'\"\\"),
		       flags = { 0 };

	if (check_libtpu_args(f, value) || moved.len) {
		foreach (word, words)
			strings_add(&flags, with_dashes(*word));
		strings_extend(&flags, moved);
		set_or_unset(m, f, "LIBTPU_INIT_ARGS", flags);
	}
	fix_summary(f, "Put each flag in the variable that it belongs in, start it with "
	               "dashes, and separate flags with spaces.");
}

/* XLA lists all that it does not know on one line, and the pattern captures only the first. */
static struct strings unknown_xla_flags(const struct finding *f)
{
	struct strings flags = { 0 };

	foreach (c, f->citations) {
		const char *first = hit_value(c->hit, "flag"),
			   *list = strstr(c->hit->text, "in XLA_FLAGS:");
		struct strings words = str_words(list, BLANKS);

		/* Without the list, the message was wrapped. */
		if (first && !list && !streq(c->message->id, MESSAGE_RETIRED_FLAG))
			strings_add_once(&flags, first);
		foreach (word, words)
			if (has_prefix(*word, "--") && !has_suffix(*word, "..."))
				strings_add_once(&flags, *word);
	}
	return flags;
}

void advise_logged_flag(const struct model *m UNUSED, struct finding *f)
{
	struct strings flags = unknown_xla_flags(f), moved = { 0 }, removed = { 0 };

	if (log_shows(f, MESSAGE_LIBTPU_UNKNOWN_FLAG)) {
		fix_note(f,
		         "Remove %s from LIBTPU_INIT_ARGS. If you never set it, the framework did, "
		         "and the libtpu that was loaded is the wrong one.",
		         or_else(log_value(f, "flag"), "that flag"));
		return;
	}
	foreach (flag, flags)
		strings_add(is_libtpu_flag(*flag) ? &moved : &removed, *flag);
	if (moved.len)
		fix_note(f,
		         "Move %s from XLA_FLAGS to LIBTPU_INIT_ARGS. No flag of libtpu belongs in "
		         "TF_XLA_FLAGS, whatever the message hints.",
		         words_list(moved, "and"));
	if (removed.len)
		fix_note(f, "Remove %s from XLA_FLAGS: this release does not have %s.",
		         words_list(removed, "and"), removed.len == 1 ? "it" : "them");
	if (flags.len && log_mentions(f, "..."))
		fix_note(f, "The line is cut short here. `tpudoctor check` judges every flag.");
}

void advise_pjrt(const struct model *m, struct finding *f)
{
	advise_unset(m, f, "XRT_TPU_CONFIG");
	advise_export(m, f, "PJRT_DEVICE", "TPU");
}

void check_xrt(const struct model *m, struct finding *f)
{
	const char *config = variable(m, "XRT_TPU_CONFIG"), *version = version_of(m, "torch-xla");

	if (!*version)
		return;
	if (!is_empty(config) && !behaves(m, TORCH_XLA_HAS_XRT) && !contains(version, "xrt")) {
		raise_finding(f, SEV_WARNING, "XRT_TPU_CONFIG is set, and torch_xla %s ignores it.",
		              version);
		fix_summary(f, "Remove the setting. PJRT needs none.");
		advise_unset(m, f, "XRT_TPU_CONFIG");
	} else if (behaves(m, TORCH_XLA_HAS_XRT) && is_empty(variable(m, "PJRT_DEVICE"))) {
		if (is_empty(config) && behaves(m, TORCH_XLA_NEEDS_XRT_CONFIG))
			raise_finding(f, SEV_WARNING,
			              "torch_xla %s needs XRT_TPU_CONFIG, which is not set.",
			              version);
		else if (!is_empty(config) && !has_prefix(config, "localservice;0;"))
			raise_finding(f, SEV_WARNING,
			              "XRT_TPU_CONFIG=%s does not name this VM's own service.",
			              config);
		fix_summary(
			f,
			"Point XRT at this VM, or better, move to a current torch_xla and PJRT.");
		advise_export(m, f, "XRT_TPU_CONFIG", "localservice;0;localhost:51011");
	}
}

void advise_no_preload(const struct model *m, struct finding *f)
{
	advise_unset(m, f, "LD_PRELOAD");
}

void check_preload(const struct model *m, struct finding *f)
{
	struct strings missing = m->facts->environment.missing_preloads, kept = { 0 };
	struct strings named = str_words(variable(m, "LD_PRELOAD"), " :");

	if (!missing.len)
		return;
	raise_finding(f, SEV_WARNING,
	              "LD_PRELOAD names %s, which %s not exist. Every program will print an "
	              "ld.so error, and then run.",
	              words_list(missing, "and"), missing.len == 1 ? "does" : "do");
	foreach (name, named)
		if (!strings_contain(missing, *name))
			strings_add(&kept, *name);
	fix_summary(f, "Remove what is missing from LD_PRELOAD.");
	set_or_unset(m, f, "LD_PRELOAD", kept);
}

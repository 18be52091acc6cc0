/* Replaces every word that is not known to be public with a stand-in, for redaction. */
#include <ctype.h>
#include <string.h>

#include "base/scrub.h"
#include "knowledge.h"

#define WORD_CHARS ALNUM "-_.+"
#define PATH_ENDS BLANKS "'\"`,;)]>"

enum { NAME_MIN = 3, PORT_DIGITS = 4, OPTION_MAX = 80, QUOTED_PATH_MAX = 4096 };

static size_t span_of(const char *text, const char *chars)
{
	size_t len = 0;

	while (char_in(text[len], chars) || (unsigned char)text[len] >= 0x80)
		len++;
	return len;
}

static bool is_runtime_flag(const char *word)
{
	const char *name = word + strspn(word, "-");
	const char *first = str_until(name, "_");

	return made_of(name, LOWER DIGITS "_") && strchr(name, '_') &&
	       (word_in(first, "xla noxla") ||
	        (name > word + 1 && strings_contain(WORDS_FLAG_FAMILIES, first)));
}

static const char *stand_in_of(const struct aliases *aliases, const char *word)
{
	return table_find(&aliases->stand_ins, word, strlen(word));
}

static const char *word_or_stand_in(struct aliases *aliases, const char *word,
                                    const struct table *vocabulary)
{
	const char *dot = strrchr(word, '.'),
		   *ending = strings_contain(WORDS_KEPT_ENDINGS, dot) ? dot : "";
	size_t lead = strspn(word, "-.");
	const char *stem = str_slice(word + lead, strlen(word + lead) > strlen(ending)
	                                                  ? strlen(word + lead) - strlen(ending)
	                                                  : 0);

	if (is_runtime_flag(word) || !*stem ||
	    (is_harmless(word, vocabulary) && !stand_in_of(aliases, stem)))
		return word;
	return format("%.*s%s%s", (int)lead, word, alias_for(aliases, ALIAS_NAME, stem), ending);
}

/* Keeps the punctuation and the harmless words, and replaces the rest. */
static const char *only_harmless(struct aliases *aliases, const char *text,
                                 const struct table *vocabulary)
{
	struct buf out = { 0 };

	for (const char *at = text; *at;) {
		enum alias_kind kind;
		size_t address = address_length(at, &kind),
		       len = address ? address : span_of(at, WORD_CHARS);

		if (address)
			buf_add(&out, alias_for(aliases, kind, str_slice(at, len)));
		else if (len)
			buf_add(&out, word_or_stand_in(aliases, str_slice(at, len), vocabulary));
		else
			buf_add_char(&out, *at);
		at += len ? len : 1;
	}
	return buf_text(&out);
}

/* Returns an option with any attached value shown as "...", or "" if it is not an option. */
static const char *option_name(const char *argument)
{
	size_t len = strspn(argument, LOWER DIGITS "-_.");

	if (has_prefix(argument, "--") && len < OPTION_MAX &&
	    (!argument[len] || argument[len] == '='))
		return format("%.*s%s", (int)len, argument, argument[len] ? "=..." : "");
	return *argument == '-' && isalpha((unsigned char)argument[1])
	               ? format("%.2s%s", argument, argument[2] ? "..." : "")
	               : "";
}

/* The rules tell a notebook or a server by these words, so they stay where a name hides them. */
static const char *telling_name(struct aliases *aliases, const char *base, const char *otherwise)
{
	static const char *const telling[] = { "ipykernel", "grpc_tpu_worker", "vllm", "enginecore",
		                               "serve" };

	foreach_array (word, telling) {
		if (!strcasestr(base, *word))
			continue;

		const char *shown = only_harmless(aliases, base, NULL);

		return strcasestr(shown, *word) ? shown : format("...%s...", *word);
	}
	return otherwise ? otherwise : only_harmless(aliases, base, NULL);
}

static const char *command_outline(struct aliases *aliases, const char *line)
{
	struct strings shown = { 0 };

	for (const char *at = line + strspn(line, " "); *at; at += strspn(at, " ")) {
		/* The probe puts quotes around an argument with blanks. Release 0.1.0 put them
		 * behind "=". */
		size_t len = strcspn(at, " \"");

		len += at[len] == '"' ? 1 + strcspn(at + len + 1, "\"") : 0;
		len += strcspn(at + len, " ");

		const char *argument = str_slice(at, len), *base = path_base(argument),
			   *word = option_name(argument);

		if (!shown.len || !*word)
			word = telling_name(aliases, base, shown.len ? "..." : NULL);
		if (!shown.len || !streq(word, "...") || !streq(shown.items[shown.len - 1], word))
			strings_add(&shown, word);
		at += len;
	}
	return str_join(shown, " ");
}

/* Returns where the public part of a path begins, or its end. A line number may follow the path. */
static const char *public_part(const struct aliases *aliases, const char *path, bool has_line)
{
	const char *base = path_base(path), *ending = strrchr(base, '.');
	bool is_native = strings_contain(WORDS_NATIVE_ENDINGS, ending);

	foreach (place, WORDS_PUBLIC_PLACES)
		if (contains(path, *place))
			return strstr(path, *place);
	for (const char *at = path; is_native && at < base; at = strchr(at, '/') + 1)
		foreach (root, WORDS_SOURCE_ROOTS)
			if (has_prefix(at, *root))
				return at;
	if (has_line && (is_native || streq(ending, ".py")) &&
	    !stand_in_of(aliases, str_slice(base, (size_t)(ending - base))))
		return base;
	return path + strlen(path);
}

static const char *scrub_path(struct aliases *aliases, const char *path, bool has_line)
{
	const char *public = public_part(aliases, path, has_line);

	return format("%s%s",
	              only_harmless(aliases, str_slice(path, (size_t)(public - path)),
	                            &aliases->vocabulary),
	              public);
}

/* `rest` is what follows the word in its line. */
static bool is_host(const char *word, const char *rest)
{
	const char *label = strrchr(word, '.');

	if (has_prefix(word, "t1v-n-"))
		return true;
	return label && *rest != '(' && !has_prefix(word, "self.") &&
	       !has_prefix(word, "jax.lax.") && !word_in(word, "np.int numpy.int jnp.int") &&
	       (strings_contain(WORDS_DOMAINS, label + 1) ||
	        (strlen(label) == 3 && made_of(label + 1, LOWER) &&
	         !strings_contain(WORDS_SHORT_ENDINGS, label + 1)));
}

/* Whether the word is a call, a class, a release, an option or a shared library. */
static bool is_code(const char *word, const char *rest)
{
	const char *last = strrchr(word, '.'), *first = str_until(word, ".-");
	bool is_version = isdigit((unsigned char)word[*word == 'v']) && strchr(word, '.');

	if (*word == '-' || *word == '%' || is_version || has_prefix(rest, "==") ||
	    (has_prefix(word, "lib") && contains(word, ".so")))
		return true;
	return last && (strings_contain(WORDS_MODULES, first) ||
	                (!strchr(word, '-') && (*rest == '(' || isupper((unsigned char)last[1]))));
}

/* Replaces a word, or the parts of an identifier, that a fact or a path has shown to be a name. */
static const char *without_known_names(struct aliases *aliases, const char *word)
{
	struct buf out = { 0 };

	for (const char *at = word; *at;) {
		size_t len = at == word && stand_in_of(aliases, word) ? strlen(word)
		                                                      : span_of(at, ALNUM);
		const char *part = str_slice(at, len ? len : 1),
			   *stand_in = len >= NAME_MIN ? stand_in_of(aliases, part) : NULL;

		/* A folder may be called "failed", but that word must stay in other text. */
		if (has_prefix(stand_in, "name") && is_harmless(part, &aliases->vocabulary))
			stand_in = NULL;
		buf_add(&out, or_else(stand_in, part));
		at += strlen(part);
	}
	return buf_text(&out);
}

/* Keeps a dotted name such as jax.a.b, and also its tail, which a message can capture alone. */
static const char *keep_code(struct aliases *aliases, const char *token)
{
	const char *tail = or_else(after_prefix(token, "jax."), after_prefix(token, "torch_xla."));

	if (contains(tail, "."))
		table_put(&aliases->stand_ins, tail, tail);
	return token;
}

static const char *scrub_token(struct aliases *aliases, const char *token, const char *rest)
{
	bool has_line = *rest == ':' && isdigit((unsigned char)rest[1]);
	const char *ending = strrchr(token, '.');

	if (strpbrk(token, "/\\") || strings_contain(WORDS_NATIVE_ENDINGS, ending) ||
	    streq(ending, ".py"))
		return scrub_path(aliases, token, has_line);
	if (*rest == '@' &&
	    (isalpha((unsigned char)rest[1]) || address_length(rest + 1, &(enum alias_kind){ 0 })))
		return alias_for(aliases, ALIAS_USER, token);
	if (has_line && strspn(rest + 1, DIGITS) >= PORT_DIGITS &&
	    !is_harmless(token, &aliases->vocabulary))
		return alias_for(aliases, ALIAS_HOST, token);
	if (strchr(token, '.') && stand_in_of(aliases, token))
		return stand_in_of(aliases, token);
	if (is_host(token, rest))
		return alias_for(aliases, ALIAS_HOST, token);
	if (is_code(token, rest))
		return keep_code(aliases, token);
	if (strpbrk(token, ".-") && strpbrk(token, LOWER UPPER))
		return word_or_stand_in(aliases, token, &aliases->vocabulary);
	return without_known_names(aliases, token);
}

/* A URL lasts up to a blank, and a path in quotes up to the closing one. */
static size_t token_length(const char *text, const char *at)
{
	size_t len = span_of(at, WORD_CHARS "/\\~%");
	const char *close = at > text && char_in(at[-1], "'\"") && memchr(at, '/', len)
	                            ? memchr(at, at[-1], strnlen(at, QUOTED_PATH_MAX))
	                            : NULL;

	if (close && *at == '/')
		return (size_t)(close - at);
	len = has_prefix(at + len, "://") ? len + strcspn(at + len, PATH_ENDS) : len;
	while (len > 1 && char_in(at[len - 1], ".-"))
		len--;
	return len;
}

static const char *scrub_quoted(struct aliases *aliases, const char *text)
{
	struct buf out = { 0 };

	for (const char *at = text; *at;) {
		enum alias_kind kind;
		/* Four numbers behind "==" are a version. */
		size_t address = at - text > 1 && at[-1] == '=' && char_in(at[-2], "=<>~")
		                         ? 0
		                         : address_length(at, &kind);
		size_t len = address ? address : token_length(text, at);
		const char *token = str_slice(at, len ? len : 1);

		buf_add(&out, address ? alias_for(aliases, kind, token)
		              : len   ? scrub_token(aliases, token, at + len)
		                      : token);
		at += strlen(token);
	}
	return buf_text(&out);
}

const char *scrub_names(struct aliases *aliases, const char *text, enum text_kind kind)
{
	const char *url = strstr(text, "://");

	if (kind == TEXT_FIXED)
		return url ? format("%.*s%s", (int)(url - text), text,
		                    only_harmless(aliases, url, NULL))
		           : text;
	if (kind == TEXT_COMMAND)
		return command_outline(aliases, text);
	return kind == TEXT_QUOTED ? scrub_quoted(aliases, text)
	                           : only_harmless(aliases, text, NULL);
}

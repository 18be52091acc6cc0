/* Finds secrets by their context, such as the value after "password=", however they look. */
#include "base/secrets.h"

#include <ctype.h>
#include <string.h>

#include "knowledge.h"

#define NAME_CHARS ALNUM "_-."
#define QUOTES "'\"`"

enum { NAME_MAX_LEN = 100, LOGIN_MAX = 512, WORD_MAX = 12 };

/* These options of these programs take a password, although their names do not say so. */
static const struct program {
	const char *word, *options;
} programs[] = {
	{ "curl", "-u --user -U --proxy-user -b -E" },
	{ "sshpass", "-p" },
	{ "login", "-p" },
	{ "mysql", "-p" },
	{ "mysqldump", "-p" },
	{ "mongosh", "-p" },
	{ "redis-cli", "-a" },
	{ "unzip", "-P" },
	{ "zip", "-P" },
	{ "7z", "-p" },
	{ "twine", "-p" },
	{ "openssl", "-k -K -passin -passout" },
};

void mark_secret(struct marks *marks, const char *start, size_t len)
{
	if (len && !marks->secret)
		marks->secret = pool_alloc(strlen(marks->text));
	for (const char *at = start; at < start + len; at++)
		marks->secret[at - marks->text] = *at != '\n';
}

static bool ends_in(const char *part, const char *ending)
{
	return has_suffix(part, ending) || has_suffix(part, format("%ss", ending));
}

static struct strings name_parts(const char *name)
{
	struct buf spaced = { 0 };

	for (const char *at = name; *at; at++) {
		if (at > name && isupper((unsigned char)*at) && islower((unsigned char)at[-1]))
			buf_add_char(&spaced, '_');
		buf_add_char(&spaced, *at);
	}
	return str_words(str_lower(buf_text(&spaced)), "_-.");
}

bool names_secret(const char *name)
{
	struct strings parts = name_parts(name);

	while (parts.len > 1 && (strings_contain(WORDS_NEUTRAL_PARTS, parts.items[parts.len - 1]) ||
	                         made_of(parts.items[parts.len - 1], DIGITS)))
		parts.len--;
	if (!parts.len || strings_contain(WORDS_POINTING_PARTS, parts.items[parts.len - 1]))
		return false;
	foreach (part, parts)
		foreach (ending, WORDS_TELLING_ANYWHERE)
			if (ends_in(*part, *ending))
				return true;
	foreach (pair, WORDS_TELLING_PAIRS)
		if (contains(format("_%s_", str_join(parts, "_")), format("_%s_", *pair)))
			return true;

	const char *last = parts.items[parts.len - 1];

	/* "tokens: 512" and "keys: [...]" are everyday words in a training log. */
	if (parts.len > 1 ? strings_contain(WORDS_MODEL_PARTS, parts.items[parts.len - 2])
	                  : word_in(name, "tokens keys"))
		return false;
	foreach (ending, WORDS_TELLING_LAST)
		if (ends_in(last, *ending))
			return true;
	return strings_contain(WORDS_TELLING_LAST_WHOLE, last);
}

static size_t quoted_length(const char *text, char quote)
{
	size_t len = 0;

	while (text[len] && text[len] != quote)
		len += text[len] == '\\' && text[len + 1] ? 2 : 1;
	return len;
}

/* Returns the length of a list or an object, with all that is nested in it. */
static size_t bracketed_length(const char *text)
{
	size_t len = 0;
	int depth = 0;

	do {
		if (char_in(text[len], QUOTES))
			len += 1 + quoted_length(text + len + 1, text[len]);
		else
			depth += char_in(text[len], "[{(") ? 1 : char_in(text[len], "]})") ? -1 : 0;
		len += text[len] != '\0';
	} while (depth && text[len]);
	return len;
}

/* Marks the value at `text` and returns its end. An unquoted value ends at one of `stops`. */
static const char *mark_value(struct marks *marks, const char *text, const char *stops)
{
	size_t lead = char_in(*text, "bfr") && char_in(text[1], QUOTES), len;

	lead += strspn(text + lead, "\\");
	if (char_in(text[lead], QUOTES)) {
		char quote[] = { '\\', text[lead], '\0' };
		bool escaped = lead && text[lead - 1] == '\\';

		text += lead + (text[lead + 1] == quote[1] && text[lead + 2] == quote[1] ? 3 : 1);
		len = !escaped              ? quoted_length(text, quote[1])
		      : strstr(text, quote) ? (size_t)(strstr(text, quote) - text)
		                            : strlen(text);
		/* A quote that is never closed must not take the rest of a traceback with it. */
		len = text[len] ? len : strcspn(text, "\n");
	} else if (char_in(*text, "[{(")) {
		len = bracketed_length(text);
		len = text[len] || char_in(text[len - 1], "]})") ? len : strcspn(text, "\n");
	} else {
		len = strcspn(text, stops);
		len = word_in(str_lower(str_slice(text, len)), "true false none null") ? 0 : len;
	}
	mark_secret(marks, text, len);
	return text + len;
}

/* In a sentence, only a word with a digit or a capital within it can be the secret itself. */
static bool is_odd_word(const char *text)
{
	const char *word = str_slice(text, strnlen(text, NAME_MAX_LEN));

	word = str_until(word + char_in(*word, QUOTES), BLANKS QUOTES);
	return isalnum((unsigned char)*word) && strlen(word) > 3 &&
	       strpbrk(word + 1, DIGITS UPPER "!#$%") && !made_of(word, UPPER "_.,");
}

/* Returns where the value behind a name would start, or NULL if none follows. */
static const char *value_behind(const char *name, const char *rest)
{
	const char *at = rest + strspn(rest, QUOTES "\\]"), *next;

	if (has_prefix(rest, ": str = ") || strncasecmp(rest, "%3d", 3) == 0)
		return rest + (*rest == ':' ? strlen(": str = ") : 3);
	at += strspn(at, " \t");
	/* YAML can put a value on the next line, and Kubernetes puts it behind a key of its own. */
	if (*at == ':' && has_prefix(next = at + 1 + strspn(at + 1, " |>-"), "\n ") &&
	    !strings_contain(WORDS_EVERYDAY_NAMES, name))
		return next + strspn(next, "\n ");
	if (char_in(*at, "=:") && at[1] != at[0])
		return at + 1 + strspn(at + 1, " \t=>");
	if ((next = after_prefix(at + strspn(at, BLANKS QUOTES ",\\"), "value")) &&
	    char_in(*(next += strspn(next, QUOTES "\\")), ":="))
		return next + 1 + strspn(next + 1, " ");
	/* This is setenv("TOKEN", "x") or ["--token", "x"]. */
	if (char_in(*rest, QUOTES "\\") && *at == ',' &&
	    char_in(*(next = at + 1 + strspn(at + 1, " ")), QUOTES "\\"))
		return *name == '-' || !strpbrk(name, LOWER) || is_odd_word(next) ? next : NULL;
	if (*rest != ' ')
		return NULL;
	if (*name == '-')
		return *at == '-' ? NULL : at;
	at = or_else(after_prefix(at, "is "), at);
	return (strchr(name, '_') || !strcasestr("token key auth signature", name)) &&
	                       is_odd_word(at)
	               ? at
	               : NULL;
}

/* Recognises `key = split(key)`, `key: (8, 32)`, `key=k_proj` and "Invalid token: expected". */
static bool is_code_or_prose(const char *name, const char *value, const char *rest)
{
	size_t identifier = isalpha((unsigned char)*value) ? strspn(value, ALNUM "_.") : 0,
	       word = strspn(value, LOWER "_");
	bool is_sentence = *rest == ':' && word && word < WORD_MAX && value[word] == ' ' &&
	                   islower((unsigned char)value[word + 1]);

	if (strcasecmp(name, "authorization") == 0)
		return is_sentence && !word_in(str_slice(value, word), "bearer basic token");
	if (!strings_contain(WORDS_EVERYDAY_NAMES, name))
		return false;
	return is_sentence || (identifier && char_in(value[identifier], "([")) ||
	       has_prefix(value, "<|") ||
	       (*value == '(' && char_in(value[1 + strspn(value + 1, DIGITS ", ")], ")")) ||
	       (streq(name, "key") && word == identifier && word < WORD_MAX &&
	        memchr(value, '_', word) && !char_in(value[word], "-+/"));
}

/* The value of a header such as "Authorization: Bearer x" has two words, and a cookie has any. */
static const char *mark_named_value(struct marks *marks, const char *name, const char *value,
                                    char before)
{
	const char *scheme = str_lower(str_slice(value, strspn(value, LOWER UPPER))),
		   *rest = value + strlen(scheme);

	if (*rest == ' ' && *scheme &&
	    (strcasestr(name, "authorization") || word_in(scheme, "bearer basic token")))
		return mark_value(marks, rest + 1, BLANKS QUOTES);
	/* A password can be several words, which then last up to the end of the line. */
	if (strcasestr(name, "pass") && !strcasestr(name, "pass_") && *rest == ' ' && *scheme &&
	    !word_in(scheme, "true false none null") &&
	    strspn(value, ALNUM " ") == strcspn(value, "\r\n"))
		return mark_value(marks, value, "\n");
	return mark_value(marks, value,
	                  strcasecmp(name, "cookie") == 0 ? QUOTES "\n"
	                  : char_in(before, "?&")         ? BLANKS QUOTES "&"
	                                                  : BLANKS QUOTES);
}

/* The strings in login("ann", "x") and HTTPBasicAuth("ann", "x") are a user's and a password. */
static const char *mark_quoted_arguments(struct marks *marks, const char *at)
{
	while (*at && !char_in(*at, ")\n")) {
		at = char_in(*at, QUOTES) ? mark_value(marks, at, "") : at;
		at += *at != '\0';
	}
	return at;
}

/* Accepts a login such as "ann:x", but not docker's "1000:1000". */
static bool is_login(const char *text)
{
	size_t user = strspn(text, NAME_CHARS "@");

	return isalpha((unsigned char)*text) && text[user] == ':' &&
	       !char_in(text[user + 1], BLANKS "/");
}

static const char *mark_password_option(struct marks *marks, const struct program *program,
                                        const char *word, const char *rest)
{
	const char *value = rest + strspn(rest, QUOTES "\\"), *start = rest - strlen(word);

	value += strspn(value, ", =");
	value = *rest == ' ' ? rest + strspn(rest, " ") : value;
	if (word_in(word, program->options))
		return *value == '-' || value == rest ? rest
		                                      : mark_value(marks, value, BLANKS QUOTES);
	/* A short option's value can be glued to it. */
	return word_in(str_slice(word, strnlen(word, 2)), program->options)
	               ? mark_value(marks, start + 2, BLANKS QUOTES)
	               : rest;
}

/* Looks at the word that starts at `at`, and returns where to go on. */
static const char *mark_behind_word(struct marks *marks, const char *at,
                                    const struct program **program)
{
	size_t len = strspn(at, NAME_CHARS);
	const char *rest = at + len, *value;
	char before = (char)(at > marks->text ? at[-1] : ' '), word[NAME_MAX_LEN];

	if (!*rest && *at != '-')
		return rest;
	/* Keep the end of an overlong name, since its last part decides. */
	*(char *)mempcpy(word, len < sizeof(word) ? at : rest - (sizeof(word) - 1),
	                 len < sizeof(word) ? len : sizeof(word) - 1) = '\0';
	foreach_array (row, programs)
		*program = *word == *row->word && streq(word, row->word) ? row : *program;
	if (word_in(word, "-u --user") && is_login(rest + strspn(rest, QUOTES "\\, =")))
		return mark_password_option(marks, &programs[0], word, rest);
	if (*word == '-' && *program &&
	    (value = mark_password_option(marks, *program, word, rest)) != rest)
		return value > rest ? value : rest;
	if (*rest == '(' && (has_suffix(word, "login") || has_suffix(word, "Auth") ||
	                     has_suffix(word, "Credentials")))
		return mark_quoted_arguments(marks, rest);
	if (*rest == ' ' &&
	    (streq(word, "Bearer") || (streq(word, "Basic") && is_odd_word(rest + 1))))
		return mark_value(marks, rest + 1, BLANKS QUOTES);
	/* What follows "/etc/passwd:" is a message, and no value. */
	value = before == '/' && *rest != '=' ? NULL : value_behind(word, rest);
	/* JAX's coordinator stores its values under keys such as cpu:local_topology/cpu/1. */
	if (value && streq(word, "key") && *rest == ':' && value[strspn(value, LOWER "_:")] == '/')
		return rest;
	if (before == '<' && *rest == '>' && names_secret(word) && rest[1 + strcspn(rest + 1, "<")])
		return mark_value(marks, rest + 1, "<");
	/* "HLO pass" is a step of XLA's compiler, not a password. */
	if (streq(word, "pass") && at - marks->text >= 4 && strncasecmp(at - 4, "hlo ", 4) == 0)
		return rest;
	return value && names_secret(word) && !is_code_or_prose(word, value, rest)
	               ? mark_named_value(marks, word, value, before)
	               : rest;
}

/* Marks the "user:password" before an `@`. Passwords are often left unescaped, slashes and all. */
static void mark_login(struct marks *marks, const char *sign)
{
	const char *start = sign;

	while (start > marks->text && sign - start < LOGIN_MAX &&
	       !char_in(start[-1], BLANKS "'\"") &&
	       !(start - marks->text >= 3 && has_prefix(start - 3, "://")))
		start--;

	bool in_url = start > marks->text && start[-1] == '/';
	const char *colon = memchr(start, ':', (size_t)(sign - start)),
		   *slash = memchr(start, '/', (size_t)(sign - start));
	bool has_password =
		colon &&
		(!slash || (colon < slash && colon + 1 + strspn(colon + 1, DIGITS) != slash));

	if (has_prefix(sign, "@sha256:") || !(has_password || (in_url && !slash)))
		return;
	for (const char *at = start; !in_url && at < colon; at++)
		start = char_in(*at, NAME_CHARS) ? start : at + 1;
	mark_secret(marks, start, (size_t)(sign - start));
}

/* Marks a URL's whole query, because a signature can have any parameter name. */
static const char *mark_query(struct marks *marks, const char *mark)
{
	size_t name = strspn(mark + 1, NAME_CHARS "%"), len = name;

	if (name && mark[1 + name] == '=' && mark > marks->text && !char_in(mark[-1], BLANKS "(")) {
		len = strcspn(mark + 1, BLANKS QUOTES "<>)");
		mark_secret(marks, mark + 1, len);
	}
	return mark + 1 + len;
}

/* Marks a PEM private key (RFC 7468). If its END line is missing, it ends with its base64. */
static const char *mark_armoured(struct marks *marks, const char *begin)
{
	const char *label = str_until(str_slice(begin, strnlen(begin, NAME_MAX_LEN)), "-");
	const char *body = begin + strlen(label) + strspn(begin + strlen(label), "-");
	const char *dashes = strstr(body, "-----");
	size_t len = has_prefix(dashes, "-----END") ? (size_t)(dashes - body)
	                                            : strspn(body, ALNUM "+/=\\\r\n*");

	if (!contains(label, "PRIVATE"))
		return body;
	mark_secret(marks, body, len);
	return body + len;
}

void mark_by_context(struct marks *marks)
{
	const struct program *program = NULL;

	for (const char *at = marks->text; (at = strchr(at, '@')); at++)
		mark_login(marks, at);
	for (const char *at = marks->text; (at = strstr(at, "-----BEGIN "));)
		at = mark_armoured(marks, at + strlen("-----BEGIN "));
	for (const char *at = marks->text; *at;) {
		program = char_in(*at, "\n|;") ? NULL : program;
		at = *at == '?'                 ? mark_query(marks, at)
		     : char_in(*at, NAME_CHARS) ? mark_behind_word(marks, at, &program)
		                                : at + 1;
	}
}

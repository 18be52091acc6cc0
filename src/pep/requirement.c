/* Parses Python requirements and evaluates their environment markers (PEP 508). */
#include "pep/requirement.h"

#include <errno.h>
#include <string.h>

#include "pep/version.h"

const char *package_normal_name(const char *name)
{
	return str_join(str_words(str_lower(name), "-_."), "-");
}

static const char *wheel_specifier(const char *url)
{
	struct strings parts = str_fields(path_base(url), '-');
	const char *version = parts.len > 2 ? str_replace(parts.items[1], "%2B", "+") : "";

	return version_valid(version) ? format("==%s", version) : "";
}

int requirement_parse(const char *line, struct requirement *requirement)
{
	const char *head = str_trim(str_until(line, ";"));
	const char *marker = strchr(line, ';');
	size_t name_len = strspn(head, ALNUM "-_.");
	const char *rest = head + name_len + strspn(head + name_len, BLANKS);

	requirement->extras = str_words(*rest == '[' ? str_until(rest + 1, "]") : "", BLANKS ",");
	if (*rest == '[')
		rest = strchr(rest, ']') ? str_trim(strchr(rest, ']') + 1) : "?";
	requirement->name = package_normal_name(str_slice(head, name_len));
	requirement->marker = marker ? str_trim(marker + 1) : "";
	requirement->specifier =
		*rest == '@' ? wheel_specifier(rest) : str_join(str_words(rest, BLANKS "()"), "");
	return *requirement->name && specifier_valid(requirement->specifier) ? 0 : -EINVAL;
}

enum { MARKER_DEPTH_MAX = 16 };

struct marker {
	const char *at, *python_version, *extra;
	int depth;
	bool invalid;
};

static bool take(struct marker *marker, const char *token)
{
	const char *rest = after_prefix(marker->at + strspn(marker->at, BLANKS), token);

	if (rest)
		marker->at = rest;
	return rest != NULL;
}

static const char *take_span(struct marker *marker, const char *set)
{
	take(marker, "");

	const char *span = str_slice(marker->at, strspn(marker->at, set));

	marker->at += strlen(span);
	return span;
}

static const char *variable_value(struct marker *marker, const char *name)
{
	const char *const values[][2] = {
		{ "extra", marker->extra },
		{ "python_version", version_prefix(marker->python_version, 2) },
		{ "python_full_version", marker->python_version },
		{ "os_name", "posix" },
		{ "sys_platform", "linux" },
		{ "platform_system", "Linux" },
		{ "platform_machine", "x86_64" },
		{ "implementation_name", "cpython" },
		{ "platform_python_implementation", "CPython" },
	};

	foreach_array (row, values)
		if (streq((*row)[0], name))
			return (*row)[1];
	marker->invalid = true;
	return "";
}

static const char *take_operand(struct marker *marker)
{
	if (!take(marker, "'") && !take(marker, "\""))
		return variable_value(marker, take_span(marker, LOWER "_"));

	const char *start = marker->at, *end = strchr(start, start[-1]);

	if (!end) {
		marker->invalid = true;
		return "";
	}
	marker->at = end + 1;
	return str_slice(start, (size_t)(end - start));
}

static bool take_comparison(struct marker *marker)
{
	const char *left = take_operand(marker);
	bool negated = take(marker, "not");

	if (take(marker, "in"))
		return contains(take_operand(marker), left) != negated;

	const char *op = take_span(marker, "<>=!~"), *right = take_operand(marker);
	const char *clause = format("%s%s", op, right);

	if (version_valid(left) && specifier_valid(clause))
		return version_meets(left, clause);
	marker->invalid |= !word_in(op, "== !=");
	return streq(package_normal_name(left), package_normal_name(right)) == streq(op, "==");
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MARKER_DEPTH_MAX */
static bool take_expression(struct marker *marker)
{
	bool any = false;

	marker->invalid |= ++marker->depth > MARKER_DEPTH_MAX;
	do {
		bool all = true;

		do {
			if (!marker->invalid && take(marker, "(")) {
				all &= take_expression(marker);
				marker->invalid |= !take(marker, ")");
			} else {
				all &= take_comparison(marker);
			}
		} while (take(marker, "and"));
		any |= all;
	} while (take(marker, "or"));
	marker->depth--;
	return any;
}

bool marker_holds(const char *marker, const char *python_version, const char *extra)
{
	struct marker state = { .at = marker, .python_version = python_version, .extra = extra };

	if (!*marker)
		return true;

	bool holds = take_expression(&state);

	take(&state, "");
	return holds && !state.invalid && !*state.at;
}

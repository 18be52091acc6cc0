/* Reads the versions in the output of `pip freeze`, `pip list` and jax.print_environment_info(). */
#include "base/span.h"
#include "knowledge.h"
#include "logs/source.h"
#include "pep/requirement.h"
#include "pep/version.h"

enum { NAME_MAX_LEN = 24 };

/* Two lists that disagree, as before and after an upgrade, leave that version unknown. */
static void add_version(struct log_facts *log, const char *name, const char *version)
{
	foreach (known, log->versions)
		if (streq(known->name, name)) {
			known->value = streq(known->value, version) ? known->value : "";
			return;
		}
	*list_add(&log->versions) = (struct variable){ str_copy(name), str_copy(version) };
}

void versions_take(struct reader *reader, struct record *record)
{
	const char *body = record->text + record->line.body;
	size_t len = SPAN(body, ALNUM "_-");
	const char *version = body + len + SPAN(body + len, "=: \t"),
		   *rest = version + SPAN(version, ALNUM ".+");

	/* More words make it a sentence, unless they are further columns or Python's own banner. */
	if (len > NAME_MAX_LEN || !char_in(*version, DIGITS) ||
	    rest - version > 2L * NAME_MAX_LEN ||
	    (rest[SPAN(rest, " ")] && !has_prefix(rest, "  ") && !has_prefix(body, "python:")))
		return;

	struct pool scratch = { 0 }, *own = pool_use(&scratch);
	const char *name = package_normal_name(str_slice(body, len));

	version = str_slice(version, (size_t)(rest - version));
	if (strings_contain(WORDS_PASTED_PACKAGES, name) && version_valid(version) &&
	    contains(version, ".")) {
		record->line.signs |= SIGN_VARIES;
		pool_use(reader->outer);
		add_version(reader->log, name, version);
	}
	pool_use(own);
	pool_clear(&scratch);
}

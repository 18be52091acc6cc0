/* Reads the versions in the output of `pip freeze`, `pip list` and jax.print_environment_info(). */
#include "base/span.h"
#include "logs/source.h"
#include "pep/requirement.h"
#include "pep/version.h"

enum { NAME_MAX_LEN = 24 };

static const char names_of_interest[] = "python jax jaxlib libtpu libtpu-nightly numpy scipy "
					"ml-dtypes protobuf torch torch-xla torch-tpu torchax flax "
					"optax chex equinox orbax-checkpoint keras transformers "
					"accelerate vllm vllm-tpu tpu-inference maxtext";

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
	if (word_in(name, names_of_interest) && version_valid(version) && contains(version, ".")) {
		record->line.signs |= SIGN_VARIES;
		pool_use(reader->outer);
		add_version(reader->log, name, version);
	}
	pool_use(own);
	pool_clear(&scratch);
}

/* Checks the shape of a step's arguments, so that foreign text cannot become a command. */
#include "fix/shape.h"

#include <string.h>

#include "base/scrub.h"
#include "base/text.h"
#include "facts/facts.h"
#include "pep/requirement.h"

static bool is_word(const char *text)
{
	return made_of(text, ALNUM "._-+@") && *text != '-' && strlen(text) <= 253;
}

static bool is_whole(const char *text)
{
	return streq(text_printable(text), text) && !contains(text, SECRET_MASK);
}

/* Notebooks expand $name and {name} even between quotes. */
static bool is_path(const char *text)
{
	return *text == '/' && is_whole(text) && !strpbrk(text, "${}`");
}

static bool is_program(const char *text, const char *name, const char *ending)
{
	const char *rest = after_prefix(path_base(text), name);

	return rest && !rest[strspn(rest, ending)] && (is_path(text) || text == path_base(text));
}

static bool is_node(const char *text)
{
	return streq(text, VFIO_CONTAINER) || made_of(after_prefix(text, "/dev/accel"), DIGITS) ||
	       made_of(after_prefix(text, "/dev/vfio/"), DIGITS) ||
	       made_of(after_prefix(text, "/dev/vfio/noiommu-"), DIGITS);
}

/* Packages come only from the usual places. Their names are checked as the step is added. */
static bool is_requirement(const char *text)
{
	struct requirement requirement;

	if (word_in(text, "--upgrade -P --force-reinstall --no-deps -f") ||
	    word_in(text,
	            JAX_LINKS " " TORCH_XLA_NIGHTLY_LINKS " " TORCH_XLA_LINKS " " TENSORFLOW_LINKS))
		return true;
	return made_of(text, ALNUM "._-+*[],<>=!~") && char_in(*text, ALNUM) &&
	       requirement_parse(text, &requirement) == 0;
}

bool shape_fits(enum shape shape, const char *text)
{
	switch (shape) {
	case SHAPE_WORD:
		return is_word(text);
	case SHAPE_WORD_OR_NONE:
		return !*text || is_word(text);
	case SHAPE_NUMBER:
		return made_of(text, DIGITS);
	case SHAPE_PID:
		return parse_number(text, 10) > 1 && parse_number(text, 10) <= 4194304;
	case SHAPE_PATH:
		return is_path(text);
	case SHAPE_PYTHON:
		return is_program(text, "python", DIGITS ".tm");
	case SHAPE_SELF:
		return is_program(text, "tpudoctor", "");
	case SHAPE_NODE:
		return is_node(text);
	case SHAPE_PCI_ADDRESS:
		return made_of(text, HEX_DIGITS ":.") && strchr(text, ':') && *text != '.';
	case SHAPE_REQUIREMENT:
		return is_requirement(text);
	case SHAPE_KERNEL_PACKAGE:
		return is_word(text) && has_prefix(text, "linux-");
	case SHAPE_UNIT:
		return is_word(text) && has_suffix(text, ".service");
	case SHAPE_ENGINE:
		return word_in(text, "docker podman crictl");
	case SHAPE_VARIABLE:
		return made_of(text, ALNUM "_") && !char_in(*text, DIGITS);
	case SHAPE_VALUE:
		return is_whole(text) && !has_suffix(text, "...");
	case SHAPE_SHARED_DIR:
		return word_in(text, "/tmp " DEFAULT_LOG_DIR);
	case SHAPE_END:
		break;
	}
	return false;
}

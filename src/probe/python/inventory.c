/* Every distribution of an environment, and what each demands of the TPU stack. */
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "model/frameworks.h"
#include "pep/requirement.h"
#include "pep/version.h"
#include "probe/python.h"

/* The requirements stand before the description, which can be long. */
#define HEADERS_READ (32 * KIB)

enum { DEMANDS_MAX = 16 };

static const char demanded_packages[] = "jax jaxlib torch-xla libtpu";

static bool is_of_stack(const struct facts *facts, const char *name)
{
	return word_in(name, demanded_packages) ||
	       (streq(name, "torch") && installed_frameworks(facts) & FW_TORCH);
}

static void note_if_unmet(struct facts *facts, struct demand demand, const char *line)
{
	struct requirement requirement;

	if (requirement_parse(line, &requirement) < 0 || !is_of_stack(facts, requirement.name) ||
	    !*requirement.specifier ||
	    !marker_holds(requirement.marker, facts->python.version, "") ||
	    facts->python.demands.len == DEMANDS_MAX)
		return;

	const struct package *installed = importable(facts, requirement.name);

	demand.needs = requirement.name;
	demand.specifier = requirement.specifier;
	if (installed && version_valid(installed->version) &&
	    !release_meets(installed->version, demand.specifier))
		*list_add(&facts->python.demands) = demand;
}

static void read_demands(struct facts *facts, const char *info, struct demand demand)
{
	static const char header[] = "\nRequires-Dist: ";
	CLEANUP(fs_close) int fd = fs_open(path_join(info, "METADATA"));
	char text[HEADERS_READ];
	ssize_t len = fd < 0 ? 0 : read(fd, text, sizeof(text) - 1);

	text[len > 0 ? len : 0] = '\0';

	const char *end = or_else(strstr(text, "\n\n"), text + strlen(text));

	for (const char *at = strstr(text, header); at && at < end; at = strstr(at + 1, header)) {
		const char *line = at + strlen(header);

		if (has_prefix(line, "jax") || has_prefix(line, "torch") ||
		    has_prefix(line, "libtpu"))
			note_if_unmet(facts, demand, str_until(line, "\r\n"));
	}
}

void python_take_inventory(struct facts *facts, const char *dir, struct strings entries)
{
	struct python_facts *python = &facts->python;
	bool has_framework = installed_frameworks(facts);

	foreach (entry, entries) {
		if (!has_suffix(*entry, ".dist-info") || !strchr(*entry, '-') ||
		    strchr(*entry, '-') == strrchr(*entry, '-'))
			continue;

		const char *stem = str_slice(*entry, strlen(*entry) - strlen(".dist-info")),
			   *version = strrchr(stem, '-') + 1;
		const char *name = package_normal_name(
				   str_slice(stem, (size_t)(version - 1 - stem))),
			   *info = path_join(dir, *entry);
		struct stat status;

		strings_add(&python->distributions, format("%s==%s", name, version));
		if (bears_on_tpu(name) && fs_stat(info, &status) == 0)
			*list_add(&python->installations) =
				(struct installation){ name, version, status.st_mtime };
		/* The frameworks' own pins have rules of their own. */
		if (!word_in(name, demanded_packages) && !framework_of_package(name) &&
		    has_framework)
			read_demands(facts, info, (struct demand){ name, .version = version });
	}
}

/* Runs libraries.py, and records which of the libraries that call jax could really be imported. */
#include "model/libraries.h"
#include "base/fs.h"
#include "base/scrub.h"
#include "pep/module.h"
#include "probe/script.h"
#include "probe/trial.h"

EMBEDDED_SCRIPT(libraries_script, "src/probe/job/libraries.py");

enum { BROKEN_MAX = 32, TEXT_SHOWN = 400 };

#define TRACEBACK_MAX (256 * KIB)

struct importing {
	struct facts *facts;
	struct messages known;
	void (*show)(const char *step);
	const char *module;
	struct buf output; /* of the present import */
};

/* The fields are the module that raised, its line, its file and the exception. */
static void take_failure(struct importing *run, struct strings fields)
{
	struct facts *facts = run->facts;

	if (fields.len != 4 || facts->trial.broken.len == BROKEN_MAX)
		return;
	*list_add(&facts->trial.broken) =
		(struct broken_import){ run->module,
		                        distribution_of_module(facts, fields.items[0]),
		                        fields.items[2],
		                        parse_number(fields.items[1], 10),
		                        skew_in(facts, fields.items[3]).missing,
		                        scrub_and_cut(fields.items[3], TEXT_SHOWN) };
	/* After a start on the CPU, that is what the log must explain. */
	if (facts->trial.outcome == TRIAL_COMPUTED)
		reader_read_text(run->known, &facts->log, format("import %s", run->module),
		                 buf_text(&run->output), run->output.len);
}

static void take_line(void *context, const char *line)
{
	struct importing *run = context;
	const char *rest;

	if ((rest = after_prefix(line, SCRIPT_MARK "importing "))) {
		run->module = str_copy(rest);
		run->output.len = 0;
		if (!strings_contain(run->facts->trial.imported, name_parent(rest)))
			run->show(format("importing %s on the CPU", rest));
	} else if (streq(line, SCRIPT_MARK "imported")) {
		strings_add(&run->facts->trial.imported, run->module);
	} else if ((rest = after_prefix(line, SCRIPT_MARK "failed "))) {
		take_failure(run, str_fields(rest, '\t'));
	} else if (run->output.len < TRACEBACK_MAX) {
		buf_printf(&run->output, "%s\n", line);
	}
}

/* A library that can do without jax is imported only if the link check doubts it. */
static bool is_worth_importing(const struct imports_facts *imports, const struct import_root *root)
{
	foreach (broken, imports->broken)
		if (streq(broken->module, root->module))
			return true;
	return root->needs_jax;
}

int trial_import_libraries(struct facts *facts, struct messages known,
                           void (*show)(const char *step))
{
	struct importing run = { facts, known, show, .module = "" };
	struct script script = { libraries_script, .seconds = facts->trial.seconds,
		                 .take_line = take_line, &run };

	foreach (root, facts->imports.roots)
		if (is_worth_importing(&facts->imports, root))
			strings_add(&script.args,
			            format("%s%s", root->is_part ? "+" : "", root->module));

	int result = script.args.len ? script_run(&script, facts) : 0;

	if (script.timed_out || script.status)
		facts->trial.unfinished = or_else(run.module, "jax");
	return result;
}

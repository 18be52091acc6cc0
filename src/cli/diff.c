/* The command diff, which says what changed between two sets of facts. */
#include "base/text.h"
#include "cli/cli.h"
#include "model/death.h"
#include "saved/compare.h"

static int emit_changes(const struct invocation *call, struct comparison comparison)
{
	cJSON *json = cJSON_CreateObject();
	struct buf out = { 0 };

	json_add_number(json, "schema", SCHEMA_VERSION);
	json_add_bool(json, "same", !comparison.changes.len && !comparison.incomplete);

	cJSON *list = json_add_array(json, "changes");

	foreach (change, comparison.changes) {
		cJSON *item = json_add_object(list, NULL);

		json_add_string(item, "item", change->item);
		json_add_string(item, "field", change->field);
		json_add_string(item, "before", change->before);
		json_add_string(item, "after", change->after);
		add_wrapped(&out, "", 4, text_printable(change_in_words(change)));
	}
	json_add_strings(json, "uncompared", comparison.uncompared);
	if (!comparison.changes.len)
		buf_add(&out,
		        comparison.incomplete
		                ? "No change was found, but not everything could be compared.\n"
		                : "Nothing changed.\n");
	if (comparison.uncompared.len)
		add_wrapped(&out, "\n", 2,
		            format("Not compared, because they are missing from one or both "
		                   "results: %s.",
		                   str_join(comparison.uncompared, ", ")));
	return emit_either(call, buf_text(&out), json,
	                   comparison.changes.len  ? EXIT_PROBLEM
	                   : comparison.incomplete ? EXIT_UNKNOWN
	                                           : EXIT_OK);
}

/* The host is judged as the saved result was. */
static int load_host(struct invocation *call, const struct saved *before, struct saved *now)
{
	call->criteria.framework = before->criteria.framework;
	call->criteria.scope = before->criteria.scope;
	call->criteria.offline |= before->criteria.offline;
	now->facts = look_at_host(call, SET_START);
	now->criteria = before->criteria;
	now->criteria.pid = call->criteria.pid;
	now->criteria.redacted = false;
	return now->facts ? 0 : EXIT_USAGE;
}

static int newest_first(const void *a, const void *b)
{
	const struct installation *x = a, *y = b;

	return (y->time > x->time) - (y->time < x->time);
}

static int list_installations(struct invocation *call)
{
	struct facts *facts = look_at_host(call, SET_START);
	cJSON *json = cJSON_CreateObject();
	struct buf out = { 0 };

	if (!facts)
		return EXIT_USAGE;
	facts = facts_copy(shown(call, diagnose(facts, &call->criteria))->model->facts);
	if (!facts_seen(facts, SEC_PYTHON)) {
		tell("tpudoctor: the packages could not be seen, because %s.",
		     facts_unseen_reason(facts, SECTION(PYTHON)));
		return EXIT_UNKNOWN;
	}
	json_add_number(json, "schema", SCHEMA_VERSION);

	cJSON *list = json_add_array(json, "installed");

	list_sort(&facts->python.installations, newest_first);
	buf_add(&out,
	        facts->python.installations.len
	                ? "There is no saved result to compare with. These packages were installed "
	                  "most recently:\n\n"
	                : "There is no saved result to compare with, and no package of the TPU "
	                  "stack.\n");
	foreach (package, facts->python.installations) {
		cJSON *item = json_add_object(list, NULL);

		json_add_string(item, "name", package->name);
		json_add_string(item, "version", package->version);
		json_add_number(item, "time", package->time);
		buf_printf(&out, "  %-32s %s\n",
		           text_printable(format("%s %s", package->name, package->version)),
		           time_ago(facts, package->time));
	}
	buf_add(&out, "\nOn a day when it works, run `tpudoctor check --json > good.json`.\n");
	return emit_either(call, buf_text(&out), json, EXIT_OK);
}

static int diff(struct invocation *call)
{
	struct saved before, after;

	if (!call->operands.len)
		return list_installations(call);
	if (read_saved(call->operands.items[0], &before) ||
	    (call->operands.len > 1 ? read_saved(call->operands.items[1], &after)
	                            : load_host(call, &before, &after)))
		return EXIT_USAGE;
	/* If only one result were redacted, every name would seem to have changed. */
	call->redact |= before.criteria.redacted || after.criteria.redacted;

	return emit_changes(call,
	                    compare_results(shown(call, diagnose(before.facts, &before.criteria)),
	                                    shown(call, diagnose(after.facts, &after.criteria))));
}

const struct cli_command diff_command = {
	.name = "diff",
	.run = diff,
	.operands = "[BEFORE [AFTER]]",
	.operands_max = 2,
	.options = OUTPUT_OPTIONS PROBE_OPTIONS "python pid redact",
	.formats = "text json",
	.summary = "show what has changed since a saved result",
	.details = "Without AFTER it compares with this host. Exits 0 if nothing changed, 1 if "
		   "something did, and 3 if it could not see enough to tell. Without any file, it "
		   "says when each package of the TPU stack was installed.",
	.examples = "tpudoctor check --json > good.json\ntpudoctor diff good.json",
};

/* Renders a result as JSON, whose keys are a public interface that docs/automation.md describes. */
#include "model/training.h"
#include "render/render.h"
#include "rules/catalogue.h"

static void add_fix_json(cJSON *parent, const struct fix *fix)
{
	if (!fix->summary) {
		json_add_string(parent, "fix", NULL);
		return;
	}

	cJSON *json = json_add_object(parent, "fix");

	json_add_string(json, "summary", fix->summary);
	json_add_string(json, "risk", risk_name(fix_risk(fix)));

	cJSON *commands = json_add_array(json, "commands"), *steps = json_add_array(json, "steps");

	foreach (step, fix->steps) {
		cJSON *item = json_add_object(steps, NULL);

		json_add_string(commands, NULL, step_command(step));
		json_add_string(item, "action", action_of(step->action)->name);
		json_add_string(item, "risk", risk_name(action_of(step->action)->risk));
		json_add_string(item, "language", step_is_python(step) ? "notebook" : "shell");
		json_add_bool(item, "optional", step->optional);
		json_add_string(item, "label", step->label);
	}
	json_add_string(json, "snippet", fix->snippet);
	json_add_strings(json, "notes", fix->notes);
}

static void add_finding(cJSON *findings, const struct result *result, const struct finding *finding)
{
	cJSON *json = json_add_object(findings, NULL);

	json_add_string(json, "id", finding->rule->id);
	json_add_string(json, "severity", severity_name(finding->severity));
	json_add_string(json, "title", finding->rule->title);
	json_add_strings(json, "evidence", finding->evidence);
	json_add_string(json, "caused_by", finding->caused_by ? finding->caused_by->id : NULL);
	json_add_strings(json, "candidates", finding->candidates);
	json_add_bool(json, "ignored", finding->ignored);
	json_add_strings(json, "frameworks", framework_names(with_torch_alias(finding->stopped)));
	if (result->workers.len)
		json_add_numbers(json, "workers", finding->workers);
	add_fix_json(json, &finding->fix);
}

static void add_host(cJSON *parent, const struct result *result)
{
	cJSON *json = json_add_object(parent, "host");

	json_add_string(json, "generation", result->model->generation);
	json_add_number(json, "chips", result->model->chips);
	json_add_number(json, "worker", result->model->topology.worker);
	json_add_number(json, "workers", result->model->topology.workers);
	json_add_number(json, "slice", result->model->topology.slice);
	json_add_number(json, "slices", result->model->topology.slices);
	json_add_string(json, "name", or_else(result->model->facts->platform.hostname, NULL));
}

static void add_ending(cJSON *parent, const struct ending *ending)
{
	cJSON *json = ending->kind ? record_to_json(&ending_type, ending) : cJSON_CreateNull();

	/* Leave out the traceback, which is long and is already among the facts. */
	cJSON_DeleteItemFromObjectCaseSensitive(json, "traceback");
	json_add(parent, "ending", json);
}

static void add_next(cJSON *parent, const struct next *next)
{
	static const char *const owners[] = { "unknown", "program", "library", "install",
		                              "host",    "cloud",   "unknown" };
	static const char *const restarts[] = { "unknown", "yes", "elsewhere", "no", "unknown" };
	cJSON *json =
		json_add(parent, "next", next->step ? cJSON_CreateObject() : cJSON_CreateNull());

	if (!next->step)
		return;
	json_add_string(json, "owner", owners[next->owner]);
	json_add_string(json, "restart", restarts[next->restart]);
	json_add_string(json, "step", next->step);
}

static void add_frameworks(cJSON *parent, const struct result *result)
{
	cJSON *json = json_add_object(parent, "frameworks");

	foreach_framework (key, with_torch_alias(result->model->installed)) {
		cJSON *item = json_add_object(json, framework_names(key).items[0]);
		unsigned framework = frameworks_meant(key, result->model->installed);

		if (result->verdict == VERDICT_UNKNOWN && !(result->stopped & framework))
			json_add_string(item, "would_start", NULL);
		else
			json_add_bool(item, "would_start", !(result->stopped & framework));
	}
}

static void add_facts(cJSON *parent, const struct facts *facts)
{
	cJSON *probes = json_add_array(parent, "probes"),
	      *sections = json_add_object(parent, "facts");

	for (enum section section = 0; section < SEC_COUNT; section++) {
		const struct outcome *outcome = &facts->outcomes[section];

		if (outcome->status != PROBE_NOT_RUN)
			json_add(probes, NULL, outcome_to_json(facts, section));
		if (facts_seen(facts, section))
			json_add(sections, section_name(section),
			         record_to_json(section_type(section),
			                        section_data(facts, section)));
	}

	cJSON *excuses = json_add_object(parent, "probes_not_run");

	for (enum section section = 0; section < SEC_COUNT; section++)
		if (facts->outcomes[section].status == PROBE_NOT_RUN &&
		    *facts->outcomes[section].reason)
			json_add_string(excuses, section_name(section),
			                facts->outcomes[section].reason);
}

static void add_workers(cJSON *parent, const struct result *result)
{
	static const char *const states[] = { "ok", "warning", "error", "unknown", "missing" };
	cJSON *json = json_add_object(parent, "workers");

	for (enum mark mark = MARK_OK; mark <= MARK_UNKNOWN; mark++) {
		struct numbers workers = { 0 };

		foreach (worker, result->workers)
			if (*worker == mark)
				numbers_add(&workers, worker - result->workers.items);
		json_add_numbers(json, states[mark], workers);
	}
}

/* These are the sentences that the text has around its findings. */
static const char *summary_of(const struct result *result)
{
	struct strings sentences = STRINGS(result->headline);

	strings_extend(&sentences,
	               training_in_words(&result->model->facts->log, result->model->has_job));
	strings_extend(&sentences, STRINGS(result->conclusion));
	return str_join(sentences, " ");
}

cJSON *result_to_json(const struct result *result)
{
	cJSON *json = cJSON_CreateObject();

	json_add_number(json, "schema", SCHEMA_VERSION);
	json_add_string(json, "version", VERSION);
	json_add_string(json, "verdict", verdict_name(result->verdict));
	json_add_string(json, "diagnosis", result->diagnosis ? result->diagnosis->rule->id : NULL);
	if (result->model->criteria->watching)
		json_add_string(json, "summary", summary_of(result));
	add_next(json, &result->next);
	add_host(json, result);
	add_ending(json, &result->model->facts->log.ending);
	training_to_json(json, result);
	add_frameworks(json, result);

	cJSON *findings = json_add_array(json, "findings"),
	      *skips = json_add_array(json, "skipped");

	foreach (finding, result->findings)
		add_finding(findings, result, finding);
	foreach (skipped, result->skipped) {
		cJSON *item = json_add_object(skips, NULL);

		json_add_string(item, "id", skipped->rule->id);
		json_add_string(item, "reason", skipped->skip.reason);
	}
	json_add_strings(json, "notes", result->notes);
	if (result->workers.len)
		add_workers(json, result);
	json_add(json, "options", record_to_json(&criteria_type, result->model->criteria));
	add_facts(json, result->model->facts);
	return json;
}

const char *render_json(const struct result *result, const struct style *style)
{
	return json_print(result_to_json(result), style->indented);
}

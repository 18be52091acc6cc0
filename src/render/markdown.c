/* Renders a result as a Markdown report for a bug tracker. */

/*
 * Text from a host appears only inside code spans and fences that are longer than any run of
 * backticks in it, so it cannot become markup, a link or a mention.
 */
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "model/training.h"
#include "render/render.h"

/* GitHub refuses an issue above 65,536 characters. */
enum {
	REPORT_MAX = 59000,
	PROSE_MAX = 24000,
	TRACEBACK_MAX = 12000,
	CELL_MAX = 400,
	HOLDERS_SHOWN = 16
};

static const char *backticks(const char *text, size_t least)
{
	for (; (text = strchr(text, '`')); text += strspn(text, "`"))
		least = MAX(least, strspn(text, "`") + 1);
	return memset(pool_alloc(least + 1), '`', least);
}

static const char *code(const char *text)
{
	text = text_printable(text_shorten(text, CELL_MAX));

	const char *ticks = backticks(text, 1), *pad = ticks[1] ? " " : "";

	return *text ? format("%s%s%s%s%s", ticks, pad, text, pad, ticks) : "(empty)";
}

static void add_block(struct buf *out, const char *language, const char *text)
{
	const char *fence = backticks(text, 3);

	buf_printf(out, "%s%s\n%s%s%s\n\n", fence, language, text,
	           has_suffix(text, "\n") ? "" : "\n", fence);
}

static void add_finding(struct buf *out, const struct result *result, const struct finding *finding)
{
	const char *kind =
		finding == result->diagnosis ? "Diagnosis" : severity_name(finding->severity);
	struct buf body = { 0 };

	buf_printf(out, "%s %s%s: %s%s (`%s`)\n\n", finding == result->diagnosis ? "##" : "####",
	           kind, finding->ignored ? ", ignored" : "", workers_prefix(finding),
	           str_replace(finding->rule->title, "*", "\\*"), finding->rule->id);
	if (finding->caused_by)
		buf_printf(out, "This follows from `%s`.\n\n", finding->caused_by->id);
	foreach (line, finding->evidence)
		add_wrapped(&body, "", 2, *line);
	if (finding->candidates.len && !finding->caused_by)
		add_wrapped(&body, "Possible causes: ", 2, str_join(finding->candidates, ", "));
	if (finding->fix.summary && !finding->caused_by) {
		buf_add(&body, "\n");
		add_fix(&body, &finding->fix, "Fix: ");
	}
	add_block(out, "text", buf_text(&body));
}

static void add_item(struct buf *out, const char *name, const char *value)
{
	if (*value)
		buf_printf(out, "- **%s:** %s\n", name, code(value));
}

static const char *place_words(const struct platform_facts *platform)
{
	const struct {
		bool is;
		const char *word;
	} places[] = {
		{ platform->google, "Google Cloud" },
		{ platform->container, "container" },
		{ platform->kubernetes, "Kubernetes" },
		{ platform->gvisor, "gVisor" },
		{ platform->colab, "Colab" },
		{ platform->kaggle, "Kaggle" },
		{ platform->wsl, "WSL" },
		{ platform->nvidia_node, "NVIDIA GPU" },
	};
	struct strings words = { 0 };

	foreach_array (place, places)
		if (place->is)
			strings_add(&words, place->word);
	return str_join(words, ", ");
}

static const char *worker_words(const struct topology *topology)
{
	if (topology->workers < 2)
		return "";
	return format("%s of %ld",
	              topology->worker == UNSEEN ? "one" : format("%ld", topology->worker),
	              topology->workers);
}

static void add_machine(struct buf *out, const struct model *m)
{
	const struct platform_facts *platform = &m->facts->platform;
	struct strings drivers = { 0 };

	foreach (function, m->tpu.functions)
		strings_add_once(&drivers, or_else(function->binding->driver, "none"));
	buf_add(out, "### Hardware and driver\n\n");
	add_item(out, "Chips",
	         m->tpu.chips ? format("%ld x %s", m->tpu.chips, m->tpu.generation->name)
	         : facts_seen(m->facts, SEC_PCI) ? "none"
	                                         : "not seen");
	add_item(out, "Accelerator type", m->topology.type);
	add_item(out, "Worker", worker_words(&m->topology));
	add_item(out, "Driver", str_join(drivers, ", "));
	add_item(out, "Nodes", words_names(tpu_nodes(&m->tpu)));
	add_item(out, "System",
	         format("%s, kernel %s", or_else(platform->os, "Linux"), platform->kernel));
	add_item(out, "Place", place_words(platform));
}

static void add_software(struct buf *out, const struct facts *facts)
{
	struct buf variables = { 0 };

	buf_add(out, "\n### Versions\n\n");
	add_item(out, "Python",
	         *facts->python.interpreter
	                 ? format("%s (%s, %s)", facts->python.version,
	                          python_kinds.items[facts->python.kind], facts->python.interpreter)
	                 : "not seen");
	foreach (package, facts->python.packages)
		buf_printf(out, "- %s\n",
		           code(format("%s %s", package->name,
		                       or_else(package->version, "(version unknown)"))));
	foreach (variable, facts->subject.variables)
		if (!streq(variable->name, "PATH"))
			buf_printf(&variables, "%s\n",
			           text_printable(text_shorten(
					   format("%s=%s", variable->name, variable->value),
					   CELL_MAX)));
	buf_add(out, "\n### Variables\n\n");
	add_block(out, "text", or_else(variables.data, "No variable that affects the TPU is set."));
}

static void add_holders(struct buf *out, const struct model *m)
{
	buf_add(out, "### Holders\n\n");
	for (size_t i = 0; i < m->holding.holders.len && i < HOLDERS_SHOWN; i++) {
		const struct holder *holder = &m->holding.holders.items[i];

		buf_printf(out, "- PID %ld of %s, %s, holds %s\n", holder->process->pid,
		           code(holder->process->user), code(holder->command),
		           code(or_else(words_names(holder->nodes), "the lock")));
	}
	if (m->holding.hidden_nodes.len)
		buf_printf(out, "- A hidden process holds %s\n",
		           code(words_names(m->holding.hidden_nodes)));
	else if (!m->holding.holders.len)
		buf_add(out, facts_seen(m->facts, SEC_HOLDERS)
		                     ? "None seen.\n"
		                     : "The holders could not be checked.\n");
	buf_add(out, "\n");
}

static void add_ending(struct buf *out, const struct ending *ending)
{
	const char *lines = "";

	if (!ending->kind)
		return;
	/* Keep the last lines, because they matter most and a saved traceback can be any size. */
	for (size_t i = ending->traceback.len; i-- && strlen(lines) < TRACEBACK_MAX;) {
		const char *line =
			text_printable(str_replace(ending->traceback.items[i], "\t", "  "));

		lines = format("%s\n%s", text_shorten(line, 1000), lines);
	}
	buf_printf(out, "### How the run ended\n\n%s\n\n", code(ending_in_words(ending, false)));
	if (*lines)
		add_block(out, "text", lines);
}

static void add_training(struct buf *out, const struct result *result)
{
	const struct log_facts *log = &result->model->facts->log;
	struct strings lines = training_lines(&log->training);

	if (log->training.step != UNSEEN)
		buf_printf(out, "%s\n\n",
		           code(str_join(training_in_words(log, result->model->has_job), " ")));
	if (lines.len)
		buf_printf(out, "```\n%s\n```\n\n", str_join(lines, "\n"));
}

static const char *prose(const struct result *result, struct strings *cuts)
{
	struct buf out = { 0 }, host = { 0 };

	if (result->conclusion)
		buf_printf(&out, "## %s\n\n", result->conclusion);
	foreach (finding, result->findings) {
		struct buf one = { 0 };

		add_finding(&one, result, finding);
		if (out.len + one.len < PROSE_MAX)
			buf_add(&out, one.data);
		else
			strings_add(cuts, format("the finding `%s`", finding->rule->id));
	}
	add_ending(&out, &result->model->facts->log.ending);
	add_training(&out, result);
	if (result->next.step)
		buf_printf(&out, "Next: %s\n\n", code(next_in_words(result)));
	buf_printf(&out, "%s\n\n", code(result->headline));
	foreach (note, result->notes)
		if (out.len < PROSE_MAX)
			buf_printf(&out, "%s\n\n", code(*note));
	if (result->model->has_host) {
		add_machine(&host, result->model);
		add_software(&host, result->model->facts);
		add_holders(&host, result->model);
	}
	if (host.len < PROSE_MAX / 2)
		buf_add(&out, buf_text(&host));
	else
		strings_add(cuts, "the summary of the host");
	return buf_text(&out);
}

/* A job's forked workers all hold what it holds. Returns whether there were any to drop. */
static bool drop_repeated_holders(cJSON *processes)
{
	struct strings held = { 0 };
	bool any = false;
	size_t index = 0;

	for (cJSON *process = processes ? processes->child : NULL, *next; process;
	     process = next, index++) {
		const char *what = format("%s%d", json_print(json_get(process, "nodes"), false),
		                          cJSON_IsTrue(json_get(process, "holds_lock")));

		next = process->next;
		if (index >= HOLDERS_SHOWN && strings_contain(held, what)) {
			cJSON_DetachItemViaPointer(processes, process);
			any = true;
		}
		strings_add_once(&held, what);
	}
	return any;
}

/* Drops the largest section of facts. A replay counts it as unseen. */
static bool cut_largest_section(cJSON *json, struct strings *cuts)
{
	cJSON *facts = cJSON_GetObjectItemCaseSensitive(json, "facts"), *largest = NULL, *section;
	size_t most = 0;

	cJSON_ArrayForEach (section, facts) {
		size_t size = strlen(json_print(section, false));

		if (size > most) {
			most = size;
			largest = section;
		}
	}
	/* Drop only the subject's variables, because nearly every rule needs the rest of it. */
	if (largest && cJSON_GetArraySize(json_get(largest, "variables"))) {
		strings_add(cuts, "the variables");
		cJSON_ReplaceItemInObjectCaseSensitive(largest, "variables", cJSON_CreateArray());
		cJSON_ReplaceItemInObjectCaseSensitive(largest, "variables_seen",
		                                       cJSON_CreateFalse());
	} else if (drop_repeated_holders(cJSON_GetObjectItemCaseSensitive(largest, "processes"))) {
		strings_add_once(cuts, "holders that hold the same as others");
	} else if (largest) {
		strings_add(cuts, format("the `%s` facts", largest->string));
		cJSON_DetachItemViaPointer(facts, largest);
	}
	return largest != NULL;
}

static const char *folded_facts(const struct result *result, size_t room, struct strings *cuts)
{
	cJSON *json = result_to_json(result);

	/* The prose has the findings, and a replay makes them again. */
	if (strlen(json_print(json, false)) > room) {
		cJSON_ReplaceItemInObjectCaseSensitive(json, "findings", cJSON_CreateArray());
		cJSON_ReplaceItemInObjectCaseSensitive(json, "skipped", cJSON_CreateArray());
		cJSON_ReplaceItemInObjectCaseSensitive(json, "notes", cJSON_CreateArray());
		strings_add(cuts, "the JSON's copy of the findings");
	}
	while (strlen(json_print(json, false)) > room)
		if (!cut_largest_section(json, cuts))
			return "{}\n";
	return json_print(json, false);
}

const char *render_markdown(const struct result *result, const struct style *style UNUSED)
{
	enum { FRAME = 3000 };
	struct strings cuts = { 0 };
	struct buf out = { 0 };

	buf_add(&out, prose(result, &cuts));

	const char *facts = folded_facts(result, REPORT_MAX - FRAME - out.len, &cuts);

	if (cuts.len)
		buf_printf(&out, "To fit in a GitHub issue, this report leaves out %s.\n\n",
		           words_list(cuts, "and"));
	buf_add(&out, "<details>\n<summary>Facts from tpudoctor " VERSION
	              "; replay them with <code>tpudoctor check --from FILE</code></summary>\n\n");
	/* The JSON is one line that starts with a brace, so its backticks cannot end the fence. */
	buf_printf(&out, "```json\n%s```\n\n</details>\n", facts);
	return buf_text(&out);
}

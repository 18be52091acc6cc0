#include "cases.h"

#include <string.h>

#include "base/fs.h"
#include "render/render.h"
#include "rules/catalogue.h"
#include "slice/slice.h"

#define FOLDER "tests/rules/"

static void use_host(struct rule_case *c, struct rule_cases hosts, struct case_line line)
{
	foreach (host, hosts) {
		if (!streq(host->name, after_prefix(line.text, "use ")))
			continue;
		foreach (edit, host->edits)
			*list_add(&c->edits) = *edit;
		return;
	}
	complain(line.place, "no such host");
}

static void read_file(const char *path, struct rule_cases *cases, struct rule_cases *hosts)
{
	struct strings lines = str_fields(fs_text(path, MIB), '\n');
	struct rule_case *c = NULL;
	size_t first = SIZE_MAX;

	for (size_t i = 0; i < lines.len; i++) {
		struct case_line line = { format("%s:%zu", path, i + 1), str_trim(lines.items[i]) };
		const char *rest;

		if (!*line.text || *line.text == '#')
			continue;
		if ((rest = after_prefix(line.text, "host "))) {
			c = list_add(hosts);
			c->name = rest;
		} else if ((rest = after_prefix(line.text, "case "))) {
			first = cases->len;
			c = list_add(cases);
			c->name = rest;
		} else if (streq(line.text, "but") && first < cases->len) {
			c = list_add(cases);
			c->name = cases->items[first].name;
			c->edits = cases->items[first].edits;
			list_detach(&c->edits);
		} else if (c && (rest = after_prefix(line.text, "> "))) {
			*list_add(&c->expectations) = (struct case_line){ line.place, rest };
		} else if (!c || c->expectations.len) {
			complain(line.place, "an edit must follow `case`, `but` or `host`");
		} else if (has_prefix(line.text, "use ")) {
			use_host(c, *hosts, line);
		} else {
			line.text = str_replace(line.text, "\\n", "\n");
			*list_add(&c->edits) = line;
		}
	}
}

struct rule_cases cases_read(void)
{
	struct rule_cases cases = { 0 }, hosts = { 0 };
	struct strings names = fs_names(FOLDER);

	read_file(FOLDER "hosts", &cases, &hosts);
	foreach (name, names)
		if (has_suffix(*name, ".cases"))
			read_file(format(FOLDER "%s", *name), &cases, &hosts);
	return cases;
}

/* The edit as it applies to one worker, or to a lone host if that is UNSEEN; else NULL. */
static const char *edit_for(const char *edit, long worker)
{
	const char *rest = after_prefix(edit, "worker ");

	if (has_prefix(edit, "workers ") || has_prefix(edit, "stream "))
		return NULL;
	if (!rest || !contains(rest, ": ") || worker == UNSEEN)
		return edit;
	return word_in(format("%ld", worker), str_until(rest, ":")) ? strstr(rest, ": ") + 2 : NULL;
}

/* Returns NULL for a worker that gives no result. What it says instead is added to `said`. */
static const struct result *diagnose_one(const struct rule_case *c, struct host host, long worker,
                                         struct buf *said)
{
	struct buf log = { 0 };
	bool silent = false;

	foreach (line, c->edits) {
		const char *edit = edit_for(line->text, worker), *rest;

		if ((rest = after_prefix(edit, "log ")))
			buf_printf(&log, "%s\n", rest);
		else if (said && (rest = after_prefix(edit, "answers ")))
			buf_printf(said, "%s\n", rest);
		else if (said && streq(edit, "silent"))
			silent = true;
		else if (streq(edit, "no host"))
			host.facts = facts_new();
		else if (edit && !host_edit(&host, edit))
			complain(line->place, "bad edit: %s", edit);
	}
	if (silent || (said && said->len))
		return NULL;
	return log.len ? diagnose_log_beside(host, log.data, log.len, log.len)
	               : diagnose(host.facts, criteria_copy(&host.criteria));
}

static void keep_criteria(const void *context UNUSED, struct criteria *criteria UNUSED)
{
}

static void feed_worker(struct reader *reader, const char *name, const char *text)
{
	struct source *source = reader_open(reader, name, SOURCE_OUTPUT);

	reader_feed(source, text, strlen(text));
	reader_close(source);
}

/* The results and the logs go through the intake, as those of real workers do. */
static const struct result *diagnose_slice(const struct rule_case *c, long count)
{
	struct slice *slice = pool_alloc(sizeof(*slice));
	struct reader *reader = slice_reader(slice, NULL);
	struct criteria criteria = criteria_default();

	slice->override = keep_criteria;
	for (long i = 0; i < count; i++) {
		const char *seat = format("tpu_env.host_bounds='1,1,%ld';tpu_env.worker=%ld;"
		                          "platform.hostname='box-w-%ld'",
		                          count, i, i);
		struct buf said = { 0 };
		const struct result *result = diagnose_one(c, host_with(seat), i, &said);

		if (result || said.len)
			feed_worker(reader, format("w-%ld", i),
			            result ? json_print(result_to_json(result), false) : said.data);
	}
	reader_finish(reader);
	foreach (line, c->edits) {
		if (!has_prefix(line->text, "stream "))
			continue;

		struct sender *stream = slice_sender(slice, "stream");

		stream->shared = true;
		slice_take_text(slice, stream, after_prefix(line->text, "stream "), true);
	}
	slice_finish_intake(slice);
	return diagnose(slice_facts(slice), criteria_copy(&criteria));
}

const struct result *case_diagnose(const struct rule_case *c)
{
	long workers = 0;

	foreach (line, c->edits)
		if (has_prefix(line->text, "workers "))
			workers = parse_number(after_prefix(line->text, "workers "), 10);
	return workers > 0 ? diagnose_slice(c, workers)
	                   : diagnose_one(c, host_with(""), UNSEEN, NULL);
}

static const char *commands_of(const struct finding *f)
{
	struct strings commands = { 0 };

	foreach (step, f->fix.steps)
		strings_add(&commands, format("%s%s%s%s", step_command(step),
		                              step->optional ? " (optional)" : "",
		                              step->is_fallback ? " (fallback)" : "",
		                              step->is_manual ? " (manual)" : ""));
	return str_join(commands, "\n");
}

static const char *words_of(const struct finding *f)
{
	struct strings words = STRINGS(str_join(f->evidence, " "), or_else(f->fix.summary, ""),
	                               str_join(f->fix.notes, " "), or_else(f->fix.snippet, ""),
	                               or_else(f->fix.withheld, ""));

	foreach (step, f->fix.steps)
		if (step->label)
			strings_add(&words, step->label);
	return str_join(words, " ");
}

static const char *next_of(const struct result *result)
{
	const cJSON *next = json_get(result_to_json(result), "next");

	return format("%s, %s: %s", or_else(json_string(json_get(next, "owner")), "nobody"),
	              or_else(json_string(json_get(next, "restart")), ""),
	              or_else(json_string(json_get(next, "step")), ""));
}

/* What `--verbose` prints, as one line. */
static const char *text_of(const struct result *result)
{
	const char *text = render_text(result, &(struct style){ .verbose = true });

	return str_join(str_words(text, BLANKS), " ");
}

/* The format goes by the file's ending. What depends on the rest of the catalogue is left out. */
static const char *screen_of(const struct result *result, const char *file)
{
	static const char *const left_out[] = { "version", "skipped", "options", "probes",
		                                "facts" };
	cJSON *json = result_to_json(result = publish(result, false, NO_ARGS));
	const char *report = render_markdown(result, &(struct style){ 0 });

	foreach_array (key, left_out)
		cJSON_DeleteItemFromObjectCaseSensitive(json, *key);
	if (has_suffix(file, ".json"))
		return json_print(json, true);
	if (has_suffix(file, ".md"))
		return str_slice(report, (size_t)(strstr(report, "\n<details>") - report));
	return render_text(result, &(struct style){ 0 });
}

/* Returns NULL if an expectation about one finding holds, and otherwise what there is instead. */
static const char *check_detail(const struct finding *f, const char *line)
{
	const char *claim = or_else(after_prefix(line, "never "), line), *part, *text;

	if ((part = after_prefix(claim, "says ")))
		text = words_of(f);
	else if ((part = after_prefix(claim, "runs ")))
		text = commands_of(f);
	else if ((part = after_prefix(claim, "because ")))
		text = f->caused_by ? f->caused_by->id : "";
	else if ((part = after_prefix(claim, "blames ")))
		text = words_ranges(f->workers);
	else
		return "no such kind of expectation";

	bool holds = has_prefix(claim, "blames ") ? streq(text, part) : contains(text, part);

	if (streq(part, "anything"))
		holds = *text != '\0';
	return holds == (claim == line) ? NULL : or_else(text, "nothing");
}

/* The same for "SEVERITY RULE", "no RULE" and "skipped RULE". */
static const char *check_finding(const struct result *result, const struct rule *rule,
                                 const char *kind)
{
	const struct finding *f = finding_of(result->findings, rule);

	if (!f && finding_of(result->skipped, rule))
		return streq(kind, "skipped") ? NULL : format("skipped %s", rule->id);
	if (!f)
		return streq(kind, "no") ? NULL : format("no %s", rule->id);
	if (!streq(kind, severity_name(f->severity)))
		return format("%s %s: %s", severity_name(f->severity), rule->id, words_of(f));
	return f->severity > SEV_INFO && !f->fix.summary ? "a fault without a fix" : NULL;
}

/* The same for an expectation about the whole result. */
static const char *check_result(const struct result *result, const char *kind, const char *rest)
{
	if (streq(kind, "diagnosis"))
		return streq(rest, diagnosis_of(result)) ? NULL : diagnosis_of(result);
	if (streq(kind, "next"))
		return contains(next_of(result), rest) ? NULL : next_of(result);
	if (streq(kind, "shows"))
		return streq(screen_of(result, rest),
		             fs_text(format(FOLDER "screens/%s", rest), MIB))
		               ? NULL
		               : format("\n%s", screen_of(result, rest));
	if (streq(kind, "prints"))
		return contains(text_of(result), rest) ? NULL : text_of(result);
	return contains(text_of(result), after_prefix(rest, "prints ")) ? text_of(result) : NULL;
}

void case_check(const struct rule_case *c, const struct result *result)
{
	const struct finding *f = NULL;
	struct strings named = { 0 };

	if (!c->expectations.len) {
		complain(c->name, "it expects nothing");
		return;
	}
	foreach (line, c->expectations) {
		const char *kind = str_until(line->text, " "), *got = NULL;
		const char *rest = str_trim(line->text + strlen(kind));

		if (word_in(kind, "diagnosis next prints shows") ||
		    has_prefix(line->text, "never prints ")) {
			got = check_result(result, kind, rest);
		} else if (word_in(kind, "error warning info no skipped")) {
			const struct rule *rule = rule_find(rest);

			got = rule ? check_finding(result, rule, kind) : "no such rule";
			f = finding_of(result->findings, rule);
			strings_add(&named, rest);
		} else {
			got = f ? check_detail(f, line->text) : "no finding to look at";
		}
		if (got)
			complain(line->place, "%s: expected `%s`, got: %s", c->name, line->text,
			         got);
	}
	/* So every case is a near miss for all the rules that it does not name. */
	foreach (other, result->findings)
		if (other->severity > SEV_INFO && !strings_contain(named, other->rule->id))
			complain(c->expectations.items[0].place, "%s: unexpected `%s %s`: %s",
			         c->name, severity_name(other->severity), other->rule->id,
			         words_of(other));
}

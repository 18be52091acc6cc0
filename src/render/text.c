/* Renders a result for a terminal, aiming to fit one cause and one fix on one screen. */
#include <string.h>

#include "base/text.h"
#include "model/training.h"
#include "render/render.h"
#include "rules/catalogue.h"

enum { CANDIDATES_SHOWN = 6, GRID_COLUMNS = 64, GRID_WORKERS_MAX = 1024 };

static const char *paint(const struct style *style, enum mark mark, const char *text)
{
	static const char *const codes[] = { "32", "33", "1;31", "2", "35" };

	return style->color ? format("\x1b[%sm%s\x1b[0m", codes[mark], text) : text;
}

static const char *mark_in_words(const struct style *style, enum mark mark)
{
	static const char *const words[] = { "ok", "warn", "FAIL", "-", "?" };

	return paint(style, mark, format("%-4s", words[mark]));
}

static void add_areas(struct buf *out, const struct result *result, const struct style *style,
                      enum mark mark)
{
	enum { NAME_COLUMN = 8 };
	struct strings names = { 0 };

	foreach (line, result->overview)
		if (line->mark == mark)
			strings_add(&names, line->name);
	if (names.len)
		add_wrapped(out, format("  %s  ", mark_in_words(style, mark)), NAME_COLUMN,
		            str_join(names, ", "));
}

/* Beside a diagnosis, the sound areas share one line, so that the cause comes first. */
static void add_overview(struct buf *out, const struct result *result, const struct style *style)
{
	enum { TEXT_COLUMN = 22 };
	bool is_brief = result->diagnosis && !style->verbose;

	if (result->overview.len)
		buf_add(out, "\n");
	foreach (line, result->overview)
		if (!is_brief || (line->mark != MARK_OK && line->mark != MARK_SKIPPED))
			add_wrapped(
				out,
				format("  %s  %-14s", mark_in_words(style, line->mark), line->name),
				TEXT_COLUMN, line->text);
	if (is_brief) {
		add_areas(out, result, style, MARK_OK);
		add_areas(out, result, style, MARK_SKIPPED);
	}
}

static void add_grid_row(struct buf *out, const struct result *result, size_t first,
                         const struct style *style)
{
	static const char *const cells[] = { ".", "w", "X", "-", "?" };
	struct buf row = { 0 };
	bool all_well = true;

	for (size_t i = first; i < first + GRID_COLUMNS && i < result->workers.len; i++) {
		enum mark mark = result->workers.items[i];

		all_well &= mark == MARK_OK;
		buf_printf(&row, "%s%s", i % 8 ? "" : " ", paint(style, mark, cells[mark]));
	}
	if (!all_well || result->workers.len <= GRID_WORKERS_MAX)
		buf_printf(out, "%7zu%s\n", first, buf_text(&row));
}

static void add_grid(struct buf *out, const struct result *result, const struct style *style)
{
	if (!result->workers.len)
		return;
	buf_add(out, "\n");
	for (size_t first = 0; first < result->workers.len; first += GRID_COLUMNS)
		add_grid_row(out, result, first, style);
	buf_printf(out, "        . ok   w warning   X error   - cannot tell   ? no result%s\n",
	           result->workers.len > GRID_WORKERS_MAX
	                   ? "\n        Rows in which all is well are left out."
	                   : "");
}

static void add_candidates(struct buf *out, const struct finding *finding,
                           const struct style *style)
{
	if (!finding->candidates.len || finding->caused_by)
		return;
	buf_add(out, "  Possible causes, likeliest first (`tpudoctor rules ID` explains each):\n");
	for (size_t i = 0; i < finding->candidates.len; i++) {
		const char *id = finding->candidates.items[i];

		if (i == CANDIDATES_SHOWN && !style->verbose) {
			buf_printf(out, "    and %zu more, which --verbose lists\n",
			           finding->candidates.len - i);
			return;
		}
		add_wrapped(
			out, "    ", 6,
			format("%s, if %s", id, or_else(rule_find(id)->sign, "nothing else fits")));
	}
}

static const char *heading_word(const struct result *result, const struct finding *finding)
{
	if (finding == result->diagnosis)
		return "Diagnosis:";
	if (finding->ignored)
		return "Ignored:";
	if (finding->is_history)
		return result->verdict == VERDICT_OK && !result->model->ending ? "Survived:"
		                                                               : "Not the cause:";
	if (finding->caused_by)
		return "This also causes:";
	return finding->severity == SEV_ERROR     ? "Also wrong:"
	       : finding->severity == SEV_WARNING ? "Warning:"
	                                          : "Note:";
}

static void add_heading(struct buf *out, const struct result *result, const struct finding *finding,
                        const struct style *style)
{
	static const enum mark marks[] = { MARK_OK, MARK_SKIPPED, MARK_WARNING, MARK_FAILED };
	const char *word = heading_word(result, finding);
	struct buf line = { 0 };

	if (finding->caused_by && result->diagnosis &&
	    finding->caused_by != result->diagnosis->rule)
		word = format("Follows from %s:", finding->caused_by->id);
	add_wrapped(&line, format("%s ", word), 2,
	            format("%s%s [%s]", workers_prefix(finding), finding->rule->title,
	                   finding->rule->id));
	buf_add(out,
	        paint(style, finding->ignored ? MARK_SKIPPED : marks[finding->severity], word));
	buf_add(out, buf_text(&line) + strlen(word));
}

static void add_finding(struct buf *out, const struct result *result, const struct finding *finding,
                        const struct style *style)
{
	buf_add(out, "\n");
	add_heading(out, result, finding, style);
	foreach (line, finding->evidence)
		add_wrapped(out, "  ", finding->in_run ? 4 : 2, *line);
	if (!result->model->has_host || style->verbose)
		add_candidates(out, finding, style);
	if (finding == result->diagnosis && finding->fix.summary)
		buf_add(out, "\n");
	if (!finding->caused_by)
		add_fix(out, &finding->fix, finding == result->diagnosis ? "Fix: " : "  Fix: ");
}

static bool shown_whole(const struct result *result, const struct finding *finding,
                        const struct style *style)
{
	if (style->verbose || finding == result->diagnosis)
		return true;
	if (finding->ignored || finding->is_history ||
	    (finding->severity == SEV_INFO && result->has_doubt))
		return false;
	return !result->diagnosis ||
	       (result->workers.len && finding->severity == SEV_ERROR && !finding->caused_by);
}

static void add_findings(struct buf *out, const struct result *result, const struct style *style)
{
	struct buf brief = { 0 };

	foreach (finding, result->findings) {
		if (shown_whole(result, finding, style)) {
			add_finding(out, result, finding, style);
			continue;
		}
		add_heading(&brief, result, finding, style);
		/* Keep the last evidence, which says what the host shows about the log's error. */
		if (finding->in_run && !finding->on_host && result->model->has_host &&
		    finding->severity == SEV_ERROR)
			add_wrapped(&brief, "  ", 4,
			            finding->evidence.items[finding->evidence.len - 1]);
	}
	if (brief.len)
		buf_printf(out, "\n%s  (--verbose gives the details)\n", brief.data);
}

/* If a rule explains the ending, its evidence already quotes it, so add only the user's frame. */
static void add_ending(struct buf *out, const struct result *result, const struct style *style)
{
	const struct log_facts *log = &result->model->facts->log;
	const struct ending *ending = &log->ending;

	if (result->diagnosis &&
	    (result->diagnosis->in_run || finding_with(result, IS_SYMPTOM, SEV_ERROR)) &&
	    !style->verbose) {
		if (*ending->frame)
			add_wrapped(out, "", 2,
			            format("The run ended in %s.", text_printable(ending->frame)));
		return;
	}
	if (!ending->kind || (result->model->has_trial && !result->diagnosis))
		return;
	buf_add(out, ending->kind == ENDING_ERROR_LINE ? "\nAn error that is not recognised:\n"
	                                               : "\nHow the run ended:\n");
	add_wrapped(out, "  ", 4, text_printable(ending_in_words(ending, log->sources.len > 1)));

	if (*ending->origin)
		add_wrapped(out, "  It began with: ", 4, text_printable(ending->origin));
}

static void add_training(struct buf *out, const struct result *result)
{
	const struct log_facts *log = &result->model->facts->log;
	struct strings sentences = training_in_words(log, result->model->has_job),
		       lines = training_lines(&log->training);

	foreach (sentence, sentences)
		add_wrapped(out, "", 2, *sentence);
	foreach (line, lines)
		buf_printf(out, "%s\n", *line);
}

static void add_details(struct buf *out, const struct result *result)
{
	struct strings reasons = { 0 };

	foreach (skipped, result->skipped)
		strings_add_once(&reasons, skipped->skip.reason);
	foreach (reason, reasons) {
		struct strings ids = { 0 };

		foreach (skipped, result->skipped)
			if (streq(skipped->skip.reason, *reason))
				strings_add(&ids, skipped->rule->id);
		add_wrapped(out, "\nSkipped: ", 2, format("%s (%s)", str_join(ids, ", "), *reason));
	}
	if (result->model->has_host)
		buf_add(out, "\nProbes:\n");
	for (enum section section = 0; result->model->has_host && section < SEC_COUNT; section++) {
		const struct outcome *outcome = &result->model->facts->outcomes[section];

		if (outcome->status != PROBE_NOT_RUN)
			buf_printf(out, "  %-12s %-8s %7.1f ms\n", section_name(section),
			           probe_statuses.items[outcome->status], outcome->ms);
	}
}

const char *render_text(const struct result *result, const struct style *style)
{
	struct buf out = { 0 };

	add_wrapped(&out, "", 2, result->headline);
	add_training(&out, result);
	add_overview(&out, result, style);
	add_grid(&out, result, style);
	add_ending(&out, result, style);
	add_findings(&out, result, style);
	if (style->verbose)
		add_details(&out, result);
	if (result->conclusion || result->notes.len || result->next.step)
		buf_add(&out, "\n");
	if (result->conclusion)
		add_wrapped(&out, "", 0, result->conclusion);
	foreach (note, result->notes)
		add_wrapped(&out, "", 2, *note);
	if (result->next.step)
		add_wrapped(&out, "Next: ", 2, next_in_words(result));
	return buf_text(&out);
}

/* Views of the log reader, from one line up to the story of several sources. */
#include "views.h"

#include <math.h>
#include <stdlib.h>

#include "logs/decode.h"
#include "logs/line.h"
#include "logs/pattern.h"
#include "logs/reader.h"
#include "model/training.h"
#include "render/render.h"
#include "rules/catalogue.h"

static const char *nth(const char *words, size_t index)
{
	return str_words(words, " ").items[index];
}

static void add_label(struct buf *out, const char *name, const char *text, struct label label)
{
	if (label.len)
		buf_printf(out, " %s=%.*s", name, label.len, text + label.start);
}

VIEW(prefixes)
{
	struct line line = line_strip(input);
	struct buf out = { 0 };

	buf_printf(&out, "'%s'", input + line.body);
	add_label(&out, "host", input, line.host);
	add_label(&out, "process", input, line.process);
	if (line.level)
		buf_printf(&out, " %s*%d", nth("- info warning error fatal", line.level),
		           line.levels);
	if (line.time)
		buf_printf(&out, " time=%ld", line_time(input, &line));
	if (line.indent)
		buf_printf(&out, " indent=%d", line.indent);
	return out.data;
}

VIEW(line)
{
	static const char kinds[] =
		"plain status traceback frame chain ignored thread named exception "
		"fatal signal launcher error retry restart resume next-run total progress started "
		"finish success";
	static const char events[] =
		"- saved saving saving-in-line evaluating compiling rounded-step "
		"range early-part last-part";
	static const char signs[] =
		"tpu jax torch serving echo at-exit trouble training evaluation "
		"unfinished varies early-stop busy told-to-stop other-loss bare-count";
	struct line line = line_read(input);
	struct buf out = { 0 };

	buf_add(&out, nth(kinds, line.kind));
	if (line.step)
		buf_printf(&out, " step=%ld/%ld", line_number_at(input, line.step),
		           line_total_at(input, line.step));
	if (line.epoch)
		buf_printf(&out, " epoch=%ld", line_number_at(input, line.epoch));
	if (line.loss)
		buf_printf(&out, " loss=%s%s", str_until(input + line.loss, " ,"),
		           line_has_finite_loss(input, &line) ? "" : "!");
	if (line.event)
		buf_printf(&out, " %s", nth(events, line.event));
	for (size_t bit = 0; bit < 16; bit++)
		if (line.signs >> bit & 1)
			buf_printf(&out, " +%s", nth(signs, bit));
	return out.data;
}

VIEW(without_markup)
{
	char *text = str_copy(input);

	return str_slice(text, strip_markup(text));
}

/* "~" stands for a NUL byte. */
static struct buf with_zeros(const char *input)
{
	struct buf bytes = { 0 };

	buf_add(&bytes, "");
	for (; *input; input++)
		buf_add_bytes(&bytes, *input == '~' ? "" : input, 1);
	return bytes;
}

VIEW(decoded)
{
	struct buf bytes = with_zeros(input);
	const char *text = NULL, *fault = decode_whole(bytes.data, bytes.len, &text);

	return fault ? format("%s%s", text, str_until(fault, ";")) : text;
}

VIEW(pattern_fault)
{
	return pattern_fault(input);
}

VIEW(match)
{
	struct match match;
	struct buf out = { 0 };

	if (!pattern_match(part_of(input, 0), part_of(input, 1), &match))
		return match.ran_out ? "not yet" : "no";
	for (const struct capture *each = match.captures; each < match.captures + match.count;
	     each++)
		buf_printf(&out, "(%.*s) ", (int)(each->end - each->start), each->start);
	return format("%sbefore '%s'", buf_text(&out), match.end);
}

/* Each part is a source. One that starts with "NAME: " behind an "@" has that name. */
static struct facts *read_in_pieces(const char *input, size_t piece)
{
	struct facts *facts = facts_new();
	struct reader *reader =
		reader_new(catalogue_messages(), &facts->log, (struct reader_hooks){ 0 });

	for (size_t i = 0; *part_of(input, i); i++) {
		const char *part = part_of(input, i);
		const char *name =
			*part == '@' ? str_until(part + 1, ":") : format("%c", (int)('a' + i));
		struct buf bytes = with_zeros(*part == '@' ? strchr(part, ' ') + 1 : part);
		struct source *source = reader_open(reader, name, SOURCE_FILE);

		for (size_t at = 0; at < bytes.len; at += piece)
			reader_feed(source, bytes.data + at,
			            bytes.len - at < piece ? bytes.len - at : piece);
		assert_null(reader_close(source));
	}
	reader_finish(reader);
	facts->outcomes[SEC_LOG].status = PROBE_OK;
	return facts;
}

static struct facts *read_log(const char *input)
{
	struct facts *facts = read_in_pieces(input, SIZE_MAX / 2);

	assert_string_equal(
		record_view(&log_type, &facts->log),
		record_view(&log_type, &read_in_pieces(input, 7 + strlen(input) / 9)->log));
	return facts;
}

static const char *place(const char *source, long line, const char *writer)
{
	return format("%s%ld%s%s", or_else(source, ""), line, is_empty(writer) ? "" : " of ",
	              or_else(writer, ""));
}

static const char *story_of(const struct log_facts *log)
{
	const struct ending *ending = &log->ending;
	const struct stop *stop = &log->stop;
	struct strings parts = STRINGS(log_proves_finish(log) ? "finished" : "unfinished");

	if (ending->kind)
		strings_add(&parts,
		            format("%s%s%s%s%s: %s",
		                   nth("- error cut-off exception fatal signal launcher status",
		                       ending->kind),
		                   ending->echo ? " echo" : "",
		                   ending->line == UNSEEN
		                           ? ""
		                           : format(" at %s", place(ending->source, ending->line,
		                                                    ending->writer)),
		                   *ending->test ? " in " : "", ending->test,
		                   str_until(ending->text, ":")));
	foreach (hit, log->hits)
		strings_add(&parts,
		            format("%s%s at %s %s%s", hit->signature,
		                   hit->count > 1 ? format("*%ld", hit->count) : "",
		                   place(hit->source, hit->line, ""),
		                   nth("- before-start outlived elsewhere before after within",
		                       hit->place),
		                   hit->level ? format(" %s", nth("- info warning error fatal",
		                                                  hit->level))
		                              : ""));
	if (stop->line != UNSEEN && !ending->kind)
		strings_add(&parts,
		            format("stops%s at %s%s", stop->is_short ? " short" : "",
		                   place(stop->source, stop->line, stop->writer),
		                   stop->step != UNSEEN ? format(" on step %ld", stop->step) : ""));
	if (*log->open_death)
		strings_add(&parts, format("a death at %s", log->open_death));
	foreach (unread, log->unread)
		strings_add(&parts, str_until(unread->reason, ","));
	return str_join(parts, "; ");
}

VIEW(story)
{
	return story_of(&read_log(input)->log);
}

/* The input is an exit status, a blank and the log. */
VIEW(story_with_status)
{
	struct log_facts *log = &read_log(strchr(input, ' ') + 1)->log;

	log_add_status(log, (int)strtol(input, NULL, 10) << 8);
	return story_of(log);
}

VIEW(ending)
{
	struct ending ending = read_log(input)->log.ending;
	size_t kept = ending.traceback.len;
	long gap = strings_index(ending.traceback, "  ...");

	ending.source = "";
	ending.traceback.len = 0;
	return format("%s, %zu lines%s", record_view(&ending_type, &ending), kept,
	              gap == UNSEEN ? "" : format(" with a gap at %ld", gap));
}

VIEW(quotation)
{
	struct log_facts *log = &read_log(input)->log;
	struct buf out = { 0 };

	foreach (hit, log->hits) {
		buf_printf(&out, "%ld: %s", hit->line, hit->text);
		foreach (value, hit->values)
			buf_printf(&out, " (%s)", value->value);
	}
	return buf_text(&out);
}

VIEW(last_line)
{
	const struct stop *stop = &read_log(input)->log.stop;

	return format("%s: %s", place("", stop->line, stop->writer), stop->text);
}

VIEW(program)
{
	const struct log_facts *log = &read_log(input)->log;
	struct buf out = { 0 };

	buf_printf(&out, "%s%s%s", log->about_tpu ? "tpu" : "other",
	           log->names_packages ? " packages" : "",
	           log->framework == FW_JAX ? " jax"
	           : log->framework         ? " torch"
	                                    : "");
	foreach (version, log->versions)
		buf_printf(&out, " %s=%s", version->name, version->value);
	return out.data;
}

VIEW(training)
{
	struct training training = read_log(input)->log.training;

	training.points.len = 0;
	training.nan_lines = training.nan_lines ? training.nan_lines : UNSEEN;
	training.seconds = round(training.seconds * 1000) / 1000;
	return str_trim(str_replace(record_view(&training_type, &training), "pause=\"none\"", ""));
}

/* The first few stretches, as step/pace/loss. */
VIEW(stretches)
{
	const struct training *training = &read_log(input)->log.training;
	struct buf out = { 0 };

	foreach (point, training->points)
		if (point < training->points.items + 5)
			buf_printf(&out, "%ld/%g/%g%s%s ", point->step, point->pace, point->loss,
			           point->is_restart ? "/restart" : "",
			           point->is_not_finite ? "/!" : "");
	return format("%sof %zu", buf_text(&out), training->points.len);
}

VIEW(training_in_words)
{
	const struct log_facts *log = &read_log(input)->log;
	struct strings lines = training_in_words(log, false);

	strings_extend(&lines, training_lines(&log->training));
	return str_join(lines, " ");
}

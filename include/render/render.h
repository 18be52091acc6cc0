/* Declares the renderers, which turn a result into text and see nothing else. */
#pragma once

#include "base/json.h"
#include "engine/result.h"

enum { SCREEN_WIDTH = 80 };

struct style {
	bool color, verbose, indented;
};

/*
 * The copy of a result that may be shown: secrets masked, every text printable, and `remarks`
 * behind its notes. With `redact`, names and addresses are replaced too. Renderers take only such a
 * copy.
 */
const struct result *publish(const struct result *result, bool redact, struct strings remarks);

typedef const char *render_fn(const struct result *result, const struct style *style);

render_fn render_text, render_json, render_markdown, render_junit, render_prometheus, render_line;

cJSON *result_to_json(const struct result *result);
/* Returns a text in which each line that is part of that result's report is empty. */
const char *text_beside_report(const char *text, const struct result *reported);

/* These render the chips with their holders, and the rules (all of them if `only` is NULL). */
const char *render_chips(const struct model *m, bool whole_commands, bool bars);
const char *render_chip_gauges(const struct model *m);
cJSON *chips_to_json(const struct model *m);
const char *render_rules(const struct rule *only);
const char *render_rules_markdown(const struct rule *only);
cJSON *rules_to_json(const struct rule *only);

/* Appends a paragraph that fits the screen. `lead` starts its first line, and `indent` the rest. */
void add_wrapped(struct buf *out, const char *lead, size_t indent, const char *text);
/* Appends a step, indented and broken where a shell allows it. */
void add_step(struct buf *out, const struct step *step, size_t indent);
void add_fix(struct buf *out, const struct fix *fix, const char *lead);
/* "worker 3: " or "workers 0-2,5: "; "" for a finding of one host. */
const char *workers_prefix(const struct finding *finding);

/* Returns a line for the time of a step and one for the loss, as far as the log shows them. */
struct strings training_lines(const struct training *training);
void training_to_json(cJSON *parent, const struct result *result);

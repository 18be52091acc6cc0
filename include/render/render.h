/* Renderers turn a result into text. They see nothing else. */
#pragma once

#include "base/json.h"
#include "rules/result.h"

enum { SCREEN_WIDTH = 80 };

struct style {
	bool color, verbose, indented;
};

typedef const char *render_fn(const struct result *result, const struct style *style);

render_fn render_text, render_json, render_markdown, render_junit, render_prometheus, render_line;

cJSON *result_to_json(const struct result *result);

/* A step as it is typed: into a shell, or into a notebook's cell. */
const char *step_command(const struct step *step);
bool step_is_python(const struct step *step);

/* Appends a paragraph that fits the screen. `lead` starts its first line, and `indent` the rest. */
void add_wrapped(struct buf *out, const char *lead, size_t indent, const char *text);
/* Appends a step, indented and broken where a shell allows it. */
void add_step(struct buf *out, const struct step *step, size_t indent);
void add_fix(struct buf *out, const struct fix *fix, const char *lead);
/* `text` in the colour of a mark, if colour is on. */
const char *paint(const struct style *style, enum mark mark, const char *text);
const char *mark_word(enum mark mark);
/* "worker 3: " or "workers 0-2,5: "; "" for a finding of one host. */
const char *workers_prefix(const struct finding *finding);

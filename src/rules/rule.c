#include "rules/rule.h"

#include "base/text.h"
#include "logs/signature.h"

/* Every sentence passes through here, so no rule can let a control character out. */
PRINTF(1, 0) static const char *sentence(const char *template, va_list args)
{
	enum { SENTENCE_MAX = 1200 };

	return text_printable(text_shorten(vformat(template, args), SENTENCE_MAX));
}

#define SENTENCE(template)                                                                         \
	__extension__({                                                                            \
		va_list args;                                                                      \
		va_start(args, template);                                                          \
		const char *made = sentence(template, args);                                       \
		va_end(args);                                                                      \
		made;                                                                              \
	})

void found(struct inquiry *q, enum severity severity, const char *evidence, ...)
{
	if (severity > q->finding->severity)
		q->finding->severity = severity;
	strings_add_once(&q->finding->evidence, SENTENCE(evidence));
}

void blocks(struct inquiry *q, unsigned frameworks, const char *evidence, ...)
{
	q->finding->blocks |= frameworks;
	found(q, SEV_WARNING, "%s", SENTENCE(evidence));
}

void evidence(struct inquiry *q, const char *text, ...)
{
	strings_add_once(&q->finding->evidence, SENTENCE(text));
}

bool has_fired(const struct inquiry *q)
{
	return q->finding->severity != SEV_NONE;
}

void skip_rule(struct inquiry *q, const char *reason)
{
	q->skipped = reason;
}

void fix_summary(struct inquiry *q, const char *text, ...)
{
	if (!q->finding->fix.summary)
		q->finding->fix.summary = SENTENCE(text);
}

void fix_note(struct inquiry *q, const char *text, ...)
{
	strings_add_once(&q->finding->fix.notes, SENTENCE(text));
}

struct step *fix_step(struct inquiry *q, enum action_id action, struct strings args)
{
	struct steps *steps = &q->finding->fix.steps;
	struct step step = { action, args, .sudo = q->facts->subject.uid != 0,
		             .in_cell = q->notebook };

	if (!action_accepts(action, args)) {
		fix_note(q, "A command is left out, because a name in it is not safe to paste.");
		return pool_alloc(sizeof(step));
	}
	foreach (known, *steps)
		if (known->action == action && streq(shell_join(known->args), shell_join(args)))
			return known;
	*list_add(steps) = step;
	return &steps->items[steps->len - 1];
}

void fix_optional(struct inquiry *q, size_t first, const char *label)
{
	struct steps *steps = &q->finding->fix.steps;

	for (size_t i = first; i < steps->len; i++)
		steps->items[i].optional = true;
	if (label && first < steps->len)
		steps->items[first].label = text_printable(label);
}

const char *variable(const struct inquiry *q, const char *name)
{
	return facts_variable(q->facts, name);
}

unsigned relevant_frameworks(const struct inquiry *q)
{
	if (q->wanted)
		return q->wanted;
	return q->installed ? q->installed : FW_ALL;
}

bool hosted_notebook(const struct inquiry *q)
{
	return q->facts->platform.colab || q->facts->platform.kaggle;
}

const char *log_value(const struct inquiry *q, const char *name)
{
	foreach (hit, q->facts->log.hits) {
		const struct signature *signature = signature_find(hit->signature);

		foreach (value, hit->values)
			if (signature && streq(signature->rule, q->finding->rule->id) &&
			    streq(value->name, name))
				return value->value;
	}
	return NULL;
}

bool log_shows(const struct inquiry *q, const char *signature)
{
	foreach (hit, q->facts->log.hits)
		if (streq(hit->signature, signature))
			return true;
	return false;
}

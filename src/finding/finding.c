/* Records a rule's evidence and fix in its finding, and reads back the log lines it cites. */
#include "finding/finding.h"

#include "base/text.h"
#include "model/libraries.h"
#include "pep/requirement.h"

/* Every sentence passes through here, so no rule can let a control character out. */
#define SENTENCE(template)                                                                         \
	__extension__({                                                                            \
		va_list args;                                                                      \
		va_start(args, template);                                                          \
		const char *made = text_printable(vformat(template, args));                        \
		va_end(args);                                                                      \
		made;                                                                              \
	})

const char *area_name(enum area area)
{
	static const char *const names[AREA_COUNT] = {
		"getting a TPU", "hardware", "driver",   "device nodes", "frameworks",
		"environment",   "holders",  "limits",   "program",      "running job",
		"endings",       "slice",    "symptoms",
	};

	return names[area];
}

const char *severity_name(enum severity severity)
{
	static const char *const names[] = { "none", "info", "warning", "error" };

	return names[severity];
}

void raise_finding(struct finding *f, enum severity severity, const char *evidence, ...)
{
	if (severity > f->severity)
		f->severity = severity;
	strings_add_once(&f->evidence, SENTENCE(evidence));
}

void raise_framework_fault(struct finding *f, unsigned frameworks, const char *evidence, ...)
{
	f->stopped |= frameworks;
	raise_finding(f, SEV_WARNING, "%s", SENTENCE(evidence));
}

void add_evidence(struct finding *f, const char *text, ...)
{
	strings_add_once(&f->evidence, SENTENCE(text));
}

bool is_raised(const struct finding *f)
{
	return f->severity != SEV_NONE;
}

void suggest_candidates(struct finding *f, const char *ids)
{
	if (!f->candidates.len && !f->on_host)
		f->candidates = str_words(ids, " ");
}

void skip_as_unseen(struct finding *f, const char *reason)
{
	f->skip = (struct skip){ reason, .unseen = true };
}

void skip_as_irrelevant(struct finding *f, const char *reason)
{
	f->skip = (struct skip){ reason, .unseen = false };
}

void fix_summary(struct finding *f, const char *text, ...)
{
	if (!f->fix.summary)
		f->fix.summary = SENTENCE(text);
}

void fix_note(struct finding *f, const char *text, ...)
{
	strings_add_once(&f->fix.notes, SENTENCE(text));
}

/* No text from a log or a report may choose a package that a command then fetches. */
static bool names_trusted_packages(const struct model *m, enum action_id action,
                                   struct strings args)
{
	struct strings words = strings_after(
		args, action_of(action)->shapes[1] == SHAPE_REQUIREMENT ? 1 : args.len);

	foreach (word, words)
		if (**word != '-' && !contains(*word, "://") &&
		    !may_be_installed(m->facts, package_normal_name(str_until(*word, "[<>=!~"))))
			return false;
	return true;
}

struct step *fix_step(const struct model *m, struct finding *f, enum action_id action,
                      struct strings args)
{
	struct steps *steps = &f->fix.steps;
	bool sudo = m->facts->subject.uid != 0;

	if (!action_accepts(action, args) || !names_trusted_packages(m, action, args))
		f->fix.withheld =
			"a name or value that the fix needs is cut, masked or not safe to paste";
	foreach (known, *steps)
		if (known->action == action && streq(shell_join(known->args), shell_join(args)))
			return known;
	*list_add(steps) = (struct step){ action, args, .sudo = sudo, .in_cell = m->notebook };
	return &steps->items[steps->len - 1];
}

void fix_optional(struct finding *f, size_t first, const char *label)
{
	struct steps *steps = &f->fix.steps;

	for (size_t i = first; i < steps->len; i++)
		steps->items[i].optional = true;
	if (label && first < steps->len)
		steps->items[first].label = text_printable(label);
}

const char *hit_value(const struct log_hit *hit, const char *name)
{
	foreach (value, hit->values)
		if (streq(value->name, name))
			return value->value;
	return NULL;
}

const char *log_value(const struct finding *f, const char *name)
{
	foreach (citation, f->citations)
		if (hit_value(citation->hit, name))
			return hit_value(citation->hit, name);
	return NULL;
}

bool log_shows(const struct finding *f, const char *message_id)
{
	foreach (citation, f->citations)
		if (streq(citation->message->id, message_id))
			return true;
	return false;
}

bool log_mentions(const struct finding *f, const char *text)
{
	foreach (citation, f->citations)
		if (contains(citation->hit->text, text))
			return true;
	return false;
}

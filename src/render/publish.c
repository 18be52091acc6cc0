/* Masks secrets in a copy of the result just before printing, so that rules see true values. */
#include "base/scrub.h"
#include "base/text.h"
#include "render/redact.h"
#include "render/render.h"

enum { SENTENCE_MAX = 1200 };

static const char *mask_fact(const char *text, unsigned traits UNUSED, void *secrets)
{
	return scrub_and_collect(text, secrets);
}

/* Also masks the secrets found in the facts, since a rule can quote one without its name. */
static void clean(const char **text, const struct table *secrets)
{
	if (*text)
		*text = text_shorten(text_printable(scrub_with(*text, secrets)), SENTENCE_MAX);
}

static void clean_all(struct strings *texts, const struct table *secrets)
{
	list_detach(texts);
	foreach (text, *texts)
		clean(text, secrets);
}

static void clean_fix(struct fix *fix, const struct table *secrets)
{
	clean(&fix->summary, secrets);
	clean_all(&fix->notes, secrets);
	list_detach(&fix->steps);
	foreach (step, fix->steps) {
		clean(&step->label, secrets);
		foreach (arg, step->args)
			if (!streq(scrub_with(*arg, secrets), *arg))
				fix->withheld = "they hold what looks like a secret; `tpudoctor "
						"fix` works with the true values";
	}
	fix_settle(fix);
}

static void clean_findings(struct findings *findings, const struct table *secrets)
{
	list_detach(findings);
	foreach (f, *findings) {
		clean_all(&f->evidence, secrets);
		clean(&f->skip.reason, secrets);
		clean_fix(&f->fix, secrets);
	}
}

/* Diagnoses the redacted facts again, so that the findings and fixes use the stand-ins too. */
static const struct result *redacted(const struct result *result)
{
	struct facts *facts = facts_copy(result->model->facts);
	struct criteria *criteria = criteria_copy(result->model->criteria);

	facts_redact(facts, criteria);
	return diagnose(facts, criteria);
}

const struct result *publish(const struct result *result, bool redact, struct strings remarks)
{
	struct result *copy = pool_alloc(sizeof(*copy));
	struct table *secrets = pool_alloc(sizeof(*secrets));

	*copy = redact && !result->model->criteria->redacted ? *redacted(result) : *result;

	struct facts *facts = facts_copy(copy->model->facts);
	struct criteria *criteria = criteria_copy(copy->model->criteria);

	facts_rewrite(facts, mask_fact, secrets);
	record_rewrite(&criteria_type, criteria, mask_fact, secrets);
	copy->model = model_build(facts, criteria, copy->model->wanted);
	clean_findings(&copy->findings, secrets);
	clean_findings(&copy->skipped, secrets);
	copy->diagnosis = copy->diagnosis ? copy->findings.items : NULL;
	clean(&copy->headline, secrets);
	clean(&copy->conclusion, secrets);
	list_detach(&copy->overview);
	foreach (line, copy->overview)
		clean(&line->text, secrets);
	list_detach(&copy->notes);
	strings_extend(&copy->notes, remarks);
	clean_all(&copy->notes, secrets);
	return copy;
}

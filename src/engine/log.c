/* Turns the recognised lines of a log into findings. */
#include "base/text.h"
#include "engine/citations.h"
#include "engine/stages.h"

enum { LINES_SHOWN = 4, NOISE_SHOWN = 12 };

unsigned frameworks_in_log(const struct facts *facts)
{
	struct citations citations = citations_in(&facts->log);
	unsigned frameworks = 0;

	foreach (c, citations)
		if (!was_outlived(*c) && facts->log.about_tpu)
			frameworks |= c->message->traits & FW_ALL;
	return frameworks ? frameworks : facts->log.framework;
}

static const char *cite(const struct log_hit *hit, bool with_source)
{
	const char *place = hit->line == UNSEEN ? "near the end" : format("line %ld", hit->line);

	return format("%s%s%s%s: %s", with_source ? hit->source : "", with_source ? ", " : "",
	              place, hit->count > 1 ? format(" (and %ld more)", hit->count - 1) : "",
	              hit->text);
}

static const char *with_captures(const char *text, const struct log_hit *hit)
{
	foreach (value, hit->values)
		text = str_replace(text, format("{%s}", value->name), value->value);
	return text;
}

/* One line can match several wordings of one message. */
static bool repeats_line(const struct finding *f, const struct log_hit *hit)
{
	foreach (known, f->citations)
		if (known->hit->line == hit->line && streq(known->hit->source, hit->source))
			return !(f->rule->traits & IS_NOISE);
	return false;
}

static void add_citation(struct result *r, struct citation c, enum severity severity)
{
	struct finding *f = finding_for(r, c.rule);
	size_t limit = f->rule->traits & IS_NOISE ? NOISE_SHOWN : LINES_SHOWN;

	f->in_run = true;
	f->severity = severity > f->severity ? severity : f->severity;
	if (severity > SEV_INFO)
		suggest_candidates(f, c.message->candidates);
	if (f->citations.len < limit && !repeats_line(f, c.hit))
		add_evidence(f, "%s", cite(c.hit, r->model->facts->log.sources.len > 1));
	if (f->citations.len < limit && c.message->meaning && !f->is_history &&
	    !strings_contain(f->evidence, with_captures(c.message->meaning, c.hit)))
		add_evidence(f, "%s", with_captures(c.message->meaning, c.hit));
	*list_add(&f->citations) = c;
}

/* Whether an error of the run is this rule's own, or names this rule as a possible cause. */
static bool is_named_as_cause(const struct result *r, const struct rule *rule)
{
	foreach (f, r->findings)
		if (f->in_run && is_error(f) &&
		    (f->rule == rule || word_in(rule->id, f->rule->follows) ||
		     strings_contain(f->candidates, rule->id)))
			return true;
	return false;
}

static bool can_explain_ending(const struct result *r, const struct rule *rule)
{
	bool symptom = false;

	if (!r->model->ending || is_named_as_cause(r, rule))
		return true;
	foreach (f, r->findings) {
		if (f->in_run && is_error(f) && !(f->rule->traits & IS_SYMPTOM))
			return false;
		symptom |= f->in_run && is_error(f);
	}
	return symptom || ending_is_vague(r->model->ending);
}

static bool trails_ending(const struct ending *ending, struct citation c)
{
	return ending && ending_is_own(ending) && c.rule->traits & TRAILS_FAILURES &&
	       (c.hit->place == PLACE_AFTER_ENDING || !streq(c.hit->source, ending->source));
}

enum role { ROLE_ENDING, ROLE_EARLIER, ROLE_NOTICE, ROLE_HISTORY, ROLE_MINOR };

static enum role role_of(const struct model *m, struct citation c)
{
	if (citation_severity(c) != SEV_ERROR)
		return ROLE_MINOR;
	if (was_outlived(c) || trails_ending(m->ending, c) ||
	    (c.hit->place == PLACE_ELSEWHERE && !(c.rule->traits & MEANS_CPU_RUN)))
		return ROLE_HISTORY;
	/* A driver log also holds the errors that a program caught. */
	if (is_only_a_notice(c) ||
	    (!m->ending && strings_contain(m->facts->driver_log.sources, c.hit->source)))
		return ROLE_NOTICE;
	return c.hit->place >= PLACE_AFTER_ENDING ? ROLE_ENDING : ROLE_EARLIER;
}

/*
 * An error before the ending stays an error only if it can have caused that ending. All are judged
 * before any is added, so that they do not affect each other.
 */
static void read_earlier(struct result *r, struct citations citations)
{
	bool *explains = pool_alloc(citations.len + 1);

	for (size_t i = 0; i < citations.len; i++)
		explains[i] = can_explain_ending(r, citations.items[i].rule);
	for (size_t i = 0; i < citations.len; i++) {
		if (role_of(r->model, citations.items[i]) != ROLE_EARLIER)
			continue;
		add_citation(r, citations.items[i], explains[i] ? SEV_ERROR : SEV_WARNING);
		if (!explains[i])
			add_evidence(
				finding_for(r, citations.items[i].rule),
				"This came earlier, and does not seem to be what ended the run.");
	}
}

static void add_history(struct result *r, struct citation c)
{
	struct finding *f = finding_for(r, c.rule);

	if (is_raised(f))
		return;
	f->is_history = true;
	add_citation(r, c, SEV_INFO);
	if (was_outlived(c))
		add_evidence(f, "The run went on after this.");
	else if (c.hit->place == PLACE_ELSEWHERE)
		add_evidence(f, "This is from another process or test, not from the one whose "
		                "failure is shown.");
	else
		add_evidence(f, "This came after the failure, and is only a result of it.");
}

/* A result that a later release saved can name messages that this one lacks. */
static void note_unknown_messages(struct result *r)
{
	const struct rule *rule;

	foreach (hit, r->model->facts->log.hits) {
		if (message_find(hit->signature, &rule) || r->model->has_trial)
			continue;
		r->has_doubt = true;
		NOTE(r,
		     "The log holds the message '%s', which only a newer "
		     "tpudoctor can judge: %s",
		     hit->signature, hit->text);
	}
}

/* Reads the errors of the ending first, because the other lines are judged against them. */
void read_log(struct result *r)
{
	struct citations citations = citations_in(&r->model->facts->log);

	note_unknown_messages(r);
	foreach (c, citations)
		if (role_of(r->model, *c) == ROLE_ENDING)
			add_citation(r, *c, SEV_ERROR);
	foreach (f, r->findings)
		f->in_run |= run_check(r, f, ON_LOG);
	read_earlier(r, citations);
	foreach (c, citations) {
		if (role_of(r->model, *c) != ROLE_NOTICE)
			continue;
		add_citation(r, *c, is_named_as_cause(r, c->rule) ? SEV_ERROR : SEV_WARNING);
		r->has_doubt |= !log_proves_finish(&r->model->facts->log);
	}
	foreach (c, citations)
		if (role_of(r->model, *c) == ROLE_MINOR)
			add_citation(r, *c, citation_severity(*c));
	foreach (c, citations)
		if (role_of(r->model, *c) == ROLE_HISTORY)
			add_history(r, *c);
	r->has_doubt |= r->model->facts->log.ending.kind != ENDING_NONE;
}

/* Adds the fixes that the messages suggest, unless a check has already fitted one to the host. */
void advise_on_run(struct result *r)
{
	foreach (f, r->findings) {
		if (!f->in_run || f->is_history || f->fix.summary)
			continue;
		foreach (c, f->citations) {
			if (c->message->fix)
				fix_summary(f, "%s", with_captures(c->message->fix, c->hit));
			if (c->message->note)
				fix_note(f, "%s", with_captures(c->message->note, c->hit));
		}
		if (f->rule->advise)
			f->rule->advise(r->model, f);
		if (f->rule->advice)
			fix_summary(f, "%s", f->rule->advice);
	}
}

static struct finding *backed_by(const struct result *r, struct citation c)
{
	foreach (f, r->findings)
		if (is_error(f) &&
		    (f->rule == c.rule || word_in(f->rule->id, c.message->candidates)))
			return f;
	return NULL;
}

/* An error in a past run's driver log is evidence if the host shows it too, and else a note. */
void cite_driver_log(struct result *r)
{
	const struct facts *facts = r->model->facts;
	struct citations citations = citations_in(&facts->driver_log);
	long age = facts->platform.time - facts->driver_log.modified;
	bool first = true;

	foreach (c, citations) {
		struct finding *backer = backed_by(r, *c);

		if (citation_severity(*c) != SEV_ERROR)
			continue;
		if (backer)
			add_evidence(backer, "The driver log agrees. %s", cite(c->hit, true));
		else if (first)
			NOTE(r,
			     "A run %s ago logged an error, which this check does "
			     "not count. To read it, run `tpudoctor explain %s`.",
			     words_duration(age), shell_quote(c->hit->source));
		first = false;
	}
}

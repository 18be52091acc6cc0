/* Passes every string of the facts to the scrubber, as the kind of text that its field holds. */
#include "render/redact.h"

#include <string.h>

#include "base/scrub.h"
#include "logs/line.h"
#include "rules/catalogue.h"

static const char host_lists[] = "TPU_WORKER_HOSTNAMES TPU_PROCESS_ADDRESSES "
				 "MEGASCALE_COORDINATOR_ADDRESS JAX_COORDINATOR_ADDRESS";

static enum alias_kind kind_of(unsigned traits)
{
	if (traits & (IS_USER | IS_HOST))
		return traits & IS_USER ? ALIAS_USER : ALIAS_HOST;
	if (traits & (IS_PROJECT | IS_TPU_NAME))
		return traits & IS_PROJECT ? ALIAS_PROJECT : ALIAS_TPU;
	return traits & IS_ZONE ? ALIAS_ZONE : ALIAS_NAME;
}

static const char *replace(const char *text, unsigned traits, void *aliases)
{
	const char *body = text + (traits & FREE_TEXT ? line_strip(text).body : 0);

	if (kind_of(traits) != ALIAS_NAME)
		return alias_for(aliases, kind_of(traits), text);
	/* A launcher's prefix can hold any name, so it is dropped. */
	if (traits & FREE_TEXT)
		return scrub_names(aliases, text + strspn(text, " \t|+>") < body ? body : text,
		                   TEXT_QUOTED);
	return scrub_names(aliases, text,
	                   traits & FIXED_WORD   ? TEXT_FIXED
	                   : traits & IS_COMMAND ? TEXT_COMMAND
	                                         : TEXT_VALUE);
}

/* Names whose kind is known come first, so that each gets a stand-in of that kind. */
static const char *learn_kinds(const char *text, unsigned traits, void *aliases)
{
	if (kind_of(traits) != ALIAS_NAME)
		alias_for(aliases, kind_of(traits), text);
	if (!(traits & (FIXED_WORD | IS_COMMAND)))
		aliases_learn(aliases, text);
	return text;
}

/* A name in one field is a name in every other, even in those that come before it. */
static const char *learn_names(const char *text, unsigned traits, void *aliases)
{
	replace(text, traits, aliases);
	return text;
}

static const char *mask(const char *text, unsigned traits UNUSED, void *aliases UNUSED)
{
	return scrub(text);
}

static void learn_peers(struct aliases *aliases, const struct facts *facts)
{
	foreach (variable, facts->subject.variables) {
		struct strings entries =
			str_words(word_in(variable->name, host_lists) ? variable->value : "", ",");

		foreach (entry, entries)
			alias_for(aliases, ALIAS_HOST, str_until(*entry, ":"));
	}
}

/* The words of the known messages and of the rules' own texts name nobody. */
static struct table public_vocabulary(void)
{
	static struct pool for_ever;
	static struct aliases shared;
	struct pool *outer = pool_use(&for_ever);

	if (!shared.vocabulary.len) {
		foreach_rule (rule) {
			aliases_add_vocabulary(&shared, format("%s %s %s", rule->title, rule->about,
			                                       or_else(rule->advice, "")));
			foreach (message, rule->messages)
				aliases_add_vocabulary(&shared, message->pattern);
		}
	}
	pool_use(outer);
	return shared.vocabulary;
}

void facts_redact(struct facts *facts, struct criteria *criteria)
{
	/* Masking comes first, since a stand-in may replace the name that marks a secret. */
	static rewrite_fn *const passes[] = { mask, learn_kinds, learn_names, replace };
	struct aliases aliases = { .vocabulary = public_vocabulary() };

	criteria->redacted = true;
	/* Any distribution that does not bear on the TPU may be a private one. */
	facts->python.distributions = (struct strings){ 0 };
	record_detach(&workers_type, &facts->workers);
	foreach_array (pass, passes) {
		record_rewrite(&workers_type, &facts->workers, *pass, &aliases);
		facts_rewrite(facts, *pass, &aliases);
		record_rewrite(&criteria_type, criteria, *pass, &aliases);
		if (*pass == learn_kinds)
			learn_peers(&aliases, facts);
	}
}

/* Finds a saved result in a file or a pasted report, and loads its facts and options. */
#include "saved/saved.h"

#include <errno.h>
#include <string.h>

#include "engine/result.h"
#include "logs/decode.h"

static const char *text_in(const cJSON *json, const char *key)
{
	return or_else(json_string(json_get(json, key)), "");
}

static const char *read_outcomes(const cJSON *json, struct facts *facts)
{
	const cJSON *probes = json_get(json, "probes"), *item;
	const cJSON *excuses = json_get(json, "probes_not_run");

	cJSON_ArrayForEach (item, probes)
		if (outcome_from_json(facts, item) == -EINVAL)
			return "damaged: an entry of \"probes\" has no name or an unknown status";
	for (enum section section = 0; section < SEC_COUNT; section++)
		if (facts->outcomes[section].status == PROBE_NOT_RUN)
			facts->outcomes[section].reason = text_in(excuses, section_name(section));
	return NULL;
}

static const char *read_section(const cJSON *sections, struct facts *facts, enum section section)
{
	const cJSON *json = json_get(sections, section_name(section));
	const char *fault = "";

	if (!facts_seen(facts, section))
		return NULL;

	int result = json ? record_from_json(section_type(section), section_data(facts, section),
	                                     json, &fault)
	                  : -ENODATA;
	const char *key = format("facts.%s%s%s", section_name(section), *fault ? "." : "", fault);

	if (result == -ENODATA)
		section_fail(facts, section, PROBE_ERROR, format("the saved result lacks %s", key));
	return result == -EINVAL ? format("damaged: %s has the wrong type or is too large", key)
	                         : NULL;
}

static const char *read_criteria(const cJSON *json, struct criteria *criteria)
{
	const char *fault;
	int result = json ? record_from_json(&criteria_type, criteria, json, &fault) : -ENODATA;

	if (result == -ENODATA)
		*criteria = criteria_default();
	return result == -EINVAL ? format("damaged: options.%s has the wrong type", fault) : NULL;
}

const char *saved_from_json(const cJSON *json, struct saved *saved)
{
	const cJSON *sections = json_get(json, "facts");
	long schema = json_number(json_get(json, "schema"));
	bool any = false;

	*saved = (struct saved){
		.facts = facts_new(),
		.verdict = text_in(json, "verdict"),
		.diagnosis = text_in(json, "diagnosis"),
		.version = text_in(json, "version"),
	};
	saved->facts->is_replayed = true;
	if (schema > SCHEMA_VERSION)
		return format("of schema %ld, but this tpudoctor reads only up to schema "
		              "%d; upgrade tpudoctor",
		              schema, SCHEMA_VERSION);
	if (schema < 1 || !cJSON_IsObject(sections) || !cJSON_IsArray(json_get(json, "probes")))
		return "damaged, or not a result of `check`: it lacks \"schema\", \"probes\" or "
		       "\"facts\"";

	const char *fault = or_else(read_criteria(json_get(json, "options"), &saved->criteria),
	                            read_outcomes(json, saved->facts));

	for (enum section section = 0; !fault && section < SEC_COUNT; section++) {
		fault = read_section(sections, saved->facts, section);
		any |= saved->facts->outcomes[section].status != PROBE_NOT_RUN;
	}
	if (!fault)
		saved_migrate(saved);
	if (!fault && !any)
		return json_get(json, "workers") ? "a slice's summary, which holds no host's facts"
		                                 : "a result that holds no facts";
	return fault;
}

static const char *without_quoting(const char *text)
{
	struct buf out = { 0 };

	while (*text) {
		text += strspn(text, "> \t");

		size_t len = strcspn(text, "\r\n");

		buf_add_bytes(&out, text, len);
		buf_add_char(&out, '\n');
		text += len + strspn(text + len, "\r\n");
	}
	return buf_text(&out);
}

/* Where the next object that may be a result starts, or NULL. */
static const char *next_start(const char *text, const char *from)
{
	for (const char *at = from; (at = strchr(at, '{')); at++) {
		const char *key = at + 1 + strspn(at + 1, BLANKS);

		/* A tool may have sorted or shuffled the keys. */
		if (has_prefix(key, "\"schema\"") || has_prefix(key, "\"diagnosis\"") ||
		    (*key == '"' &&
		     (at == text || (at - text >= 5 && has_prefix(at - 5, "json\n")))))
			return at;
	}
	return NULL;
}

struct search {
	const cJSON *result;
	bool several, too_large;
	long breaks_at; /* in the first result that is not whole; UNSEEN if there is none */
};

/* A thread may quote one report twice, which is still one result. */
static struct search find_results(const char *text)
{
	enum { ATTEMPTS_MAX = 100 };
	struct search search = { .breaks_at = UNSEEN };
	const char *start, *end = text;

	for (int attempts = 1;
	     !search.several && !search.too_large && (start = next_start(text, end)); attempts++) {
		cJSON *json = json_parse(start, &end);

		search.too_large = json_was_too_large() || attempts == ATTEMPTS_MAX;
		if (json_get(json, "schema") && search.result)
			search.several =
				!streq(json_print(json, false), json_print(search.result, false));
		else if (json_get(json, "schema"))
			search.result = json;
		else if (!json && search.breaks_at == UNSEEN &&
		         contains(str_slice(start, strnlen(start, 40)), "\"schema\""))
			search.breaks_at = end - start;
		if (json != search.result)
			cJSON_Delete(json);
		end = end && end > start ? end : start + 1;
	}
	return search;
}

const char *saved_from_text(const char *text, struct saved *saved)
{
	const char *plain = without_quoting(text);
	struct search search = find_results(plain);
	long breaks_at = search.breaks_at;

	if (search.too_large)
		return "too large: it has far more JSON than any result";
	/* A terminal or a mailer may have wrapped the JSON, so try again without line breaks. */
	if (breaks_at != UNSEEN) {
		struct search joined = find_results(
			str_replace(or_else(strstr(plain, "{\"schema\""), plain), "\n", ""));

		search = joined.result ? joined : search;
	}
	if (search.several)
		return "more than one result; save the one that you mean by itself, or compare "
		       "them with `tpudoctor slice`";
	if (search.result)
		return saved_from_json(search.result, saved);
	if (breaks_at != UNSEEN)
		return format("cut off or damaged: its JSON breaks %ld bytes in", breaks_at);
	return "neither a result of `tpudoctor check --json` nor a report with its facts";
}

const char *saved_from_file(const char *path, struct saved *saved)
{
	const char *text, *fault = decode_file(path, &text);

	return fault ? fault : saved_from_text(text, saved);
}

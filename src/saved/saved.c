#include "saved/saved.h"

#include <errno.h>
#include <string.h>

#include "logs/decode.h"
#include "rules/result.h"

static const char *read_outcomes(const cJSON *json, struct facts *facts)
{
	const cJSON *probes = json_get(json, "probes"), *item;

	cJSON_ArrayForEach (item, probes)
		if (outcome_from_json(facts, item) == -EINVAL)
			return "damaged: an entry of \"probes\" has no name or an unknown status";
	for (enum section section = 0; section < SEC_COUNT; section++)
		if (facts->outcomes[section].status == PROBE_NOT_RUN)
			facts->outcomes[section].reason =
				or_else(json_string(json_get(json_get(json, "probes_not_run"),
			                                     section_name(section))),
			                "");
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

	if (result == -ENODATA) {
		record_reset(section_type(section), section_data(facts, section));
		facts->outcomes[section] =
			(struct outcome){ PROBE_ERROR, format("the saved result lacks %s", key),
			                  0 };
	}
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
		.verdict = or_else(json_string(json_get(json, "verdict")), ""),
		.diagnosis = or_else(json_string(json_get(json, "diagnosis")), ""),
		.version = or_else(json_string(json_get(json, "version")), ""),
		.json = json,
	};
	if (schema > SCHEMA_VERSION)
		return format("of schema %ld, and this tpudoctor reads up to %d; upgrade it",
		              schema, SCHEMA_VERSION);
	if (schema < 1 || !cJSON_IsObject(sections) || !cJSON_IsArray(json_get(json, "probes")))
		return "damaged, or no result of `check`: it lacks \"schema\", \"probes\" or "
		       "\"facts\"";

	const char *fault = or_else(read_criteria(json_get(json, "options"), &saved->criteria),
	                            read_outcomes(json, saved->facts));

	for (enum section section = 0; !fault && section < SEC_COUNT; section++) {
		fault = read_section(sections, saved->facts, section);
		any |= saved->facts->outcomes[section].status != PROBE_NOT_RUN;
	}
	if (!fault && !any)
		return json_get(json, "workers") ? "a slice's summary, which holds no host's facts"
		                                 : "without facts";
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

		if (has_prefix(key, "\"schema\"") ||
		    (*key == '"' && (at == text || at[-1] == '\n')))
			return at;
	}
	return NULL;
}

static const char *find_result(const char *text, struct saved *saved)
{
	enum { ATTEMPTS_MAX = 1000 };
	const char *fault = NULL, *start, *end = text;

	for (int attempts = 0; attempts < ATTEMPTS_MAX && (start = next_start(text, end));
	     attempts++) {
		const cJSON *json = json_parse(start, &end);

		if (json_get(json, "schema"))
			return saved_from_json(json, saved);
		if (!json && !fault && contains(str_slice(start, strnlen(start, 40)), "\"schema\""))
			fault = format("cut off or damaged: its JSON breaks %ld bytes in",
			               (long)(end - start));
		end = end && end > start ? end : start + 1;
	}
	return or_else(fault,
	               "neither a result of `tpudoctor check --json` nor a report with its facts");
}

const char *saved_from_text(const char *text, struct saved *saved)
{
	const char *plain = without_quoting(text), *fault = find_result(plain, saved);

	if (!has_prefix(fault, "cut off"))
		return fault;
	/* A terminal or a mailer may have broken the one long line. */
	const char *joined = str_replace(or_else(strstr(plain, "{\"schema\""), plain), "\n", "");
	return find_result(joined, saved) ? fault : NULL;
}

const char *saved_from_file(const char *path, struct saved *saved)
{
	const char *text, *fault = decode_file(path, &text);

	return fault ? fault : saved_from_text(text, saved);
}

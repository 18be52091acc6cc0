/* Matches the known messages against each record, and keeps where each was seen. */

/*
 * If a pattern fits up to the end of a line, the decision waits for the writer's next lines,
 * because a terminal or a tracker may have wrapped the message.
 */
#include "logs/sighting.h"

#include <string.h>

#include "base/fs.h"
#include "base/span.h"
#include "logs/pattern.h"
#include "logs/writer.h"

enum {
	BEFORE_KEPT = 512,  /* enough for the name that marks a secret */
	BEHIND_KEPT = 2048, /* more than a message spans */
	PENDING_MAX = 6,
	FINDS_MAX = 1024,
	/*
	 * So that no log is slow to read, matching has a budget of characters compared, which grows
	 * with the bytes read. While it is used up, patterns that have spent more than
	 * CREDIT_OF_EACH are skipped.
	 */
	CREDIT = 2000000,
	CREDIT_OF_EACH = 20000,
	BYTES_PER_CREDIT = 2,
	KEEPING_COST = 100,
	/* Waiting for the rest of a message's first word has a budget too, in bytes read. */
	STUB_COST = 32,
};

/* Past this much memory, a message is kept without its line. */
#define TEXT_BUDGET (4 * MIB)

/* A message, or the start of one, in the record at hand or in a wrapped text that it has ended. */
struct find {
	const struct anchor *anchor;
	const char *at, *end;
	struct sighting *wrapped;
};

struct matcher {
	const struct record *record;
	struct find finds[FINDS_MAX];
	size_t found, waiting;
	const char *first_start; /* of anything that may be a message, in the record at hand */
	bool about_tpu, names_packages, at_end;
	size_t earned, spent, spent_on_stubs, kept;
	size_t *spent_by; /* each anchor */
	long *found_in;   /* the last search in which each anchor matched */
	long searches;
	struct sighting *spare;
};

struct matcher *matcher_new(struct messages known)
{
	struct matcher *matcher = pool_alloc(sizeof(*matcher));
	size_t count = anchors_index(known);

	matcher->spent_by = pool_alloc(count * sizeof(*matcher->spent_by));
	matcher->found_in = pool_alloc(count * sizeof(*matcher->found_in));
	return matcher;
}

void matcher_describe(const struct matcher *matcher, struct log_facts *log)
{
	log->about_tpu |= matcher->about_tpu;
	log->names_packages |= matcher->names_packages;
}

/*
 * Whether the match is in source code that a traceback quotes, and so was never printed. Notebooks
 * and `rich` number such lines.
 */
static bool is_quoted_source(const char *line, const char *at)
{
	const char *code = line + SPAN(line, " \t->|\"\xe2\x94\x82\x9d\xb1");
	size_t number = SPAN(code, DIGITS), quotes = 0;
	bool numbered = number && number < 6 && code[number] == ' ';

	code += numbered ? number + SPAN(code + number, " \xe2\x94\x82") : 0;
	if (has_prefix(code, "raise ") || has_prefix(code, "warnings.warn(") ||
	    has_prefix(code, "msg = "))
		return code <= at;
	for (const char *c = code; numbered && c < at && c - code < BEFORE_KEPT; c++)
		quotes += char_in(*c, "'\"");
	return quotes % 2 &&
	       (char_in(*code, "'\"") || char_in(code[1], "'\"") || has_prefix(code, "logg"));
}

static bool add_find(struct matcher *matcher, const struct anchor *anchor, const char *at,
                     const char *end)
{
	if (!anchor && (matcher->at_end || matcher->waiting++ >= PENDING_MAX))
		return false;
	if (matcher->found < FINDS_MAX)
		matcher->finds[matcher->found++] = (struct find){ anchor, at, end, NULL };
	return true;
}

/* Whether the message counts in any log. If it may not, its line stays an unrecognised error. */
static bool is_certain(const struct message *message)
{
	return !message->unless && !(message->traits & (NEEDS_TPU_CONTEXT | NOT_IN_OTHER_PACKAGES));
}

static bool try_anchor(void *context, const struct anchor *anchor, const char *at)
{
	struct matcher *matcher = context;
	bool *shown =
		anchor && anchor->names_package ? &matcher->names_packages : &matcher->about_tpu;
	struct match match;

	if (anchor && !anchor->message && *shown)
		return false;
	if (!anchor && matcher->spent_on_stubs > CREDIT + matcher->earned)
		return false;
	matcher->first_start = matcher->first_start ? matcher->first_start : at;
	if (!anchor) {
		matcher->spent_on_stubs += STUB_COST;
		return add_find(matcher, NULL, at, NULL);
	}
	if (matcher->found_in[anchor->index] == matcher->searches)
		return true;
	if (matcher->spent > CREDIT + matcher->earned / BYTES_PER_CREDIT &&
	    matcher->spent_by[anchor->index] > CREDIT_OF_EACH)
		return false;

	bool matches = pattern_match(anchor->pattern, at, &match);

	match.cost += matches || match.ran_out ? KEEPING_COST : 0;
	matcher->spent_by[anchor->index] += match.cost;
	matcher->spent += match.cost;
	if (!matches)
		return match.ran_out && anchor->message && add_find(matcher, NULL, at, NULL);
	*shown |= !(anchor->message && anchor->message->traits & SAYS_NOTHING_OF_A_TPU);
	if (anchor->message) {
		matcher->found_in[anchor->index] = matcher->searches;
		add_find(matcher, anchor, at, match.end);
	}
	return true;
}

struct search sightings_search(struct matcher *matcher, const struct record *record, size_t from)
{
	size_t first = matcher->found, kept = first;
	struct search search = { 0 };

	matcher->first_start = NULL;
	matcher->record = record;
	matcher->earned += record->len;
	matcher->searches++;
	anchors_visit(record->text + from, record->len - from, try_anchor, matcher);
	search.dull =
		matcher->first_start ? (size_t)(matcher->first_start - record->text) : record->len;
	for (const struct find *find = matcher->finds + first;
	     find < matcher->finds + matcher->found; find++) {
		if (is_quoted_source(record->text, find->at) ||
		    is_quoted_source(record->text + record->line.body, find->at))
			continue;
		search.is_known |= find->anchor && is_certain(find->anchor->message);
		matcher->finds[kept++] = *find;
	}
	matcher->found = kept;
	return search;
}

static struct sighting *new_sighting(struct matcher *matcher)
{
	struct sighting *sighting = matcher->spare ? matcher->spare : pool_alloc(sizeof(*sighting));

	matcher->spare = sighting->next;
	*sighting =
		(struct sighting){ .text = { sighting->text.data, 0, sighting->text.capacity } };
	return sighting;
}

static void drop_sighting(struct matcher *matcher, struct sighting *sighting)
{
	matcher->kept -= sighting->text.len;
	sighting->next = matcher->spare;
	matcher->spare = sighting;
}

static void append(struct matcher *matcher, struct sighting *sighting, const char *text, size_t len)
{
	buf_add_bytes(&sighting->text, text, len);
	matcher->kept += len;
}

/* A launcher repeats its prefix on each line, while a terminal's next line is all message. */
static const char *continuation(const struct sighting *pending, const struct record *record)
{
	const struct line *line = &record->line;
	size_t behind_label = (size_t)(line->process.len ? line->process.start + line->process.len
	                                                 : line->host.start + line->host.len);
	bool alike = line->body > 3 && pending->start > 3;

	for (size_t i = 0; alike && i < 4; i++)
		alike = record->text[i] == pending->text.data[i] ||
		        (char_in(record->text[i], DIGITS) &&
		         char_in(pending->text.data[i], DIGITS));
	if (alike)
		return record->text + line->body;
	return record->text + behind_label +
	       (behind_label ? SPAN(record->text + behind_label, "]:| ") : 0);
}

struct search sightings_continue(struct matcher *matcher, struct sightings *sightings,
                                 const struct record *record)
{
	struct search search = { 0 };

	matcher->waiting = 0;
	for (struct sighting **link = &sightings->pending, *pending; (pending = *link);) {
		size_t before = matcher->found;

		append(matcher, pending, "\n", 1);
		if (record) {
			const char *more = continuation(pending, record);

			append(matcher, pending, more, strnlen(more, BEHIND_KEPT));
		}
		matcher->at_end = !record || pending->text.len > pending->start + BEHIND_KEPT;
		matcher->searches++;
		anchors_visit(pending->text.data + pending->start, 1, try_anchor, matcher);

		struct find *find = matcher->found > before ? &matcher->finds[before] : NULL;

		if (find && !find->anchor) {
			matcher->found = before;
			link = &pending->next;
			continue;
		}
		*link = pending->next;
		if (!find) {
			drop_sighting(matcher, pending);
			continue;
		}
		find->wrapped = pending;
		pending->last_order =
			record && !strchr(find->end, '\n') ? record->order : pending->order;
		search.is_known |= is_certain(find->anchor->message) && record &&
		                   pending->last_order == record->order;
		search.known_from =
			is_certain(find->anchor->message) ? pending->order : search.known_from;
	}
	matcher->at_end = false;
	return search;
}

static struct sighting *sighting_from(struct matcher *matcher, const struct find *find,
                                      enum log_level level)
{
	const struct record *record = matcher->record;
	struct sighting *sighting = new_sighting(matcher);
	const char *start =
		find->at - record->text > BEFORE_KEPT ? find->at - BEFORE_KEPT : record->text;
	const char *end = find->at + strnlen(find->at, BEHIND_KEPT);

	if (matcher->kept > TEXT_BUDGET) {
		start = find->at;
		end = find->end && find->end + 2 < end ? find->end + 2 : end;
	}
	append(matcher, sighting, start, (size_t)(end - start));
	sighting->start = (size_t)(find->at - start);
	sighting->number = record->number;
	sighting->order = sighting->last_order = record->order;
	sighting->level = level;
	return sighting;
}

static void keep_seen(struct matcher *matcher, struct sightings *sightings, struct sighting *fresh,
                      long first, long end)
{
	struct sighting **link = &sightings->seen;

	while (*link && (*link)->anchor != fresh->anchor)
		link = &(*link)->next;

	struct sighting *old = *link;
	bool stays = old && old->last_order >= first && old->order < end && fresh->order >= end;
	long count = old ? old->count + (old->number != fresh->number) : 1;

	fresh->next = old ? old->next : NULL;
	*link = stays ? old : fresh;
	(*link)->count = count;
	if (old)
		drop_sighting(matcher, stays ? fresh : old);
}

void sightings_keep(struct matcher *matcher, struct sightings *sightings, enum log_level level,
                    long first, long end)
{
	for (const struct find *find = matcher->finds; find < matcher->finds + matcher->found;
	     find++) {
		struct sighting *fresh =
			find->wrapped ? find->wrapped : sighting_from(matcher, find, level);

		fresh->anchor = find->anchor;
		if (fresh->anchor) {
			keep_seen(matcher, sightings, fresh, first, end);
		} else {
			fresh->next = sightings->pending;
			sightings->pending = fresh;
		}
	}
	matcher->found = matcher->waiting = 0;
}

void sightings_clear(struct matcher *matcher, struct sightings *sightings)
{
	for (struct sighting *seen; (seen = sightings->seen);) {
		sightings->seen = seen->next;
		drop_sighting(matcher, seen);
	}
}

void matcher_forget_spares(struct matcher *matcher)
{
	matcher->spare = NULL;
}

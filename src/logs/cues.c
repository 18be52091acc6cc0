/* Finds in a line the cues of 03-cues.rules, and the numbers that they lead to. */
#include "logs/cues.h"

#include <ctype.h>

#include "base/span.h"

enum { CUE_BUCKETS = 1024 };

#define SIGNS_OF_THE_WORK                                                                          \
	((unsigned)SIGN_TROUBLE | SIGN_TRAINING | SIGN_EVALUATION | SIGN_UNFINISHED)

/*
 * This indexes the cues by their first three letters, and keeps eight bytes of each so that one
 * comparison rules most of them out.
 */
struct cue_key {
	uint64_t bytes, mask;
	size_t len;
	const struct cue_key *next;
	struct cue cue;
};
static struct cue_key *cue_keys;
static const struct cue_key *cue_buckets[CUE_BUCKETS];

static size_t bucket_of(const char *folded)
{
	return ((unsigned char)folded[0] * 31U * 31U + (unsigned char)folded[1] * 31U +
	        (unsigned char)folded[2]) %
	       CUE_BUCKETS;
}

static void index_cues(void)
{
	static struct pool for_ever;
	struct pool *outer = pool_use(&for_ever);

	cue_keys = pool_alloc(cues.len * sizeof(*cue_keys));
	pool_use(outer);
	for (size_t i = cues.len; i--;) {
		struct cue_key *key = &cue_keys[i];
		const char *words = cues.items[i].words;

		*key = (struct cue_key){ .len = strlen(words),
			                 cue_buckets[bucket_of(words)],
			                 cues.items[i] };
		key->cue.before = or_else(key->cue.before, "");
		key->cue.later = or_else(key->cue.later, "");
		memcpy(&key->bytes, words, strnlen(words, sizeof(key->bytes)));
		memset(&key->mask, 0xff, strnlen(words, sizeof(key->bytes)));
		cue_buckets[bucket_of(words)] = key;
	}
}

static const char *skip_separators(const char *text)
{
	while (*text == ' ' || *text == ':' || *text == '=' || *text == '\'' || *text == '"' ||
	       *text == '[')
		text++;
	return text;
}

/* In "error_rate: 0.12" the word names a number, and no trouble. */
static bool names_metric(const char *rest)
{
	const char *end = rest + SPAN(rest, ALNUM "_/"), *value = skip_separators(end);

	return isdigit((unsigned char)*value) && (*end != ' ' || value[SPAN(value, DIGITS)] == '.');
}

static bool is_value(const char *value)
{
	value += *value == '-';
	return isdigit((unsigned char)*value) ||
	       ((strncasecmp(value, "nan", 3) == 0 || strncasecmp(value, "inf", 3) == 0) &&
	        !isalpha((unsigned char)value[3]));
}

/* A plain "loss" counts before one such as "aux_loss". */
static bool take_loss(const char *text, const char *at, const char *value, struct line *line)
{
	if (!is_value(value))
		return false;
	if (!line->loss || (at > text && !char_in(at[-1], "_/") && line->signs & SIGN_OTHER_LOSS)) {
		line->loss = (uint16_t)(value - text);
		line->signs = (uint16_t)(at > text && char_in(at[-1], "_/")
		                                 ? line->signs | SIGN_OTHER_LOSS
		                                 : line->signs & ~SIGN_OTHER_LOSS);
	}
	return true;
}

static void take_part(const char *text, uint16_t offset, struct line *line)
{
	long total = line_total_at(text, offset);

	if (total == UNSEEN || line->event)
		return;
	line->event = line_number_at(text, offset) < total ? EVENT_EARLY_PART : EVENT_LAST_PART;
	line->signs |= SIGN_VARIES;
}

/* Returns whether the cue holds in this place, and notes the number that it leads to. */
static bool take_cue(const struct cue *cue, const char *text, const char *at, struct line *line)
{
	const char *rest = at + strlen(cue->words), *value = skip_separators(rest);
	uint16_t offset = isdigit((unsigned char)*value) ? (uint16_t)(value - text) : 0;

	switch (cue->role) {
	case AT_START:
		return at == text + line->body;
	case COUNTS_STEPS:
		/* "batch 32" may be a size, so only a count with its total is a step. */
		if (*cue->later &&
		    (!contains(rest, cue->later) || line_total_at(text, offset) == UNSEEN ||
		     contains(text, "step")))
			return false;
		line->step = line->step ? line->step : offset;
		return offset;
	case GIVES_SECONDS:
		line->seconds = *rest == ':' ? offset : line->seconds;
		return false;
	case IS_LOSS:
		return value > rest && take_loss(text, at, value, line);
	case COUNTS_EPOCHS:
		line->epoch = line->epoch ? line->epoch : offset;
		return offset;
	case COUNTS_PARTS:
		take_part(text, offset, line);
		return false;
	case IS_METRIC:
		return value > rest && is_value(value);
	case GIVES_PYTHON:
		line->python = isdigit((unsigned char)*rest) ? offset : line->python;
		return false;
	case GIVES_STATUS:
		offset = *value == '-' ? (uint16_t)(value + 1 - text) : offset;
		line->step = offset;
		line->signs |= SIGN_VARIES;
		return offset && (!strchr(cue->words, '_') || at == text + line->body);
	default:
		return (size_t)(at - text) >= strlen(cue->before) &&
		       has_prefix(at - strlen(cue->before), cue->before) &&
		       contains(rest, cue->later) &&
		       !(cue->signs == SIGN_TROUBLE && names_metric(rest));
	}
}

/* Returns how many words start in the text. The loop has no branch, since blanks come at random. */
static size_t fold_words(const char *text, size_t len, char *folded, uint16_t *starts)
{
	size_t count = 0;
	bool in_word = false;

	for (size_t i = 0; i < len; i++) {
		bool upper = (unsigned char)(text[i] - 'A') < 26,
		     lower = (unsigned char)(text[i] - 'a') < 26;

		folded[i] = (char)(text[i] | upper << 5);
		starts[count] = (uint16_t)i;
		count += (size_t)(upper | (lower & !in_word));
		in_word = upper | lower;
	}
	memset(folded + len, 0, sizeof(uint64_t));
	return count;
}

enum line_kind line_read_cues(const char *text, struct line *line)
{
	const struct cue *best = NULL;
	/* Words in the prefix say nothing about the work: a job may be named "eval" or "train". */
	size_t names_end = line->time ? line->time : (size_t)line->host.start + line->host.len;
	char folded[PREFIX_REACH + CUE_REACH + sizeof(uint64_t)];
	uint16_t starts[PREFIX_REACH + CUE_REACH + 1];
	size_t count = fold_words(text, line->body + strnlen(text + line->body, CUE_REACH), folded,
	                          starts);

	if (!cue_keys)
		index_cues();
	for (size_t i = 0; i < count; i++) {
		const char *word = folded + starts[i];
		uint64_t bytes;

		memcpy(&bytes, word, sizeof(bytes));
		for (const struct cue_key *key = cue_buckets[bucket_of(word)]; key;
		     key = key->next) {
			const struct cue *cue = &key->cue;

			if ((bytes & key->mask) != key->bytes ||
			    (key->len > sizeof(bytes) &&
			     strncmp(word, cue->words, key->len) != 0) ||
			    !take_cue(cue, text, text + starts[i], line))
				continue;
			line->signs |=
				(uint16_t)(cue->signs &
			                   (starts[i] < names_end ? ~SIGNS_OF_THE_WORK : ~0U));
			if (cue->event && (!line->event || cue->event < line->event))
				line->event = (uint8_t)cue->event;
			best = cue->kind && (!best || cue < best) ? cue : best;
		}
	}
	return best ? best->kind : LINE_PLAIN;
}

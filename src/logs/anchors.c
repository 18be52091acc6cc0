/* Indexes the starts of all patterns, so that most text is ruled out without matching. */

/*
 * A block of text is first reduced to the characters that matching looks at. The start of each word
 * is then looked up in a bitmap that fits the L1 cache, which rules out nearly all words.
 */
#include "logs/anchors.h"

#include <ctype.h>
#include <string.h>

#include "knowledge.h"
#include "logs/pattern.h"

enum {
	FILTER_BITS = 17,
	BUCKET_BITS = 12,
	BLOCK = 2048,
	OVERLAP = 2 * ANCHOR_LEN,
	OVERLAP_REACH = 1024
};

enum char_class { OTHER, SMALL_OR_DIGIT, CAPITAL };

static struct LIST_OF(struct anchor) anchors;
static const struct anchor *buckets[1 << BUCKET_BITS];
/* `filter` has the anchors' starts. `stubs` has their prefixes, for a text that ends early. */
static uint64_t filter[(1 << FILTER_BITS) / 64], stubs[(1 << FILTER_BITS) / 64];
/* Digits are all alike here, as they are to the cache of line shapes. */
static unsigned char fold[256], classes[256];

static uint64_t hash(uint64_t key, int bits)
{
	return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

static void set_bit(uint64_t *bits, uint64_t key)
{
	bits[hash(key, FILTER_BITS) / 64] |= UINT64_C(1) << hash(key, FILTER_BITS) % 64;
}

static bool has_bit(const uint64_t *bits, uint64_t key)
{
	return bits[hash(key, FILTER_BITS) / 64] >> hash(key, FILTER_BITS) % 64 & 1;
}

static uint64_t load(const unsigned char *bytes)
{
	static const unsigned char wanted[8] = { [0 ... ANCHOR_LEN - 1] = 0xff };
	uint64_t key, mask;

	memcpy(&key, bytes, sizeof(key));
	memcpy(&mask, wanted, sizeof(mask));
	return key & mask;
}

static void add_anchor(const char *pattern, const struct message *message)
{
	unsigned char key[OVERLAP + 1] = { 0 }, mask[OVERLAP + 1] = { 0 };
	size_t len = 0;

	for (const char *at = pattern;
	     *at && !char_in(*at, "*{") && !streq(at, "$") && len < OVERLAP; at++) {
		key[len] = fold[(unsigned char)*at];
		mask[len] = key[len] ? 0xff : 0;
		len += key[len] != 0;
		if (len && len < ANCHOR_LEN)
			set_bit(stubs, load(key));
	}
	*list_add(&anchors) = (struct anchor){ pattern,
		                               message,
		                               .literals = pattern_literals(pattern, true),
		                               .first = load(key),
		                               .second = load(key + ANCHOR_LEN),
		                               .second_mask = load(mask + ANCHOR_LEN) };
}

static int compare_literals(const void *a, const void *b)
{
	const struct anchor *x = a, *y = b;

	return x->literals != y->literals
	               ? (x->literals > y->literals) - (x->literals < y->literals)
	               : strcmp(x->pattern, y->pattern);
}

size_t anchors_index(struct messages known)
{
	static struct pool for_ever;

	if (anchors.len)
		return anchors.len;

	struct pool *outer = pool_use(&for_ever);

	for (int c = 0; c < 256; c++) {
		fold[c] = isdigit(c) ? '0' : pattern_alphabet()[c];
		classes[c] = isupper(c) ? CAPITAL : isalnum(c) ? SMALL_OR_DIGIT : OTHER;
	}
	add_anchor("-packages/", NULL);
	anchors.items[0].names_package = true;
	foreach (pattern, WORDS_TPU_CONTEXT)
		add_anchor(*pattern, NULL);
	foreach (message, known)
		add_anchor(message->pattern, message);
	list_sort(&anchors, compare_literals);
	foreach (anchor, anchors) {
		anchor->index = (size_t)(anchor - anchors.items);
		anchor->next = buckets[hash(anchor->first, BUCKET_BITS)];
		buckets[hash(anchor->first, BUCKET_BITS)] = anchor;
		set_bit(filter, anchor->first);
	}
	pool_use(outer);
	return anchors.len;
}

/* `left` counts the significant characters from there to the end of the text. */
static void try_bucket(const unsigned char *dense, size_t left, const char *at, anchor_fn *visit,
                       void *context)
{
	static const unsigned char ones[2 * 8] = { [0 ... 7] = 0xff };
	uint64_t first = load(dense), second = load(dense + ANCHOR_LEN);
	uint64_t present = load(ones + 8 - (left < OVERLAP ? left - ANCHOR_LEN : 8));

	for (const struct anchor *anchor = buckets[hash(first, BUCKET_BITS)]; anchor;
	     anchor = anchor->next)
		if (anchor->first == first &&
		    !((anchor->second ^ second) & anchor->second_mask & present) &&
		    visit(context, anchor, at))
			return;
}

static void visit_block(const char *text, size_t len, unsigned before, anchor_fn *visit,
                        void *context)
{
	unsigned char dense[BLOCK + 2 * OVERLAP + 2];
	struct {
		uint16_t in_text, in_dense;
	} starts[BLOCK + 1];
	size_t count = 0, words = 0, more = 0;

	/* This loop has no branch, since blanks come at random and would be mispredicted. */
	for (size_t i = 0; i < len; i++) {
		unsigned char c = fold[(unsigned char)text[i]],
			      class = classes[(unsigned char)text[i]];

		starts[words].in_text = (uint16_t)i;
		starts[words].in_dense = (uint16_t)count;
		words += (size_t)((c != 0) & ((class != SMALL_OR_DIGIT) | (before == OTHER)));
		dense[count] = c;
		count += c != 0;
		before = class;
	}
	for (size_t i = len; text[i] && more < OVERLAP && i < len + OVERLAP_REACH; i++) {
		dense[count + more] = fold[(unsigned char)text[i]];
		more += dense[count + more] != 0;
	}
	memset(dense + count + more, 0, OVERLAP + 1);
	for (size_t i = 0; i < words; i++) {
		size_t left = count + more - starts[i].in_dense;
		const unsigned char *start = dense + starts[i].in_dense;

		if (__builtin_expect(!has_bit(left < ANCHOR_LEN ? stubs : filter, load(start)), 1))
			continue;
		if (left < ANCHOR_LEN)
			visit(context, NULL, text + starts[i].in_text);
		else
			try_bucket(start, left, text + starts[i].in_text, visit, context);
	}
}

void anchors_visit(const char *text, size_t len, anchor_fn *visit, void *context)
{
	for (size_t at = 0; at < len; at += BLOCK)
		visit_block(text + at, len - at < BLOCK ? len - at : BLOCK,
		            at ? classes[(unsigned char)text[at - 1]] : OTHER, visit, context);
}

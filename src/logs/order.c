/* Puts the entries of a log in order, oldest first. */

/*
 * Cloud Logging and `journalctl -r` put the newest entry first. So the first entries of a source
 * are held back until their timestamps show its direction. If it runs backwards, its newest part is
 * held to the end and then read in the right order, and the rest counts only as history.
 */
#include <string.h>

#include "base/fs.h"
#include "logs/source.h"

enum {
	STAMPS_NEEDED = 16,
	FALLS_NEEDED = 2,
	UNDECIDED_MAX = 1000,
	UNSTAMPED_MAX = 3,
	STAMP_REACH = 40
};

#define HELD_MAX (8 * MIB)

/* This follows the host and the text of each held entry, so that they can be read backwards. */
struct trailer {
	long line;
	uint32_t size;
	bool has_stamp;
};

/* Returns the date and time that a text starts with, as far as they are digits, or NULL. */
static const char *stamp_in(const char *text, size_t *len)
{
	const char *colon = memchr(text, ':', strnlen(text, STAMP_REACH)),
		   *start = text + strcspn(text, DIGITS);

	if (!colon || start > colon - 2 || start - text > 4 || strspn(colon + 1, DIGITS) != 2 ||
	    colon[3] != ':')
		return NULL;
	*len = (size_t)(colon - start) + strspn(colon, DIGITS ":.,");
	return start;
}

static bool take_stamp(struct ordering *o, const struct entry *entry)
{
	size_t len = 0;
	const char *stamp = stamp_in(entry->stamp ? entry->stamp : entry->text, &len);

	if (!stamp || o->direction) {
		if (!o->direction && !o->count && ++o->unstamped > UNSTAMPED_MAX)
			o->direction = OLDEST_FIRST;
		return stamp;
	}
	len = len < sizeof(o->stamp) ? len : sizeof(o->stamp) - 1;

	int change = o->count++ ? strncmp(stamp, o->stamp,
	                                  len < strlen(o->stamp) ? len : strlen(o->stamp))
	                        : 0;

	o->falls += change < 0;
	if (change > 0 || (o->count > UNDECIDED_MAX && o->falls < FALLS_NEEDED))
		o->direction = OLDEST_FIRST;
	else if (o->count >= STAMPS_NEEDED && o->falls >= FALLS_NEEDED)
		o->direction = NEWEST_FIRST;
	*(char *)mempcpy(o->stamp, stamp, len) = '\0';
	return true;
}

/* Passes on the held entries from `start` up to `end`, in the order in which they came. */
static void release(struct source *source, char *start, const char *end)
{
	while (start < end) {
		char *text = start + strlen(start) + 1;
		size_t len = strlen(text);
		struct trailer trailer;

		memcpy(&trailer, text + len + 1, sizeof(trailer));
		record_take(source, (struct entry){ start, text, len, .line = trailer.line });
		start += trailer.size;
	}
}

/* Lines without a stamp continue the entry before them, and so stay behind it. */
static void release_backwards(struct source *source, struct buf *held)
{
	struct trailer trailer;

	for (size_t at = held->len, end = at; at; end = trailer.has_stamp || !at ? at : end) {
		memcpy(&trailer, held->data + at - sizeof(trailer), sizeof(trailer));
		at -= trailer.size;
		if (trailer.has_stamp || !at)
			release(source, held->data + at, held->data + end);
	}
}

void order_end(struct source *source)
{
	struct ordering *o = &source->ordering;

	source->writers.is_history = false;
	if (o->direction == NEWEST_FIRST || (!o->direction && o->falls >= FALLS_NEEDED))
		release_backwards(source, &o->held);
	else if (o->held.len)
		release(source, o->held.data, o->held.data + o->held.len);
	pool_free(o->held.data);
	*o = (struct ordering){ .direction = OLDEST_FIRST };
}

void order_take(struct source *source, struct entry entry)
{
	struct ordering *o = &source->ordering;

	source->writers.is_history = o->direction == NEWEST_FIRST && o->held.len > HELD_MAX;
	if (o->direction == OLDEST_FIRST || source->writers.is_history) {
		record_take(source, entry);
		return;
	}

	struct trailer trailer = { 0 };

	trailer.line = entry.line;
	trailer.size = (uint32_t)(strlen(entry.host) + entry.len + 2 + sizeof(trailer));
	trailer.has_stamp = take_stamp(o, &entry);
	buf_add_bytes(&o->held, entry.host, strlen(entry.host) + 1);
	buf_add_bytes(&o->held, entry.text, entry.len + 1);
	buf_add_bytes(&o->held, (const char *)&trailer, sizeof(trailer));
	if (o->direction == OLDEST_FIRST || (!o->direction && o->held.len > HELD_MAX))
		order_end(source);
}

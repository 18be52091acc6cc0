/* Finds the known messages in one writer's records, even if they wrap over several lines. */
#pragma once

#include "facts/facts.h"
#include "logs/anchors.h"

/* The last time that a writer printed one message, or a place where one may have begun. */
struct sighting {
	const struct anchor *anchor; /* NULL while the next record may still complete a message */
	long count, number, order, last_order;
	enum log_level level;
	struct buf text; /* the line, from a little before the message */
	size_t start;
	struct sighting *next;
};

struct sightings {
	struct sighting *seen, *pending;
};

/* What is shared by all the matching in one reader. */
struct matcher;
struct record;

/* What one record showed. */
struct search {
	size_t dull;     /* in no line of this shape can a message start before this offset */
	bool is_known;   /* it holds a message, and so is no unrecognised error */
	long known_from; /* the order of the first record that a wrapped message began in, or 0 */
};

struct matcher *matcher_new(struct messages known);
/* Adds whether the text so far names a TPU or a framework, and any installed package. */
void matcher_describe(const struct matcher *matcher, struct log_facts *log);
/* Goes on with the messages that earlier records began. A NULL record ends them. */
struct search sightings_continue(struct matcher *matcher, struct sightings *sightings,
                                 const struct record *record);
/* Looks for messages that begin in this record, at the offset `from` or behind it. */
struct search sightings_search(struct matcher *matcher, const struct record *record, size_t from);
/*
 * Keeps what sightings_continue() and sightings_search() have found. Records `first` up to `end`
 * are the ending, so a sighting among them is not replaced by one after them.
 */
void sightings_keep(struct matcher *matcher, struct sightings *sightings, enum log_level level,
                    long first, long end);
void sightings_clear(struct matcher *matcher, struct sightings *sightings);
/* Call this before the pool is cleared in which sightings were kept. */
void matcher_forget_spares(struct matcher *matcher);
/* Fills in a hit's text and values: unwrapped, masked and cut to size. */
void sighting_quote(const struct sighting *sighting, struct log_hit *hit);

/* Keeps the newest output of one stream in memory that the relay shares with the analyst. */
#pragma once

#include <stddef.h>

#include "base/str.h"

struct transcript;

/* Returns NULL if there is no memory for one. */
struct transcript *transcript_new(void);
/* Only one process may call this. It never waits, and overwrites the oldest bytes. */
void transcript_add(struct transcript *transcript, const char *bytes, size_t len);
/* Returns how many bytes have been added. A NULL transcript has none. */
size_t transcript_size(const struct transcript *transcript);
/*
 * Appends some of the bytes from `*at` up to `end`, and moves `*at` past them. If they have been
 * overwritten, it appends nothing, moves `*at` to bytes that are still there, and returns false.
 */
bool transcript_read(const struct transcript *transcript, size_t *at, size_t end, struct buf *out);

/* Implements a ring buffer whose one writer and one reader never wait for each other. */
#include "wrap/transcript.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/fs.h"

#define RING ((size_t)(16 * MIB))
#define PIECE ((size_t)(256 * KIB))

struct transcript {
	/* The first count grows before bytes are copied in, and the second after. */
	atomic_size_t claimed, total;
	char ring[RING];
};

struct transcript *transcript_new(void)
{
	void *memory = mmap(NULL, sizeof(struct transcript), PROT_READ | PROT_WRITE,
	                    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

void transcript_add(struct transcript *transcript, const char *bytes, size_t len)
{
	size_t at = atomic_fetch_add(&transcript->claimed, len);

	for (size_t part; len; at += part, bytes += part, len -= part) {
		part = MIN(len, RING - at % RING);
		memcpy(transcript->ring + at % RING, bytes, part);
	}
	atomic_store(&transcript->total, at);
}

size_t transcript_size(const struct transcript *transcript)
{
	return transcript ? atomic_load(&transcript->total) : 0;
}

bool transcript_read(const struct transcript *transcript, size_t *at, size_t end, struct buf *out)
{
	size_t part = MIN(MIN(end - *at, PIECE), RING - *at % RING);

	buf_add_bytes(out, transcript->ring + *at % RING, part);
	atomic_thread_fence(memory_order_acquire);

	size_t claimed = atomic_load(&transcript->claimed);
	bool is_intact = claimed - *at <= RING;

	out->len -= is_intact ? 0 : part;
	*at = is_intact ? *at + part : claimed - RING / 2;
	return is_intact;
}

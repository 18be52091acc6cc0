/* Counts the steps in the command's output while it runs, and says when they or all output stop. */
#include "wrap/stall.h"

#include <linux/magic.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/deadline.h"
#include "base/fs.h"
#include "logs/reader.h"
#include "rules/catalogue.h"

#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif

/* Many jobs log only every hundredth step, so a stall is also several of their usual gaps long. */
enum { MOVES_MIN = 3, GAPS_MIN = 3 };
enum { TICK_MS = 50, CHUNK = 64 * KIB, BACKLOG_MAX = 4 * MIB };

struct tap {
	const struct transcript *transcript;
	int file;
	size_t at;
	struct buf text; /* an unfinished line, held so that the two streams do not mix */
};

/* A read can make a mounted bucket upload the file, so only the size of such a file is watched. */
static struct tap tap_for(const struct channel *channel)
{
	struct statfs mount;
	bool is_safe = fstatfs(channel->file, &mount) == 0 && mount.f_type != FUSE_SUPER_MAGIC;

	return (struct tap){ channel->transcript, is_safe ? channel->file : -1,
		             .at = (size_t)channel->start };
}

static size_t size_of(int file, const struct transcript *transcript)
{
	struct stat status;

	return fstat(file, &status) == 0 ? (size_t)status.st_size : transcript_size(transcript);
}

/* Only the newest output matters, so a backlog is skipped. Returns whether anything was read. */
static bool read_more(struct tap *tap)
{
	size_t end = size_of(tap->file, tap->transcript);
	char chunk[CHUNK];

	tap->at = tap->at <= end ? tap->at : 0; /* A shrunken file was rotated. */
	tap->at = end - tap->at > BACKLOG_MAX ? end - BACKLOG_MAX / 2 : tap->at;
	if (tap->at == end || (tap->file < 0 && !tap->transcript))
		return false;
	if (tap->transcript)
		return transcript_read(tap->transcript, &tap->at, end, &tap->text);

	ssize_t len = pread(tap->file, chunk, sizeof(chunk), (off_t)tap->at);

	if (len <= 0)
		return false;
	buf_add_bytes(&tap->text, chunk, (size_t)len);
	tap->at += (size_t)len;
	return true;
}

/* A progress bar ends no line, so each of its redrawings is made one. */
static void feed_lines(struct buf *text, struct source *source)
{
	size_t whole = 0;

	for (size_t i = 0; i < text->len; i++) {
		if (text->data[i] == '\r')
			text->data[i] = '\n';
		whole = text->data[i] == '\n' ? i + 1 : whole;
	}
	whole = text->len - whole > CHUNK ? text->len : whole;
	reader_feed(source, text->data, whole);
	text->len -= whole;
	memmove(text->data, text->data + whole, text->len);
}

static _Noreturn void count_moves(const struct channel *channels, atomic_long *moves)
{
	struct reader *reader =
		reader_new(catalogue_messages(), &facts_new()->log, (struct reader_hooks){ 0 });
	struct source *source = reader_open_live(reader, "output");

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	keep_only_descriptors((const int[]){ channels[OUT].file, channels[ERR].file }, 2);

	struct tap taps[STREAMS] = { tap_for(&channels[OUT]), tap_for(&channels[ERR]) };

	for (;;) {
		bool is_busy = false;

		foreach_array (tap, taps) {
			if (!read_more(tap))
				continue;
			feed_lines(&tap->text, source);
			atomic_store(moves, reader_count_moves(source));
			is_busy = true;
		}
		poll(NULL, 0, is_busy ? 0 : TICK_MS);
	}
}

struct stall_watch stall_watch_start(const struct channel channels[static STREAMS], double limit)
{
	struct stall_watch watch = { limit, .quiet_at = clock_now() + limit,
		                     .stepless_at = INFINITY };
	void *shared = mmap(NULL, sizeof(atomic_long), PROT_READ | PROT_WRITE,
	                    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	watch.counter = shared == MAP_FAILED ? -1 : fork();
	if (watch.counter == 0)
		count_moves(channels, shared);
	watch.shared_moves = watch.counter > 0 ? shared : NULL;
	return watch;
}

static long moves_so_far(struct stall_watch *watch)
{
	/* A counter that has died would make every job look stalled. */
	if (watch->shared_moves && waitpid(watch->counter, NULL, WNOHANG) != 0)
		watch->shared_moves = NULL;
	return watch->shared_moves ? atomic_load(watch->shared_moves) : 0;
}

static void note_move(struct stall_watch *watch, long moves, double now)
{
	/* One long gap, such as a compilation, is soon forgotten. */
	watch->gap = watch->moves ? fmax(now - watch->moved_at, watch->gap / 2) : 0;
	watch->moved_at = now;
	watch->stepless_at =
		moves < MOVES_MIN ? INFINITY : now + fmax(watch->limit, GAPS_MIN * watch->gap);
}

bool stall_watch_look(struct stall_watch *watch, const struct channel channels[static STREAMS],
                      bool is_deaf, struct stall *stall)
{
	size_t size = size_of(channels[OUT].file, channels[OUT].transcript) +
	              size_of(channels[ERR].file, channels[ERR].transcript);
	long moves = moves_so_far(watch);
	double now = clock_now();

	if (size != watch->size && !is_deaf)
		watch->quiet_at = now + watch->limit;
	/* Steps count even then, or a job that moved a little and stalled again would be missed. */
	if (moves != watch->moves)
		note_move(watch, moves, now);
	watch->size = size;
	watch->moves = moves;
	if (is_deaf || now < fmin(watch->quiet_at, watch->stepless_at))
		return false;
	stall->of_steps = now < watch->quiet_at;
	stall->seconds =
		stall->of_steps ? fmax(watch->limit, floor(now - watch->moved_at)) : watch->limit;
	watch->quiet_at = watch->stepless_at = INFINITY;
	return true;
}

void stall_watch_end(const struct stall_watch *watch)
{
	if (watch->shared_moves)
		kill(watch->counter, SIGKILL);
}

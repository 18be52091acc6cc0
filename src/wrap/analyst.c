/* Reads the command's output as a log in a separate process, and sends the facts back as JSON. */
#include "wrap/analyst.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/deadline.h"
#include "base/fs.h"
#include "base/json.h"
#include "logs/reader.h"
#include "rules/catalogue.h"

#define OUTPUT "the command's output"
#define ANSWER_MAX (16 * MIB)

enum { TICK_MS = 25, CHUNK = 64 * KIB };

struct tap {
	const struct transcript *transcript;
	size_t at;
	struct buf unfinished; /* a partial line, held so that the two streams do not mix */
	bool has_lost;
};

static void drain(struct tap *tap, size_t end, struct source *source)
{
	struct buf *text = &tap->unfinished;

	while (tap->at < end) {
		if (!transcript_read(tap->transcript, &tap->at, end, text)) {
			tap->has_lost = true;
			buf_add_char(text, '\n');
		}

		const char *last = memrchr(text->data, '\n', text->len);
		size_t whole = last ? (size_t)(last + 1 - text->data) : text->len;

		if (!last && text->len <= CHUNK)
			continue;
		reader_feed(source, text->data, whole);
		text->len -= whole;
		memmove(text->data, text->data + whole, text->len);
	}
}

/* Reads standard output first in each round, so that a failure follows the steps before it. */
static bool follow(const struct channel *channels, int socket, struct source *source)
{
	struct tap taps[STREAMS] = { { channels[OUT].transcript, .at = 0 },
		                     { channels[ERR].transcript, .at = 0 } };
	int tick = taps[OUT].transcript || taps[ERR].transcript ? TICK_MS : -1;

	for (bool is_over = false, is_busy = false; !is_over;) {
		is_over = poll(&(struct pollfd){ socket, POLLIN, 0 }, 1, is_busy ? 0 : tick) > 0;

		size_t errors = transcript_size(taps[ERR].transcript),
		       output = transcript_size(taps[OUT].transcript);

		is_busy = errors + output > taps[OUT].at + taps[ERR].at + CHUNK;
		drain(&taps[OUT], output, source);
		drain(&taps[ERR], errors, source);
	}
	foreach_array (tap, taps) {
		buf_add(&tap->unfinished, tap->unfinished.len ? "\n" : "");
		reader_feed(source, tap->unfinished.data, tap->unfinished.len);
	}
	return taps[OUT].has_lost || taps[ERR].has_lost;
}

/* A file is read only at the end, because a read can make a mounted bucket upload it. */
static void read_file(struct reader *reader, const struct channel *channel)
{
	struct source *source = reader_open(reader, OUTPUT, SOURCE_OUTPUT);
	off_t end = lseek(channel->file, 0, SEEK_END);
	off_t at = channel->start <= end ? channel->start : 0; /* A shrunken file was rotated. */
	char chunk[CHUNK];

	for (ssize_t len; at < end && (len = pread(channel->file, chunk, sizeof(chunk), at)) > 0;
	     at += len)
		reader_feed(source, chunk, (size_t)len);
	reader_close(source);
	if (at < end)
		reader_gap(reader, OUTPUT, "in a file that could not be read to its end");
}

static _Noreturn void analyse(const struct channel *channels, int socket)
{
	struct log_facts *log = &facts_new()->log;
	struct reader *reader = reader_new(catalogue_messages(), log, (struct reader_hooks){ 0 });
	struct source *relayed = reader_open(reader, OUTPUT, SOURCE_OUTPUT);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	keep_only_descriptors((const int[]){ socket, channels[OUT].file, channels[ERR].file }, 3);

	bool has_lost = follow(channels, socket, relayed);

	reader_close(relayed);
	for (int stream = 0; stream < STREAMS; stream++)
		if (channels[stream].file >= 0)
			read_file(reader, &channels[stream]);
	log->sources = STRINGS(OUTPUT);
	log->files = 1;
	if (has_lost) {
		reader_gap(reader, OUTPUT, "printed faster than it could be read");
		log->ending.line = log->stop.line = UNSEEN;
		foreach (hit, log->hits)
			hit->line = UNSEEN;
	}
	reader_finish(reader);

	const char *answer = json_print(record_to_json(&log_type, log), false);

	write_all(socket, answer, strlen(answer));
	_exit(0);
}

struct analyst analyst_start(const struct channel channels[static STREAMS])
{
	int ends[2] = { -1, -1 };
	pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;

	if (pid == 0)
		analyse(channels, ends[0]);
	fs_close(&ends[0]);
	return (struct analyst){ pid, ends[1] };
}

void analyst_ask(struct analyst analyst)
{
	shutdown(analyst.socket, SHUT_WR);
}

void analyst_end(struct analyst analyst, bool has_answered, struct log_facts *log)
{
	struct buf answer = { 0 };
	const char *end, *fault;

	if (has_answered)
		read_to_end(analyst.socket, &answer, ANSWER_MAX, INFINITY);
	fs_close(&analyst.socket);
	if (analyst.pid > 0 && kill(analyst.pid, SIGKILL) == 0)
		waitpid(analyst.pid, NULL, has_answered ? 0 : WNOHANG);

	const cJSON *json = json_parse(buf_text(&answer), &end);

	if (json && record_from_json(&log_type, log, json, &fault) == 0)
		return;
	record_reset(&log_type, log);
	log->sources = STRINGS(OUTPUT);
	log->unread_count = 1;
	*list_add(&log->unread) =
		(struct unread){ OUTPUT, "lost, because the process that read it ended early" };
}

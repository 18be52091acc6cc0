/* Relays one of the command's output streams, and copies it to a transcript on the way. */
#include "wrap/channel.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/child.h"
#include "base/fs.h"
#include "wrap/terminal.h"

#define CHUNK (256 * KIB)

struct relay {
	int source, stream, control;
	size_t held; /* the bytes of an unfinished line, which are kept until its end arrives */
	struct terminal *terminal; /* NULL unless the stream is one */
	struct transcript *transcript;
};

/*
 * Other programs may write to the same pipe, and the kernel keeps a write whole only up to PIPE_BUF
 * bytes. So each write ends where a line does, and is no longer than that unless one line is.
 */
static bool deliver(int stream, const char *bytes, size_t len)
{
	while (len) {
		const char *end = len > PIPE_BUF ? memrchr(bytes, '\n', PIPE_BUF) : NULL;

		if (len > PIPE_BUF && !end)
			end = memchr(bytes, '\n', len);

		size_t part = end ? (size_t)(end - bytes) + 1 : len;

		if (write_all(stream, bytes, part) < 0)
			return false;
		bytes += part;
		len -= part;
	}
	return true;
}

static bool has_more(int source)
{
	return poll(&(struct pollfd){ source, POLLIN, 0 }, 1, 0) > 0;
}

/*
 * Relays one read and returns its size. It exits if either end has closed, so that the other end
 * sees that.
 */
static size_t pass_on(struct relay *relay)
{
	static char chunk[CHUNK];
	ssize_t got = read(relay->source, chunk + relay->held, sizeof(chunk) - relay->held);
	size_t len = relay->held + (got > 0 ? (size_t)got : 0);
	const char *end = memrchr(chunk, '\n', len);
	size_t unfinished = end ? (size_t)(chunk + len - end - 1) : len;

	if (relay->terminal)
		terminal_follow(relay->terminal);
	/* A read can stop within a line that was written whole. Its rest is then there already. */
	relay->held =
		got > 0 && unfinished && unfinished < PIPE_BUF && end && has_more(relay->source)
			? unfinished
			: 0;
	len -= relay->held;
	if (len)
		transcript_add(relay->transcript, chunk, len);
	if (!deliver(relay->stream, chunk, len) || got <= 0)
		_exit(0);
	memmove(chunk, chunk + len, relay->held);
	return (size_t)got;
}

/* Relays what is waiting, but at most 2 MiB, because a daemon of the command may never stop. */
static void catch_up(struct relay *relay)
{
	char byte;

	for (size_t passed = 0; passed < 2 * MIB && has_more(relay->source);)
		passed += pass_on(relay);
	if (relay->terminal)
		terminal_follow(relay->terminal);
	if (read(relay->control, &byte, 1) != 1 || write(relay->control, &byte, 1) != 1)
		relay->control = -1;
}

static _Noreturn void run_relay(struct relay *relay)
{
	/* With room to run ahead, the command and the relay seldom wake each other. */
	fcntl(relay->source, F_SETPIPE_SZ, (int)CHUNK);
	keep_only_descriptors((const int[]){ relay->source, relay->stream, relay->control }, 3);
	for (;;) {
		struct pollfd watched[] = { { relay->source, POLLIN, 0 },
			                    { relay->control, POLLIN, 0 },
			                    { relay->stream, 0, 0 } };

		poll(watched, ARRAY_SIZE(watched), relay->terminal ? TERMINAL_TICK_MS : -1);
		if (relay->terminal)
			terminal_follow(relay->terminal);
		if (watched[0].revents)
			pass_on(relay);
		else if (watched[2].revents)
			_exit(0);
		if (watched[1].revents)
			catch_up(relay);
	}
}

static struct channel start_relay(struct relay relay)
{
	struct channel channel = { -1, -1, -1, 0, NULL };
	int ends[2] = { -1, -1 }, control[2] = { -1, -1 };

	relay.terminal = isatty(relay.stream) ? terminal_open(relay.stream, ends) : NULL;

	bool ready =
		(isatty(relay.stream) ? relay.terminal != NULL : pipe2(ends, O_CLOEXEC) == 0) &&
		socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) == 0;
	pid_t pid = ready && relay.transcript ? fork() : -1;

	relay.source = ends[0];
	relay.control = control[0];
	if (pid == 0)
		run_relay(&relay);
	fs_close(&ends[0]);
	fs_close(&control[0]);
	if (pid > 0)
		return (struct channel){ ends[1], control[1], -1, 0, relay.transcript };
	fs_close(&ends[1]);
	fs_close(&control[1]);
	return channel;
}

struct channel channel_open(int stream)
{
	struct channel channel = { -1, -1, -1, 0, NULL };
	struct stat status;

	/* main() fills the number of a closed stream with a descriptor that exec closes. */
	if (fcntl(stream, F_GETFD) != 0 || fstat(stream, &status) < 0)
		return channel;
	if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || isatty(stream))
		return start_relay(
			(struct relay){ .stream = stream, .transcript = transcript_new() });
	if (S_ISREG(status.st_mode)) {
		channel.file = fs_open_input(format("/proc/self/fd/%d", stream));
		channel.start = fcntl(stream, F_GETFL) & O_APPEND ? status.st_size
		                                                  : lseek(stream, 0, SEEK_CUR);
	}
	return channel;
}

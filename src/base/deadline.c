/* Reads the monotonic clock, catches interrupts, and waits or reads until a deadline. */
#include "base/deadline.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t caught;

static void note_signal(int number)
{
	caught = number;
}

void catch_interrupts(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };

	foreach_array (number, numbers) {
		struct sigaction old;

		sigaction(*number, &(struct sigaction){ .sa_handler = note_signal }, &old);
		if (*number == SIGHUP && old.sa_handler == SIG_IGN) /* under nohup */
			sigaction(*number, &old, NULL);
	}
}

int interrupted(void)
{
	return caught;
}

double clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double milliseconds(double seconds)
{
	return (double)(long)(seconds * 1e5 + 0.5) / 100;
}

/* Never returns a negative number, because poll() would then wait for ever. */
static int ms_until(double deadline)
{
	double ms = (deadline - clock_now()) * 1000;

	if (ms <= 0)
		return 0;
	return ms < INT_MAX - 1 ? (int)ms + 1 : INT_MAX;
}

void sleep_until(double deadline)
{
	poll(NULL, 0, ms_until(deadline));
}

int wait_for_fd(int fd, short events, double deadline)
{
	struct pollfd watched = { .fd = fd, .events = events };
	int ready;

	do
		ready = poll(&watched, 1, ms_until(deadline));
	while (ready < 0 && errno == EINTR);
	if (ready < 0)
		return -errno;
	return ready ? 0 : -ETIMEDOUT;
}

long read_some(int fd, struct buf *content, double deadline)
{
	char chunk[16384];
	int result = wait_for_fd(fd, POLLIN, deadline);

	if (result < 0)
		return result;

	ssize_t len = read(fd, chunk, sizeof(chunk));

	if (len < 0)
		return -errno;
	buf_add_bytes(content, chunk, (size_t)len);
	return len;
}

int read_to_end(int fd, struct buf *content, size_t limit, double deadline)
{
	long len;

	while ((len = read_some(fd, content, deadline)) > 0)
		if (content->len > limit)
			return -EFBIG;
	return (int)len;
}

#include "probe/claims.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/deadline.h"
#include "probe/procfs.h"

#define TURN_VARIABLE "TPUDOCTOR_HAS_TURN"

enum { CHIPS_MAX = 32, TURN_NAME_MAX = 32 };

static const char *name_start(const char *kind)
{
	return format("tpudoctor/%.*s/%s/", TURN_NAME_MAX, or_else(getenv(TURN_VARIABLE), ""),
	              kind);
}

/* Returns the socket, or -1 if the name is taken. */
static int hold_name(const char *kind, const char *rest)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	const char *name = format("%s%s", name_start(kind), rest);

	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%s", name);
	if (fd < 0 ||
	    bind(fd, (struct sockaddr *)&address,
	         (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name))) == 0)
		return fd;
	close(fd);
	return -1;
}

static struct strings held_names(const char *kind)
{
	CLEANUP(lines_close) struct lines lines;
	const char *start = format(" @%s", name_start(kind)), *line;
	struct strings rests = { 0 };

	lines_open(&lines, "/proc/net/unix");
	while ((line = lines_next(&lines)))
		if ((line = strstr(line, start)))
			strings_add(&rests, str_copy(line + strlen(start)));
	return rests;
}

bool claims_take(struct numbers chips)
{
	struct numbers sockets = { 0 };

	foreach (chip, chips)
		numbers_add(&sockets, hold_name("chip", format("%ld", *chip)));
	if (!numbers_contain(sockets, -1))
		return true;
	foreach (fd, sockets)
		if (*fd >= 0)
			close((int)*fd);
	return false;
}

struct numbers claims_seen(void)
{
	struct strings names = held_names("chip");
	struct numbers chips = { 0 };

	foreach (name, names) {
		long chip = parse_number(*name, 10);

		if (chip != UNSEEN && chip < CHIPS_MAX)
			numbers_add_once(&chips, chip);
	}
	numbers_sort(&chips);
	return chips;
}

static long microseconds_now(void)
{
	return (long)(clock_now() * 1e6);
}

void claims_enter_turn(void)
{
	setenv(TURN_VARIABLE, format("%d-%ld", getpid(), microseconds_now()), 1);
}

struct ticket queue_join(struct numbers chips)
{
	long time = microseconds_now(), mask = 0;

	foreach (chip, chips)
		mask |= *chip < CHIPS_MAX ? 1L << *chip : 0;
	return (struct ticket){ time, hold_name("queue",
		                                format("%ld %ld %ld", time, proc_self(), mask)) };
}

void queue_leave(const struct ticket *ticket)
{
	fs_close(&ticket->fd);
}

static bool is_suspended(long pid)
{
	struct proc_stat stat;

	return proc_read_stat(pid, &stat) == 0 && stat.state == 'T';
}

struct numbers queue_ahead_of(const struct ticket *ticket)
{
	enum { TIME, PID, MASK, FIELDS };
	struct strings names = held_names("queue");
	struct numbers chips = { 0 };

	foreach (name, names) {
		struct strings fields = str_words(*name, " ");

		if (fields.len != FIELDS || parse_number(fields.items[TIME], 10) >= ticket->time ||
		    is_suspended(parse_number(fields.items[PID], 10)))
			continue;

		long mask = parse_number(fields.items[MASK], 10);

		for (long chip = 0; chip < CHIPS_MAX && mask != UNSEEN; chip++)
			if (mask & 1L << chip)
				numbers_add_once(&chips, chip);
	}
	return chips;
}

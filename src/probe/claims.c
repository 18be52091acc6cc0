/* Holds and looks up the names of the abstract sockets that stand for claims and tickets. */
#include "probe/claims.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/deadline.h"
#include "probe/procfs.h"

#define TURN_VARIABLE "TPUDOCTOR_HAS_TURN"

enum { TURN_NAME_MAX = 32 };
/* These are the words of a ticket's name. */
enum { TICKET_TIME, TICKET_PID, TICKET_CHIPS, TICKET_WORDS };

static const char *name_start(const char *kind)
{
	return format("tpudoctor/%.*s/%s/", TURN_NAME_MAX, or_else(getenv(TURN_VARIABLE), ""),
	              kind);
}

/* Returns a socket that is bound or connected to the name, or -1 if the kernel refuses that. */
static int open_name(const char *kind, const char *rest, bool to_hold)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%s%s", name_start(kind),
	         rest);

	socklen_t len = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 +
	                            strlen(address.sun_path + 1));

	if (fd < 0 || (to_hold ? bind(fd, (struct sockaddr *)&address, len)
	                       : connect(fd, (struct sockaddr *)&address, len)) == 0)
		return fd;
	close(fd);
	return -1;
}

static bool is_held(const char *kind, const char *rest)
{
	CLEANUP(fs_close) int fd = open_name(kind, rest, false);

	return fd >= 0;
}

bool claims_take(chip_set chips)
{
	struct numbers numbers = chips_listed(chips), sockets = { 0 };

	foreach (chip, numbers)
		numbers_add(&sockets, open_name("chip", format("%ld", *chip), true));
	if (!numbers_contain(sockets, -1))
		return true;
	foreach (fd, sockets)
		if (*fd >= 0)
			close((int)*fd);
	return false;
}

chip_set claims_among(chip_set chips)
{
	struct numbers numbers = chips_listed(chips), claimed = { 0 };

	foreach (chip, numbers)
		if (is_held("chip", format("%ld", *chip)))
			numbers_add(&claimed, *chip);
	return chips_as_set(claimed);
}

static long microseconds_now(void)
{
	return (long)(clock_now() * 1e6);
}

const char *claims_turn_setting(void)
{
	return format(TURN_VARIABLE "=%d-%ld", getpid(), microseconds_now());
}

/* Reads the slow /proc/net/unix only once, because no later run can get ahead in the queue. */
struct ticket queue_join(chip_set wanted)
{
	long time = microseconds_now();
	const char *own = format("%ld %ld %lu", time, proc_self(), (unsigned long)wanted);
	struct ticket ticket = { open_name("queue", own, true), .wanted = wanted };
	const char *start = format(" @%s", name_start("queue")), *line;
	CLEANUP(lines_close) struct lines lines;

	lines_open(&lines, "/proc/net/unix");
	while ((line = lines_next(&lines))) {
		const char *name = after_prefix(strstr(line, start), start);
		struct strings words = str_words(name, " ");

		if (words.len == TICKET_WORDS && parse_number(words.items[TICKET_TIME], 10) < time)
			strings_add(&ticket.ahead, str_copy(name));
	}
	strings_sort(&ticket.ahead);
	return ticket;
}

void queue_leave(const struct ticket *ticket)
{
	fs_close(&ticket->fd);
}

chip_set queue_awaited(struct ticket *ticket)
{
	chip_set awaited = 0;
	struct proc_stat stat;

	while (ticket->ahead.len && !is_held("queue", ticket->ahead.items[0]))
		ticket->ahead = strings_after(ticket->ahead, 1);
	for (size_t i = 0; i < ticket->ahead.len && ticket->wanted & ~awaited; i++) {
		struct strings words = str_words(ticket->ahead.items[i], " ");

		if (is_held("queue", ticket->ahead.items[i]) &&
		    (proc_read_stat(parse_number(words.items[TICKET_PID], 10), &stat) < 0 ||
		     stat.state != 'T'))
			awaited |= strtoul(words.items[TICKET_CHIPS], NULL, 10);
	}
	return awaited;
}

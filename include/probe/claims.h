/* Lets runs claim chips and queue for them, so that two runs do not choose the same chips. */
#pragma once

#include "model/chips.h"

/*
 * A program opens its chips only after its imports, so a run claims them from the start. Claims and
 * places in the queue are the names of abstract sockets, which need no file and no rights, and go
 * away with their process.
 */

/* Takes all of the chips for the life of this process, or none. */
bool claims_take(chip_set chips);
/* Returns those of the chips that are claimed. It costs only a few system calls. */
chip_set claims_among(chip_set chips);
/* Returns a NAME=VALUE setting. Processes that have it see only each other's claims. */
const char *claims_turn_setting(void);

struct ticket {
	int fd;
	chip_set wanted;
	struct strings ahead; /* the tickets of earlier runs that may still be waiting */
};

/* Joins the queue for any of these chips. */
struct ticket queue_join(chip_set wanted);
void queue_leave(const struct ticket *ticket);
/* Returns the wanted chips that earlier runs are waiting for. A suspended run holds nobody up. */
chip_set queue_awaited(struct ticket *ticket);

/*
 * A program opens its chips only after its imports, so a run that has chosen chips claims them
 * until it ends. Claims and places in the queue are the names of abstract sockets: they need no
 * file and no rights, and go away with their process.
 */
#pragma once

#include "base/str.h"

/* Takes all of the chips for the life of this process, or none. */
bool claims_take(struct numbers chips);
/* The chips that runs have claimed. */
struct numbers claims_seen(void);
/* From now on this process and its children see only each other's claims. */
void claims_enter_turn(void);

struct ticket {
	long time; /* of joining the queue */
	int fd;
};

/* Joins the queue for any of these chips. */
struct ticket queue_join(struct numbers chips);
void queue_leave(const struct ticket *ticket);
/* The chips that earlier runs are waiting for. A suspended run holds nobody up. */
struct numbers queue_ahead_of(const struct ticket *ticket);

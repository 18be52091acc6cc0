/* Watches a process and its descendants for signs that they are saving or still training. */
#pragma once

#include "base/list.h"

/* What the processes did between two looks. */
struct activity {
	bool writes_data;     /* they wrote much to a file that is no log, or sent much over TCP */
	bool may_be_saving;   /* they did that, or something else that a save also does */
	bool may_save_unseen; /* they have a new thread, or a way to write that nothing counts */
	bool logged_a_step;   /* a log that can be read gained a line of training */
	bool prints_as_ever;  /* they use CPU, and write at their usual rate to unreadable output */
	bool printed;
};

struct watch;

struct watch *watch_start(long pid);
/* Whether files written in the last `seconds` suggest a paused save. Ask before watch_look(). */
bool watch_suspects_save(struct watch *watch, double seconds);
struct activity watch_look(struct watch *watch);
void watch_stop(struct watch *watch);

/*
 * The bytes that these TCP sockets have sent or queued, in the order of `inodes`. Another kind of
 * socket gives UNSEEN, and so does one in another network namespace.
 */
struct numbers tcp_bytes_sent(struct numbers inodes);
/* The Unix sockets that are connected to a server. The kernel does not count their bytes. */
struct numbers unix_clients(void);

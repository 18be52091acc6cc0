/* Declares a channel, which carries one of the command's output streams. */

/*
 * The command writes directly to a file or a device. A pipe, a socket or a terminal is relayed by a
 * separate process, which holds nothing else open and lives as long as anything writes.
 */
#pragma once

#include "wrap/transcript.h"

enum { OUT, ERR, STREAMS };

struct channel {
	int entry;   /* what the command writes to in place of the stream, or -1 */
	int control; /* to the relay, or -1. It answers a byte once it has caught up. */
	int file;    /* for reading a file that was handed over, or -1 */
	long start;  /* of the command's part of that file */
	struct transcript *transcript; /* of what is relayed, or NULL */
};

/* If the stream cannot be relayed, the command writes to it directly. */
struct channel channel_open(int stream);

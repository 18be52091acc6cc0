/*
 * One of the command's output streams. A file or a device is handed over as it is. A pipe, a socket
 * or a terminal is relayed by a process of its own, which holds nothing else open and lives as long
 * as anything writes.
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

/* A stream that cannot be relayed is handed over too. */
struct channel channel_open(int stream);

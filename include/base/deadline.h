/* Declares waits and reads that end at a deadline, in seconds on the monotonic clock. */
#pragma once

#include "base/str.h"

/* From now on SIGINT, SIGTERM and SIGHUP only set a flag, so that the caller can clean up. */
void catch_interrupts(void);
/* The number of the signal that was caught, or 0. */
int interrupted(void);

double clock_now(void);
/* Converts seconds to milliseconds, rounded to two decimals. */
double milliseconds(double seconds);
void sleep_until(double deadline);
/* Waits for poll() `events`. Returns 0 or a negative errno such as -ETIMEDOUT. */
int wait_for_fd(int fd, short events, double deadline);
/* Appends one read() to `content`. Returns the bytes read, 0 at the end, or a negative errno. */
long read_some(int fd, struct buf *content, double deadline);
/* Reads to the end. Returns 0, -EFBIG past `limit` bytes, or another negative errno. */
int read_to_end(int fd, struct buf *content, size_t limit, double deadline);

/* Inspects a running job without signalling it, tracing it or touching its files. */
#pragma once

#include "probe/procfs.h"

/* Whether the kernel lets this process look into another. A refusal would be logged. */
bool may_look_into(long pid);

struct descriptor {
	long number;
	const char *target;
	long socket; /* its inode; UNSEEN if it is no socket */
};
struct descriptors LIST_OF(struct descriptor);

struct descriptors proc_descriptors(long pid);

struct tcp_socket {
	long inode, uid, local_port, remote_port;
	const char *remote;
	bool listening, connecting;
};
struct tcp_sockets LIST_OF(struct tcp_socket);

/* Parses a line of /proc/net/tcp or tcp6. */
bool tcp_parse(const char *line, struct tcp_socket *socket);
/* Returns the process's sockets. Without descriptors, it returns its user's listening ones. */
struct tcp_sockets proc_sockets(long pid, struct descriptors descriptors, bool only_listening);

struct wait proc_wait(long pid, long thread, struct descriptors descriptors,
                      struct tcp_sockets sockets);

/* Returns the type of the remote filesystem that holds an open file, or "" for a local one. */
const char *proc_remote_filesystem(long pid, const struct descriptor *descriptor);

struct job_log {
	const char *path; /* under /proc, which also leads to a deleted file or into a container */
	const char *name;
	bool is_filtered; /* a program that may hold lines back copies them there */
	bool is_given;    /* the user named it */
};

struct job_logs {
	struct LIST_OF(struct job_log) files;
	enum outlet_kind outlet;
};

/* Finds the files that a job's output reaches. It opens none of them, and no pipe. */
struct job_logs job_find_logs(const struct job_facts *job);
/* Adds what the end of a log shows besides its training run. `text` is cut into lines in place. */
void output_scan(char *text, size_t len, struct output_facts *output);
/* Returns the least time that can lie between a stamp of any zone and `moment`. */
double time_since_stamp(long seconds_of_day, long moment);

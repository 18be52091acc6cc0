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

/* Lists a process's descriptors, and its TCP sockets in its own network namespace. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <string.h>

#include "probe/job.h"

enum { DESCRIPTORS_MAX = 20000 };

struct descriptors proc_descriptors(long pid)
{
	const char *dir = path_join(proc_live_dir(pid), "fd");
	struct numbers numbers = proc_list(dir);
	struct descriptors descriptors = { 0 };

	for (size_t i = 0; i < numbers.len && i < DESCRIPTORS_MAX; i++) {
		const char *target = fs_link(format("%s/%ld", dir, numbers.items[i]));
		const char *inode = or_else(after_prefix(target, "socket:["), "");

		*list_add(&descriptors) =
			(struct descriptor){ numbers.items[i], target,
			                     parse_number(str_until(inode, "]"), 10) };
	}
	return descriptors;
}

/* The kernel prints an address as 32-bit words in the machine's own order. */
static const char *address_in(const char *text)
{
	size_t words = strcspn(text, ":") / 8;
	char shown[INET6_ADDRSTRLEN] = "";
	uint32_t address[4] = { 0 };

	for (size_t i = 0; i < words && i < ARRAY_SIZE(address); i++)
		address[i] = (uint32_t)parse_number(str_slice(text + 8 * i, 8), 16);
	inet_ntop(words == 1 ? AF_INET : AF_INET6, address, shown, sizeof(shown));
	/* gRPC's IPv4 connections are mapped into IPv6. */
	return str_copy(or_else(after_prefix(shown, "::ffff:"), shown));
}

bool tcp_parse(const char *line, struct tcp_socket *socket)
{
	enum { LOCAL = 1, REMOTE = 2, STATE = 3, UID = 7, INODE = 9 };
	struct strings words = str_words(line, BLANKS);

	if (words.len <= INODE || !strchr(words.items[LOCAL], ':') ||
	    !strchr(words.items[REMOTE], ':'))
		return false;

	long state = parse_number(words.items[STATE], 16);

	*socket = (struct tcp_socket){
		.inode = parse_number(words.items[INODE], 10),
		.uid = parse_number(words.items[UID], 10),
		.local_port = parse_number(strchr(words.items[LOCAL], ':') + 1, 16),
		.remote_port = parse_number(strchr(words.items[REMOTE], ':') + 1, 16),
		.remote = address_in(words.items[REMOTE]),
		.listening = state == TCP_LISTEN,
		.connecting = state == TCP_SYN_SENT,
	};
	return socket->listening || socket->connecting || state == TCP_ESTABLISHED;
}

struct tcp_sockets proc_sockets(long pid, struct descriptors descriptors, bool only_listening)
{
	static const char *const tables[] = { "net/tcp6", "net/tcp" };
	long uid = proc_value(pid, "status", "Uid:");
	struct tcp_sockets sockets = { 0 };
	struct numbers inodes = { 0 };

	foreach (descriptor, descriptors)
		if (descriptor->socket != UNSEEN)
			numbers_add(&inodes, descriptor->socket);
	foreach_array (table, tables) {
		CLEANUP(lines_close) struct lines lines;
		struct tcp_socket socket;

		lines_open(&lines, path_join(proc_live_dir(pid), *table));
		for (const char *line;
		     (inodes.len || !descriptors.len) && (line = lines_next(&lines));) {
			if (!tcp_parse(line, &socket))
				continue;
			/* Listening sockets come first, and the rest is slow to read. */
			if (only_listening && !socket.listening)
				break;
			if (descriptors.len ? numbers_contain(inodes, socket.inode)
			                    : socket.listening && socket.uid == uid)
				*list_add(&sockets) = socket;
		}
	}
	return sockets;
}

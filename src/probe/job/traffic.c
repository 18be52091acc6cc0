/* Asks the kernel about sockets, because /proc/PID/io does not count what send() sends. */
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <string.h>

#include "base/fs.h"
#include "probe/activity.h"

static long bytes_sent(const struct nlmsghdr *reply)
{
	const struct inet_diag_msg *socket = NLMSG_DATA(reply);
	size_t left = reply->nlmsg_len - NLMSG_LENGTH(sizeof(*socket));
	struct tcp_info info = { 0 };

	for (const struct rtattr *part = (const void *)(socket + 1); RTA_OK(part, left);
	     part = RTA_NEXT(part, left))
		if (part->rta_type == INET_DIAG_INFO)
			memcpy(&info, RTA_DATA(part),
			       RTA_PAYLOAD(part) < sizeof(info) ? RTA_PAYLOAD(part) : sizeof(info));
	return (long)info.tcpi_bytes_acked + socket->idiag_wqueue;
}

typedef void reply_fn(const struct nlmsghdr *reply, void *context);

/* `request` is a header with its body behind it. */
static void ask_kernel(const struct nlmsghdr *request, reply_fn *take, void *context)
{
	CLEANUP(fs_close) int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	struct nlmsghdr replies[32 * KIB / sizeof(struct nlmsghdr)];

	if (fd < 0 || send(fd, request, request->nlmsg_len, 0) < 0)
		return;
	for (ssize_t left; (left = recv(fd, replies, sizeof(replies), 0)) > 0;) {
		for (const struct nlmsghdr *reply = replies; NLMSG_OK(reply, left);
		     reply = NLMSG_NEXT(reply, left)) {
			if (reply->nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return;
			take(reply, context);
		}
	}
}

struct tally {
	struct numbers inodes, sent;
};

static void take_tcp_socket(const struct nlmsghdr *reply, void *context)
{
	const struct inet_diag_msg *socket = NLMSG_DATA(reply);
	struct tally *tally = context;

	for (size_t i = 0; i < tally->inodes.len; i++)
		if (tally->inodes.items[i] == socket->idiag_inode)
			tally->sent.items[i] = bytes_sent(reply);
}

struct numbers tcp_bytes_sent(struct numbers inodes)
{
	static const unsigned char families[] = { AF_INET, AF_INET6 };
	struct tally tally = { .inodes = inodes };

	while (tally.sent.len < inodes.len)
		numbers_add(&tally.sent, UNSEEN);
	foreach_array (family, families) {
		struct {
			struct nlmsghdr header;
			struct inet_diag_req_v2 body;
		} request = {
			{ sizeof(request), SOCK_DIAG_BY_FAMILY,
			  .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP },
			{ *family, IPPROTO_TCP, 1 << (INET_DIAG_INFO - 1), .idiag_states = ~0U },
		};

		ask_kernel(&request.header, take_tcp_socket, &tally);
	}
	return tally.sent;
}

/* Only a server's end of a connection has a name, so the peer of a named socket is a client. */
static void take_unix_socket(const struct nlmsghdr *reply, void *clients)
{
	const struct unix_diag_msg *socket = NLMSG_DATA(reply);
	size_t left = reply->nlmsg_len - NLMSG_LENGTH(sizeof(*socket));
	bool has_name = false;
	uint32_t peer = 0;

	for (const struct rtattr *part = (const void *)(socket + 1); RTA_OK(part, left);
	     part = RTA_NEXT(part, left)) {
		has_name |= part->rta_type == UNIX_DIAG_NAME;
		if (part->rta_type == UNIX_DIAG_PEER)
			memcpy(&peer, RTA_DATA(part), sizeof(peer));
	}
	if (has_name && peer)
		numbers_add(clients, peer);
}

struct numbers unix_clients(void)
{
	struct numbers clients = { 0 };
	struct {
		struct nlmsghdr header;
		struct unix_diag_req body;
	} request = {
		{ sizeof(request), SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP },
		{ AF_UNIX, .udiag_states = ~0U, .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER },
	};

	ask_kernel(&request.header, take_unix_socket, &clients);
	return clients;
}

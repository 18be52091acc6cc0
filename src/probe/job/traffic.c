/* Asks the kernel how much each TCP socket has sent. /proc/PID/io does not count send(). */
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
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

static void read_replies(int fd, struct numbers inodes, struct numbers sent)
{
	struct nlmsghdr replies[32 * KIB / sizeof(struct nlmsghdr)];

	for (ssize_t left; (left = recv(fd, replies, sizeof(replies), 0)) > 0;) {
		for (const struct nlmsghdr *reply = replies; NLMSG_OK(reply, left);
		     reply = NLMSG_NEXT(reply, left)) {
			const struct inet_diag_msg *socket = NLMSG_DATA(reply);

			if (reply->nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return;
			for (size_t i = 0; i < inodes.len; i++)
				if (inodes.items[i] == socket->idiag_inode)
					sent.items[i] = bytes_sent(reply);
		}
	}
}

struct numbers tcp_bytes_sent(struct numbers inodes)
{
	static const unsigned char families[] = { AF_INET, AF_INET6 };
	CLEANUP(fs_close) int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	struct numbers sent = { 0 };

	while (sent.len < inodes.len)
		numbers_add(&sent, UNSEEN);
	foreach_array (family, families) {
		struct {
			struct nlmsghdr header;
			struct inet_diag_req_v2 body;
		} request = {
			{ sizeof(request), SOCK_DIAG_BY_FAMILY,
			  .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP },
			{ *family, IPPROTO_TCP, 1 << (INET_DIAG_INFO - 1), .idiag_states = ~0U },
		};

		if (inodes.len && fd >= 0 && send(fd, &request, sizeof(request), 0) > 0)
			read_replies(fd, inodes, sent);
	}
	return sent;
}

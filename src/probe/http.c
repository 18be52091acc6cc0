/* Sends an HTTP/1.0 GET to the metadata server, and parses the reply. */
#include "probe/http.h"

#include <errno.h>
#include <netdb.h>
#include <nss.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/deadline.h"
#include "base/fs.h"

#define REPLY_MAX (256 * KIB)

int http_parse_reply(const char *text, struct http_reply *reply)
{
	const char *end = strstr(text, "\r\n\r\n");
	struct strings first = str_words(str_until(text, "\r\n"), " ");

	if (!end || first.len < 2 || !has_prefix(first.items[0], "HTTP/1."))
		return -EPROTO;

	const char *headers =
		str_replace(str_lower(str_slice(text, (size_t)(end - text))), " ", "");
	const char *length = strstr(headers, "\ncontent-length:");

	reply->status = parse_number(first.items[1], 10);
	reply->from_google = contains(headers, "\nmetadata-flavor:google");
	reply->body = end + strlen("\r\n\r\n");
	if (length &&
	    parse_number(str_until(strchr(length, ':') + 1, "\r"), 10) > (long)strlen(reply->body))
		return -EPROTO;
	return reply->status == UNSEEN ? -EPROTO : 0;
}

static int resolve(const char *host, struct addrinfo **addresses)
{
	const char *bracket = *host == '[' ? strchr(host, ']') : NULL;
	const char *colon = strchr(bracket ? bracket : host, ':');
	const char *name = bracket ? str_until(host + 1, "]") : str_until(host, ":");
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };

	/* These two sources are built into the C library, so no plug-in has to load. */
	__nss_configure_lookup("hosts", "files dns");
	return getaddrinfo(name, colon ? colon + 1 : "80", &hints, addresses) == 0 ? 0 : -ENXIO;
}

static int connect_by(int fd, const struct addrinfo *address, double deadline)
{
	int error = 0;
	socklen_t size = sizeof(error);

	if (connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS)
		return -errno;

	int result = wait_for_fd(fd, POLLOUT, deadline);

	if (result < 0)
		return result;
	return getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size) < 0 ? -errno : -error;
}

static int exchange(const struct addrinfo *address, const char *request, double deadline,
                    struct http_reply *reply)
{
	CLEANUP(fs_close)
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct buf text = { 0 };
	int result = fd < 0 ? -errno : connect_by(fd, address, deadline);

	if (result == 0)
		result = write_all(fd, request, strlen(request));
	if (result == 0)
		result = read_to_end(fd, &text, REPLY_MAX, deadline);
	/* A server that closes without reading the request resets the connection. */
	if (result == -EFBIG || result == -ECONNRESET || result == -EPIPE)
		return -EPROTO;
	return result < 0 ? result : http_parse_reply(buf_text(&text), reply);
}

int http_get(const char *host, const char *path, double deadline, struct http_reply *reply)
{
	const char *request = format(
		"GET %s HTTP/1.0\r\nHost: %s\r\nMetadata-Flavor: Google\r\n\r\n", path, host);
	struct addrinfo *addresses;
	int result = made_of(host, ALNUM ".-_:[]") ? resolve(host, &addresses) : -ENXIO;

	if (result < 0)
		return result;
	for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
		result = exchange(address, request, deadline, reply);
		if (result == 0 || result == -ETIMEDOUT || result == -EPROTO)
			break;
	}
	freeaddrinfo(addresses);
	return result;
}

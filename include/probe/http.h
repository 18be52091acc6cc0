/* Sends an HTTP/1.0 GET to the metadata server, without proxies or redirects. */
#pragma once

#include "base/str.h"

struct http_reply {
	long status;
	bool from_google; /* it has the header that a real metadata server sends */
	const char *body;
};

/* Returns 0 or a negative errno: -ENXIO for an unknown name, -EPROTO for a garbled reply. */
int http_get(const char *host, const char *path, double deadline, struct http_reply *reply);
int http_parse_reply(const char *text, struct http_reply *reply);

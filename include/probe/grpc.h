/* Makes unary gRPC calls over plain HTTP/2, and reads the protocol buffers that they return. */
#pragma once

#include <stdint.h>

#include "base/str.h"

struct bytes {
	const unsigned char *at, *end;
};

struct grpc_call {
	const char *path;
	struct buf request, reply;
	long status; /* UNSEEN until it is answered */
	bool closed;
};

/* Makes all calls at once on a connected socket. Returns a negative errno if none came back. */
int grpc_exchange(int socket, struct grpc_call *calls, size_t count, double deadline);
/* The message of a good reply. It is empty if there is none, or if it is malformed. */
struct bytes grpc_message(const struct grpc_call *call);

struct proto_field {
	uint64_t number, value; /* `value` is that of an integer */
	struct bytes body;      /* the contents of any other type */
};

/* Advances to the next field of that number. */
bool proto_next(struct bytes *message, unsigned number, struct proto_field *field);
/* These read the first field of that number. If it is absent, they return empty, UNSEEN or NaN. */
struct bytes proto_part(struct bytes message, unsigned number);
long proto_number(struct bytes message, unsigned number);
double proto_real(struct bytes message, unsigned number);

/* metrics_calls() prepares the calls, and metrics_read() fills in the metrics from the replies. */
enum { LOAD_CALLS = 3, METRICS_CALLS = 9 }; /* the first few give memory and duty cycle */
struct metrics_facts;
void metrics_calls(struct grpc_call calls[static METRICS_CALLS]);
void metrics_read(const struct grpc_call calls[static METRICS_CALLS],
                  struct metrics_facts *metrics);

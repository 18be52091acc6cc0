/* Makes unary gRPC calls through nghttp2. */
#include "probe/grpc.h"

#include <errno.h>
#include <nghttp2/nghttp2.h>
#include <string.h>

#include "base/deadline.h"
#include "base/fs.h"

#define REPLY_MAX (4 * MIB)
#define HEADER(name, value)                                                                        \
	{                                                                                          \
		(uint8_t *)(name), (uint8_t *)(value), strlen(name), strlen(value),                \
			NGHTTP2_NV_FLAG_NONE                                                       \
	}

static ssize_t give_request(nghttp2_session *session UNUSED, int32_t stream UNUSED, uint8_t *out,
                            size_t room, uint32_t *flags, nghttp2_data_source *source,
                            void *context UNUSED)
{
	const struct buf *request = source->ptr;

	if (room < request->len + 5)
		return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
	memcpy(out, (const uint8_t[]){ 0, 0, 0, 0, (uint8_t)request->len }, 5);
	memcpy(out + 5, request->data, request->len);
	*flags |= NGHTTP2_DATA_FLAG_EOF;
	return (ssize_t)request->len + 5;
}

static int take_data(nghttp2_session *session, uint8_t flags UNUSED, int32_t stream,
                     const uint8_t *data, size_t len, void *context UNUSED)
{
	struct grpc_call *call = nghttp2_session_get_stream_user_data(session, stream);

	/* A reply that is cut off here is shorter than it claims, so grpc_message() rejects it. */
	if (call && call->reply.len < REPLY_MAX)
		buf_add_bytes(&call->reply, (const char *)data, len);
	return 0;
}

static int take_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                       size_t name_len UNUSED, const uint8_t *value, size_t value_len UNUSED,
                       uint8_t flags UNUSED, void *context UNUSED)
{
	struct grpc_call *call = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);

	if (call && streq((const char *)name, "grpc-status"))
		call->status = parse_number((const char *)value, 10);
	return 0;
}

static int take_close(nghttp2_session *session, int32_t stream, uint32_t error UNUSED,
                      void *context UNUSED)
{
	struct grpc_call *call = nghttp2_session_get_stream_user_data(session, stream);

	if (call)
		call->closed = true;
	return 0;
}

static nghttp2_session *start_session(struct grpc_call *calls, size_t count)
{
	nghttp2_session_callbacks *callbacks;
	nghttp2_session *session = NULL;

	if (nghttp2_session_callbacks_new(&callbacks))
		return NULL;
	nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, take_data);
	nghttp2_session_callbacks_set_on_header_callback(callbacks, take_header);
	nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, take_close);
	if (nghttp2_session_client_new(&session, callbacks, NULL) == 0)
		nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, NULL, 0);
	nghttp2_session_callbacks_del(callbacks);
	for (struct grpc_call *call = calls; session && call < calls + count; call++) {
		nghttp2_data_provider body = { { .ptr = &call->request }, give_request };
		const nghttp2_nv headers[] = { HEADER(":method", "POST"),
			                       HEADER(":scheme", "http"),
			                       HEADER(":path", call->path),
			                       HEADER(":authority", "localhost"),
			                       HEADER("content-type", "application/grpc"),
			                       HEADER("te", "trailers"),
			                       HEADER("grpc-timeout", "2S") };

		nghttp2_submit_request(session, NULL, headers, ARRAY_SIZE(headers), &body, call);
	}
	return session;
}

static int converse(nghttp2_session *session, int socket, double deadline)
{
	struct buf out = { 0 }, in = { 0 };
	const uint8_t *data;

	for (ssize_t len; (len = nghttp2_session_mem_send(session, &data)) > 0;)
		buf_add_bytes(&out, (const char *)data, (size_t)len);
	if (write_all(socket, buf_text(&out), out.len) < 0 || !nghttp2_session_want_read(session))
		return -EPROTO;

	long len = read_some(socket, &in, deadline);

	if (len > 0 && nghttp2_session_mem_recv(session, (const uint8_t *)in.data, in.len) < 0)
		len = -EPROTO;
	pool_free(in.data);
	if (len == -ETIMEDOUT)
		return -ETIMEDOUT;
	return len > 0 ? 0 : -EPROTO;
}

int grpc_exchange(int socket, struct grpc_call *calls, size_t count, double deadline)
{
	nghttp2_session *session = start_session(calls, count);
	int result = session ? 0 : -ENOMEM;
	size_t closed = 0;

	while (result == 0 && closed < count) {
		result = clock_now() < deadline ? converse(session, socket, deadline) : -ETIMEDOUT;
		closed = 0;
		for (size_t i = 0; i < count; i++)
			closed += calls[i].closed;
	}
	nghttp2_session_del(session);
	return closed ? 0 : result;
}

/* Reads the wire format of protocol buffers, without a schema and with bounds checks. */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "probe/grpc.h"

enum wire_type { VARINT = 0, FIXED64 = 1, SIZED = 2, FIXED32 = 5 };

static bool read_varint(struct bytes *bytes, uint64_t *value)
{
	*value = 0;
	for (unsigned shift = 0; shift < 64 && bytes->at < bytes->end; shift += 7) {
		*value |= (uint64_t)(*bytes->at & 0x7f) << shift;
		if (!(*bytes->at++ & 0x80))
			return true;
	}
	return false;
}

static bool read_field(struct bytes *message, struct proto_field *field)
{
	uint64_t key, size = 0;

	if (!read_varint(message, &key))
		return false;

	uint64_t type = key & 7;

	*field = (struct proto_field){ .number = key >> 3 };
	if (type == FIXED64 || type == FIXED32)
		size = type == FIXED64 ? 8 : 4;
	else if ((type != VARINT && type != SIZED) ||
	         !read_varint(message, type == VARINT ? &field->value : &size))
		return false;
	if (size > (uint64_t)(message->end - message->at))
		return false;
	field->body = (struct bytes){ message->at, message->at + size };
	message->at += size;
	return true;
}

bool proto_next(struct bytes *message, unsigned number, struct proto_field *field)
{
	while (read_field(message, field))
		if (field->number == number)
			return true;
	return false;
}

struct bytes proto_part(struct bytes message, unsigned number)
{
	struct proto_field field;

	return proto_next(&message, number, &field) ? field.body : (struct bytes){ 0 };
}

long proto_number(struct bytes message, unsigned number)
{
	struct proto_field field;

	if (!proto_next(&message, number, &field) || field.body.at != field.body.end)
		return UNSEEN;
	return field.value <= JSON_NUMBER_MAX ? (long)field.value : UNSEEN;
}

double proto_real(struct bytes message, unsigned number)
{
	struct bytes body = proto_part(message, number);
	double real = NAN;

	if (body.end - body.at == sizeof(real))
		memcpy(&real, body.at, sizeof(real));
	return isfinite(real) ? real : NAN;
}

/* A reply is a flag for compression, a length of four bytes, and the message. */
struct bytes grpc_message(const struct grpc_call *call)
{
	const unsigned char *data = (const unsigned char *)call->reply.data;
	struct proto_field field;

	if (call->status != 0 || call->reply.len < 5 || data[0] ||
	    ((size_t)data[1] << 24 | (size_t)data[2] << 16 | (size_t)data[3] << 8 | data[4]) !=
	            call->reply.len - 5)
		return (struct bytes){ 0 };

	struct bytes message = { data + 5, data + call->reply.len }, rest = message;

	while (rest.at < rest.end)
		if (!read_field(&rest, &field))
			return (struct bytes){ 0 };
	return message;
}

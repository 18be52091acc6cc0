/* Turns saved or pasted bytes into plain text, one piece at a time. */
#pragma once

#include "base/fs.h"
#include "base/str.h"

enum encoding { ENCODING_BYTES, ENCODING_UTF16_LE, ENCODING_UTF16_BE };

struct transcoder {
	enum encoding encoding;
	bool has_byte;
	unsigned char byte;
	unsigned surrogate;
};

/* Picks the encoding from the first bytes. Returns NULL, or the kind of file if it is not text. */
const char *transcoder_start(struct transcoder *transcoder, const char *bytes, size_t len);
/* Appends UTF-8. */
void transcode(struct transcoder *transcoder, const char *bytes, size_t len, struct buf *out);

#define MARKUP_STARTS "\x1b\\&"

/*
 * Takes out terminal codes, resolves the escapes of Python and HTML, and returns the new length. An
 * escaped line break becomes "\r", which does not count as a line of the file.
 */
size_t strip_markup(char *text);

/* These decode a whole small file and drop its byte order mark. Each returns NULL or the fault. */
const char *decode_whole(const char *bytes, size_t len, const char **text);
const char *decode_file(const char *path, const char **text);
#define WHOLE_FILE_MAX (16 * MIB)

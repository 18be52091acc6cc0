/* From bytes as they were saved or pasted to plain text, one piece at a time. */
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

/* Judges by the first bytes. Returns NULL, or what kind of file it is if that is not text. */
const char *transcoder_start(struct transcoder *transcoder, const char *bytes, size_t len);
/* Appends UTF-8. */
void transcode(struct transcoder *transcoder, const char *bytes, size_t len, struct buf *out);

#define MARKUP_STARTS "\x1b\\&"

/*
 * Takes out terminal codes, resolves the escapes of Python and HTML, and returns the new length. An
 * escaped line break becomes "\r", which does not count as a line of the file.
 */
size_t strip_markup(char *text);

/* A whole small file as text, without a byte order mark. Each returns NULL, or what is wrong. */
const char *decode_whole(const char *bytes, size_t len, const char **text);
const char *decode_file(const char *path, const char **text);
#define WHOLE_FILE_MAX (16 * MIB)

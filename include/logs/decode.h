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

/* Blanks the source cells of a saved notebook, so that only its outputs are read. */
struct notebook_filter {
	bool in_string, escaped, after_key, in_source;
	size_t key_len, depth;
};

bool looks_like_notebook(const char *text, size_t len);
void notebook_blank_sources(struct notebook_filter *filter, char *text, size_t len);

/* The longest escape that strip_markup() needs to see whole. */
enum { MARKUP_MAX = 256 };

/*
 * Appends `text` without terminal codes and NUL bytes, and with the escapes of JSON, Python and
 * HTML resolved. An escaped line break becomes "\r", which does not count as a line of the file.
 * Unless `last`, it may stop short of an escape at the end. Returns the bytes used. `text` ends in
 * NUL.
 */
size_t strip_markup(const char *text, size_t len, bool last, struct buf *out);

/* A whole small file as text, without a byte order mark. Each returns NULL, or what is wrong. */
const char *decode_whole(const char *bytes, size_t len, const char **text);
const char *decode_file(const char *path, const char **text);
#define WHOLE_FILE_MAX (16 * MIB)

/* Recognises binary files, decodes UTF-16, and strips terminal codes and escapes. */
#include "logs/decode.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/deadline.h"
#include "base/text.h"
#include "base/words.h"

#define ESC '\x1b'

enum { CODE_MAX = 128 };

static const char *binary_kind(const char *bytes, size_t len)
{
	static const struct {
		const char *magic, *kind;
	} formats[] = {
		{ "\x1f\x8b", "gzip-compressed; unpack it first, as with zcat" },
		{ "\xfd"
		  "7zXZ",
		  "xz-compressed; unpack it first, as with xzcat" },
		{ "\x28\xb5\x2f\xfd", "zstd-compressed; unpack it first, as with zstdcat" },
		{ "PK\x03\x04", "a zip archive; unpack it first" },
		{ "\x89PNG", "an image; give the text itself" },
		{ "\xff\xd8\xff", "an image; give the text itself" },
		{ "%PDF-", "a PDF; give the text itself" },
		{ "\x7f"
		  "ELF",
		  "a program, not text" },
	};
	size_t odd = 0;

	foreach_array (format, formats)
		if (len >= strlen(format->magic) &&
		    memcmp(bytes, format->magic, strlen(format->magic)) == 0)
			return format->kind;
	if (len > 10 && memcmp(bytes, "BZh", 3) == 0 && memcmp(bytes + 4, "1AY&SY", 6) == 0)
		return "bzip2-compressed; unpack it first, as with bzcat";
	/* NUL does not count: a log that was truncated while open starts with a run of them. */
	for (size_t i = 0; i < len; i++)
		odd += bytes[i] > 0 && bytes[i] < ' ' && !char_in(bytes[i], BLANKS "\a\b\x1b");
	return odd > 4 && odd > len / 16 ? "binary data, not text" : NULL;
}

const char *transcoder_start(struct transcoder *transcoder, const char *bytes, size_t len)
{
	*transcoder = (struct transcoder){ .encoding = ENCODING_BYTES };
	if (len >= 2 && memcmp(bytes, "\xff\xfe", 2) == 0)
		transcoder->encoding = ENCODING_UTF16_LE;
	else if (len >= 2 && memcmp(bytes, "\xfe\xff", 2) == 0)
		transcoder->encoding = ENCODING_UTF16_BE;
	return transcoder->encoding == ENCODING_BYTES ? binary_kind(bytes, len < 4096 ? len : 4096)
	                                              : NULL;
}

static void add_code(struct buf *out, unsigned code)
{
	char bytes[4];

	buf_add_bytes(out, bytes, utf8_encode(code, bytes));
}

/* iconv() is not used, because the portable build cannot load its module for UTF-16. */
void transcode(struct transcoder *transcoder, const char *bytes, size_t len, struct buf *out)
{
	if (transcoder->encoding == ENCODING_BYTES) {
		buf_add_bytes(out, bytes, len);
		return;
	}
	buf_add(out, "");
	for (size_t i = 0; i < len; i++) {
		unsigned first = transcoder->byte, second = (unsigned char)bytes[i];
		unsigned unit = transcoder->encoding == ENCODING_UTF16_LE ? second << 8 | first
		                                                          : first << 8 | second;

		transcoder->byte = (unsigned char)second;
		transcoder->has_byte = !transcoder->has_byte;
		if (transcoder->has_byte)
			continue;
		if ((unit & 0xfc00) == 0xd800)
			transcoder->surrogate = unit & 0x3ff;
		else if ((unit & 0xfc00) == 0xdc00)
			add_code(out, 0x10000 + (transcoder->surrogate << 10 | (unit & 0x3ff)));
		else
			add_code(out, unit);
	}
}

const char *decode_whole(const char *bytes, size_t len, const char **text)
{
	struct transcoder transcoder;
	struct buf out = { 0 };
	const char *fault = transcoder_start(&transcoder, bytes, len);

	*text = "";
	if (fault || !len)
		return or_else(fault, "empty");
	transcode(&transcoder, bytes, len, &out);
	for (size_t i = 0; i < out.len; i++)
		out.data[i] = (char)(out.data[i] ? out.data[i] : ' ');
	*text = skip_byte_order_mark(buf_text(&out));
	return NULL;
}

const char *decode_file(const char *path, const char **text)
{
	CLEANUP(fs_close) int fd = fs_open_input(path);
	struct buf content = { 0 };
	int result = fd < 0 ? fd : read_to_end(fd, &content, WHOLE_FILE_MAX, INFINITY);

	*text = "";
	if (result == -EFBIG)
		return format("larger than %s, the limit", words_size(WHOLE_FILE_MAX));
	if (result < 0)
		return format("unreadable: %s", strerror(-result));
	return decode_whole(buf_text(&content), content.len, text);
}

/* `text` is behind an ESC. Returns what follows the terminal code. */
static const char *skip_terminal_code(const char *text)
{
	size_t len = 1;

	if (*text == '[') {
		while (len < CODE_MAX && text[len] >= ' ' && text[len] < '@')
			len++;
		return text + len + (text[len] >= '@' && text[len] <= '~');
	}
	if (*text == ']' || *text == '_') {
		while (len < CODE_MAX && text[len] && !char_in(text[len], "\a\x1b\n"))
			len++;
		return text + len + (text[len] == '\a');
	}
	return text + (char_in(*text, "()") && text[1] > ' ' ? 2 : *text > ' ');
}

static const char *take_code(const char *digits, size_t len, int base, char **out)
{
	char copy[8] = { 0 };

	memcpy(copy, digits, len);

	long code = parse_number(copy, base);

	if (code == ESC)
		return skip_terminal_code(digits + len);
	*out += utf8_encode(code == '\n'                               ? '\r'
	                    : code < '\t' || (code & 0xf800) == 0xd800 ? ' '
	                                                               : (unsigned)code,
	                    *out);
	return digits + len;
}

static size_t span_within(const char *text, const char *set, size_t limit)
{
	size_t len = 0;

	while (len < limit && char_in(text[len], set))
		len++;
	return len;
}

/* `text` is behind a backslash. Escaping twice doubles backslashes, so a run counts as one. */
static const char *take_backslash(const char *text, char **out)
{
	text += span_within(text, "\\", CODE_MAX);
	if (*text == 'u' && span_within(text + 1, HEX_DIGITS, 4) == 4)
		return take_code(text + 1, 4, 16, out);
	if (*text == 'x' && span_within(text + 1, HEX_DIGITS, 2) == 2)
		return take_code(text + 1, 2, 16, out);
	if (has_prefix(text, "033["))
		return skip_terminal_code(text + 3);
	if (char_in(*text, "nrt")) {
		*(*out)++ = *text == 't' ? ' ' : '\r';
		return text + 1;
	}
	if (char_in(*text, ALNUM))
		*(*out)++ = '\\';
	return text;
}

static const char *take_entity(const char *text, char **out)
{
	static const char *const entities[][2] = {
		{ "&quot;", "\"" }, { "&#39;", "'" }, { "&#x27;", "'" }, { "&apos;", "'" },
		{ "&gt;", ">" },    { "&lt;", "<" },  { "&amp;", "&" },  { "&nbsp;", " " },
	};

	foreach_array (entity, entities) {
		if (text[1] == (*entity)[0][1] && has_prefix(text, (*entity)[0])) {
			*(*out)++ = *(*entity)[1];
			return text + strlen((*entity)[0]);
		}
	}
	*(*out)++ = '&';
	return text + 1;
}

/* No escape is shorter than what it stands for, so this can work in place. */
size_t strip_markup(char *text)
{
	char *out = text;

	for (const char *at = text; *at;) {
		if (*at == ESC)
			at = skip_terminal_code(at + 1);
		else if (*at == '\\')
			at = take_backslash(at + 1, &out);
		else if (*at == '&')
			at = take_entity(at, &out);
		else
			*out++ = *at++;
	}
	*out = '\0';
	return (size_t)(out - text);
}

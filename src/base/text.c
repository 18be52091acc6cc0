/* Decodes UTF-8, and escapes, shortens and quotes text for terminals, shells and JSON. */
#include "base/text.h"

#include <string.h>

enum { PACKED_BASE = 0xef00 };

/* The length of the valid UTF-8 character at `text`, or 0. */
static size_t utf8_decode(const char *text, unsigned *code)
{
	static const unsigned least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;

	*code = bytes[0];
	if (*code < 0x80)
		return 1;
	if (*code < 0xc2 || *code > 0xf4)
		return 0;

	size_t len = *code < 0xe0 ? 2 : *code < 0xf0 ? 3 : 4;

	*code &= 0x7fU >> len;
	for (size_t i = 1; i < len; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3fU);
	}
	if (*code < least[len] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return len;
}

size_t utf8_encode(unsigned code, char *out)
{
	static const unsigned lead[] = { 0, 0, 0xc0, 0xe0, 0xf0 };
	size_t len = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;

	for (size_t i = len - 1; i > 0; i--, code >>= 6)
		out[i] = (char)(0x80 | (code & 0x3f));
	out[0] = (char)(lead[len] | code);
	return len;
}

size_t text_width(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += ((unsigned char)*text & 0xc0) != 0x80;
	return width;
}

/* The length of the character at `text` if it may be shown as it is, or 0. */
static size_t printable_length(const char *text)
{
	static const struct {
		unsigned first, last;
	} unsafe[] = {
		{ 0x0000, 0x001f }, { 0x007f, 0x009f }, /* controls */
		{ 0x061c, 0x061c }, { 0x200b, 0x200f }, /* invisible marks */
		{ 0x2028, 0x202e }, { 0x2066, 0x2069 }, /* separators, direction overrides */
		{ 0xfeff, 0xfeff }, { 0xfffe, 0xffff }, { PACKED_BASE, PACKED_BASE + 0xff },
	};
	unsigned code;

	if (*text >= ' ' && *text <= '~')
		return 1;

	size_t len = utf8_decode(text, &code);

	foreach_array (range, unsafe)
		if (code >= range->first && code <= range->last)
			return 0;
	return len;
}

/* Copies `text`, passing each unprintable byte through `spell`. */
static const char *respell(const char *text, void (*spell)(struct buf *, unsigned char))
{
	struct buf out = { 0 };
	const char *run = text;

	while (*text) {
		size_t len = printable_length(text);

		if (!len) {
			buf_add_bytes(&out, run, (size_t)(text - run));
			spell(&out, (unsigned char)*text);
			run = text + 1;
		}
		text += len ? len : 1;
	}
	if (!out.data)
		return run;
	buf_add(&out, run);
	return buf_text(&out);
}

static void spell_escaped(struct buf *out, unsigned char byte)
{
	if (byte == '\n' || byte == '\t')
		buf_add(out, byte == '\n' ? "\\n" : "\\t");
	else
		buf_printf(out, "\\x%02x", byte);
}

static void spell_packed(struct buf *out, unsigned char byte)
{
	char bytes[4];

	buf_add_bytes(out, bytes,
	              utf8_encode(byte < 0x7f ? byte : PACKED_BASE + (unsigned)byte, bytes));
}

const char *text_printable(const char *text)
{
	return respell(text, spell_escaped);
}

const char *text_pack(const char *text)
{
	return respell(text, spell_packed);
}

const char *text_unpack(const char *text)
{
	struct buf out = { 0 };

	if (!strchr(text, 0xe0 | PACKED_BASE >> 12))
		return str_copy(text);
	while (*text) {
		unsigned code;
		size_t len = utf8_decode(text, &code);

		if (len && code >= PACKED_BASE + 0x7f && code <= PACKED_BASE + 0xff) {
			buf_add_char(&out, (char)(code - PACKED_BASE));
			text += len;
		} else {
			buf_add_char(&out, *text++);
		}
	}
	return buf_text(&out);
}

const char *text_shorten(const char *text, size_t limit)
{
	if (strlen(text) <= limit)
		return text;

	size_t len = limit > 3 ? limit - 3 : 0;

	while (len && ((unsigned char)text[len] & 0xc0) == 0x80)
		len--;
	return format("%.*s...", (int)len, text);
}

static const char *escape_within(const char *text, const char *quote)
{
	text = str_replace(text, "\\", "\\\\");
	return text_printable(str_replace(text, quote, format("\\%s", quote)));
}

const char *shell_quote(const char *text)
{
	if (made_of(text, ALNUM "_-+=:,./@%") && *text != '=')
		return text;
	if (!streq(text_printable(text), text))
		return format("$'%s'", escape_within(text, "'"));
	return format("'%s'", str_replace(text, "'", "'\\''"));
}

const char *shell_join(struct strings words)
{
	struct strings quoted = { 0 };

	foreach (word, words)
		strings_add(&quoted, shell_quote(*word));
	return str_join(quoted, " ");
}

const char *python_quote(const char *text)
{
	return format("\"%s\"", escape_within(text, "\""));
}

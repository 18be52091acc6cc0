/* Reads the record that an installer leaves of each distribution. */
#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "pep/requirement.h"
#include "probe/python.h"

/* A licence's whole text can stand before the requirements. */
#define HEADERS_MAX (16 * MIB)

const char *python_record_name(const char *entry)
{
	if (!has_suffix(entry, ".dist-info") && !has_suffix(entry, ".egg-info"))
		return NULL;

	/* The name ends where the version or the suffix begins. */
	const char *end = entry, *suffix = strrchr(entry, '.');

	while (end < suffix && !(*end == '-' && char_in(end[1], DIGITS)))
		end++;
	return package_normal_name(str_slice(entry, (size_t)(end - entry)));
}

const char *python_read_headers(const char *record)
{
	/* distutils wrote an .egg-info as one file. */
	const char *path = has_suffix(record, ".dist-info") ? path_join(record, "METADATA")
	                   : fs_is_dir(record)              ? path_join(record, "PKG-INFO")
	                                                    : record;
	CLEANUP(fs_close) int fd = fs_open(path);
	struct buf text = { 0 };
	char chunk[8 * KIB];
	ssize_t len = 0;

	while (fd >= 0 && text.len < HEADERS_MAX && (len = read(fd, chunk, sizeof(chunk))) > 0) {
		size_t from = text.len > 2 ? text.len - 2 : 0;

		buf_add_bytes(&text, chunk, (size_t)len);
		if (contains(text.data + from, "\n\n") || contains(text.data + from, "\n\r\n"))
			return skip_byte_order_mark(text.data);
	}
	if (len)
		fs_failed(path, len < 0 ? errno : EFBIG);
	return skip_byte_order_mark(buf_text(&text));
}

struct strings python_header_values(const char *headers, const char *name)
{
	struct strings values = { 0 };
	size_t len = strlen(name);

	for (const char *line = headers; *line && !char_in(*line, "\r\n"); line += *line == '\n') {
		if (tolower((unsigned char)*line) == tolower((unsigned char)*name) &&
		    strncasecmp(line, name, len) == 0 && line[len] == ':')
			strings_add(&values, str_trim(str_until(line + len + 1, "\n")));
		line = strchrnul(line, '\n');
	}
	return values;
}

const char *python_config_value(const char *text, const char *key)
{
	struct strings lines = str_words(text, "\r\n");

	foreach (line, lines)
		if (strchr(*line, '=') && streq(str_lower(str_trim(str_until(*line, "="))), key))
			return str_trim(strchr(*line, '=') + 1);
	return "";
}

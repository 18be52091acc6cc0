/* Views of the helpers for text, and of the scrubber. */
#include "views.h"

#include <stdlib.h>

#include "base/scrub.h"
#include "base/text.h"
#include "base/words.h"

VIEW(width)
{
	return format("%zu", text_width(input));
}

/* The bytes in hexadecimal, if they can be shown as they are. */
VIEW(code_point)
{
	char bytes[5] = "";
	struct buf out = { 0 };

	utf8_encode((unsigned)parse_number(input, 16), bytes);
	for (const char *at = bytes; *at; at++)
		buf_printf(&out, "%02x", (unsigned char)*at);
	assert_string_equal(text_unpack(text_pack(bytes)), bytes);
	return format("%s %s", out.data, streq(text_printable(bytes), bytes) ? "shown" : "escaped");
}

VIEW(printable)
{
	return str_replace(text_printable(input), "\\x", "%");
}

VIEW(packed)
{
	return str_replace(text_printable(text_pack(input)), "\\x", "%");
}

VIEW(shortened)
{
	return text_shorten(part_of(input, 0), (size_t)parse_number(part_of(input, 1), 10));
}

VIEW(shell_quoted)
{
	return shell_quote(input);
}

VIEW(unquoted)
{
	return str_unquote(input);
}

VIEW(number)
{
	return format("%ld", parse_number(input, 10));
}

VIEW(joined_path)
{
	return path_join(part_of(input, 0), part_of(input, 1));
}

VIEW(json_number)
{
	const char *end;
	cJSON *array = cJSON_CreateArray();

	json_add_number(array, NULL, parse_number(input, 10));
	return format("%ld %s", json_number(json_parse(input, &end)),
	              str_trim(json_print(array, false)));
}

VIEW(size)
{
	return words_size(parse_number(input, 10));
}

VIEW(duration)
{
	return words_duration(parse_number(input, 10));
}

VIEW(count)
{
	return words_count(parse_number(part_of(input, 0), 10), part_of(input, 1));
}

VIEW(folded_names)
{
	return words_names(str_words(input, " "));
}

VIEW(suggestion)
{
	return str_trim(words_suggestion(part_of(input, 0), str_words(part_of(input, 1), " ")));
}

VIEW(masked)
{
	assert_string_equal(scrub(scrub(input)), scrub(input));
	return scrub(input);
}

VIEW(masked_arguments)
{
	struct strings arguments = str_words(input, " ");

	scrub_arguments(arguments);
	return str_join(arguments, " ");
}

VIEW(masked_again)
{
	struct table found = { 0 };

	scrub_and_collect(part_of(input, 0), &found);
	return scrub_with(part_of(input, 1), &found);
}

static const char *redacted(const char *text, enum text_kind kind)
{
	struct aliases aliases = { 0 };

	aliases_add_vocabulary(&aliases, "It failed to reach the wizard.");
	aliases_learn(&aliases, text);
	return scrub_names(&aliases, text, kind);
}

VIEW(redacted_line)
{
	return redacted(input, TEXT_QUOTED);
}

VIEW(redacted_value)
{
	return redacted(input, TEXT_VALUE);
}

VIEW(redacted_command)
{
	return redacted(input, TEXT_COMMAND);
}

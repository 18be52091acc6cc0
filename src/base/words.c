/* Puts numbers and lists into words, and suggests the nearest match for a mistyped word. */
#include "base/words.h"

#include <string.h>
#include <sys/param.h>

const char *words_count(long count, const char *noun)
{
	const char *ending = has_suffix(noun, "s") || has_suffix(noun, "x") ? "es" : "s";

	return format("%ld %s%s", count, noun, count == 1 ? "" : ending);
}

const char *words_size(long bytes)
{
	static const char *const units[] = { "bytes", "KiB", "MiB", "GiB", "TiB" };
	size_t unit = 0;

	for (; bytes >= 1024 && unit + 1 < ARRAY_SIZE(units); unit++)
		bytes /= 1024;
	return format("%ld %s", bytes, units[unit]);
}

const char *words_duration(long seconds)
{
	const long minute = 60, hour = 60 * minute, day = 24 * hour;

	if (seconds < 2 * minute)
		return format("%ld s", seconds > 0 ? seconds : 0);
	if (seconds < 2 * hour)
		return format("%ld min", seconds / minute);
	if (seconds < 2 * day)
		return format("%ld h", seconds / hour);
	return format("%ld days", seconds / day);
}

const char *words_ranges(struct numbers numbers)
{
	struct buf out = { 0 };

	list_detach(&numbers);
	numbers_sort(&numbers);
	for (size_t i = 0; i < numbers.len; i++) {
		long first = numbers.items[i];

		while (i + 1 < numbers.len && numbers.items[i + 1] - numbers.items[i] <= 1)
			i++;
		buf_printf(&out, "%s%ld", out.len ? "," : "", first);
		if (numbers.items[i] != first)
			buf_printf(&out, "-%ld", numbers.items[i]);
	}
	return buf_text(&out);
}

static const char *stem_of(const char *name)
{
	size_t len = strlen(name);

	while (len && char_in(name[len - 1], DIGITS))
		len--;
	return parse_number(name + len, 10) == UNSEEN ? name : str_slice(name, len);
}

const char *words_names(struct strings names)
{
	struct strings stems = { 0 }, folded = { 0 };

	foreach (name, names)
		strings_add_once(&stems, stem_of(*name));
	foreach (stem, stems) {
		struct numbers numbers = { 0 };

		foreach (name, names) {
			long number = parse_number(after_prefix(*name, *stem), 10);

			if (number != UNSEEN)
				numbers_add(&numbers, number);
		}
		strings_add(&folded, format("%s%s", *stem, words_ranges(numbers)));
	}
	return str_join(folded, ", ");
}

const char *words_list(struct strings items, const char *conjunction)
{
	if (items.len < 2)
		return str_join(items, "");
	items.len--;
	return format("%s %s %s", str_join(items, ", "), conjunction, items.items[items.len]);
}

static size_t edit_distance(const char *a, const char *b)
{
	size_t len = strlen(b);
	size_t *row = pool_alloc((len + 1) * sizeof(*row));

	for (size_t j = 0; j <= len; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= len; j++) {
			size_t replaced = diagonal + (*a != b[j - 1]);

			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[len];
}

const char *words_suggestion(const char *typed, struct strings choices)
{
	const char *word = str_lower(typed), *best = NULL;
	size_t least = strlen(word) / 3 + 2;

	foreach (choice, choices) {
		size_t distance = edit_distance(word, *choice);

		if (strlen(word) > 2 &&
		    (has_prefix(*choice, word) || contains(*choice, format("-%s", word)) ||
		     contains(word, *choice)))
			distance = MIN(distance, 2);
		if (distance < least) {
			least = distance;
			best = *choice;
		}
	}
	return best ? format(" Did you mean '%s'?", best) : "";
}

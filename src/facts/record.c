/* Walks the field tables to copy, reset, rewrite, save, load and flatten any record. */
#include "facts/record.h"

#include <errno.h>
#include <math.h>
#include <string.h>

/* NOLINTBEGIN(misc-no-recursion): the depth is that of the tables, never that of the input */

/* Every LIST_OF() has this layout. It is copied in and out, which keeps aliasing legal. */
struct any_list LIST_OF(char);

#define foreach_field(field, type)                                                                 \
	for (const struct field *field = (type)->fields; field < (type)->fields + (type)->count;   \
	     field++)

static void *member_of(const void *record, const struct field *field)
{
	return (char *)record + field->offset;
}

/* The records that a field holds: one, a list's worth, or none. */
static struct any_list records_of(const void *record, const struct field *field)
{
	struct any_list list = { 0 };

	if (field->type == FIELD_RECORD)
		list = (struct any_list){ member_of(record, field), 1 };
	else if (field->type == FIELD_RECORDS)
		memcpy(&list, member_of(record, field), sizeof(list));
	return list;
}

static void *item_at(struct any_list list, const struct field *field, size_t index)
{
	return list.items + index * field->record->size;
}

void record_detach(const struct record_type *type, void *record)
{
	foreach_field (field, type) {
		void *member = member_of(record, field);
		struct any_list nested = records_of(record, field);

		if (field->type == FIELD_STRINGS)
			list_detach((struct strings *)member);
		if (field->type == FIELD_RECORDS) {
			nested.items = list_copy(nested.items, nested.len, field->record->size);
			memcpy(member, &nested, sizeof(nested));
		}
		for (size_t i = 0; i < nested.len; i++)
			record_detach(field->record, item_at(nested, field, i));
	}
}

static const char *never_null(const char *text, unsigned traits UNUSED, void *context UNUSED)
{
	return text ? text : "";
}

void record_rewrite(const struct record_type *type, void *record, rewrite_fn *rewrite,
                    void *context)
{
	foreach_field (field, type) {
		struct any_list nested = records_of(record, field);
		struct strings texts = { 0 };

		if (field->type == FIELD_STRING)
			texts = (struct strings){ member_of(record, field), 1 };
		else if (field->type == FIELD_STRINGS)
			texts = *(struct strings *)member_of(record, field);
		foreach (text, texts)
			if (*text || rewrite == never_null)
				*text = rewrite(*text, field->traits, context);
		for (size_t i = 0; i < nested.len; i++)
			record_rewrite(field->record, item_at(nested, field, i), rewrite, context);
	}
}

void record_complete(const struct record_type *type, void *record)
{
	record_rewrite(type, record, never_null, NULL);
}

void record_reset(const struct record_type *type, void *record)
{
	memset(record, 0, type->size);
	foreach_field (field, type) {
		if (field->type == FIELD_NUMBER)
			*(long *)member_of(record, field) = UNSEEN;
		else if (field->type == FIELD_REAL)
			*(double *)member_of(record, field) = NAN;
		else if (field->type == FIELD_STRING)
			*(const char **)member_of(record, field) = "";
		else if (field->type == FIELD_RECORD)
			record_reset(field->record, member_of(record, field));
	}
}

static void field_to_json(cJSON *json, const struct field *field, const void *record)
{
	const void *member = member_of(record, field);
	struct any_list nested = records_of(record, field);

	switch (field->type) {
	case FIELD_BOOL:
		json_add_bool(json, field->name, *(const bool *)member);
		break;
	case FIELD_NUMBER:
		json_add_number(json, field->name, *(const long *)member);
		break;
	case FIELD_REAL:
		json_add_real(json, field->name, *(const double *)member);
		break;
	case FIELD_ENUM:
		json_add_string(json, field->name, field->names->items[*(const unsigned *)member]);
		break;
	case FIELD_STRING:
		json_add_string(json, field->name, or_else(*(const char *const *)member, ""));
		break;
	case FIELD_NUMBERS:
		json_add_numbers(json, field->name, *(const struct numbers *)member);
		break;
	case FIELD_STRINGS:
		json_add_strings(json, field->name, *(const struct strings *)member);
		break;
	case FIELD_RECORD:
		json_add(json, field->name, record_to_json(field->record, member));
		break;
	case FIELD_RECORDS:
		json = json_add_array(json, field->name);
		for (size_t i = 0; i < nested.len; i++)
			json_add(json, NULL,
			         record_to_json(field->record, item_at(nested, field, i)));
		break;
	}
}

cJSON *record_to_json(const struct record_type *type, const void *record)
{
	cJSON *json = cJSON_CreateObject();

	foreach_field (field, type)
		field_to_json(json, field, record);
	return json;
}

static int number_from_json(long *number, const cJSON *json)
{
	*number = json_number(json);
	return *number != UNSEEN || cJSON_IsNull(json) ? 0 : -EINVAL;
}

static int string_from_json(const char **text, const cJSON *json)
{
	*text = or_else(json_string(json), "");
	return cJSON_IsString(json) && strlen(*text) <= RECORD_STRING_MAX ? 0 : -EINVAL;
}

/* A later release may know more values, so an unknown one counts as missing. */
static int enum_from_json(unsigned *value, struct strings names, const cJSON *json)
{
	long index = strings_index(names, or_else(json_string(json), ""));

	*value = index == UNSEEN ? 0 : (unsigned)index;
	if (!cJSON_IsString(json))
		return -EINVAL;
	return index == UNSEEN ? -ENODATA : 0;
}

static int item_from_json(const struct field *field, void *member, const cJSON *json,
                          const char **fault)
{
	struct any_list list;

	if (field->type == FIELD_NUMBERS)
		return number_from_json(list_add((struct numbers *)member), json);
	if (field->type == FIELD_STRINGS)
		return string_from_json(list_add((struct strings *)member), json);
	memcpy(&list, member, sizeof(list));
	list.items = list_grow(list.items, list.len++, field->record->size);
	memcpy(member, &list, sizeof(list));
	return record_from_json(field->record, item_at(list, field, list.len - 1), json, fault);
}

static int list_from_json(const struct field *field, void *member, const cJSON *json,
                          const char **fault)
{
	size_t room = field->traits & LONG_LIST ? RECORD_LONG_LIST_MAX : RECORD_LIST_MAX;
	int result = cJSON_IsArray(json) ? 0 : -EINVAL;

	for (const cJSON *item = json->child; item && result == 0; item = item->next)
		result = room-- ? item_from_json(field, member, item, fault) : -EINVAL;
	return result;
}

static int field_from_json(const struct field *field, void *member, const cJSON *json,
                           const char **fault)
{
	if (!json)
		return field->traits & MAY_BE_ABSENT ? 0 : -ENODATA;
	switch (field->type) {
	case FIELD_BOOL:
		*(bool *)member = cJSON_IsTrue(json);
		return cJSON_IsBool(json) ? 0 : -EINVAL;
	case FIELD_NUMBER:
		return number_from_json(member, json);
	case FIELD_REAL:
		*(double *)member = cJSON_IsNumber(json) ? json->valuedouble : NAN;
		return cJSON_IsNumber(json) || cJSON_IsNull(json) ? 0 : -EINVAL;
	case FIELD_ENUM:
		return enum_from_json(member, *field->names, json);
	case FIELD_STRING:
		return string_from_json(member, json);
	case FIELD_RECORD:
		return record_from_json(field->record, member, json, fault);
	default:
		return list_from_json(field, member, json, fault);
	}
}

int record_from_json(const struct record_type *type, void *record, const cJSON *json,
                     const char **fault)
{
	*fault = "";
	record_reset(type, record);
	if (!cJSON_IsObject(json))
		return -EINVAL;
	foreach_field (field, type) {
		int result = field_from_json(field, member_of(record, field),
		                             json_get(json, field->name), fault);

		if (result < 0) {
			*fault = format("%s%s%s", field->name, **fault ? "." : "", *fault);
			return result;
		}
	}
	return 0;
}

static const char *number_in_words(long number)
{
	return number == UNSEEN ? "" : format("%ld", number);
}

static const char *value_in_words(const struct field *field, const void *record)
{
	const void *member = member_of(record, field);
	struct strings parts = { 0 };

	switch (field->type) {
	case FIELD_BOOL:
		return *(const bool *)member ? "yes" : "no";
	case FIELD_NUMBER:
		return number_in_words(*(const long *)member);
	case FIELD_REAL:
		return isnan(*(const double *)member) ? "" : format("%g", *(const double *)member);
	case FIELD_ENUM:
		return field->names->items[*(const unsigned *)member];
	case FIELD_STRING:
		return *(const char *const *)member;
	case FIELD_NUMBERS:
		foreach (number, *(const struct numbers *)member)
			strings_add(&parts, number_in_words(*number));
		return str_join(parts, ", ");
	default:
		return str_join(*(const struct strings *)member, ", ");
	}
}

static void flatten(const struct record_type *type, const void *record, const char *item,
                    struct leaves *leaves)
{
	foreach_field (field, type)
		if (field->traits & NAMES_RECORD)
			item = format("%s %s", type->noun, value_in_words(field, record));
	foreach_field (field, type) {
		struct any_list nested = records_of(record, field);
		const char *name = str_replace(field->name, "_", " ");

		if (field->traits & NOT_COMPARED)
			continue;
		for (size_t i = 0; i < nested.len; i++)
			flatten(field->record, item_at(nested, field, i),
			        format("%s %s", item, name), leaves);
		if (!field->record)
			*list_add(leaves) =
				(struct leaf){ item, name, value_in_words(field, record),
				               field->traits & NAMES_RECORD };
	}
}

struct leaves record_flatten(const struct record_type *type, const void *record)
{
	struct leaves leaves = { 0 };

	flatten(type, record, type->noun, &leaves);
	return leaves;
}

/* NOLINTEND(misc-no-recursion) */

static const char *copied(const char *text, unsigned traits UNUSED, void *context UNUSED)
{
	return str_copy(text);
}

void record_keep(const struct record_type *type, void *record)
{
	record_detach(type, record);
	record_rewrite(type, record, copied, NULL);
}

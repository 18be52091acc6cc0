/* Builds, parses and prints JSON with cJSON, and limits the memory that a parse can take. */
#include "base/json.h"

#include <math.h>

#include "base/text.h"

/*
 * This limits the allocations of one parse. Each value takes about 100 bytes however short its text
 * is, and a real result has only a few thousand.
 */
enum { PARSED_PARTS_MAX = 400000 };

/* This is negative except during a parse. */
static long parts_left = -1;
static bool ran_out;

/* Outside a parse this cannot fail, so no member can silently go missing. */
static void *allocate(size_t size)
{
	parts_left -= parts_left > 0;
	ran_out |= parts_left == 0;
	return parts_left ? pool_alloc(size) : NULL;
}

void json_init(void)
{
	cJSON_InitHooks(&(cJSON_Hooks){ .malloc_fn = allocate, .free_fn = pool_free });
}

cJSON *json_add(cJSON *parent, const char *key, cJSON *item)
{
	if (key)
		cJSON_AddItemToObjectCS(parent, key, item);
	else
		cJSON_AddItemToArray(parent, item);
	return item;
}

cJSON *json_add_object(cJSON *parent, const char *key)
{
	return json_add(parent, key, cJSON_CreateObject());
}

cJSON *json_add_array(cJSON *parent, const char *key)
{
	return json_add(parent, key, cJSON_CreateArray());
}

void json_add_string(cJSON *parent, const char *key, const char *text)
{
	json_add(parent, key, text ? cJSON_CreateString(text_pack(text)) : cJSON_CreateNull());
}

void json_add_strings(cJSON *parent, const char *key, struct strings list)
{
	cJSON *array = json_add_array(parent, key);

	foreach (text, list)
		json_add_string(array, NULL, *text);
}

void json_add_number(cJSON *parent, const char *key, long number)
{
	if (number > JSON_NUMBER_MAX)
		number = JSON_NUMBER_MAX;
	json_add(parent, key, number < 0 ? cJSON_CreateNull() : cJSON_CreateNumber((double)number));
}

void json_add_real(cJSON *parent, const char *key, double number)
{
	json_add(parent, key, isfinite(number) ? cJSON_CreateNumber(number) : cJSON_CreateNull());
}

void json_add_numbers(cJSON *parent, const char *key, struct numbers list)
{
	cJSON *array = json_add_array(parent, key);

	foreach (number, list)
		json_add_number(array, NULL, *number);
}

void json_add_bool(cJSON *parent, const char *key, bool value)
{
	json_add(parent, key, cJSON_CreateBool(value));
}

const cJSON *json_get(const cJSON *object, const char *key)
{
	return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const char *json_string(const cJSON *item)
{
	return item && cJSON_IsString(item) ? text_unpack(item->valuestring) : NULL;
}

long json_number(const cJSON *item)
{
	if (!item || !cJSON_IsNumber(item))
		return UNSEEN;

	double value = item->valuedouble;

	if (!(value >= 0 && value <= (double)JSON_NUMBER_MAX) || value > (double)(long)value)
		return UNSEEN;
	return (long)value;
}

cJSON *json_parse(const char *text, const char **end)
{
	parts_left = PARSED_PARTS_MAX;
	ran_out = false;

	cJSON *json = cJSON_ParseWithOpts(text, end, false);

	parts_left = -1;
	return json;
}

bool json_was_too_large(void)
{
	return ran_out;
}

const char *json_print(const cJSON *item, bool indented)
{
	if (!indented)
		return format("%s\n", cJSON_PrintUnformatted(item));

	/* cJSON escapes tabs inside strings, so every tab that is left is only layout. */
	const char *text = str_replace(cJSON_Print(item), ":\t", ": ");

	return format("%s\n", str_replace(text, "\t", "  "));
}

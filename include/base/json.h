/* Wraps cJSON so that it uses pool memory, and only the calls that version 1.7.10 has. */
#pragma once

#include <cjson/cJSON.h>

#include "base/str.h"

/* cJSON prints larger whole numbers inexactly. */
#define JSON_NUMBER_MAX 999999999999999L

/* Call once, before any other function here. */
void json_init(void);

/* Each of these adds to an object under `key`, or to an array if `key` is NULL. */
cJSON *json_add(cJSON *parent, const char *key, cJSON *item);
cJSON *json_add_object(cJSON *parent, const char *key);
cJSON *json_add_array(cJSON *parent, const char *key);
/* NULL becomes null. */
void json_add_string(cJSON *parent, const char *key, const char *text);
void json_add_strings(cJSON *parent, const char *key, struct strings list);
/* UNSEEN becomes null. */
void json_add_number(cJSON *parent, const char *key, long number);
/* NaN becomes null. */
void json_add_real(cJSON *parent, const char *key, double number);
void json_add_numbers(cJSON *parent, const char *key, struct numbers list);
void json_add_bool(cJSON *parent, const char *key, bool value);

const cJSON *json_get(const cJSON *object, const char *key);
/* NULL if the item is no string. */
const char *json_string(const cJSON *item);
/* UNSEEN if the item is no whole number from 0 to JSON_NUMBER_MAX. */
long json_number(const cJSON *item);

/*
 * Parses the value at the start of `text` and sets `*end` just past it. On failure it returns NULL,
 * and `*end` points at the fault.
 */
cJSON *json_parse(const char *text, const char **end);
/* Whether the last parse failed because the text has too many values. */
bool json_was_too_large(void);
/* Returns the JSON text, with a final newline. */
const char *json_print(const cJSON *item, bool indented);

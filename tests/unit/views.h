/* A view shows as text what one part of the program makes of a text. tests/examples names them. */
#pragma once

#include "support.h"

#include "probe/grpc.h"

struct view {
	const char *name;
	const char *(*show)(const char *input);
};

#define VIEW(name)                                                                                 \
	static const char *view_##name(const char *input);                                         \
	__attribute__((constructor)) static void add_##name(void)                                  \
	{                                                                                          \
		add_view((struct view){ #name, view_##name });                                     \
	}                                                                                          \
	static const char *view_##name(const char *input UNUSED)
void add_view(struct view view);
/* Returns NULL if there is none. */
const struct view *view_named(const char *name);
/* `chosen` names some of its files, or is empty for all. */
void try_examples(const char *folder, const char *chosen);

/* Returns one of an input's parts, which " | " divides, or "". */
const char *part_of(const char *input, size_t index);
const char *yes_or_no(bool answer);
/* Shows the members of a record that are not blank, as "name=value". */
const char *record_view(const struct record_type *type, const void *record);
const char *json_view(const cJSON *json);

/* The text is an action's name, and its arguments. */
struct step step_from(const char *text);
/* Each part of the input is the number of a call, a blank and the fields of its reply. */
void answer_calls(struct grpc_call *calls, const char *input);

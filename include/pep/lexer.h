/* Declares the lexer, which cuts Python source into statements without running any of it. */
#pragma once

#include "base/str.h"

/* A token of any other kind is one character of punctuation, and its kind is that character. */
enum {
	TOKEN_END = '\0',
	TOKEN_NAME = 'a',
	TOKEN_STRING = 's', /* Its text is what stands between the quotes. */
	TOKEN_NUMBER = '0',
	TOKEN_ARROW = 'r',
	TOKEN_WALRUS = 'w',
	TOKEN_OPERATOR = 'o', /* such as == and +=, which must not pass for an assignment */
};

struct token {
	const char *text;
	size_t len;
	char kind;
	long depth; /* the number of brackets around it */
};

/* It is ready for use once `at` points to a text. */
struct lexer {
	const char *at;
	size_t indent; /* of the statement; one behind its block's colon counts as indented */
	bool is_mid_line, opened_block;
	bool is_lost; /* the text is not Python as this lexer knows it, or is past a limit */
	struct token *tokens; /* A TOKEN_END stands before the first and behind the last. */
	struct LIST_OF(struct token) storage;
};

/* Reads the next statement, or the head of a block up to its colon. Returns false at the end. */
bool lexer_next(struct lexer *lexer);
/* Passes quickly over the block whose head was read last. */
void lexer_skip_block(struct lexer *lexer);

static inline bool token_is(const struct token *token, const char *name)
{
	return token->kind == TOKEN_NAME && *token->text == *name && token->len == strlen(name) &&
	       memcmp(token->text, name, token->len) == 0;
}

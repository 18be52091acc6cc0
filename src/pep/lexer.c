/* Cuts Python source into statements, as https://docs.python.org/3/reference/lexical_analysis.html
 * says. */
#include "pep/lexer.h"

#include "base/span.h"

enum { TOKENS_MAX = 200000, TAB_WIDTH = 8 };

static bool is_name_char(char c)
{
	return (unsigned char)((c | 0x20) - 'a') < 26 || (unsigned char)(c - '0') < 10 ||
	       c == '_' || (unsigned char)c >= 0x80;
}

static const char *behind_backslash(const char *at)
{
	return at + (at[1] == '\r' && at[2] == '\n' ? 3 : at[1] ? 2 : 1);
}

static size_t quote_length(const char *at)
{
	return at[1] == *at && at[2] == *at ? 3 : 1;
}

/* Returns the place behind the string that opens at `at`, or NULL if it is never closed. */
static const char *string_end(const char *at)
{
	size_t quotes = quote_length(at);
	const char stops[] = { *at, '\\', quotes == 1 ? '\n' : '\0', '\0' };

	for (at += quotes; *(at += strcspn(at, stops)) && *at != '\n';) {
		if (*at == *stops && (quotes == 1 || quote_length(at) == 3))
			return at + quotes;
		at = *at == '\\' ? behind_backslash(at) : at + 1;
	}
	return NULL;
}

static void give_up(struct lexer *lexer)
{
	lexer->is_lost = true;
	lexer->at = "";
}

/* Moves to the start of the next line that has code, and returns its indent. */
static size_t find_line(struct lexer *lexer)
{
	size_t indent = 0;

	for (const char *at = lexer->at;; at++) {
		for (; *at == ' '; at++)
			indent++;
		if (*at == '#')
			at += strcspn(at, "\r\n");
		if (*at == '\t') {
			indent += TAB_WIDTH - indent % TAB_WIDTH;
		} else if (*at == '\n' || *at == '\r' || *at == '\f') {
			indent = 0;
			lexer->at = at + 1;
		} else {
			lexer->at = *at ? lexer->at : at;
			return indent;
		}
	}
}

static long depth_change(char c)
{
	return (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
}

static void skip_line(struct lexer *lexer)
{
	const char *at = lexer->at;
	long depth = 0;

	while (at && *(at += SPAN_UNTIL(at, "\"'#\\()[]{}\r\n")) &&
	       (depth > 0 || (*at != '\n' && *at != '\r'))) {
		depth += depth_change(*at);
		if (*at == '"' || *at == '\'')
			at = string_end(at);
		else if (*at == '#')
			at += strcspn(at, "\r\n");
		else
			at = *at == '\\' ? behind_backslash(at) : at + 1;
	}
	lexer->at = at;
	if (!at || depth)
		give_up(lexer);
}

void lexer_skip_block(struct lexer *lexer)
{
	skip_line(lexer);
	lexer->is_mid_line = false;
	while (find_line(lexer) > lexer->indent && *lexer->at)
		skip_line(lexer);
}

/* Returns the start of the next token of this logical line, or else the line's end. */
static inline const char *skip_blanks(const char *at, long depth)
{
	for (;;) {
		if (*at == ' ' || *at == '\t' || *at == '\f' ||
		    (depth && (*at == '\n' || *at == '\r')))
			at++;
		else if (*at == '#')
			at += strcspn(at, "\r\n");
		else if (*at == '\\')
			at = behind_backslash(at);
		else
			return at;
	}
}

/* Returns the place behind the token, or NULL. */
static const char *read_token(const char *at, struct token *token)
{
	const char *end = at + 1;

	token->text = at;
	token->kind = *at;
	if (*at == '"' || *at == '\'') {
		end = string_end(at);
		token->kind = TOKEN_STRING;
		token->text += quote_length(at);
		token->len = end ? (size_t)(end - token->text) - quote_length(at) : 0;
		return end;
	}
	if (is_name_char(*at)) {
		token->kind = *at >= '0' && *at <= '9' ? TOKEN_NUMBER : TOKEN_NAME;
		end += SPAN(end, ALNUM "_");
		while (is_name_char(*end))
			end++;
	} else if (*at == '-' && *end == '>') {
		token->kind = TOKEN_ARROW;
		end++;
	} else if (*end == '=' && char_in(*at, ":=!<>+-*/%&|^@")) {
		token->kind = *at == ':' ? TOKEN_WALRUS : TOKEN_OPERATOR;
		end++;
	}
	token->len = (size_t)(end - at);
	return end;
}

static bool heads_block(const struct token *first)
{
	static const char *const keywords[] = { "def",    "class",   "if",    "elif",
		                                "else",   "for",     "while", "try",
		                                "except", "finally", "with",  "async" };

	foreach_array (keyword, keywords)
		if (token_is(first, *keyword))
			return true;
	return false;
}

/* The storage only grows, so that a statement costs no allocation. */
static struct token *token_at(struct lexer *lexer, size_t index)
{
	return index < lexer->storage.len ? &lexer->storage.items[index]
	                                  : list_add(&lexer->storage);
}

static void read_statement(struct lexer *lexer)
{
	size_t count = 1;
	long depth = 0;

	*token_at(lexer, 0) = (struct token){ 0 };
	lexer->opened_block = false;
	while (!lexer->opened_block && *(lexer->at = skip_blanks(lexer->at, depth)) &&
	       *lexer->at != '\n' && *lexer->at != '\r') {
		struct token *token = token_at(lexer, count);

		lexer->at = read_token(lexer->at, token);
		token->depth = depth_change(token->kind) < 0 ? depth - 1 : depth;
		depth += depth_change(token->kind);
		if (!lexer->at || depth < 0 || count == TOKENS_MAX)
			give_up(lexer);
		if (token->kind == ';' && !depth)
			break;
		count++;
		/* `match` and `case` are no keywords, but their colon ends the line. */
		lexer->opened_block = token->kind == ':' && !depth &&
		                      (heads_block(token_at(lexer, 1)) ||
		                       char_in(*skip_blanks(lexer->at, 0), "\r\n"));
	}
	if (depth)
		give_up(lexer);
	*token_at(lexer, count) = (struct token){ 0 };
	lexer->tokens = token_at(lexer, 1);
}

bool lexer_next(struct lexer *lexer)
{
	if (lexer->is_mid_line)
		lexer->indent += lexer->opened_block;
	else
		lexer->indent = find_line(lexer);
	if (!*lexer->at)
		return false;
	read_statement(lexer);
	lexer->at = skip_blanks(lexer->at, 0);
	lexer->is_mid_line = *lexer->at && *lexer->at != '\n' && *lexer->at != '\r';
	return !lexer->is_lost;
}

/* Works out which names a Python module binds, and which names of jax it needs when imported. */

/*
 * A statement is certain to run if only `class` blocks enclose it. In doubt a name is present and
 * is not needed, so that the link check raises no false alarm.
 */
#include "pep/module.h"

#include "pep/lexer.h"

enum { BLOCKS_MAX = 100, DOTTED_MAX = 256, REMOVAL_MAX = 400 };

struct block {
	size_t indent;
	bool is_certain, in_class;
};

struct reading {
	struct module_source source;
	const char *text, *package;
	bool is_of_jax, lazy_annotations;
	struct block blocks[BLOCKS_MAX], *block;
};

bool name_is_of_jax(const char *name)
{
	const char *rest = after_prefix(name, has_prefix(name, "jaxlib") ? "jaxlib" : "jax");

	return rest && (!*rest || *rest == '.');
}

const char *name_parent(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot ? str_slice(name, (size_t)(dot - name)) : "";
}

static struct module_name *find_name(const struct reading *r, const struct token *token)
{
	return (struct module_name *)table_find(&r->source.names, token->text, token->len);
}

/* Of a library's names, only the aliases of jax matter. Returns NULL for a name that is not kept.
 */
static struct module_name *bind_name(struct reading *r, const struct token *token,
                                     const char *import)
{
	struct module_name *name = find_name(r, token);
	bool is_certain = r->block->is_certain && !r->block->in_class;

	if (r->is_of_jax ? r->block->in_class : !name && !name_is_of_jax(import))
		return NULL;
	if (!name) {
		name = pool_alloc(sizeof(*name));
		table_put(&r->source.names, str_slice(token->text, token->len), name);
	} else if (!is_certain && streq(name->import, import) && !name->is_gone) {
		return name;
	} else if (!is_certain) {
		import = NULL;
	}
	*name = (struct module_name){ import, is_certain, .is_gone = false };
	return name;
}

static void need(struct reading *r, enum need_kind kind, const char *name,
                 const struct token *token)
{
	if (!r->is_of_jax && (r->block->is_certain || kind == GIVES_NAME))
		*list_add(&r->source.needs) =
			(struct need){ kind, name, (size_t)(token->text - r->text) };
}

/* Appends each ".name" that follows the token to `start`, and moves behind them. */
static const char *take_dotted(const struct token **token, const char *start)
{
	struct buf name = { 0 };

	buf_add(&name, start);
	for (++*token; (*token)->kind == '.' && (*token)[1].kind == TOKEN_NAME; *token += 2) {
		if (name.len > DOTTED_MAX)
			continue;
		buf_add_char(&name, '.');
		buf_add_bytes(&name, (*token)[1].text, (*token)[1].len);
	}
	return buf_text(&name);
}

static const char *text_of(const struct token *token)
{
	return str_slice(token->text, token->len < DOTTED_MAX ? token->len : DOTTED_MAX);
}

static bool has_alias(const struct token *token)
{
	return token_is(token, "as") && token[1].kind == TOKEN_NAME;
}

static void read_import(struct reading *r, const struct token *token)
{
	while (token->kind && (++token)->kind == TOKEN_NAME) {
		const struct token *first = token;
		const char *top = text_of(first), *module = take_dotted(&token, top);

		need(r, NEED_MODULE, module, first);
		if (has_alias(token)) {
			bind_name(r, token + 1, module);
			token += 2;
		} else {
			bind_name(r, first, top);
		}
	}
}

/* Reads the module of a `from`, which may be relative, and moves to the word `import`. */
static const char *take_origin(const struct reading *r, const struct token **token)
{
	const char *base = NULL;

	for (; (*token)->kind == '.'; ++*token)
		base = base ? name_parent(base) : r->package;
	if ((*token)->kind != TOKEN_NAME || token_is(*token, "import"))
		return or_else(base, "");
	return take_dotted(token, base ? format("%s.%s", base, text_of(*token)) : text_of(*token));
}

static void read_from(struct reading *r, const struct token *token)
{
	const struct token *first = token++;
	const char *module = take_origin(r, &token);

	if (!token_is(token, "import"))
		return;
	need(r, NEED_MODULE, module, first);
	for (token++; token->kind; token++) {
		if (token->kind == '*')
			strings_add(&r->source.stars, module);
		if (token->kind != TOKEN_NAME)
			continue;

		struct buf member = { 0 };

		buf_add(&member, module);
		buf_add_char(&member, '.');
		buf_add_bytes(&member, token->text, token->len);
		r->lazy_annotations |= streq(member.data, "__future__.annotations");
		need(r, NEED_MEMBER, member.data, token);
		token += has_alias(token + 1) ? 2 : 0;
		bind_name(r, token, member.data);
	}
}

/* Reads `"name": ("text", value)`, which a value of None marks as removed. Returns its last token.
 */
static const struct token *read_deprecation(struct reading *r, const struct token *key)
{
	const struct token *token = key + 3;
	struct buf text = { 0 };

	for (; token->kind && token->depth > key->depth; token++)
		if (token->kind == TOKEN_STRING && text.len + token->len < REMOVAL_MAX)
			buf_add_bytes(&text, token->text, token->len);

	struct module_name *name = find_name(r, key);

	if (name && !name->is_gone)
		return token - 1;
	name = bind_name(r, key, NULL);
	if (name && token_is(token - (token[-1].kind == ',' ? 2 : 1), "None"))
		*name = (struct module_name){ .is_gone = true, .removal = buf_text(&text) };
	return token - 1;
}

static void read_deprecations(struct reading *r, const struct token *token)
{
	for (; token->kind; token++) {
		if (token->kind == TOKEN_STRING && token[1].kind == ':' && token[2].kind == '(')
			token = read_deprecation(r, token);
		else if (token->kind == TOKEN_STRING)
			bind_name(r, token, NULL);
		r->source.has_every_name |= token_is(token, "for") || token->kind == '*';
	}
}

static inline bool mentions(const struct token *token, const char *name)
{
	while (token->kind && !token_is(token, name))
		token++;
	return token->kind;
}

/* Returns the end of the targets of an assignment, or `token` itself for any other statement. */
static const struct token *end_of_targets(const struct token *token)
{
	const struct token *end = token, *colon = NULL;

	for (; token->kind && !token_is(token, "lambda"); token++) {
		colon = !colon && !token->depth && token->kind == ':' ? token : colon;
		end = !token->depth && token->kind == '=' ? token : end;
	}
	return colon && colon < end ? colon : end;
}

static void read_bindings(struct reading *r, const struct token *first)
{
	const struct token *targets_end = end_of_targets(first);
	bool in_loop_targets = false, deletes = token_is(first, "del");

	for (const struct token *token = first; token->kind; token++) {
		in_loop_targets =
			token_is(token, "for") || (in_loop_targets && !token_is(token, "in"));
		if (token->kind != TOKEN_NAME || token[-1].kind == '.' || token[1].kind == '.')
			continue;
		if (deletes && r->block == r->blocks && !token->depth && token[1].kind != '[' &&
		    find_name(r, token))
			*find_name(r, token) = (struct module_name){ .is_gone = true };
		else if (token < targets_end || in_loop_targets || token[1].kind == TOKEN_WALRUS ||
		         token_is(token - 1, "as") || token_is(token - 1, "def") ||
		         token_is(token - 1, "class"))
			bind_name(r, token, NULL);
	}
}

static bool makes_names_up(const struct reading *r, const struct token *first)
{
	return (!r->block->in_class && mentions(first, "__getattr__") &&
	        !mentions(first, "_deprecations")) ||
	       (mentions(first, "modules") &&
	        (end_of_targets(first) != first || mentions(first, "setattr"))) ||
	       mentions(first, "__path__") || mentions(first, "locals") ||
	       mentions(first, "vars") || mentions(first, "exec");
}

/* Whether a part of the statement may be left out when it runs. */
static bool has_branch(const struct token *first)
{
	static const char *const words[] = { "if", "else", "and", "or", "hasattr", "getattr" };

	foreach_array (word, words)
		if (mentions(first + 1, *word))
			return true;
	return token_is(first, "elif") || token_is(first, "except") ||
	       (token_is(first, "type") && first[1].kind == TOKEN_NAME);
}

static void read_uses(struct reading *r, const struct token *first)
{
	/* A parameter's annotation is within the brackets, and a variable's is within none. */
	long level = token_is(first, "def") || token_is(first, "async");
	bool in_annotation = false, may_not_run = false, was_judged = false;

	for (const struct token *token = first; token->kind && !token_is(token, "lambda");) {
		const struct token *start = token;
		const struct module_name *alias =
			token->kind == TOKEN_NAME && token[-1].kind != '.' && token[1].kind == '.'
				? find_name(r, token)
				: NULL;

		if (token->kind == TOKEN_ARROW && r->lazy_annotations)
			return;
		if (token->depth == level && char_in(token->kind, level ? ":=," : ":="))
			in_annotation = token->kind == ':';
		if (!alias || !name_is_of_jax(alias->import) ||
		    (in_annotation && r->lazy_annotations)) {
			token++;
			continue;
		}
		may_not_run = was_judged ? may_not_run : has_branch(first);
		was_judged = true;

		const char *name = take_dotted(&token, alias->import);

		if (token->kind == '=' && !token->depth && !in_annotation)
			need(r, GIVES_NAME, name, start);
		else if (alias->is_certain && !may_not_run)
			need(r, NEED_NAME, name, start);
	}
}

static void read_statement(struct reading *r, const struct token *first)
{
	if (token_is(first, "import")) {
		read_import(r, first);
	} else if (token_is(first, "from")) {
		read_from(r, first);
	} else if (r->is_of_jax && token_is(first, "_deprecations")) {
		read_deprecations(r, first);
	} else if (r->is_of_jax) {
		read_bindings(r, first);
		r->source.has_every_name |= makes_names_up(r, first);
	} else if (r->source.names.len) {
		read_bindings(r, first);
		read_uses(r, first);
	}
}

/* The block under `if TYPE_CHECKING` never runs. */
static bool is_for_checkers(const struct token *first)
{
	return token_is(first, "if") && mentions(first, "TYPE_CHECKING") &&
	       !mentions(first, "not") && !mentions(first, "or");
}

static void enter_block(struct reading *r, struct lexer *lexer)
{
	const struct token *first = lexer->tokens + token_is(lexer->tokens, "async");
	bool is_class = token_is(first, "class");

	if (token_is(first, "def") || is_for_checkers(first)) {
		lexer_skip_block(lexer);
	} else if (r->block == &r->blocks[BLOCKS_MAX - 1]) {
		r->source.has_every_name = true;
		lexer_skip_block(lexer);
	} else {
		r->block[1] = (struct block){ lexer->indent, r->block->is_certain && is_class,
			                      r->block->in_class || is_class };
		r->block++;
	}
}

/* Functions are not read, but they can bind the module's names. */
static void read_globals(struct reading *r)
{
	r->block = r->blocks;
	r->source.has_every_name |= contains(r->text, "globals()");
	for (const char *at = r->text; (at = strstr(at, " global "));) {
		size_t len = strspn(at, ALNUM "_, ");
		struct strings names = str_words(str_slice(at, len), ", ");

		foreach (name, names)
			bind_name(r, &(struct token){ *name, .len = strlen(*name) }, NULL);
		at += len;
	}
}

struct module_source module_read(const char *text, const char *package, bool lazy_annotations)
{
	struct reading r = { .text = text,
		             package,
		             name_is_of_jax(package),
		             lazy_annotations,
		             .blocks[0].is_certain = true };
	struct lexer lexer = { .at = skip_byte_order_mark(text) };

	for (r.block = r.blocks; lexer_next(&lexer);) {
		while (r.block > r.blocks && r.block->indent >= lexer.indent)
			r.block--;
		read_statement(&r, lexer.tokens);
		if (lexer.opened_block)
			enter_block(&r, &lexer);
	}
	if (r.is_of_jax)
		read_globals(&r);
	r.source.has_every_name |= lexer.is_lost;
	pool_free(lexer.storage.items);
	return r.source;
}

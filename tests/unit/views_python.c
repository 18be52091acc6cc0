/* Views of Python's versions, requirements and source code. */
#include "views.h"

#include "pep/lexer.h"
#include "pep/module.h"
#include "pep/requirement.h"
#include "pep/version.h"

VIEW(version_is_valid)
{
	return yes_or_no(version_valid(input));
}

VIEW(version_meets)
{
	return yes_or_no(version_meets(part_of(input, 0), part_of(input, 1)));
}

VIEW(requirement)
{
	struct requirement parsed;

	if (requirement_parse(input, &parsed) < 0)
		return "refused";
	return format("%s[%s]%s;%s", parsed.name, str_join(parsed.extras, ","), parsed.specifier,
	              parsed.marker);
}

VIEW(marker_holds)
{
	return yes_or_no(marker_holds(input, "3.12.1", "tpu"));
}

/* Each statement as its indent and its tokens, with the kind of each that is not punctuation. */
VIEW(statements)
{
	struct lexer lexer = { .at = input };
	struct buf out = { 0 };

	while (lexer_next(&lexer)) {
		buf_printf(&out, "%zu", lexer.indent);
		for (const struct token *token = lexer.tokens; token->kind; token++)
			buf_printf(&out, " %.*s%.*s", char_in(token->kind, "s0rwo"), &token->kind,
			           (int)token->len, token->text);
		buf_add(&out, lexer.opened_block ? " {, " : ", ");
		if (token_is(lexer.tokens, "def"))
			lexer_skip_block(&lexer);
	}
	return format("%s%s", buf_text(&out), lexer.is_lost ? "lost" : "end");
}

static const char *needs_of(const char *text, bool lazy_annotations)
{
	static const char *const kinds[] = { "module", "member", "name", "gives" };
	struct module_source source = module_read(text, "lib.part", lazy_annotations);
	struct strings needs = { 0 };

	foreach (need, source.needs)
		if (!streq(need->name, "jax") && !has_prefix(need->name, "__future__"))
			strings_add(&needs, format("%s %s", kinds[need->kind], need->name));
	return str_join(needs, ", ");
}

VIEW(needs)
{
	return needs_of(input, false);
}

VIEW(needs_with_lazy_annotations)
{
	return needs_of(input, true);
}

/* What a module of jax shows of the names a, b and c. */
VIEW(names)
{
	struct module_source source = module_read(input, "jax.part", false);
	struct strings shown = { 0 };

	for (const char *letter = "abc"; *letter; letter++) {
		const struct module_name *name = table_find(&source.names, letter, 1);

		if (name && name->is_gone)
			strings_add(&shown,
			            format("%c is gone(%s)", *letter, or_else(name->removal, "")));
		else if (name)
			strings_add(&shown,
			            format("%c%s%s%s", *letter, name->is_certain ? "" : "?",
			                   name->import ? "=" : "", or_else(name->import, "")));
	}
	foreach (star, source.stars)
		strings_add(&shown, format("%s.*", *star));
	if (source.has_every_name)
		strings_add(&shown, "every name");
	return str_join(shown, ", ");
}

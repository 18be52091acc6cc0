/* Judges the code that Python runs as it starts, which can change where modules are found. */
#include "base/fs.h"
#include "pep/lexer.h"
#include "probe/python.h"

/* These install an importer, but one that finds no framework: virtualenv's, setuptools' and CUDA's.
 */
static const char harmless_hooks[] =
	"_virtualenv _distutils_hack _cuda_bindings_redirector _numba_cuda_redirector";

static bool changes_search(const char *code)
{
	return contains(code, "sys.path") || contains(code, "addsitedir") ||
	       contains(code, "meta_path");
}

/* setuptools writes MAPPING = {'jax': '/src/jax/jax'} into the hook of an editable install. */
static void read_mapping(struct python_facts *python, const char *code)
{
	struct lexer lexer = { .at = code };

	while (lexer_next(&lexer) && !token_is(lexer.tokens, "MAPPING"))
		continue;
	for (const struct token *token = lexer.tokens; token && !lexer.is_lost && token->kind;
	     token++) {
		if (token->kind != TOKEN_STRING || token[1].kind != ':' ||
		    token[2].kind != TOKEN_STRING)
			continue;

		const char *name = str_slice(token->text, token->len),
			   *path = str_slice(token[2].text, token[2].len);

		if (streq(path_base(path), name) && !contains(path, "\\"))
			*list_add(&python->hooked) = (struct variable){ name, path_dir(path) };
		else
			python->asked |= strings_contain(python_modules_of_interest(), name);
	}
}

void python_read_hook(struct python_facts *python, const char *site, const char *line)
{
	struct strings modules = str_words(str_until(line + strlen("import"), ";"), BLANKS ",");

	/* setuptools' line for a namespace package only makes that one module. */
	python->asked |= changes_search(line) && !contains(line, "has_mfs");
	foreach (module, modules) {
		const char *path = format("%s/%s.py", site, *module);
		const char *code = made_of(*module, ALNUM "_") &&
		                                   !word_in(*module, harmless_hooks) &&
		                                   fs_is_file(path)
		                           ? fs_text(path, MIB)
		                           : "";

		if (has_prefix(*module, "__editable___") && contains(code, "\nMAPPING"))
			read_mapping(python, code);
		else
			python->asked |= changes_search(code);
	}
}

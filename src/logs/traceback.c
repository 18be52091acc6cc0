/* Finds the user's own frame and the library it called in a traceback, and shortens it. */
#include <string.h>

#include "base/scrub.h"
#include "base/text.h"
#include "logs/writer.h"

enum {
	LIBRARIES_KEPT = 16,
	FURTHER_KEPT = 8,
	FIRST_KEPT = 8,
	BEFORE_KEPT = 36,
	LINE_SHOWN = 240,
	ENDING_LINE_SHOWN = 1000
};

/* Source trees of these stand outside site-packages too. */
static const char *const framework_dirs[] = { "/jax/", "/jaxlib/", "/torch_xla/", "/torch/",
	                                      "/tensorflow/" };
static const char *const library_dirs[] = { "/vllm/", "/tpu_inference/", "/orbax/", "/flax/" };

struct frame {
	const char *path, *number;
};

static struct frame frame_in(const char *body)
{
	const char *path = or_else(after_prefix(body, "File "), body),
		   *line = strstr(body, ", line ");

	/* Colab copies a frame's path as a Markdown link. */
	bool quoted = *path == '"' || *path == '[';

	path += quoted;

	size_t len = strcspn(path, has_prefix(path, "Cell") ? "," : quoted ? "\"]" : ":, ");
	const char *number = line ? line + strlen(", line ") : path + len + (path[len] == ':');

	return (struct frame){ str_slice(path, len), str_slice(number, strspn(number, DIGITS)) };
}

const char *library_of(const char *path)
{
	const char *package = strstr(path, "-packages/");

	foreach_array (dir, framework_dirs)
		if (package ? has_prefix(package + strlen("-packages"), *dir)
		            : contains(path, *dir))
			return "";
	if (package)
		return str_until(package + strlen("-packages/"), "/.");
	foreach_array (dir, library_dirs)
		if (contains(path, *dir))
			return str_until(*dir + 1, "/");
	return contains(path, "/lib/python") || contains(path, "/bin/") ||
	                       has_prefix(path, "<frozen")
	               ? ""
	               : NULL;
}

/* Returns the top-level package of a file that is not the user's, or "" for Python's own. */
static const char *package_of(const char *path)
{
	const char *package = strstr(path, "-packages/");

	foreach_array (dir, framework_dirs)
		if (!package && contains(path, *dir))
			return str_until(*dir + 1, "/");
	return package ? str_until(package + strlen("-packages/"), "/.") : library_of(path);
}

static void add_library(struct ending *ending, const char *package)
{
	struct strings *all = &ending->libraries;

	if (!*package || (all->len && streq(all->items[all->len - 1], package)))
		return;
	if (all->len == LIBRARIES_KEPT)
		memmove(all->items, all->items + 1, --all->len * sizeof(*all->items));
	strings_add(all, text_shorten(package, LINE_SHOWN));
}

static void take_frame(struct ending *ending, const char *body)
{
	struct frame frame = frame_in(body);
	const char *library = library_of(frame.path);

	/* After a signal, Python lists the innermost frame first. */
	if (ending->kind == ENDING_SIGNAL && *ending->frame)
		return;
	ending->in_own_code = !library;
	if (!library) {
		ending->frame = text_shorten(
			scrub(format("%s%s%s", frame.path, *frame.number ? ":" : "", frame.number)),
			LINE_SHOWN);
		ending->library = "";
		ending->libraries.len = 0;
		return;
	}
	add_library(ending, package_of(frame.path));
	if (*library)
		ending->library = text_shorten(library, LINE_SHOWN);
}

/* When a test crashes its process, only the frames say which test it was. */
static void take_test(struct ending *ending, const char *body)
{
	if (is_empty(ending->test) && contains(body, " in test_"))
		ending->test =
			scrub_and_cut(strstr(body, " in test_") + strlen(" in "), LINE_SHOWN);
}

/* What follows these exceptions is other output, since their text is always one line. */
static const char one_line_exceptions[] =
	"KeyError IndexError NameError UnboundLocalError ZeroDivisionError ModuleNotFoundError "
	"FileNotFoundError PermissionError KeyboardInterrupt SystemExit StopIteration";

/* The exception's text ends at a line with a level or a time of its own, a frame, or a ruled line.
 */
static const char *further_lines(const struct ending *ending, struct strings lines, size_t own)
{
	struct line first = line_read(lines.items[own]);
	struct strings more = { 0 };

	if (ending->kind != ENDING_EXCEPTION || !contains(ending->text, ":") ||
	    word_in(str_until(ending->text, ":"), one_line_exceptions))
		return "";
	for (size_t i = own + 1; i < lines.len && more.len < FURTHER_KEPT; i++) {
		struct line line = line_read(lines.items[i]);
		const char *body = lines.items[i] + line.body;

		if ((line.kind != LINE_PLAIN && line.kind != LINE_NAMED &&
		     line.kind != LINE_ERROR) ||
		    (line.level && line.level != first.level) || (line.time && !first.time) ||
		    has_prefix(body, "---") || has_suffix(body, "---") || has_prefix(body, "***") ||
		    has_prefix(body, "For simplicity") || has_prefix(body, "wandb"))
			break;
		strings_add(&more, str_trim(body));
	}
	return text_shorten(str_join(more, " "), ENDING_LINE_SHOWN);
}

void traceback_describe(struct ending *ending, const char *text, size_t behind)
{
	/* A key can span lines, so they are masked together. */
	struct strings lines = str_words(scrub(text), "\n"), kept = { 0 };
	size_t own = lines.len > behind ? lines.len - behind - 1 : 0, before = 0;
	bool in_parent = false;

	ending->more = lines.len ? further_lines(ending, lines, own) : "";

	for (size_t i = 0; i < lines.len; i++) {
		struct line line = line_read(lines.items[i]);
		const char *body =
			lines.items[i] +
			(line.kind == LINE_FRAME && has_prefix(lines.items[i] + line.body, "in ")
		                 ? 0
		                 : line.body);

		/*
		 * A process pool raises its worker's exception again. Only the worker's frames show
		 * where it came from.
		 */
		in_parent |= line.kind == LINE_CHAIN && *ending->frame &&
		             (!*ending->origin || contains(ending->origin, "RemoteTraceback"));
		if (line.kind == LINE_FRAME && !in_parent) {
			take_frame(ending, body);
			take_test(ending, body);
		}
		if (i == own || body[strspn(body, "^~-= ")])
			strings_add(&kept, text_shorten(lines.items[i],
			                                i == own ? ENDING_LINE_SHOWN : LINE_SHOWN));
		before = i < own ? kept.len : before;
	}
	/* The start of a long traceback and its end are kept. */
	for (size_t i = 0; i < kept.len; i++)
		if (i <= FIRST_KEPT || i + BEFORE_KEPT >= before)
			strings_add(&ending->traceback, i == FIRST_KEPT && i + BEFORE_KEPT < before
			                                        ? "  ..."
			                                        : kept.items[i]);
}

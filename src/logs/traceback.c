/* What the end of a log shows of the program: its frames, its framework and its Python. */
#include <ctype.h>
#include <string.h>

#include "base/scrub.h"
#include "base/text.h"
#include "logs/line.h"
#include "logs/story.h"

enum {
	FIRST_KEPT = 8,
	BEFORE_KEPT = 36,
	AFTER_KEPT = 16,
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

	bool quoted = *path == '"';

	path += quoted;

	size_t len = strcspn(path, has_prefix(path, "Cell") ? "," : quoted ? "\"" : ":, ");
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
	} else if (*library) {
		ending->library = text_shorten(library, LINE_SHOWN);
	}
}

static void keep_line(struct ending *ending, const char *at, size_t limit)
{
	char line[LINE_KEPT];

	next_line(at, line);
	strings_add(&ending->traceback, scrub_and_cut(line, limit));
}

/* An indented JSON export has many lines of labels for each line of the log. */
static bool is_scaffolding(const char *line, struct line read)
{
	const char *start = line + strspn(line, " ");

	return (char_in(*start, "{}]") && strlen(start) <= 2) ||
	       (*start == '"' && read.body == start + 1 && contains(start, "\": "));
}

/* The start of a long traceback and its end are kept, and a little of what follows. */
static void read_traceback(const struct story *story, struct ending *ending)
{
	struct strings before = { 0 }, after = { 0 };
	bool in_parent = false;
	char line[LINE_KEPT];

	for (const char *at = story->span.start, *next; at < story->span.end; at = next) {
		next = next_line(at, line);

		struct line read = line_read(line, false);

		/* A pool raises its worker's exception again, and the worker's frames are the
		 * telling ones. */
		in_parent |= read.kind == LINE_CHAIN && *ending->frame &&
		             (!*ending->origin || contains(ending->origin, "RemoteTraceback"));
		if (read.kind == LINE_FRAME && !in_parent)
			take_frame(ending, read.body);
		if (at != story->ending_at && read.body[strspn(read.body, "^~-= ")] &&
		    after.len < AFTER_KEPT && !is_scaffolding(line, read))
			strings_add(at < story->ending_at ? &before : &after, at);
	}
	for (size_t i = 0; i < before.len; i++) {
		if (i < FIRST_KEPT || i + BEFORE_KEPT >= before.len)
			keep_line(ending, before.items[i], LINE_SHOWN);
		else if (i == FIRST_KEPT)
			strings_add(&ending->traceback, "  ...");
	}
	keep_line(ending, story->ending_at, ENDING_LINE_SHOWN);
	foreach (at, after)
		keep_line(ending, *at, LINE_SHOWN);
}

/* As a word or the start of one: "output" has no TPU in it. */
static bool names(const char *text, const char *word)
{
	for (const char *at = text; (at = strcasestr(at, word)); at++)
		if (at == text || !isalpha((unsigned char)at[-1]) ||
		    (isupper((unsigned char)*at) && islower((unsigned char)at[-1])))
			return true;
	return false;
}

static const char *python_version(const char *text)
{
	const char *path = strstr(text, "/python3."), *tag = strstr(text, "cpython-3");
	const char *minor = path  ? path + strlen("/python3.")
	                    : tag ? tag + strlen("cpython-3")
	                          : "";
	size_t len = strspn(minor, DIGITS);

	return len && len <= 2 ? format("3.%.*s", (int)len, minor) : "";
}

void story_describe(const struct story *story, struct log_facts *log)
{
	const char *text = story->last_part;

	if (story->ending.kind) {
		const char *source = log->sources.items[0];

		log->ending = story->ending;
		log->ending.source = source;
		log->ending.frame = log->ending.library = "";
		read_traceback(story, &log->ending);
	}
	log->about_tpu |= story->started_line || names(text, "tpu") || names(text, "jax") ||
	                  names(text, "libtpu");
	log->python = python_version(text);
	log->serving = contains(text, "vllm") || contains(text, "EngineCore") ||
	               contains(text, "tpu_inference");
	if (contains(text, "torch_xla") || contains(text, "PJRT_DEVICE") ||
	    contains(text, "Bad StatusOr access"))
		log->framework = FW_TORCH;
	else if (contains(text, "/jax/") || contains(text, "jaxlib") ||
	         contains(text, "jax.errors"))
		log->framework = FW_JAX;
}

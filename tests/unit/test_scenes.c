/* The scenes in tests/scenes, which run probes and repairs on a stage. It takes root. */
#include "probes.h"
#include "stage.h"

#include <math.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/deadline.h"
#include "base/fs.h"
#include "rules/catalogue.h"

struct host scene_host;
struct probe_request scene_request;
static struct pool kept;
static int screen;

void scene_show(const char *text)
{
	if (!is_empty(text))
		write_all(screen, format("; %s", text), strlen(text) + 2);
}

static void play_view(const struct view *view, const char *input)
{
	size_t descriptors = fs_names("/real/self/fd").len;

	scene_show(view->show(input));
	if (pool_use(&kept) != &kept || fs_names("/real/self/fd").len != descriptors ||
	    waitpid(-1, NULL, WNOHANG) >= 0)
		scene_show(format("%s LEAVES A POOL, A DESCRIPTOR OR A CHILD", view->name));
}

/* A step is about a file, or is a view's name and its input, or edits the facts as a rule case
 * does. */
void scene_play(const char *steps)
{
	struct pool *outer = pool_use(&kept);
	struct strings all = str_words(str_replace(steps, " ; ", "\x01"), "\x01");

	foreach (step, all) {
		const char *name = str_until(*step, " ");
		const struct view *view = view_named(name);

		if (view)
			play_view(view, or_else(after_prefix(*step + strlen(name), " "), ""));
		else if (!streq(*step, "as it is") &&
		         !(*name == '/' ? stage_edit_file(*step) : host_edit(&scene_host, *step)))
			scene_show(format("BAD STEP %s", *step));
	}
	pool_use(outer);
}

VIEW(scene)
{
	struct buf shown = { 0 };
	int ends[2], status;

	assert_int_equal(pipe(ends), 0);

	pid_t pid = fork();

	if (!pid) {
		screen = ends[1];
		scene_host = host_with("platform.time=1780315206");
		scene_request = (struct probe_request){
			&scene_host.criteria, SET_HOLDERS, .messages = catalogue_messages(),
			.pid = UNSEEN,        .job = 50,   .seconds = 10
		};
		stage_enter();
		scene_play(input);
		_exit(0);
	}
	close(ends[1]);
	read_to_end(ends[0], &shown, MIB, INFINITY);
	close(ends[0]);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	return status ? child_fate(status) : after_prefix(buf_text(&shown), "; ");
}

/* Runs the probes that are named, and shows only what went wrong. */
VIEW(probe)
{
	size_t left = str_words(input, " ").len;

	for (enum section section = 0; section < SEC_LOG; section++) {
		if (!word_in(section_name(section), input))
			continue;
		left--;

		const struct outcome *outcome =
			run_probe(scene_host.facts, &scene_request, section);

		if (outcome->status != PROBE_OK)
			scene_show(format("%s: %s", probe_statuses.items[outcome->status],
			                  outcome->reason));
		foreach (gap, outcome->gaps)
			scene_show(
				format("%s: %s", gap->matters ? "gap" : "small gap", gap->reason));
	}
	return left ? format("BAD PROBE %s", input) : "";
}

cJSON *json_at(cJSON *json, const char *dotted_path)
{
	struct strings path = str_words(dotted_path, ".");

	foreach (part, path) {
		cJSON *member = cJSON_GetObjectItemCaseSensitive(json, *part);

		/* A result leaves out the sections of facts that were not seen. */
		if (json && cJSON_IsObject(json) && !member && !streq(json->string, "facts"))
			scene_show(format("BAD NAME %s", *part));
		json = cJSON_IsArray(json) ? cJSON_GetArrayItem(json, (int)parse_number(*part, 10))
		                           : member;
	}
	return json;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void keep_members(cJSON *json, struct strings names)
{
	for (size_t i = 1; cJSON_IsObject(json) && i < names.len; i++)
		json_at(json, names.items[i]);
	for (cJSON *item = json->child, *next; item; item = next) {
		next = item->next;
		if (!item->string)
			keep_members(item, names);
		else if (!strings_contain(names, item->string))
			cJSON_DetachItemViaPointer(json, item);
	}
}

/* The input is a path into the facts, and then the members to show if not all. */
VIEW(show)
{
	struct strings words = str_words(input, " ");
	cJSON *json = json_at(record_to_json(&facts_type, scene_host.facts), words.items[0]);

	if (json && words.len > 1)
		keep_members(json, words);
	return or_else(json_view(json), "-");
}

/* The facts so far become the first sample. */
VIEW(wait)
{
	scene_request.earlier = facts_copy(scene_host.facts);
	sleep_until(clock_now() + strtod(input, NULL));
	return made_of(input, DIGITS ".") ? "" : "BAD SECONDS";
}

VIEW(given_log)
{
	strings_add(&scene_request.logs, input);
	return "";
}

VIEW(given_pid)
{
	scene_request.pid = parse_number(input, 10);
	return "";
}

VIEW(export)
{
	return putenv(str_copy(input)) ? "failed" : "";
}

/* Ends a command that would go on for ever. */
VIEW(exit)
{
	_exit(99);
}

VIEW(names)
{
	return format("[%s]", str_join(fs_names(input), " "));
}

VIEW(cd)
{
	return chdir(input) ? "failed" : "";
}

VIEW(become)
{
	long uid = parse_number(input, 10);

	return become_user(uid, uid, (struct numbers){ 0 }) ? "failed" : "";
}

TEST(each_scene_holds)
{
	try_examples("tests/scenes", getenv("FILES"));
}

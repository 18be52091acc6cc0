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
#include "base/text.h"
#include "fix/ending.h"
#include "logs/reader.h"
#include "probe/activity.h"
#include "probe/command.h"
#include "probe/deaths.h"
#include "probe/dynamic.h"
#include "probe/identity.h"
#include "probe/watching.h"
#include "rules/catalogue.h"

struct host scene_host;
static struct probe_request request;
static struct pool kept;
static struct watch *watch;
static int screen;

void scene_show(const char *text)
{
	if (!is_empty(text))
		write_all(screen, format("; %s", text), strlen(text) + 2);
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
			scene_show(
				view->show(or_else(after_prefix(*step + strlen(name), " "), "")));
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
		request = (struct probe_request){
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
	for (enum section section = 0; section < SEC_LOG; section++) {
		if (!word_in(section_name(section), input))
			continue;

		const struct outcome *outcome = run_probe(scene_host.facts, &request, section);

		if (outcome->status != PROBE_OK)
			scene_show(format("%s: %s", probe_statuses.items[outcome->status],
			                  outcome->reason));
		foreach (gap, outcome->gaps)
			scene_show(
				format("%s: %s", gap->matters ? "gap" : "small gap", gap->reason));
	}
	return "";
}

cJSON *json_at(cJSON *json, const char *dotted_path)
{
	struct strings path = str_words(dotted_path, ".");

	foreach (part, path)
		json = cJSON_IsArray(json) ? cJSON_GetArrayItem(json, (int)parse_number(*part, 10))
		                           : cJSON_GetObjectItem(json, *part);
	return json;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void keep_members(cJSON *json, struct strings names)
{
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

VIEW(join_logs)
{
	join_logs(scene_host.facts);
	return "";
}

/* Reads a file as the log that the user gave. */
VIEW(read_log)
{
	const char *text = fs_text(input, MIB);

	reader_read_text(catalogue_messages(), &scene_host.facts->log, input, text, strlen(text));
	return "";
}

/* The facts so far become the first sample. */
VIEW(wait)
{
	request.earlier = facts_copy(scene_host.facts);
	sleep_until(clock_now() + strtod(input, NULL));
	return "";
}

VIEW(given_log)
{
	strings_add(&request.logs, input);
	return "";
}

VIEW(given_pid)
{
	request.pid = parse_number(input, 10);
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

VIEW(cd)
{
	return chdir(input) ? "failed" : "";
}

VIEW(become)
{
	long uid = parse_number(input, 10);

	return become_user(uid, uid, (struct numbers){ 0 }) ? "failed" : "";
}

VIEW(outlook)
{
	struct outlook o = command_outlook(str_words(input, " "));
	const char *const sources[] = { "named", "up to it", "unknown" };

	return format("%s: %s %s [%s] script [%s] %zu%s%s%s", o.program, sources[o.source],
	              o.python, str_join(o.environment, " "), o.script, o.behind_env,
	              o.is_followed ? " followed" : "", o.changes_user ? " changes user" : "",
	              o.is_wrapped ? " wrapped" : "");
}

VIEW(dynamic)
{
	struct dynamic d = dynamic_read(input);

	return d.was_read ? format("[%s] [%s] [%s]", str_join(d.needed, " "),
	                           str_join(d.rpath, " "), str_join(d.runpath, " "))
	                  : "unread";
}

VIEW(changeable)
{
	return or_else(changeable_by_others(input), "no");
}

/* The input is how many seconds back a paused save may lie. */
VIEW(watch)
{
	watch = watch_start(50);
	return *input && watch_suspects_save(watch, strtod(input, NULL)) ? "suspects a save" : "";
}

VIEW(look)
{
	sleep_until(clock_now() + 1);

	struct activity seen = watch_look(watch);

	return or_else(str_trim(format("%s%s%s%s%s%s", seen.writes_data ? "writes " : "",
	                               seen.may_be_saving ? "saving " : "",
	                               seen.may_save_unseen ? "unseen " : "",
	                               seen.logged_a_step ? "step " : "",
	                               seen.prints_as_ever ? "usual " : "",
	                               seen.printed ? "printed" : "")),
	               "-");
}

static void show_progress(const char *line)
{
	static const char *const kinds[] = { "may be saving", "still runs", "stop writing" }, *last;
	const char *kind = NULL;

	foreach_array (each, kinds)
		kind = contains(line, *each) ? *each : kind;
	if (kind != last)
		scene_show(kind ? format("(%s)", kind) : "()");
	last = kind;
}

/* Ends the holders. The input is the limit in seconds. */
VIEW(end)
{
	struct ending_request ending = { strtod(input, NULL), request, show_progress };

	foreach (process, scene_host.facts->holders.processes)
		process->start_ticks = 40000;

	struct fates fates =
		end_processes(&ending, facts_copy(scene_host.facts)->holders.processes);

	foreach (fate, fates)
		scene_show(text_shorten(fate->detail, 90));
	return format("%.0f s", stage_clock());
}

/* Counts the kills of the command with PID 50. The input has steps that come meanwhile, and words
 * about it. */
VIEW(kills)
{
	struct oom_counts before = oom_counts_now();

	scene_play(str_replace(part_of(input, 0), " , ", " ; "));
	return format("%ld",
	              oom_kills_of((struct victim){ 50, contains(part_of(input, 1), "wrapped"),
	                                            contains(part_of(input, 1), "sudo") },
	                           before));
}

TEST(each_scene_holds)
{
	try_examples("tests/scenes");
}

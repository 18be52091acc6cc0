/* The steps of a scene that call one part of a probe or of a repair. */
#include "stage.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/fs.h"
#include "base/text.h"
#include "fix/plan.h"
#include "logs/reader.h"
#include "probe/activity.h"
#include "probe/command.h"
#include "probe/deaths.h"
#include "probe/dynamic.h"
#include "probe/identity.h"
#include "probe/watching.h"
#include "rules/catalogue.h"

static struct watch *watch;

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

/* What an installer prints would stand among the tests' own output. */
static void discard_errors(void)
{
	CLEANUP(fs_close) int null = open("/dev/null", O_WRONLY);

	dup2(null, STDERR_FILENO);
}

static void announce(void *context UNUSED, struct steps steps)
{
	scene_show(format("announces %zu", steps.len));
}

static void report(void *context UNUSED, const char *command, const char *outcome,
                   const char *detail)
{
	scene_show(
		format("%s %s: %s", strrchr(command, ' ') + 1, outcome, text_shorten(detail, 50)));
}

static const char *find_harm(void *context UNUSED)
{
	scene_play(fs_line("/meanwhile"));
	return or_else(fs_line("/harm"), NULL);
}

/* Each part is a step's action and its arguments, behind "?" if it is optional and "!" if it is a
 * fallback too. */
VIEW(carry_out)
{
	struct fixing fixing = { { .yes = true, .install = true },
		                 .criteria = &scene_host.criteria,
		                 .model = diagnose(scene_host.facts, &scene_host.criteria)->model,
		                 .announce = announce,
		                 .report = report,
		                 .find_harm = find_harm };
	struct fix fix = { .modules = str_words(fs_line("/modules"), " ") };

	for (size_t i = 0; *part_of(input, i); i++) {
		const char *part = part_of(input, i);
		struct step *step = list_add(&fix.steps);

		*step = step_from(part + strspn(part, "?!"));
		step->optional = char_in(*part, "?!");
		step->is_fallback = *part == '!';
	}
	discard_errors();
	plan_end_holders(&fixing, fix.steps);
	plan_carry_out(&fixing, &fix, true);
	return format("%zu considered%s", fixing.considered.len, fixing.changed ? ", changed" : "");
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
	struct ending_request ending = { strtod(input, NULL), scene_request, show_progress };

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

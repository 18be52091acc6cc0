#include "cli/launch.h"

#include <stdlib.h>
#include <string.h>

#include "base/fs.h"
#include "base/text.h"
#include "cli/tasks.h"

#define REMOTE_DIR ".local/bin"

enum { JOBS_DEFAULT = 32, JOBS_MAX = 256 };

static double time_limit(const struct invocation *call)
{
	/* gcloud itself tries a dead worker for about a minute. */
	return call->timeout >= 0 ? call->timeout : call->tpu ? 180 : 60;
}

static size_t job_limit(const struct invocation *call)
{
	return !call->jobs ? JOBS_DEFAULT : call->jobs < JOBS_MAX ? (size_t)call->jobs : JOBS_MAX;
}

static void run_tasks(const struct invocation *call, struct tasks tasks)
{
	tasks_run(tasks, job_limit(call), time_limit(call));
}

static struct strings check_arguments(const struct invocation *call)
{
	const struct criteria *criteria = &call->criteria;
	struct strings argv = STRINGS("tpudoctor", "check", "--json");

	if (*criteria->framework)
		strings_extend(&argv, STRINGS("--framework", criteria->framework));
	if (*criteria->python)
		strings_extend(&argv, STRINGS("--python", criteria->python));
	if (*criteria->pid)
		strings_extend(&argv, STRINGS("--pid", criteria->pid));
	if (option_given(call, "scope"))
		strings_extend(&argv, STRINGS("--scope", criteria->scope));
	if (criteria->expect_chips != UNSEEN)
		strings_extend(&argv,
		               STRINGS("--expect-chips", format("%ld", criteria->expect_chips)));
	if (option_given(call, "probe-timeout"))
		strings_extend(&argv,
		               STRINGS("--probe-timeout", format("%g", call->probe_timeout)));
	if (criteria->allow_busy)
		strings_add(&argv, "--allow-busy");
	if (criteria->offline)
		strings_add(&argv, "--offline");
	return argv;
}

static const char *check_command(const struct invocation *call)
{
	/* A quoted "~/venv" is meant for the worker's home. */
	return format("PATH=\"$PATH:$HOME/" REMOTE_DIR "\" %s",
	              str_replace(shell_join(check_arguments(call)), " '~/", " ~/'"));
}

static struct strings with(struct strings start, struct strings more)
{
	struct strings all = { 0 };

	strings_extend(&all, start);
	strings_extend(&all, more);
	return all;
}

static struct strings gcloud(const struct invocation *call, struct strings head,
                             const char *workers)
{
	struct strings argv = with(STRINGS("gcloud", "compute", "tpus", "tpu-vm"), head);

	if (call->zone)
		strings_add(&argv, format("--zone=%s", call->zone));
	if (call->project)
		strings_add(&argv, format("--project=%s", call->project));
	strings_add(&argv, format("--worker=%s", workers));
	return argv;
}

static struct strings ssh(const struct invocation *call, const char *host, bool unattended)
{
	struct strings argv = STRINGS("ssh");

	foreach (option, call->ssh_options)
		strings_extend(&argv, STRINGS("-o", *option));
	if (unattended)
		strings_extend(&argv, STRINGS("-o", "BatchMode=yes"));
	strings_add(&argv, host);
	return argv;
}

static struct strings kubectl(const struct invocation *call, struct strings rest)
{
	return with(call->namespace ? STRINGS("kubectl", "--namespace", call->namespace)
	                            : STRINGS("kubectl"),
	            rest);
}

/* Commas, blanks and lines separate the names, and "#" starts a comment. */
static struct strings host_names(const char *list)
{
	struct strings lines = str_words(list, "\r\n"), hosts = { 0 };

	foreach (line, lines)
		strings_extend(&hosts, str_words(str_until(*line, "#"), "," BLANKS));
	return hosts;
}

static int plan_hosts(const struct invocation *call, struct tasks *tasks)
{
	struct strings hosts = host_names(call->hosts);

	foreach (host, hosts) {
		if (!made_of(*host, ALNUM "-_.@:") || **host == '-')
			return fail("--hosts: '%s' is not a host name.", *host);
		*list_add(tasks) = (struct task){ .name = *host,
			                          .via = ssh(call, *host, false),
			                          .argv = with(ssh(call, *host, true),
			                                       STRINGS(check_command(call))) };
	}
	return tasks->len ? 0 : fail("--hosts names no host.");
}

static struct strings pod_query(const struct invocation *call)
{
	return kubectl(call,
	               STRINGS("get", "pods", "--selector", call->selector, "--output", "name"));
}

static struct task pod_task(const struct invocation *call, const char *pod)
{
	return (struct task){ .name = format("pod/%s", pod),
		              .via = kubectl(call, STRINGS("exec", pod, "--", "sh", "-c")),
		              .argv = with(kubectl(call, STRINGS("exec", pod, "--")),
		                           check_arguments(call)) };
}

static int plan_pods(const struct invocation *call, struct tasks *tasks)
{
	struct task query = { .argv = pod_query(call) };

	run_tasks(call, (struct tasks){ &query, 1 });

	struct strings lines = str_words(buf_text(&query.output), "\r\n");

	if (query.status != 0)
		return fail("%s: %s", query.failure, text_shorten(str_join(lines, " "), 400));
	strings_sort(&lines);
	foreach (line, lines)
		if (has_prefix(*line, "pod/") && shape_fits(SHAPE_WORD, *line + strlen("pod/")))
			*list_add(tasks) = pod_task(call, *line + strlen("pod/"));
	return tasks->len ? 0 : fail("no Pod has the label %s.", call->selector);
}

static int plan(const struct invocation *call, struct tasks *tasks)
{
	const char *launcher = call->tpu ? "gcloud" : call->hosts ? "ssh" : "kubectl";

	if (!call->dry_run && !find_program(launcher, getenv("PATH"), "."))
		return fail("%s is not installed, or not on PATH.", launcher);
	if (call->hosts)
		return plan_hosts(call, tasks);
	if (call->selector && !call->dry_run)
		return plan_pods(call, tasks);
	if (call->selector) {
		list_add(tasks)->argv = pod_query(call);
		*list_add(tasks) = pod_task(call, "EACH-POD");
		return 0;
	}
	if (!shape_fits(SHAPE_WORD, call->tpu))
		return fail("--tpu: '%s' is not a TPU's name.", call->tpu);

	struct strings argv = gcloud(call, STRINGS("ssh", call->tpu), "all");

	if (call->jobs)
		strings_add(&argv, format("--batch-size=%ld", call->jobs));
	strings_add(&argv, format("--command=%s", check_command(call)));
	*list_add(tasks) = (struct task){ .name = "gcloud", .argv = argv };
	return 0;
}

int launch_dry_run(const struct invocation *call)
{
	struct tasks tasks = { 0 };
	struct buf out = { 0 };

	if (plan(call, &tasks))
		return EXIT_USAGE;
	foreach (task, tasks)
		buf_printf(&out, "%s\n", shell_join(task->argv));
	return emit(call, buf_text(&out), EXIT_OK);
}

int launch_collect(const struct invocation *call, struct slice *slice)
{
	struct tasks tasks = { 0 };

	if (plan(call, &tasks))
		return EXIT_USAGE;
	run_tasks(call, tasks);
	foreach (task, tasks) {
		struct source *source = slice_source(slice, task->name);

		source->shared = call->tpu != NULL;
		source->via = task->via;
		source->failure = task->failure;
		if (call->hosts || (call->selector && source->number == UNSEEN))
			source->number = task - tasks.items;
		slice_take_text(slice, source, buf_text(&task->output), false);
		pool_free(task->output.data);
	}
	slice_finish_intake(slice);
	foreach (number, slice->lacking_program)
		if (!slice->sources.items[0]->has_result && *number != UNSEEN)
			slice_add_damage(slice, slice_source(slice, format("%ld", *number)), "",
			                 LACKS_PROGRAM);
	if (!slice->workers.len && slice->sources.len)
		return fail("no worker answered; %s: %s", slice->sources.items[0]->failure,
		            or_else(slice->sources.items[0]->last_line, "no output"));
	return 0;
}

bool launch_found_lacking(const struct slice *slice)
{
	foreach (worker, slice->workers)
		if (streq(worker->damage, LACKS_PROGRAM))
			return true;
	return slice->lacking_program.len > 0;
}

static int run_copies(const struct invocation *call, struct tasks tasks)
{
	run_tasks(call, tasks);
	foreach (task, tasks)
		if (task->status != 0)
			return fail("cannot copy to %s: %s: %s", task->name, task->failure,
			            text_shorten(str_trim(buf_text(&task->output)), 300));
	return 0;
}

static int copy_by_gcloud(const struct invocation *call, const struct slice *slice,
                          const char *self)
{
	const char *workers = words_ranges(slice->lacking_program);
	struct task send = {
		.name = call->tpu,
		.argv = gcloud(call, STRINGS("scp", self, format("%s:tpudoctor.new", call->tpu)),
		               workers)
	};
	struct task place = { .name = call->tpu,
		              .argv = gcloud(call, STRINGS("ssh", call->tpu), workers) };

	strings_add(&place.argv, "--command=install -D tpudoctor.new " REMOTE_DIR
	                         "/tpudoctor && rm tpudoctor.new");
	return run_copies(call, (struct tasks){ &send, 1 })
	               ? EXIT_USAGE
	               : run_copies(call, (struct tasks){ &place, 1 });
}

int launch_copy(const struct invocation *call, const struct slice *slice)
{
	const char *self = fs_link("/proc/self/exe"),
		   *dir = call->hosts ? REMOTE_DIR : "/usr/local/bin";
	const char *receive = format("mkdir -p %s && cd %s && cat >.tpudoctor && chmod +x "
	                             ".tpudoctor && mv .tpudoctor tpudoctor",
	                             dir, dir);
	struct tasks tasks = { 0 };

	if (call->tpu)
		return copy_by_gcloud(call, slice, self);
	foreach (worker, slice->workers) {
		const char *name = worker->source->name;

		if (streq(worker->damage, LACKS_PROGRAM))
			*list_add(&tasks) = (struct task){
				.name = name,
				.input = self,
				.argv = call->hosts ? with(ssh(call, name, true), STRINGS(receive))
				                    : kubectl(call,
				                              STRINGS("exec", "-i", path_base(name),
				                                      "--", "sh", "-c", receive)),
			};
	}
	return run_copies(call, tasks);
}

#include "cli/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/child.h"
#include "base/deadline.h"
#include "base/fs.h"
#include "base/text.h"

#define OUTPUT_MAX (256 * MIB)
#define REMOTE_DIR ".local/bin"

enum { JOBS_DEFAULT = 32, JOBS_MAX = 256 };

struct task {
	const char *name, *input;
	struct strings argv, via;
	struct child child;
	struct buf output;
	double deadline;
	int status;
	const char *failure;
};
struct tasks LIST_OF(struct task);

static double time_limit(const struct invocation *call)
{
	/* gcloud itself tries a dead worker for about a minute. */
	return call->timeout >= 0 ? call->timeout : call->tpu ? 180 : 60;
}

static size_t job_limit(const struct invocation *call)
{
	return !call->jobs ? JOBS_DEFAULT : call->jobs < JOBS_MAX ? (size_t)call->jobs : JOBS_MAX;
}

static void start_task(struct task *task, double limit)
{
	int result = child_fork(&task->child);

	task->deadline = clock_now() + limit;
	if (result < 0) {
		task->child.pid = 0;
		task->failure = format("its launcher could not be started: %s", strerror(-result));
	} else if (task->child.pid == 0) {
		int input = task->input ? open(task->input, O_RDONLY) : STDIN_FILENO;

		if (input < 0 || dup2(input, STDIN_FILENO) < 0 ||
		    dup2(task->child.output, STDOUT_FILENO) < 0 ||
		    dup2(task->child.output, STDERR_FILENO) < 0)
			_exit(126);
		child_exec(task->argv, NULL);
	}
}

/* Returns whether the task is over. */
static bool advance_task(struct task *task, double limit)
{
	long len = read_some(task->child.output, &task->output, 0);
	bool late = clock_now() >= task->deadline;

	if (!late && task->output.len < OUTPUT_MAX && (len > 0 || len == -ETIMEDOUT))
		return false;
	task->status = child_end(&task->child, len == 0 ? clock_now() + 1 : 0);
	task->failure = late && len != 0
	                        ? format("it did not answer within %g s", limit)
	                        : format("%s %s", task->argv.items[0], child_fate(task->status));
	return true;
}

static void run_tasks(const struct invocation *call, struct tasks tasks)
{
	struct pollfd *watched = pool_alloc(JOBS_MAX * sizeof(*watched));
	size_t next = 0, done = 0;

	while (done < tasks.len) {
		size_t count = 0;

		for (; next < tasks.len && next - done < job_limit(call); next++) {
			start_task(&tasks.items[next], time_limit(call));
			done += !tasks.items[next].child.pid;
		}
		foreach (task, tasks)
			if (task->child.pid)
				watched[count++] = (struct pollfd){ task->child.output, POLLIN, 0 };
		show_status(call->tpu ? "Waiting for gcloud"
		                      : format("Asked %zu of %zu workers", done, tasks.len));
		poll(watched, count, 100);
		foreach (task, tasks)
			if (task->child.pid)
				done += advance_task(task, time_limit(call));
	}
	show_status("");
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

static int plan_hosts(const struct invocation *call, struct tasks *tasks)
{
	const char *list = call->hosts;
	struct buf content = { 0 };
	int result = *list == '@' ? fs_read(list + 1, 16 * MIB, &content) : 0;

	if (result < 0)
		return fail("cannot read %s: %s.", list + 1, strerror(-result));

	struct strings hosts =
		str_words(*list == '@' ? or_else(after_prefix(content.data, "\xef\xbb\xbf"),
	                                         buf_text(&content))
	                               : list,
	                  "," BLANKS);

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

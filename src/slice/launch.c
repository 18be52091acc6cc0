/* Runs tpudoctor on the workers, or copies it to them, through gcloud, ssh or kubectl. */
#include "slice/launch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/child.h"
#include "base/fs.h"
#include "base/scrub.h"
#include "base/text.h"
#include "logs/decode.h"

#define REMOTE_DIR ".local/bin"

enum { JOBS_DEFAULT = 32, JOBS_MAX = 256, EXIT_NOT_FOUND = 127 };

bool launch_find_own_slice(struct launcher *launcher, const struct facts *facts)
{
	struct topology own = topology_find(facts);

	launcher->zone = or_else(launcher->zone, or_else(own.zone, NULL));
	if (own.instance)
		launcher->instances = or_else(str_join(own.hosts, ","), NULL);
	else if (!facts->platform.kubernetes)
		launcher->tpu = or_else(own.name, NULL);
	return launcher->tpu || launcher->instances;
}

/* The list of hosts is read once, since it may be a pipe and collecting can take several rounds. */
const char *launch_settle(struct launcher *launcher)
{
	if (launcher->iap && launcher->internal_ip)
		return "gcloud takes either --internal-ip or --tunnel-through-iap, and not both.";
	launcher->hosts = or_else(launcher->hosts, launcher->instances);
	launcher->tpu = or_else(launcher->tpu, launcher->queued_resource);
	if (launcher->timeout < 0) /* gcloud itself tries a dead worker for about a minute. */
		launcher->timeout = launcher->tpu ? 180 : 60;

	const char *path = after_prefix(launcher->hosts, "@");
	const char *fault = path ? decode_file(path, &launcher->hosts) : NULL;

	return fault ? format("--hosts: %s is %s.", fs_input_name(path), fault) : NULL;
}

static void run_tasks(const struct launcher *launcher, struct tasks tasks)
{
	long jobs = launcher->jobs ? MIN(launcher->jobs, JOBS_MAX) : JOBS_DEFAULT;

	tasks_run(tasks, (size_t)jobs, launcher->timeout, launcher->show);
}

static const char *check_command(const struct launcher *launcher)
{
	/* A quoted "~/venv" is meant for the worker's home. */
	return format("PATH=\"$PATH:$HOME/" REMOTE_DIR "\" %s",
	              str_replace(shell_join(launcher->command), " '~/", " ~/'"));
}

static struct strings with(struct strings start, struct strings more)
{
	struct strings all = { 0 };

	strings_extend(&all, start);
	strings_extend(&all, more);
	return all;
}

static struct strings with_place(const struct launcher *launcher, struct strings argv)
{
	if (launcher->zone)
		strings_add(&argv, format("--zone=%s", launcher->zone));
	if (launcher->project)
		strings_add(&argv, format("--project=%s", launcher->project));
	if (launcher->iap)
		strings_add(&argv, "--tunnel-through-iap");
	if (launcher->internal_ip)
		strings_add(&argv, "--internal-ip");
	return argv;
}

/* For tpu-vm, only the alpha track has --batch-size and --tunnel-through-iap. */
static struct strings gcloud(const struct launcher *launcher, struct strings head,
                             const char *workers)
{
	bool needs_alpha = !launcher->queued_resource && (launcher->jobs || launcher->iap);
	struct strings track = STRINGS("gcloud", needs_alpha ? "alpha" : NULL);
	const char *group = launcher->queued_resource ? "queued-resources" : "tpu-vm";
	struct strings argv =
		with_place(launcher, with(with(track, STRINGS("compute", "tpus", group)), head));

	/* Address all workers, because gcloud does not say which slice a failed worker is in. */
	if (launcher->queued_resource)
		return with(argv, STRINGS("--node=all", "--worker=all"));
	return with(argv, STRINGS(format("--worker=%s", workers)));
}

static struct strings ssh(const struct launcher *launcher, const char *host, bool unattended)
{
	struct strings argv = STRINGS("ssh");

	if (launcher->instances)
		return with(with_place(launcher, STRINGS("gcloud", "compute", "ssh", host)),
		            unattended ? STRINGS("--quiet", "--", "-T") : STRINGS("--"));
	foreach (option, launcher->ssh_options)
		strings_extend(&argv, STRINGS("-o", *option));
	if (unattended)
		strings_extend(&argv, STRINGS("-o", "BatchMode=yes"));
	strings_add(&argv, host);
	return argv;
}

static struct strings kubectl(const struct launcher *launcher, struct strings rest)
{
	return with(launcher->namespace ? STRINGS("kubectl", "--namespace", launcher->namespace)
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

static const char *plan_hosts(const struct launcher *launcher, struct tasks *tasks)
{
	struct strings hosts = host_names(launcher->hosts);

	foreach (host, hosts) {
		if (!made_of(*host, ALNUM "-_.@:") || **host == '-')
			return format("--hosts: '%s' is not a host name.", *host);
		*list_add(tasks) = (struct task){ .name = *host,
			                          .via = ssh(launcher, *host, false),
			                          .argv = with(ssh(launcher, *host, true),
			                                       STRINGS(check_command(launcher))) };
	}
	return tasks->len ? NULL : "--hosts names no host.";
}

static struct strings pod_query(const struct launcher *launcher, const char *output)
{
	return kubectl(launcher, STRINGS("get", "pods", "--selector", launcher->selector,
	                                 "--output", output));
}

/* `target` is "POD" or "POD/CONTAINER". */
static struct strings pod_exec(const struct launcher *launcher, const char *target, bool with_input)
{
	struct strings parts = str_words(target, "/"),
		       argv = kubectl(launcher, STRINGS("exec", with_input ? "-i" : NULL));

	strings_add(&argv, parts.items[0]);
	if (parts.len > 1)
		strings_extend(&argv, STRINGS("-c", parts.items[1]));
	return with(argv, STRINGS("--"));
}

static struct task pod_task(const struct launcher *launcher, const char *target)
{
	struct strings exec = pod_exec(launcher, target, false);

	return (struct task){ .name = format("pod/%s", target),
		              .via = with(exec, STRINGS("sh", "-c")),
		              .argv = with(exec, launcher->command) };
}

/* A line for each Pod: its name, and those of its containers that ask for chips. */
static struct strings tpu_containers(const struct launcher *launcher)
{
	const char *template =
		"go-template={{range .items}}{{.metadata.name}}"
		"{{range .spec.containers}}{{$c := .name}}{{range $k, $v := .resources.limits}}"
		"{{if eq $k \"google.com/tpu\"}} {{$c}}{{end}}{{end}}{{end}}{{\"\\n\"}}{{end}}";
	struct task query = { .argv = pod_query(launcher, template) };

	run_tasks(launcher, (struct tasks){ &query, 1 });
	return str_words(query.status == 0 ? buf_text(&query.output) : "", "\r\n");
}

/* On 7x a Pod can have two TPU containers, and each is a worker. */
static void add_pod(const struct launcher *launcher, const char *pod, struct strings containers,
                    struct tasks *tasks)
{
	const char *start = format("%s ", pod);
	size_t before = tasks->len;

	foreach (line, containers) {
		struct strings names = str_words(after_prefix(*line, start), " ");

		foreach (name, names)
			if (shape_fits(SHAPE_WORD, *name))
				*list_add(tasks) = pod_task(launcher, format("%s/%s", pod, *name));
	}
	if (tasks->len == before)
		*list_add(tasks) = pod_task(launcher, pod);
}

static const char *plan_pods(const struct launcher *launcher, struct tasks *tasks)
{
	struct task query = { .argv = pod_query(launcher, "name") };

	run_tasks(launcher, (struct tasks){ &query, 1 });

	struct strings lines = str_words(buf_text(&query.output), "\r\n");

	if (query.status != 0)
		return format("%s: %s", query.failure, scrub_and_cut(str_join(lines, " "), 400));
	strings_sort(&lines);

	struct strings containers = tpu_containers(launcher);

	foreach (line, lines)
		if (has_prefix(*line, "pod/") && shape_fits(SHAPE_WORD, *line + strlen("pod/")))
			add_pod(launcher, *line + strlen("pod/"), containers, tasks);
	return tasks->len ? NULL : format("no Pod has the label %s.", launcher->selector);
}

const char *launch_plan(const struct launcher *launcher, bool dry_run, struct tasks *tasks)
{
	const char *program = launcher->hosts ? "ssh" : "kubectl";

	if (launcher->tpu || launcher->instances)
		program = "gcloud";
	if (!dry_run && !find_program(program, getenv("PATH"), "."))
		return format("%s is not installed, or not on PATH.", program);
	if (launcher->hosts)
		return plan_hosts(launcher, tasks);
	if (launcher->selector && !dry_run)
		return plan_pods(launcher, tasks);
	if (launcher->selector) {
		list_add(tasks)->argv = pod_query(launcher, "name");
		*list_add(tasks) = pod_task(launcher, "EACH-POD");
		return NULL;
	}
	if (!shape_fits(SHAPE_WORD, launcher->tpu))
		return format("'%s' is not the name of a TPU.", launcher->tpu);

	struct strings argv = gcloud(launcher, STRINGS("ssh", launcher->tpu), "all");

	if (launcher->jobs)
		strings_add(&argv, format("--batch-size=%ld", launcher->jobs));
	strings_add(&argv, format("--command=%s", check_command(launcher)));
	*list_add(tasks) = (struct task){ .name = "gcloud", .argv = argv };
	return NULL;
}

static bool shares_pod(struct tasks tasks, const struct task *task)
{
	const char *pod = format("%s/", path_dir(task->name));

	return !streq(pod, "pod/") &&
	       ((task > tasks.items && has_prefix(task[-1].name, pod)) ||
	        (task + 1 < tasks.items + tasks.len && has_prefix(task[1].name, pod)));
}

/* gcloud prints advice after its error, so the last line alone would miss the reason. */
static const char *gcloud_reason(const char *output)
{
	const char *error = strstr(output, "ERROR: (gcloud.");

	return error ? scrub_and_cut(str_join(str_words(error, BLANKS), " "), 500) : NULL;
}

const char *launch_collect(const struct launcher *launcher, struct slice *slice)
{
	struct tasks tasks = { 0 };
	const char *fault = launch_plan(launcher, false, &tasks), *reason = NULL;

	if (fault)
		return fault;
	run_tasks(launcher, tasks);
	foreach (task, tasks) {
		struct sender *sender = slice_sender(slice, task->name);

		sender->shared = launcher->tpu != NULL;
		sender->origin.via = task->via;
		sender->failure = task->failure;
		if (launcher->hosts || (launcher->selector && (sender->origin.number == UNSEEN ||
		                                               shares_pod(tasks, task))))
			sender->origin.number = task - tasks.items;
		slice_take_text(slice, sender, buf_text(&task->output), false);
		reason = or_else(reason, gcloud_reason(buf_text(&task->output)));
		/* With one worker, gcloud names none, and just exits as the command did. */
		if (launcher->tpu && child_exit_code(task->status) == EXIT_NOT_FOUND &&
		    !slice->workers.lacking_program.len)
			numbers_add(&slice->workers.lacking_program, 0);
		pool_free(task->output.data);
	}
	slice_finish_intake(slice);
	foreach (number, slice->workers.lacking_program)
		if (!slice->senders.items[0]->has_result && *number != UNSEEN)
			slice_add_silent(slice, slice_sender(slice, format("%ld", *number)), true);
	if (!slice->workers.all.len && slice->senders.len)
		return format("no worker answered; %s: %s", slice->senders.items[0]->failure,
		              or_else(reason, or_else(slice->senders.items[0]->origin.last_line,
		                                      "no output")));
	return NULL;
}

static const char *run_copies(const struct launcher *launcher, struct tasks tasks)
{
	run_tasks(launcher, tasks);
	foreach (task, tasks)
		if (task->status != 0)
			return format("cannot copy to %s: %s: %s", task->name, task->failure,
			              scrub_and_cut(str_trim(buf_text(&task->output)), 300));
	return NULL;
}

static const char *copy_by_gcloud(const struct launcher *launcher, const char *workers,
                                  const char *self)
{
	const char *tpu = launcher->tpu, *target = format("%s:tpudoctor.new", tpu);
	struct task send = { tpu, .argv = gcloud(launcher, STRINGS("scp", self, target), workers) };
	struct task place = { tpu, .argv = gcloud(launcher, STRINGS("ssh", tpu), workers) };
	const char *fault = run_copies(launcher, (struct tasks){ &send, 1 });

	strings_add(&place.argv, "--command=install -D tpudoctor.new " REMOTE_DIR
	                         "/tpudoctor && rm tpudoctor.new");
	return fault ? fault : run_copies(launcher, (struct tasks){ &place, 1 });
}

const char *launch_copy(const struct launcher *launcher, const struct workers_facts *workers)
{
	const char *self = fs_link("/proc/self/exe"),
		   *dir = launcher->hosts ? REMOTE_DIR : "/usr/local/bin";
	const char *receive = format("mkdir -p %s && cd %s && cat >.tpudoctor && chmod +x "
	                             ".tpudoctor && mv .tpudoctor tpudoctor",
	                             dir, dir);
	struct tasks tasks = { 0 };

	if (launcher->tpu)
		return copy_by_gcloud(launcher, words_ranges(workers->lacking_program), self);
	foreach (worker, workers->all) {
		const char *name = worker->origin.name;

		if (worker->answer != ANSWER_LACKS_PROGRAM)
			continue;

		struct strings shell =
			launcher->hosts ? ssh(launcher, name, true)
					: with(pod_exec(launcher, name + strlen("pod/"), true),
		                               STRINGS("sh", "-c"));

		*list_add(&tasks) =
			(struct task){ name, self, .argv = with(shell, STRINGS(receive)) };
	}
	return run_copies(launcher, tasks);
}

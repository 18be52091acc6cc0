/* Reads the job's Python frames with py-spy, whose --nonblocking option never pauses the job. */
#include <unistd.h>

#include "base/child.h"
#include "base/deadline.h"
#include "base/scrub.h"
#include "logs/writer.h"
#include "model/threads.h"
#include "probe/identity.h"
#include "probe/job.h"
#include "probe/places.h"
#include "probe/probe.h"

enum { FRAMES_KEPT = 12, FRAME_SHOWN = 160, SAMPLES_MAX = 16, OTHERS_MAX = 3, THREADS_MAX = 96 };

static const cJSON *dump(const char *program, long pid, double deadline)
{
	struct buf output = { 0 };
	struct child child;
	const char *end;

	if (clock_now() >= deadline || child_fork(&child) < 0)
		return NULL;
	if (child.pid == 0) {
		if (dup2(child.output, STDOUT_FILENO) < 0 || chdir("/") < 0)
			_exit(1);
		child_exec(STRINGS(program, "dump", "--nonblocking", "--json", "--pid",
		                   format("%ld", pid)),
		           NULL);
	}
	read_to_end(child.output, &output, 8 * MIB, deadline);
	child_end(&child, 0);
	return json_parse(buf_text(&output), &end);
}

static const cJSON *main_frames(const cJSON *threads, long pid)
{
	const cJSON *thread, *found = NULL;

	cJSON_ArrayForEach (thread, threads)
		if (json_number(json_get(thread, "os_thread_id")) == pid ||
		    (!found && streq(json_string(json_get(thread, "thread_name")), "MainThread")) ||
		    cJSON_GetArraySize(threads) == 1)
			found = thread;
	return json_get(found, "frames");
}

static void take_sample(struct stack *stack, const cJSON *frames)
{
	struct strings shown = { 0 };
	const cJSON *frame;
	struct place place = { 0 };

	stack->own_frame = "";
	cJSON_ArrayForEach (frame, frames) {
		const char *path = or_else(json_string(json_get(frame, "filename")), "");
		const char *text = scrub_and_cut(
			format("%s (%s:%ld)", or_else(json_string(json_get(frame, "name")), "?"),
		               or_else(json_string(json_get(frame, "short_filename")),
		                       path_base(path)),
		               json_number(json_get(frame, "line"))),
			FRAME_SHOWN);

		if (shown.len < FRAMES_KEPT)
			strings_add(&shown, text);
		if (!*stack->own_frame && !library_of(path))
			stack->own_frame = text;
		place_add_frame(&place, path, text);
	}
	place_record(place, stack);
	stack->changes +=
		stack->samples && !streq(str_join(shown, " "), str_join(stack->frames, " "));
	stack->compiling += shown.len && has_prefix(shown.items[0], "backend_compile");
	stack->frames = shown;
	stack->samples++;
}

/* A pool's idle threads all look alike, so one of them stands for the rest. */
static void add_threads(struct stacks_facts *stacks, long pid, const cJSON *threads,
                        const cJSON *except)
{
	const cJSON *thread;

	cJSON_ArrayForEach (thread, threads) {
		const cJSON *frames = json_get(thread, "frames");
		const char *name = or_else(json_string(json_get(thread, "thread_name")), "");
		struct stack seen = { pid, .own_frame = "" };

		if (frames == except || cJSON_GetArraySize(frames) <= 0)
			continue;
		take_sample(&seen, frames);
		if (!seen.frames.len)
			continue;

		enum thread_role role = thread_role(name, seen.frames);
		bool is_new =
			stacks->threads.len < (role == THREAD_IDLE ? THREADS_MAX / 2 : THREADS_MAX);

		foreach (known, stacks->threads)
			is_new &= known->pid != pid ||
			          !streq(str_join(known->frames, " "), str_join(seen.frames, " "));
		if (is_new)
			*list_add(&stacks->threads) = (struct thread_stack){
				pid,
				json_number(json_get(thread, "os_thread_id")),
				scrub_and_cut(name, FRAME_SHOWN),
				seen.frames,
				seen.own_frame,
				role,
				is_network_frame(seen.frames.items[0])
			};
	}
}

static bool waits_for_input(const struct job_process *process)
{
	return process->blocked.len || process->wait.kind > WAIT_PIPE_READ;
}

/* Those that wait for input come first, since there may not be time for all. */
static void look_at_helpers(struct stacks_facts *stacks, const char *program,
                            const struct job_facts *job, const struct job_process *first,
                            double deadline)
{
	for (int turn = 0; turn < 2; turn++)
		foreach (process, job->processes)
			if (process != first && (!process->holds_chips || process->forked) &&
			    waits_for_input(process) == !turn && may_look_into(process->pid))
				add_threads(stacks, process->pid,
				            dump(program, process->pid, deadline), NULL);
}

/* A dump of a busy process fails now and then, so each gets a second try. */
static void sample(struct stacks_facts *stacks, const char *program, long pid, int count,
                   double deadline)
{
	struct stack stack = { pid, .own_frame = "" };
	double pause = (deadline - clock_now()) / count, next = clock_now();

	for (int failures = 0;
	     stack.samples < count && failures < 2 + stack.samples && next < deadline;) {
		const cJSON *threads = dump(program, pid, deadline),
			    *frames = main_frames(threads, pid);

		if (!stack.samples && frames)
			add_threads(stacks, pid, threads, frames);

		if (cJSON_GetArraySize(frames) > 0)
			take_sample(&stack, frames);
		failures += cJSON_GetArraySize(frames) <= 0;
		next += frames && count > 1 ? pause : 0;
		sleep_until(next < deadline ? next : 0);
	}
	if (stack.samples)
		*list_add(&stacks->stacks) = stack;
}

enum probe_status probe_stacks(struct probing *run)
{
	const struct job_facts *job = &run->facts->job;
	const char *program =
		find_program("py-spy", or_else(facts_variable(run->facts, "PATH"), ""), "/");
	const struct job_process *first = job->processes.items;
	size_t others = 0;

	if (!program || !first)
		return probe_end(run, PROBE_ABSENT, "py-spy is not installed");
	if (!may_look_into(first->pid))
		return probe_end(run, PROBE_DENIED, "py-spy needs root here");
	if (geteuid() == 0 && changeable_by_others(program))
		return probe_end(
			run, PROBE_DENIED,
			"py-spy is not started as root, because another user can change %s",
			changeable_by_others(program));
	foreach (process, job->processes)
		first = !first->holds_chips && process->holds_chips ? process : first;
	foreach (process, job->processes)
		if (process != first && (process->holds_chips || process->forked) &&
		    others++ < OTHERS_MAX)
			sample(&run->facts->stacks, program, process->pid, 1, run->deadline);
	look_at_helpers(&run->facts->stacks, program, job, first,
	                (clock_now() + run->deadline) / 2);
	sample(&run->facts->stacks, program, first->pid, SAMPLES_MAX, run->deadline);
	return run->facts->stacks.stacks.len ? PROBE_OK
	                                     : probe_end(run, PROBE_ABSENT, "py-spy gave no stack");
}

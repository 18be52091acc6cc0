/* Picks out the threads that a waiting job may be waiting for. */
#include "model/threads.h"

#include "knowledge.h"

enum { FRAMES_SHOWN = 5, SUSPECTS_SHOWN = 2 };

static bool mentions_any(const char *text, struct strings words)
{
	foreach (word, words)
		if (strcasestr(text, *word))
			return true;
	return false;
}

/* Workers read their orders from pipes and local sockets, so a wait there is only idleness. */
static bool awaits_outside(const struct wait *wait)
{
	return wait->lasted &&
	       (wait->kind == WAIT_MOUNT || wait->kind == WAIT_FIFO_OPEN ||
	        (wait->kind == WAIT_PIPE_READ && *wait->target == '/') ||
	        (wait->kind == WAIT_SOCKET && !has_prefix(wait->target, "socket:")));
}

enum thread_role thread_role(const char *name, struct strings frames)
{
	const char *text = format("%s %s", name, str_join(frames, " "));

	if (mentions_any(text, WORDS_SERVICE_THREADS) ||
	    (frames.len && mentions_any(frames.items[0], WORDS_IDLE_FRAMES)))
		return THREAD_IDLE;
	return mentions_any(text, WORDS_LOADER_THREADS) ? THREAD_LOADER : THREAD_OTHER;
}

bool is_network_frame(const char *frame)
{
	return mentions_any(frame, WORDS_NETWORK_FRAMES);
}

static void consider(struct suspects *all, struct suspect suspect)
{
	const struct thread_stack *stack = suspect.stack;
	enum thread_role role = stack ? stack->role : suspect.wait->role;

	suspect.loads_data = role == THREAD_LOADER;
	suspect.awaits_input = suspect.wait || stack->in_network_call;
	if (role != THREAD_IDLE &&
	    (suspect.awaits_input || suspect.loads_data || *stack->own_frame))
		*list_add(all) = suspect;
}

static int weight_of(const struct suspect *suspect)
{
	return 4 * suspect->loads_data + 2 * suspect->awaits_input +
	       (suspect->stack && *suspect->stack->own_frame);
}

static int compare_suspects(const void *a, const void *b)
{
	const struct suspect *x = a, *y = b;

	return weight_of(x) != weight_of(y) ? weight_of(y) - weight_of(x)
	                                    : (x->pid > y->pid) - (x->pid < y->pid);
}

static void consider_wait(struct suspects *all, const struct facts *facts, long pid,
                          const struct wait *wait)
{
	struct suspect suspect = { pid, .wait = wait };

	foreach (stack, facts->stacks.threads)
		if (stack->pid == pid && stack->thread == wait->thread && stack->frames.len)
			suspect.stack = stack;
	if (awaits_outside(wait))
		consider(all, suspect);
}

struct suspects find_suspects(const struct facts *facts, const struct job *job)
{
	struct suspects all = { 0 };

	foreach (process, facts->job.processes) {
		bool is_rank = false;

		foreach (rank, job->ranks)
			is_rank |= *rank == process;
		if (!is_rank)
			consider_wait(&all, facts, process->pid, &process->wait);
		foreach (wait, process->blocked)
			consider_wait(&all, facts, process->pid, wait);
	}
	foreach (stack, facts->stacks.threads) {
		bool is_new = stack->frames.len > 0;

		foreach (known, all)
			is_new &= known->stack != stack;
		if (is_new)
			consider(&all, (struct suspect){ stack->pid, .stack = stack });
	}
	list_sort(&all, compare_suspects);
	return all;
}

const char *suspect_in_words(const struct suspect *suspect)
{
	long thread = suspect->wait ? suspect->wait->thread : suspect->stack->thread;
	const char *name = suspect->stack ? suspect->stack->name : "";

	if (thread == suspect->pid || (!*name && thread == UNSEEN))
		return format("%s thread of PID %ld", thread == UNSEEN ? "a" : "the main",
		              suspect->pid);
	return format("thread %s of PID %ld", or_else(name, format("%ld", thread)), suspect->pid);
}

const char *frames_in_words(struct strings frames, const char *own_frame)
{
	struct strings shown = { frames.items,
		                 frames.len < FRAMES_SHOWN ? frames.len : FRAMES_SHOWN };

	return format("%s%s", str_join(shown, " < "),
	              *own_frame && !strings_contain(shown, own_frame)
	                      ? format(" < ... < %s", own_frame)
	                      : "");
}

struct strings stacks_in_words(const struct facts *facts, const struct job *job)
{
	const struct stack *stack = stack_of(facts, job->ranks.items[0]->pid);
	struct suspects suspects = find_suspects(facts, job);
	struct strings lines = { 0 };

	if (stack)
		strings_add(&lines, format("Its main thread %s in %s.",
		                           stack->changes ? "was last" : "stayed",
		                           frames_in_words(stack->frames, stack->own_frame)));
	for (size_t i = 0; i < suspects.len && i < SUSPECTS_SHOWN; i++) {
		const struct suspect *suspect = &suspects.items[i];

		strings_add(&lines,
		            format("It may be waiting for %s, which %s.", suspect_in_words(suspect),
		                   suspect->stack
		                           ? format("is in %s",
		                                    frames_in_words(suspect->stack->frames,
		                                                    suspect->stack->own_frame))
		                           : format("got no input from %s",
		                                    or_else(suspect->wait->target, "outside"))));
	}
	return lines;
}

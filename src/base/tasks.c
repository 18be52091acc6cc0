/* Runs programs in parallel, and collects the output of each until it ends or times out. */
#include "base/tasks.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/fs.h"

#define OUTPUT_MAX (256 * MIB)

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

void tasks_run(struct tasks tasks, size_t at_once, double limit, void (*show)(const char *))
{
	struct pollfd *watched = pool_alloc(at_once * sizeof(*watched));
	size_t next = 0, done = 0;

	while (done < tasks.len) {
		size_t count = 0;

		for (; next < tasks.len && next - done < at_once; next++) {
			start_task(&tasks.items[next], limit);
			done += !tasks.items[next].child.pid;
		}
		foreach (task, tasks)
			if (task->child.pid)
				watched[count++] = (struct pollfd){ task->child.output, POLLIN, 0 };
		show(tasks.len == 1 ? format("Waiting for %s", tasks.items[0].argv.items[0])
		                    : format("Asked %zu of %zu workers", done, tasks.len));
		poll(watched, count, 100);
		foreach (task, tasks)
			if (task->child.pid)
				done += advance_task(task, limit);
	}
	show("");
}

/* Holds the field tables for facts/job.h, whose names are JSON keys and must never change. */
#include "facts/job.h"

/* clang-format off */
static const struct strings wait_kinds = NAMES("", "nothing", "thread", "child", "pipe-write",
	"pipe-read", "fifo-open", "terminal", "socket", "terminal-or-socket", "mount");

static const struct strings thread_roles = NAMES("", "idle", "loader");

#define THIS struct wait
static const struct record_type wait = TABLE("wait",
	ENUM(kind, wait_kinds, PLAIN), FIELD(thread, PLAIN), FIELD(descriptor, PLAIN), FIELD(target, PLAIN),
	FIELD(mount, PLAIN), FIELD(filesystem, FIXED_WORD), FIELD(switches, PLAIN), FIELD(lasted, PLAIN),
	ENUM(role, thread_roles, MAY_BE_ABSENT));
#undef THIS

#define THIS struct job_process
static const struct record_type job_process = TABLE("process",
	FIELD(pid, PLAIN), FIELD(ppid, PLAIN), FIELD(start_ticks, PLAIN), FIELD(threads, PLAIN),
	FIELD(state, FIXED_WORD), FIELD(holds_chips, PLAIN), FIELD(frozen, PLAIN), FIELD(stayed_stopped, PLAIN),
	FIELD(forked, PLAIN), FIELD(tracer, PLAIN), FIELD(cpu_ticks, PLAIN), FIELD(io_bytes, PLAIN),
	RECORD(wait, wait, PLAIN), RECORDS(blocked, wait, MAY_BE_ABSENT));
#undef THIS

#define THIS struct connection
static const struct record_type connection = TABLE("connection",
	FIELD(peer, PLAIN), FIELD(port, PLAIN), FIELD(inbound, PLAIN), FIELD(unanswered, PLAIN));
#undef THIS

#define THIS struct job_facts
const struct record_type job_type = TABLE("job",
	RECORDS(processes, job_process, PLAIN), FIELD(user, IS_USER), FIELD(command, IS_COMMAND),
	FIELD(started, PLAIN), FIELD(window, PLAIN), FIELD(clock, PLAIN), FIELD(cores, PLAIN),
	FIELD(io_moved, PLAIN), FIELD(listening, PLAIN), RECORDS(connections, connection, PLAIN),
	FIELD(driver_log, PLAIN), FIELD(driver_log_size, PLAIN), FIELD(compiles, PLAIN),
	FIELD(compiled, PLAIN), FIELD(compiler_runs, PLAIN));
#undef THIS

#define THIS struct device_metrics
static const struct record_type device_metrics = TABLE("device",
	FIELD(id, PLAIN), FIELD(hbm_used, PLAIN), FIELD(hbm_total, PLAIN), FIELD(duty, PLAIN),
	FIELD(idle_seconds, PLAIN));
#undef THIS

#define THIS struct core
static const struct record_type core = TABLE("core",
	FIELD(id, PLAIN), FIELD(run_id, PLAIN), FIELD(queued, PLAIN), FIELD(stood_still, PLAIN));
#undef THIS

#define THIS struct metrics_facts
const struct record_type metrics_type = TABLE("metrics",
	FIELD(port, PLAIN), RECORDS(devices, device_metrics, PLAIN), FIELD(run_ids, PLAIN),
	FIELD(executions, PLAIN), FIELD(queued, PLAIN), FIELD(usual_seconds, PLAIN),
	FIELD(longest_seconds, PLAIN), FIELD(errors, FREE_TEXT), FIELD(compared, PLAIN), FIELD(advanced, PLAIN),
	RECORDS(cores, core, MAY_BE_ABSENT));
#undef THIS

#define THIS struct stack
static const struct record_type stack = TABLE("stack",
	FIELD(pid, PLAIN), FIELD(frames, FREE_TEXT), FIELD(own_frame, PLAIN), FIELD(samples, PLAIN),
	FIELD(compiling, PLAIN), FIELD(changes, PLAIN), FIELD(callers, FREE_TEXT | MAY_BE_ABSENT),
	FIELD(places, FREE_TEXT | MAY_BE_ABSENT), FIELD(in_framework, MAY_BE_ABSENT));
#undef THIS

#define THIS struct thread_stack
static const struct record_type thread_stack = TABLE("thread",
	FIELD(pid, PLAIN), FIELD(thread, PLAIN), FIELD(name, FREE_TEXT), FIELD(frames, FREE_TEXT),
	FIELD(own_frame, FREE_TEXT), ENUM(role, thread_roles, PLAIN), FIELD(in_network_call, PLAIN));
#undef THIS

#define THIS struct stacks_facts
const struct record_type stacks_type = TABLE("stacks",
	RECORDS(stacks, stack, PLAIN), RECORDS(threads, thread_stack, MAY_BE_ABSENT));
#undef THIS

#define THIS struct dead_thread
static const struct record_type dead_thread = TABLE("dead thread",
	FIELD(name, FREE_TEXT), FIELD(error, FREE_TEXT), FIELD(frame, PLAIN), FIELD(steps_after, PLAIN),
	FIELD(age, PLAIN));
#undef THIS

static const struct strings outlet_kinds = NAMES("", "nowhere", "terminal", "pipe", "socket", "mount");

#define THIS struct output_facts
const struct record_type output_type = TABLE("output",
	FIELD(source, PLAIN), ENUM(outlet, outlet_kinds, PLAIN), FIELD(inode, PLAIN), FIELD(from, PLAIN),
	FIELD(is_copy, PLAIN), RECORD(training, training_type, PLAIN), FIELD(age, PLAIN), FIELD(quiet, PLAIN),
	FIELD(longest_gap, PLAIN), FIELD(buffered_lines, PLAIN), FIELD(is_stamped, PLAIN),
	FIELD(has_break, PLAIN), FIELD(has_finish, PLAIN), FIELD(serves, PLAIN), FIELD(requests, PLAIN),
	RECORD(dead, dead_thread, PLAIN), FIELD(counts, PLAIN), FIELD(advanced, PLAIN), FIELD(new_steps, PLAIN));
#undef THIS

#define THIS struct death
static const struct record_type death = TABLE("death",
	FIELD(pid, PLAIN), FIELD(time, PLAIN), FIELD(name, PLAIN), FIELD(text, FREE_TEXT),
	FIELD(for_memory, PLAIN), FIELD(uid, MAY_BE_ABSENT));
#undef THIS

#define THIS struct last_run_facts
const struct record_type last_run_type = TABLE("last run",
	FIELD(driver_log, PLAIN), FIELD(pid, PLAIN), FIELD(started, PLAIN), FIELD(last_write, PLAIN),
	FIELD(still_running, PLAIN), FIELD(booted, PLAIN), FIELD(oom_kills, PLAIN),
	FIELD(kernel_log, FIXED_WORD), RECORDS(deaths, death, PLAIN));
#undef THIS
/* clang-format on */

/* Defines what `why` learns from two samples of a running job, or else about the last run. */
#pragma once

#include "facts/record.h"
#include "facts/training.h"

/* What a thread waits for. */
enum wait_kind {
	WAIT_UNSEEN,
	WAIT_NOTHING, /* it runs, or waits for something that says nothing, such as a timer */
	WAIT_THREAD,  /* a futex: a lock, a queue, the chips or a peer */
	WAIT_CHILD,
	WAIT_PIPE_WRITE,
	WAIT_PIPE_READ,
	WAIT_FIFO_OPEN,
	WAIT_TERMINAL,
	WAIT_SOCKET,
	WAIT_TERMINAL_OR_SOCKET,
	WAIT_MOUNT,
};

/* What a thread's name and frames say of it. It is a fact, since redaction may remove those. */
enum thread_role { THREAD_OTHER, THREAD_IDLE, THREAD_LOADER };

struct wait {
	enum wait_kind kind;
	long thread;
	long descriptor;    /* UNSEEN if it is not known */
	const char *target; /* the file, or the address at the other end */
	const char *mount, *filesystem;
	long switches;         /* of the thread, so far */
	bool lasted;           /* the thread did not wake between the samples */
	enum thread_role role; /* by the kernel's name for it, unless it is the main one */
};

struct job_process {
	long pid, ppid, start_ticks, threads;
	const char *state;
	bool holds_chips, frozen, stayed_stopped;
	bool forked; /* it was forked, and has not called exec since */
	long tracer;
	long cpu_ticks, io_bytes; /* so far */
	struct wait wait;         /* of its main thread, unless another one waits for a mount */
	struct LIST_OF(struct wait) blocked; /* its other threads that wait for input or output */
};

struct connection {
	const char *peer;
	long port; /* the listening side's */
	bool inbound, unanswered;
};

struct job_facts {
	struct LIST_OF(struct job_process) processes; /* the first is the job itself */
	const char *user, *command;
	long started;
	double window; /* the seconds between the samples; NaN after the first */
	double clock;
	double cores;  /* how many it kept busy on average */
	long io_moved; /* bytes */
	struct numbers listening;
	struct LIST_OF(struct connection) connections;
	const char *driver_log;
	long driver_log_size;
	long compiles;        /* that it logged between the samples */
	const char *compiled; /* the last function among them */
	bool compiler_runs;   /* one of its compiler's threads was on a CPU */
};

struct device_metrics {
	long id, hbm_used, hbm_total;
	double duty, idle_seconds;
};

struct core {
	long id, run_id, queued;
	bool stood_still; /* it had programs queued at both samples, and finished none */
};

struct metrics_facts {
	long port;
	struct LIST_OF(struct device_metrics) devices; /* in the order of their IDs */
	struct numbers run_ids;                        /* of each core */
	long executions, queued;
	double usual_seconds, longest_seconds; /* of a program */
	struct strings errors;
	bool compared, advanced; /* with the first sample */
	struct LIST_OF(struct core) cores;
};

struct stack {
	long pid;
	struct strings frames; /* of the main thread, innermost first: "name (file:line)" */
	const char *own_frame; /* the innermost of the user's own code */
	long samples, compiling, changes;
	/* The next two leave out the frames of the frameworks and of Python itself. */
	struct strings callers; /* of the last sample, innermost first */
	struct strings places;  /* the innermost of each sample */
	long in_framework;      /* the samples that were within a framework that drives the chips */
};

/* One look at a Python thread, other than the main one of a process that holds chips. */
struct thread_stack {
	long pid, thread; /* py-spy gives no ID of a thread for older Pythons */
	const char *name;
	struct strings frames;
	const char *own_frame;
	enum thread_role role;
	bool in_network_call;
};

struct stacks_facts {
	struct LIST_OF(struct stack) stacks;
	struct LIST_OF(struct thread_stack) threads;
};

/* Where a job's output goes, if that is no file that can be read. */
enum outlet_kind {
	OUTLET_UNSEEN,
	OUTLET_NOWHERE,
	OUTLET_TERMINAL,
	OUTLET_PIPE,
	OUTLET_SOCKET,
	OUTLET_MOUNT
};

/* The last exception in the output that nothing caught. */
struct dead_thread {
	const char *name;  /* "" for the main thread of some process */
	const char *error; /* "" if there is no such exception */
	const char *frame; /* the innermost of the user's own code */
	long steps_after;  /* the lines of steps that followed it */
	double age;        /* of the file that holds it */
};

/* What the end of a running job's own log shows. Times are in seconds. */
struct output_facts {
	const char *source; /* "" if no log was found */
	enum outlet_kind outlet;
	long inode, from; /* the file, and the offset from which it was read */
	bool is_copy;     /* the job is not known to write to it, so it may be out of date */
	struct training training;
	double age; /* since the file last changed; for a copy, from its last stamp to its making */
	double quiet;        /* from the last step to the last stamp */
	double longest_gap;  /* between two steps of the last attempt */
	long buffered_lines; /* how many lines of steps a buffer may hold back */
	bool is_stamped;     /* the last step has a time of its own */
	bool has_break;      /* a run has ended or begun since the last step */
	bool has_finish, serves;
	long requests; /* that a server last said it was running */
	struct dead_thread dead;
	long counts;    /* the lines whose count of steps differs from the one before */
	bool advanced;  /* steps were logged between the samples */
	long new_steps; /* of training, in that time */
};

/* A process that the kernel killed for memory, or saw crash. */
struct death {
	long pid, uid, time;
	const char *name, *text;
	bool for_memory;
};

struct last_run_facts {
	const char *driver_log; /* "" if there is none */
	long pid, started, last_write;
	bool still_running;
	long booted;
	long oom_kills;         /* since then */
	const char *kernel_log; /* where `deaths` were read; "" if nowhere */
	struct LIST_OF(struct death) deaths;
};

extern const struct record_type job_type, metrics_type, stacks_type, output_type, last_run_type;

/* Compares successive samples of a job to tell whether it is saving or still training. */
#include "probe/activity.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/table.h"
#include "logs/line.h"
#include "probe/job.h"

/* Logs, heartbeats and metrics stay below this many bytes a second. */
#define QUIET_RATE (16 * KIB)
/* Fetching weights from the chips takes memory at more than this many bytes a second. */
#define FETCH_RATE (4 * MIB)
#define LOG_TAIL (16 * KIB)

/* A regular file that is open for writing, or a socket. */
struct outlet {
	const char *target, *path;
	long socket;      /* its inode; UNSEEN for a file */
	long bytes;       /* the file's size or what the socket has sent; UNSEEN if not known */
	bool is_standard; /* it is standard output or standard error */
	bool is_log, is_new;
	long gained, modified;
};

struct sample {
	struct pool pool;
	double clock;
	long cpu_ticks, written, writes, stored, resident, network;
	bool blind, in_kernel, prints_unread, has_unmeasured_outlet;
	long threads;
	struct LIST_OF(struct outlet) outlets;
	struct table by_target;
};

struct watch {
	long pid;
	struct sample samples[2];
	size_t looks;
	double usual_writes; /* write calls per second before the watch began */
	bool announced_save;
	long step, threads; /* the last step that it logged, and its threads when the watch began */
};

static void add_outlet(struct sample *sample, long pid, const struct descriptor *descriptor)
{
	const char *path = format("%s/fd/%ld", proc_live_dir(pid), descriptor->number);
	struct outlet outlet = { descriptor->target, path, descriptor->socket,
		                 .is_standard =
		                         descriptor->number == 1 || descriptor->number == 2 };
	struct statx file;
	struct stat link;
	/* Without AT_STATX_DONT_SYNC a stalled mount would block this call. */
	bool is_file = *outlet.target == '/' && !has_prefix(outlet.target, "/dev/shm/") &&
	               !has_prefix(outlet.target, "/memfd:") && lstat(path, &link) == 0 &&
	               link.st_mode & S_IWUSR &&
	               statx(AT_FDCWD, path, AT_STATX_DONT_SYNC,
	                     STATX_SIZE | STATX_TYPE | STATX_MTIME, &file) == 0 &&
	               S_ISREG(file.stx_mode);

	sample->prints_unread |= outlet.is_standard && !is_file;
	outlet.bytes = is_file ? (long)file.stx_size : UNSEEN;
	outlet.modified = is_file ? (long)file.stx_mtime.tv_sec : UNSEEN;
	if ((is_file || outlet.socket != UNSEEN) &&
	    !table_find(&sample->by_target, outlet.target, strlen(outlet.target))) {
		table_put(&sample->by_target, outlet.target, outlet.target);
		*list_add(&sample->outlets) = outlet;
	}
}

/* No counter shows writes to a mapped file. Python's shared memory (psm_*) is never a save. */
static bool maps_file_for_writing(long pid)
{
	CLEANUP(lines_close) struct lines lines;

	if (lines_open(&lines, proc_path(pid, "maps")) < 0)
		return false;
	for (const char *line; (line = lines_next(&lines));) {
		const char *path = contains(line, " rw-s ") ? strchr(line, '/') : NULL;
		char *rest;
		unsigned long start = strtoul(line, &rest, 16);

		if (path && strtoul(rest + 1, NULL, 16) - start >= MIB &&
		    !has_suffix(path, "(deleted)") &&
		    (has_prefix(path, "/dev/shm/")
		             ? !has_prefix(path, "/dev/shm/psm_")
		             : !has_prefix(path, "/dev/") && !has_prefix(path, "/sys/")))
			return true;
	}
	return false;
}

static void add_process(struct sample *sample, long pid)
{
	const char *io = proc_text(pid, "io");
	struct descriptors descriptors = proc_descriptors(pid);
	struct numbers threads = proc_list(proc_path(pid, "task"));
	struct proc_stat stat;

	if (proc_read_stat(pid, &stat) < 0 || (stat.state == 'Z' && stat.threads < 2))
		return;
	sample->blind |= !*io;
	sample->has_unmeasured_outlet |= maps_file_for_writing(pid);
	sample->threads += stat.threads;
	sample->cpu_ticks += stat.cpu_ticks;
	sample->written += proc_number(io, "wchar:", 0, 10);
	sample->writes += proc_number(io, "syscw:", 0, 10);
	sample->stored += proc_number(io, "write_bytes:", 0, 10);
	sample->resident += KIB * proc_value(pid, "status", "VmRSS:");
	foreach (descriptor, descriptors)
		add_outlet(sample, pid, descriptor);
	foreach (thread, threads)
		sample->in_kernel |= proc_read_stat(*thread, &stat) == 0 && stat.state == 'D';
}

/* Returns the bytes that the whole network namespace of `pid` has sent. */
static long network_bytes(long pid)
{
	enum { BYTES_SENT = 8 };
	struct strings rows = str_words(proc_text(pid, "net/dev"), "\n");
	long sum = 0;

	foreach (row, rows)
		if (contains(*row, ":"))
			sum += proc_number(strchr(*row, ':'), ":", BYTES_SENT, 10);
	return sum;
}

static void measure_sockets(struct sample *sample, long pid)
{
	struct numbers inodes = { 0 };
	bool measured = false;

	foreach (outlet, sample->outlets)
		if (outlet->socket != UNSEEN)
			numbers_add(&inodes, outlet->socket);
	if (!inodes.len)
		return;

	struct numbers sent = tcp_bytes_sent(inodes), clients = unix_clients();

	foreach (outlet, sample->outlets) {
		if (outlet->socket == UNSEEN)
			continue;
		sample->has_unmeasured_outlet |=
			numbers_contain(clients, outlet->socket) && !outlet->is_standard;
		outlet->bytes = *sent.items++;
		measured |= outlet->bytes != UNSEEN;
	}
	/* The kernel does not show the sockets of a container that has its own network. */
	if (!measured)
		sample->network = network_bytes(pid);
}

static struct sample *take_sample(struct watch *watch)
{
	struct sample *sample = &watch->samples[watch->looks++ % 2];

	pool_clear(&sample->pool);
	*sample = (struct sample){ .clock = clock_now(), .network = UNSEEN };

	struct pool *outer = pool_use(&sample->pool);
	struct numbers family = proc_descendants(watch->pid);

	foreach (pid, family)
		add_process(sample, *pid);
	measure_sockets(sample, watch->pid);
	foreach (outlet, sample->outlets)
		table_put(&sample->by_target, outlet->target, outlet);
	pool_use(outer);
	return sample;
}

struct watch *watch_start(long pid)
{
	struct watch *watch = pool_alloc(sizeof(*watch));
	struct process process = { 0 };

	watch->pid = pid;
	proc_describe(pid, &process);
	watch->usual_writes =
		(double)take_sample(watch)->writes /
		(double)(time(NULL) > process.started ? time(NULL) - process.started : 1);
	watch->threads = watch->samples[0].threads;
	watch->step = UNSEEN;
	return watch;
}

void watch_stop(struct watch *watch)
{
	foreach_array (sample, watch->samples)
		pool_clear(&sample->pool);
}

static bool mentions(const char *line, const char *words)
{
	struct strings each = str_words(words, " ");

	foreach (word, each)
		if (strcasestr(line, *word))
			return true;
	return false;
}

static bool is_named_as_log(const struct outlet *file)
{
	return file->is_standard || word_in(strrchr(file->target, '.'), ".log .out .err .wandb") ||
	       contains(file->target, "tfevents") || contains(file->target, ".log.");
}

/* A heartbeat that repeats the last step's number is no sign that the job trains on. */
static bool shows_new_step(struct watch *watch, const char *text, const struct line *line)
{
	long before = watch->step;

	watch->step = line_number_at(text, line->step ? line->step : line->epoch);
	return watch->step == UNSEEN || (before != UNSEEN && watch->step != before);
}

/* Reads what a file gained since it had `from` bytes, and returns whether that is a log's text. */
static bool read_log(struct watch *watch, const struct outlet *file, long from,
                     struct activity *seen)
{
	CLEANUP(fs_close) int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	long len = file->bytes - from < LOG_TAIL ? file->bytes - from : LOG_TAIL;
	char *text = pool_alloc((size_t)len + 1);
	bool has_step = false;

	if (pread(fd, text, (size_t)len, file->bytes - len) != len || strlen(text) != (size_t)len)
		return false;

	struct strings lines = str_words(text, "\r\n");

	foreach (line, lines) {
		struct line read = line_read(*line);

		if (mentions(*line, "saving save checkpoint ckpt upload")) {
			watch->announced_save = !mentions(*line, "saved finished done complete");
		} else if (read.kind == LINE_PROGRESS) {
			has_step = true;
			seen->logged_a_step |= shows_new_step(watch, *line, &read);
		}
	}
	return has_step || is_named_as_log(file);
}

bool watch_suspects_save(struct watch *watch, double seconds)
{
	bool suspects = false;

	foreach (file, watch->samples[0].outlets) {
		struct watch aside = { 0 };

		if (file->modified == UNSEEN || (double)(time(NULL) - file->modified) > seconds)
			continue;
		suspects |= read_log(&aside, file, 0, &(struct activity){ 0 })
		                    ? aside.announced_save
		                    : file->bytes > QUIET_RATE && !is_named_as_log(file);
	}
	return suspects;
}

/* Returns the bytes that went to logs, and adds those that went elsewhere to `*data`. */
static long compare_outlets(struct watch *watch, const struct sample *before, struct sample *now,
                            long *data, struct activity *seen)
{
	long logged = 0;

	foreach (outlet, now->outlets) {
		const struct outlet *old =
			table_find(&before->by_target, outlet->target, strlen(outlet->target));
		long from = old && old->bytes != UNSEEN ? old->bytes : 0;
		long growth = outlet->bytes > from ? outlet->bytes - from : 0;
		bool is_file = outlet->socket == UNSEEN;

		outlet->is_new = !old || old->is_new;
		outlet->gained = growth + (old ? old->gained : 0);
		outlet->is_log = (growth && is_file && read_log(watch, outlet, from, seen)) ||
		                 (old && old->is_log);
		*(outlet->is_log ? &logged : data) += growth;
		/*
		 * A save can stall, so an outlet that is new or has carried much data counts as a
		 * possible save for as long as it is open.
		 */
		seen->may_be_saving |= !outlet->is_log &&
		                       (outlet->gained > MIB ||
		                        (outlet->is_new && (is_file || outlet->bytes == UNSEEN)));
	}
	return logged;
}

struct activity watch_look(struct watch *watch)
{
	const struct sample *before = &watch->samples[(watch->looks + 1) % 2];
	struct sample *now = take_sample(watch);
	struct pool *outer = pool_use(&now->pool);
	struct activity seen = { 0 };
	double seconds = now->clock - before->clock;
	long quiet = (long)(seconds * QUIET_RATE), data = 0;
	long logged = compare_outlets(watch, before, now, &data, &seen);
	double writes = (double)(now->writes - before->writes) / seconds;

	pool_use(outer);
	seen.writes_data = data > quiet || now->stored - before->stored - 2 * logged > 4 * quiet;
	seen.may_be_saving |=
		seen.writes_data || watch->announced_save || now->blind || now->in_kernel ||
		now->written - before->written - logged > quiet ||
		(before->network != UNSEEN && now->network - before->network > quiet) ||
		now->resident - before->resident > (long)(seconds * FETCH_RATE);
	seen.may_save_unseen = now->has_unmeasured_outlet || now->threads > watch->threads;
	seen.printed = writes > 0;
	seen.prints_as_ever = seen.printed && now->prints_unread && !logged &&
	                      now->cpu_ticks > before->cpu_ticks &&
	                      writes < 8 * watch->usual_writes + 1;
	return seen;
}

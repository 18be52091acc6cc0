/* Reads the end of a running job's own log, and compares it with the first sample. */
#include <fcntl.h>
#include <math.h>
#include <time.h>
#include <unistd.h>

#include "base/child.h"
#include "base/deadline.h"
#include "logs/reader.h"
#include "probe/job.h"
#include "probe/probe.h"

#define TAIL (2 * MIB)

/* The descriptor may be of another file by now, so its type is tested before it is opened. */
static int open_regular(const char *path, struct stat *status)
{
	CLEANUP(fs_close) int place = open(path, O_PATH | O_CLOEXEC);

	if (place < 0 || fstat(place, status) < 0 || !S_ISREG(status->st_mode))
		return -1;
	return fs_open(format("/proc/self/fd/%d", place));
}

static double age_of(const struct stat *status)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return fmax(0, (double)(now.tv_sec - status->st_mtim.tv_sec) +
	                       (double)(now.tv_nsec - status->st_mtim.tv_nsec) / 1e9);
}

/* Both samples start at one offset if they can, so that their counts of lines can be compared. */
static long start_of_tail(const struct stat *status, const struct output_facts *before)
{
	if (before->inode == (long)status->st_ino && before->from <= status->st_size &&
	    status->st_size - before->from <= 2 * TAIL)
		return before->from;
	return status->st_size > TAIL ? status->st_size - TAIL : 0;
}

static void read_tail(const struct probing *run, int fd, const struct stat *status,
                      struct output_facts *output)
{
	size_t size = (size_t)(status->st_size - output->from);
	char *text = pool_alloc(size + 1);
	ssize_t len = pread(fd, text, size, output->from);
	struct log_facts log;

	if (len <= 0)
		return;

	/* Half a line may have half a step's number, or a secret without its name. */
	char *start = text + (output->from ? strcspn(text, "\r\n") : 0), *end = text + len;

	record_reset(&log_type, &log);
	reader_read_text(run->request->messages, &log, output->source, start,
	                 (size_t)(end - start));
	output->training = log.training;
	output->has_finish = log_proves_finish(&log);
	output_scan(start, (size_t)(end - start), output);
	output->dead.age = output->age;
}

static bool read_file(const struct probing *run, const struct job_log *file,
                      const struct output_facts *before, struct numbers *inodes,
                      struct output_facts *output)
{
	enum { SHORTEST_LINE = 16 };
	struct stat status;
	CLEANUP(fs_close) int fd = open_regular(file->path, &status);

	if (fd < 0 || numbers_contain(*inodes, (long)status.st_ino))
		return false;
	numbers_add(inodes, (long)status.st_ino);
	record_reset(&output_type, output);
	output->source = file->name;
	output->inode = (long)status.st_ino;
	output->from = start_of_tail(&status, before);
	output->is_copy = file->is_given;
	output->age = age_of(&status);
	read_tail(run, fd, &status, output);
	if (file->is_filtered && output->buffered_lines <= 0)
		output->buffered_lines = 4 * KIB / SHORTEST_LINE;
	return true;
}

/* Of several logs with steps, one that the job writes is better, and then the one that stepped
 * last. */
static bool is_better(const struct output_facts *log, const struct output_facts *best)
{
	if (!*best->source || (log->training.step == UNSEEN) != (best->training.step == UNSEEN))
		return !*best->source || log->training.step != UNSEEN;
	if (log->is_copy != best->is_copy)
		return best->is_copy;
	return log->age + fmax(log->quiet, 0) + 1 < best->age + fmax(best->quiet, 0);
}

static bool has_advanced(const struct output_facts *now, const struct output_facts *before)
{
	if (now->training.step == UNSEEN || !*before->source)
		return false;
	if (now->inode != before->inode)
		return before->training.step == UNSEEN ? now->age < 1 && !now->is_copy
		                                       : now->training.step > before->training.step;
	return now->training.step != before->training.step ||
	       (now->from == before->from && now->training.moves > before->training.moves &&
	        now->counts > before->counts);
}

static bool prints_at_once(const struct job_facts *job)
{
	struct strings variables = { 0 };

	proc_environment(job->processes.items[0].pid, &variables);
	return !is_empty(environment_value(variables, "PYTHONUNBUFFERED")) ||
	       contains(job->command, " -u ");
}

static struct job_logs logs_to_read(const struct probing *run)
{
	struct job_logs logs = job_find_logs(&run->facts->job);

	foreach (path, run->request->logs)
		if (!streq(*path, "-"))
			*list_add(&logs.files) = (struct job_log){ *path, *path, .is_given = true };
	return logs;
}

enum probe_status probe_output(struct probing *run)
{
	const struct facts *earlier = run->request->earlier;
	struct output_facts *output = &run->facts->output, log;
	const struct output_facts before = earlier ? earlier->output : *output;
	struct dead_thread dead = output->dead;
	struct numbers inodes = { 0 };
	bool serves = false;
	double enough = (clock_now() + run->deadline) / 2;

	if (!run->facts->job.processes.len)
		return probe_end(run, PROBE_ABSENT, "the job has ended");
	if (earlier && earlier->outcomes[SEC_OUTPUT].status == PROBE_TIMEOUT)
		return probe_end(run, PROBE_TIMEOUT, "%s", earlier->outcomes[SEC_OUTPUT].reason);
	item_begin(run);

	struct job_logs logs = logs_to_read(run);

	foreach (file, logs.files) {
		if ((inodes.len && clock_now() > enough) ||
		    !read_file(run, file, &before, &inodes, &log))
			continue;
		if (!file->is_filtered && log.buffered_lines > 0 &&
		    prints_at_once(&run->facts->job))
			log.buffered_lines = 0;
		dead = *log.dead.error && !*dead.error ? log.dead : dead;
		serves |= log.serves;
		*output = is_better(&log, output) ? log : *output;
	}
	/* Standard error may have the traceback, and standard output the steps. */
	if (!*output->dead.error && *dead.error) {
		double steps =
			(dead.age - output->age - fmax(output->quiet, 0)) / output->training.gap;

		output->dead = dead;
		output->dead.steps_after += steps > 0 ? (long)fmin(steps, 1e9) : 0;
	}
	output->serves = serves;
	output->outlet = logs.outlet;
	output->advanced = has_advanced(output, &before);
	if (before.training.step != UNSEEN && output->training.step >= before.training.step)
		output->new_steps = output->training.step - before.training.step;
	item_failed(run, ITEM_OPTIONAL);
	return PROBE_OK;
}

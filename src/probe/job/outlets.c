/* Follows a job's output to the files that it reaches, by the links in /proc alone. */
#include <unistd.h>

#include "probe/job.h"

enum { HOPS_MAX = 4, FILES_MAX = 6, WRITERS_MAX = 8 };

struct search {
	const struct job_facts *job;
	struct job_logs found;
	struct strings visited;
	struct proc_stats all; /* listed at the first pipe */
};

static const char *path_of(long pid, long number)
{
	return format("%s/fd/%ld", proc_live_dir(pid), number);
}

/* The mode of the link itself says how the file is open. */
static bool is_open_for(long pid, long number, mode_t mode)
{
	struct stat link;

	return fs_lstat(path_of(pid, number), &link) == 0 && link.st_mode & mode;
}

static void end_at(struct search *search, enum outlet_kind kind)
{
	search->found.outlet = kind > search->found.outlet ? kind : search->found.outlet;
}

/* A read can make gcsfuse upload the file first, and would hang where the job does. */
static bool is_unsafe_to_read(const struct search *search, long pid, const struct descriptor *file)
{
	const char *filesystem = proc_remote_filesystem(pid, file);

	foreach (process, search->job->processes)
		if (*filesystem && process->wait.kind == WAIT_MOUNT &&
		    streq(process->wait.target, file->target))
			return true;
	return has_prefix(filesystem, "fuse.") && !contains(filesystem, "overlay");
}

static void follow(struct search *search, long pid, const struct descriptor *outlet, int hops,
                   bool is_filtered);

/* `tpudoctor run` passes output on, as tee does, but does not have it as its standard input. */
static bool reads_from(const struct proc_stat *process, const char *pipe)
{
	if (!contains(process->name, "tpudoctor"))
		return streq(fs_link(proc_path(process->pid, "fd/0")), pipe);

	struct descriptors descriptors = proc_descriptors(process->pid);

	foreach (descriptor, descriptors)
		if (streq(descriptor->target, pipe) &&
		    is_open_for(process->pid, descriptor->number, S_IRUSR))
			return true;
	return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): HOPS_MAX bounds the depth. */
static void follow_pipe(struct search *search, const char *pipe, int hops, bool is_filtered)
{
	end_at(search, OUTLET_PIPE);
	if (!search->all.len)
		search->all = proc_all();
	foreach (reader, search->all) {
		if (hops == HOPS_MAX || !reads_from(reader, pipe))
			continue;

		struct descriptors descriptors = proc_descriptors(reader->pid);
		bool is_wrapper = contains(reader->name, "tpudoctor");
		bool filters = !is_wrapper && !word_in(reader->name, "tee cat");

		foreach (outlet, descriptors)
			if (is_wrapper ? outlet->number == STDOUT_FILENO ||
			                         outlet->number == STDERR_FILENO
			               : outlet->number == STDOUT_FILENO ||
			                         outlet->number > STDERR_FILENO)
				follow(search, reader->pid, outlet, hops + 1,
				       is_filtered || filters);
	}
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void follow(struct search *search, long pid, const struct descriptor *outlet, int hops,
                   bool is_filtered)
{
	const char *target = outlet->target;

	if (strings_contain(search->visited, target) || !is_open_for(pid, outlet->number, S_IWUSR))
		return;
	strings_add(&search->visited, target);
	if (has_prefix(target, "pipe:"))
		follow_pipe(search, target, hops, is_filtered);
	else if (outlet->socket != UNSEEN)
		end_at(search, OUTLET_SOCKET);
	else if (has_prefix(target, "/dev/pts/") || has_prefix(target, "/dev/tty"))
		end_at(search, OUTLET_TERMINAL);
	else if (*target != '/' ||
	         (has_prefix(target, "/dev/") && !has_prefix(target, "/dev/shm/")))
		end_at(search, OUTLET_NOWHERE);
	else if (is_unsafe_to_read(search, pid, outlet))
		end_at(search, OUTLET_MOUNT);
	else if (search->found.files.len < FILES_MAX)
		*list_add(&search->found.files) =
			(struct job_log){ path_of(pid, outlet->number), target,
			                  .is_filtered = is_filtered };
}

/* Other files that are open for writing may be checkpoints, event files or the libraries' logs. */
static bool is_named_as_own_log(const char *target)
{
	const char *name = path_base(target);

	return *target == '/' && !has_prefix(name, "tpu_driver.") && !has_prefix(name, "debug") &&
	       (word_in(strrchr(name, '.'), ".log .out .err") || streq(name, "log.txt"));
}

struct job_logs job_find_logs(const struct job_facts *job)
{
	struct search search = { .job = job };
	size_t writers = 0;

	foreach (process, job->processes) {
		if ((process != job->processes.items &&
		     (!process->holds_chips || process->forked)) ||
		    writers++ >= WRITERS_MAX)
			continue;

		struct descriptors descriptors = proc_descriptors(process->pid);

		foreach (outlet, descriptors)
			if (outlet->number == STDOUT_FILENO || outlet->number == STDERR_FILENO ||
			    is_named_as_own_log(outlet->target))
				follow(&search, process->pid, outlet, 0, false);
	}
	return search.found;
}

/* Works out what a thread waits for from the kernel function in which it sleeps. */
#include <linux/capability.h>
#include <string.h>
#include <unistd.h>

#include "probe/job.h"

/* These are parts of wchan, whose names differ by kernel. They were seen from Linux 6.1 on. */
/* clang-format off */
static const struct {
	const char *part;
	enum wait_kind kind;
} functions[] = {
	{ "futex", WAIT_THREAD },
	{ "do_wait", WAIT_CHILD },
	{ "pipe_write", WAIT_PIPE_WRITE },
	{ "pipe_read", WAIT_PIPE_READ },
	{ "wait_for_partner", WAIT_FIFO_OPEN },
	{ "fifo_open", WAIT_FIFO_OPEN },
	{ "n_tty_", WAIT_TERMINAL },
	{ "unix_stream_", WAIT_SOCKET },
	{ "sock_alloc_send", WAIT_SOCKET },
	{ "sk_wait_data", WAIT_SOCKET },
	{ "sk_stream_wait", WAIT_SOCKET },
	{ "wait_woken", WAIT_TERMINAL_OR_SOCKET },
	{ "request_wait_answer", WAIT_MOUNT },
	{ "fuse_", WAIT_MOUNT },
	{ "nfs", WAIT_MOUNT },
	{ "rpc_wait", WAIT_MOUNT },
	{ "folio_wait", WAIT_MOUNT },
	{ "wait_on_page", WAIT_MOUNT },
};
/* clang-format on */

bool may_look_into(long pid)
{
	long scope = parse_number(fs_line("/proc/sys/kernel/yama/ptrace_scope"), 10);
	long capabilities = proc_number(fs_text("/proc/self/status", 64 * KIB), "CapEff:", 0, 16);

	if (capabilities != UNSEEN && capabilities >> CAP_SYS_PTRACE & 1)
		return scope < 3;
	return scope <= 0 && proc_value(pid, "status", "Uid:") == (long)geteuid();
}

static const char *target_of(struct descriptors descriptors, long number)
{
	foreach (descriptor, descriptors)
		if (descriptor->number == number)
			return descriptor->target;
	return "";
}

/* Returns the first argument of the system call that the thread is in, or UNSEEN. */
static long first_argument(long pid, const char *dir)
{
	struct strings call =
		str_words(may_look_into(pid) ? fs_line(path_join(dir, "syscall")) : "", " ");

	return call.len > 3 ? parse_number(after_prefix(call.items[1], "0x"), 16) : UNSEEN;
}

static bool is_terminal(const char *target)
{
	return has_prefix(target, "/dev/pts/") || has_prefix(target, "/dev/tty");
}

/* Only the table of mounts is read. A stat() of the file itself would block too. */
static bool take_if_remote(struct strings row, struct wait *wait)
{
	enum { MOUNT_POINT = 3 };
	long dash = strings_index(row, "-");
	const char *type =
		dash > MOUNT_POINT && (size_t)dash + 1 < row.len ? row.items[dash + 1] : "";

	if (!has_prefix(type, "fuse.") && !has_prefix(type, "nfs") &&
	    !word_in(type, "fuse fuseblk lustre cifs ceph 9p"))
		return false;
	wait->mount = row.items[MOUNT_POINT];
	wait->filesystem = type;
	return true;
}

static bool find_mount(long pid, const struct descriptor *descriptor, const char *mounts,
                       struct wait *wait)
{
	long id = proc_value(pid, format("fdinfo/%ld", descriptor->number), "mnt_id:");

	if (!take_if_remote(proc_row(mounts, format("%ld ", id)), wait))
		return false;
	wait->target = descriptor->target;
	return true;
}

const char *proc_remote_filesystem(long pid, const struct descriptor *descriptor)
{
	struct wait wait = { .filesystem = "" };

	find_mount(pid, descriptor, proc_text(pid, "mountinfo"), &wait);
	return wait.filesystem;
}

/* A file that is being opened has no descriptor yet, so name the only remote mount, if any. */
static void take_only_remote_mount(const char *mounts, struct wait *wait)
{
	struct strings lines = str_words(mounts, "\n");
	size_t found = 0;

	foreach (line, lines)
		found += take_if_remote(str_words(strchrnul(*line, ' '), " "), wait);
	if (found != 1)
		wait->mount = wait->filesystem = "";
}

/* A prompt that uses readline, as pdb's does, sleeps in select() on standard input alone. */
static bool selects_on_terminal(long pid, const char *dir, const char *function,
                                struct descriptors descriptors)
{
	return (contains(function, "select") || contains(function, "poll_schedule")) &&
	       is_terminal(target_of(descriptors, STDIN_FILENO)) && first_argument(pid, dir) == 1;
}

static void name_mount(long pid, struct descriptors descriptors, bool is_remote, struct wait *wait)
{
	const char *mounts = proc_text(pid, "mountinfo");

	foreach (descriptor, descriptors)
		if ((wait->descriptor == UNSEEN || descriptor->number == wait->descriptor) &&
		    *descriptor->target == '/' && find_mount(pid, descriptor, mounts, wait))
			return;
	if (is_remote)
		take_only_remote_mount(mounts, wait);
	/* A wait for a page can also be for a local disk, so it does not prove a stalled mount. */
	wait->kind = is_remote ? WAIT_MOUNT : WAIT_NOTHING;
}

static void name_socket_or_terminal(struct descriptors descriptors, struct tcp_sockets sockets,
                                    struct wait *wait)
{
	bool has_terminal = false, has_connection = false;

	for (long number = 0; number <= STDERR_FILENO; number++)
		has_terminal |= is_terminal(target_of(descriptors, number));
	foreach (socket, sockets)
		has_connection |= !socket->listening;
	if (has_prefix(wait->target, "socket:"))
		wait->kind = WAIT_SOCKET;
	else if (*wait->target)
		wait->kind = is_terminal(wait->target) ? WAIT_TERMINAL : WAIT_NOTHING;
	else if (wait->kind == WAIT_TERMINAL_OR_SOCKET && has_terminal != has_connection)
		wait->kind = has_terminal ? WAIT_TERMINAL : WAIT_SOCKET;
	else if (wait->kind == WAIT_TERMINAL_OR_SOCKET && !has_terminal)
		wait->kind = WAIT_NOTHING;
	foreach (socket, sockets)
		if (streq(wait->target, format("socket:[%ld]", socket->inode)) ||
		    (sockets.len == 1 && !*wait->target && wait->kind == WAIT_SOCKET))
			wait->target = socket->listening ? ""
			                                 : format("%s:%ld", socket->remote,
			                                          socket->remote_port);
}

struct wait proc_wait(long pid, long thread, struct descriptors descriptors,
                      struct tcp_sockets sockets)
{
	const char *dir = format("/proc/%ld/task/%ld", pid, thread);
	long switches =
		proc_value(pid, format("task/%ld/status", thread), "voluntary_ctxt_switches:");
	const char *function = fs_line(path_join(dir, "wchan"));
	struct wait wait = { WAIT_UNSEEN, thread, UNSEEN, "", "", "", .switches = switches };

	if (descriptors.len)
		wait.kind = WAIT_NOTHING;
	foreach_array (row, functions)
		if (wait.kind <= WAIT_NOTHING && contains(function, row->part))
			wait.kind = row->kind;
	if (selects_on_terminal(pid, dir, function, descriptors)) {
		wait.kind = WAIT_TERMINAL;
		wait.target = target_of(descriptors, wait.descriptor = STDIN_FILENO);
		return wait;
	}
	if (wait.kind <= WAIT_CHILD || wait.kind == WAIT_FIFO_OPEN)
		return wait;

	long argument = first_argument(pid, dir);

	wait.target = target_of(descriptors, argument);
	wait.descriptor = *wait.target ? argument : UNSEEN;
	if (wait.kind == WAIT_MOUNT)
		name_mount(pid, descriptors,
		           !contains(function, "folio") && !contains(function, "page"), &wait);
	else if (wait.kind >= WAIT_TERMINAL)
		name_socket_or_terminal(descriptors, sockets, &wait);
	return wait;
}

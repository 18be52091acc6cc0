/* Runs the witness process, and asks it whether it received a signal. */
#include "wrap/witness.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/child.h"
#include "base/fs.h"

/* A request to the witness is a signal's number, or one of these. */
enum { SUSPENDING = 254, RESUMED = 255 };
/* systemd and pkill signal processes one by one, so the witness may be a moment behind. */
enum { GRACE_MS = 20, WATCH_MS = 100, ANSWER_MS = 1000 };

static bool is_stopped(pid_t pid)
{
	struct pool scratch = { 0 }, *outer = pool_use(&scratch);
	const char *state = strrchr(fs_line(format("/proc/%d/stat", pid)), ')');
	bool stopped = !state || char_in(state[2], "Tt");

	pool_use(outer);
	pool_clear(&scratch);
	return stopped;
}

static _Noreturn void serve(int socket, pid_t command)
{
	unsigned char request = 0;

	for (;;) {
		sigset_t asked;

		/* Someone may continue the command alone, by its PID. */
		if (poll(&(struct pollfd){ socket, POLLIN, 0 }, 1,
		         request == SUSPENDING ? WATCH_MS : -1) <= 0) {
			if (!is_stopped(command))
				kill(getppid(), SIGCONT);
			continue;
		}
		if (read(socket, &request, 1) != 1)
			_exit(0);
		sigemptyset(&asked);
		if (request >= SUSPENDING || sigaddset(&asked, request) < 0)
			continue;

		bool seen = sigtimedwait(&asked, NULL,
		                         &(struct timespec){ .tv_nsec = GRACE_MS * 1000000L }) > 0;

		if (write(socket, &seen, 1) != 1)
			_exit(0);
	}
}

struct witness witness_start(pid_t command, const char *first_word)
{
	int ends[2] = { -1, -1 };
	pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;

	if (pid == 0) {
		/* `pkill tpudoctor` must miss the witness, as it misses the command. */
		prctl(PR_SET_NAME, "run-witness");
		if (first_word > program_invocation_name)
			memset(program_invocation_name, ' ',
			       (size_t)(first_word - program_invocation_name));
		keep_only_descriptors(&ends[0], 1);
		serve(ends[0], command);
	}
	fs_close(&ends[0]);
	return (struct witness){ pid, ends[1] };
}

static bool ask(struct witness witness, int request)
{
	return send(witness.socket, &(unsigned char){ (unsigned char)request }, 1, MSG_NOSIGNAL) ==
	       1;
}

bool witness_saw(struct witness witness, int signal)
{
	bool seen = false;

	/* A late answer to an earlier question is not this one's. */
	while (recv(witness.socket, &seen, 1, MSG_DONTWAIT) > 0)
		continue;
	return ask(witness, signal) &&
	       poll(&(struct pollfd){ witness.socket, POLLIN, 0 }, 1, ANSWER_MS) > 0 &&
	       read(witness.socket, &seen, 1) == 1 && seen;
}

void witness_suspend(struct witness witness, int signal)
{
	sigset_t one;

	sigemptyset(&one);
	sigaddset(&one, signal);
	ask(witness, SUSPENDING);
	raise(signal);
	sigprocmask(SIG_UNBLOCK, &one, NULL);
	sigprocmask(SIG_BLOCK, &one, NULL);
	ask(witness, RESUMED);
}

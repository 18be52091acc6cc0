/* Lists the commands, and runs the one that the command line names. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "cli/cli.h"

extern const struct cli_command check_command, explain_command, why_command, ps_command,
	wait_command, run_command, verify_command, fix_command, report_command, diff_command,
	slice_command, rules_command, help_command;

static const struct cli_command *const commands[] = {
	&check_command, &fix_command,   &verify_command, &wait_command, &explain_command,
	&run_command,   &diff_command,  &report_command, &why_command,  &ps_command,
	&slice_command, &rules_command, &help_command,   NULL
};

/* A closed stream's number must not go to some other file. Writing to it still fails. */
static void reserve_standard_streams(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
			open("/", O_RDONLY | O_CLOEXEC);
}

static void take_over_signals(sigset_t *ignored)
{
	struct sigaction action;

	sigemptyset(ignored);
	for (int number = 1; number < SIGRTMIN; number++)
		if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			sigaddset(ignored, number);
	/* A write that fails must not decide the exit status. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL); /* if the caller ignores it, children cannot be waited for */
}

static int dispatch(int argc, char **argv)
{
	struct invocation call = { .commands = commands };

	take_over_signals(&call.ignored_signals);
	if (parse_arguments(argc, argv, &call))
		return EXIT_USAGE;
	if (call.version)
		return emit(&call, "tpudoctor " VERSION "\n", EXIT_OK);
	if (call.help)
		return emit(&call, help_text(&call, call.command), EXIT_OK);
	/* Markdown is for trackers and job summaries, which strangers read. */
	call.redact |= call.format == FORMAT_MARKDOWN && !call.no_redact;
	return call.command->run(&call);
}

int main(int argc, char **argv)
{
	struct pool pool = { 0 };

	reserve_standard_streams();
	pool_use(&pool);
	json_init();

	int code = dispatch(argc, argv);

	pool_clear(&pool);
	return code;
}

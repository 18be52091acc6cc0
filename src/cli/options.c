/* Lists every option. Each means the same in all the commands that take it. */
#include "cli/cli.h"

#define AT(member) offsetof(struct invocation, member)

/* clang-format off */
const struct strings format_names =
	NAMES("text", "json", "markdown", "junit", "prometheus", "line", "man", "bash", "zsh");
static const struct strings color_choices = NAMES("auto", "always", "never");

const struct cli_option cli_options[] = {
	{ "framework", 0, OPT_CHOICE, AT(criteria.framework), "jax|torch|torch_tpu|torchax|vllm|tensorflow", "check that this framework can start", &framework_choices },
	{ "python", 0, OPT_TEXT, AT(criteria.python), "PATH", "check this Python interpreter or environment", NULL },
	{ "pid", 0, OPT_TEXT, AT(criteria.pid), "PID", "check this process's user, variables and Python, and not your own; 'holder' picks the job that has the chips", NULL },
	{ "scope", 0, OPT_CHOICE, AT(criteria.scope), "all|node", "with 'node', check only the hardware, the driver and preemption", &scope_choices },
	{ "allow-busy", 0, OPT_FLAG, AT(criteria.allow_busy), NULL, "do not fail if the chips are busy", NULL },
	{ "expect-chips", 0, OPT_COUNT, AT(criteria.expect_chips), "N", "fail if the host has fewer chips than this", NULL },
	{ "ignore", 0, OPT_RULES, AT(criteria.ignore), "ID", "list this finding but do not fail on it; repeatable", NULL },
	{ "only", 0, OPT_RULES, AT(criteria.only), "ID", "check only this rule; repeatable", NULL },
	{ "fail-on", 0, OPT_CHOICE, AT(criteria.fail_on), "error|warning", "with 'warning', fail on warnings too", &fail_on_choices },
	{ "offline", 0, OPT_FLAG, AT(criteria.offline), NULL, "do not ask the metadata server", NULL },
	{ "probe-timeout", 0, OPT_SECONDS, AT(probe_timeout), "S", "spend at most this many seconds reading the host (default 2)", NULL },
	{ "timeout", 0, OPT_SECONDS, AT(timeout), "S", "give up after this many seconds", NULL },
	{ "window", 0, OPT_SECONDS, AT(window), "S", "watch the job for this many seconds (default 6)", NULL },
	{ "watch", 0, OPT_FLAG, AT(watch), NULL, "keep looking, and refresh the answer until interrupted", NULL },
	{ "stop-status", 0, OPT_COUNT, AT(stop_status), "N", "exit with this status if a restart cannot help, so that a scheduler stops trying", NULL },
	{ "stall", 0, OPT_SECONDS, AT(stall), "S", "if the command logs no step, or nothing, for this many seconds, say why; it is left running", NULL },
	{ "why", 0, OPT_FLAG, AT(why), NULL, "watch the running job on every worker, in place of checking the start-up", NULL },
	{ "log", 0, OPT_LIST, AT(logs), "FILE", "also read this log; repeatable", NULL },
	{ "from", 0, OPT_TEXT, AT(from), "FILE", "diagnose a saved result or a pasted report instead of this host", NULL },
	{ "no-host", 0, OPT_FLAG, AT(no_host), NULL, "do not look at this host, because the log is from another one", NULL },
	{ "wait", 0, OPT_SECONDS, AT(wait), "S", "queue for up to this many seconds, until the chips are free", NULL },
	{ "chips", 0, OPT_COUNT, AT(chips), "N", "run on this many free chips: 1, 2, 4 or 8", NULL },
	{ "force", 0, OPT_FLAG, AT(force), NULL, "run the command even if the check fails", NULL },
	{ "report", 0, OPT_TEXT, AT(report), "FILE", "write a bug report there if the command fails", NULL },
	{ "dry-run", 'n', OPT_FLAG, AT(dry_run), NULL, "show what would be done, and do nothing", NULL },
	{ "yes", 'y', OPT_FLAG, AT(yes), NULL, "make the safe repairs without asking", NULL },
	{ "install", 0, OPT_FLAG, AT(install), NULL, "allow changes to Python packages", NULL },
	{ "kill", 0, OPT_LIST, AT(kill), "PID", "allow ending this holder; repeatable", NULL },
	{ "shell", 0, OPT_FLAG, AT(shell), NULL, "only print the commands that correct variables, for eval", NULL },
	{ "tpu", 0, OPT_TEXT, AT(launcher.tpu), "NAME", "collect from this TPU through gcloud", NULL },
	{ "queued-resource", 0, OPT_TEXT, AT(launcher.queued_resource), "NAME", "collect through gcloud from every slice of this multislice job", NULL },
	{ "zone", 0, OPT_TEXT, AT(launcher.zone), "ZONE", "the TPU's zone", NULL },
	{ "project", 0, OPT_TEXT, AT(launcher.project), "PROJECT", "the TPU's project", NULL },
	{ "hosts", 0, OPT_TEXT, AT(launcher.hosts), "LIST", "collect through ssh from these hosts, in worker order: names with commas, or @FILE", NULL },
	{ "instances", 0, OPT_TEXT, AT(launcher.instances), "LIST", "collect through gcloud from these Compute Engine instances, listed as for --hosts", NULL },
	{ "tunnel-through-iap", 0, OPT_FLAG, AT(launcher.iap), NULL, "let gcloud connect through Identity-Aware Proxy", NULL },
	{ "internal-ip", 0, OPT_FLAG, AT(launcher.internal_ip), NULL, "let gcloud connect to the internal addresses", NULL },
	{ "ssh-option", 0, OPT_LIST, AT(launcher.ssh_options), "OPTION", "pass this to ssh -o; repeatable", NULL },
	{ "selector", 0, OPT_TEXT, AT(launcher.selector), "LABEL", "collect through kubectl from the Pods with this label", NULL },
	{ "namespace", 0, OPT_TEXT, AT(launcher.namespace), "NAME", "the Pods' namespace", NULL },
	{ "jobs", 0, OPT_COUNT, AT(launcher.jobs), "N", "ask this many workers at once (default 32)", NULL },
	{ "copy", 0, OPT_FLAG, AT(copy), NULL, "copy this program to workers that lack it: to ~/.local/bin, or /usr/local/bin in a Pod", NULL },
	{ "format", 0, OPT_TEXT, AT(format_name), "FORMAT", "print in this format", NULL },
	{ "json", 0, OPT_FLAG, AT(json), NULL, "the same as --format json", NULL },
	{ "output", 'o', OPT_TEXT, AT(output), "FILE", "write to this file instead of printing", NULL },
	{ "redact", 0, OPT_FLAG, AT(redact), NULL, "replace user, host, project and bucket names, and addresses", NULL },
	{ "no-redact", 0, OPT_FLAG, AT(no_redact), NULL, "keep those names in a report or other Markdown; secrets stay masked", NULL },
	{ "verbose", 'v', OPT_FLAG, AT(verbose), NULL, "show every finding in full, the rules that were skipped, and the timings", NULL },
	{ "color", 0, OPT_CHOICE, AT(color), "auto|always|never", "when to use colour; 'auto' honours NO_COLOR", &color_choices },
	{ "help", 'h', OPT_FLAG, AT(help), NULL, "show this help", NULL },
	{ "version", 'V', OPT_FLAG, AT(version), NULL, "show the version", NULL },
	{ NULL, 0, OPT_FLAG, 0, NULL, NULL, NULL },
};
/* clang-format on */

#include <stdint.h>

#include "cli/cli.h"

#define ALL_FORMATS "text json markdown junit prometheus line"
#define MANY SIZE_MAX

/* clang-format off */
const struct cli_command cli_commands[] = {
	{ "check", CMD_CHECK, command_check, "", 0, 0, ALL_FORMATS,
	  "find out why the TPU would not start here (the default)",
	  "Looks at the chips, the driver, the device nodes, the holders, the variables and the installed "
	  "frameworks, and names one cause and its fix. It opens no TPU node, takes no lock and writes no file.",
	  "tpudoctor check\ntpudoctor check --framework torch --python ~/venv/bin/python\n"
	  "tpudoctor check --log train.log\nsudo tpudoctor check --pid 4121\ntpudoctor check --from issue.md" },
	{ "explain", CMD_EXPLAIN, command_explain, "[FILE...]", 0, MANY, ALL_FORMATS,
	  "diagnose an error message or a log, away from the machine",
	  "Reads the files, or standard input, and never looks at this host.",
	  "tpudoctor explain train.log\nkubectl logs trainer-0 | tpudoctor explain" },
	{ "ps", CMD_PS, command_ps, "", 0, 0, "text json",
	  "list the chips and who holds them",
	  "Without root, another user's process shows only by the lock or the driver's word.",
	  "sudo tpudoctor ps" },
	{ "wait", CMD_WAIT, command_wait, "", 0, 0, "text json line",
	  "return once the wanted chips are free",
	  "Exits 0 when the chips that this environment would use are there and free. Exits 1 after "
	  "--timeout, or at once if the caller itself holds them.",
	  "tpudoctor wait --timeout 600 && python train.py" },
	{ "run", CMD_RUN, command_run, "-- COMMAND...", 1, MANY, ALL_FORMATS,
	  "check, run a command, and diagnose its failure",
	  "Exits 125 if the check finds an error, and otherwise as the command does. The diagnosis goes "
	  "to standard error.",
	  "tpudoctor run -- python train.py\ntpudoctor run --wait 600 --report bug.md -- python train.py" },
	{ "verify", CMD_VERIFY, command_verify, "", 0, 0, ALL_FORMATS,
	  "really start the framework and compute on every chip",
	  "Starts the framework in a child, lists its devices and runs a small matrix product on each. It "
	  "takes the chips for that time, and declines if they are busy. The default limit is 120 s.",
	  "tpudoctor verify --framework jax" },
	{ "fix", CMD_FIX, command_fix, "", 0, 0, "text json",
	  "apply the fix, and check again",
	  "Shows the plan and asks before each step. It never reboots, edits the boot loader or deletes a "
	  "VM. Exits 0 only if the host is well afterwards.",
	  "tpudoctor fix --dry-run\nsudo tpudoctor fix\neval \"$(tpudoctor fix --shell)\"" },
	{ "report", CMD_REPORT, command_report, "", 0, 0, "markdown json text",
	  "write a bug report that is safe to paste in public",
	  "Markdown with the facts folded in. Names and addresses are replaced, and secrets masked.",
	  "tpudoctor report --log train.log --output bug.md" },
	{ "diff", CMD_DIFF, command_diff, "BEFORE [AFTER]", 1, 2, "text json",
	  "show what changed between two saved results",
	  "Without AFTER it compares with this host. Exits 0 if nothing changed and 1 if something did.",
	  "tpudoctor check --json > good.json\ntpudoctor diff good.json" },
	{ "slice", CMD_SLICE, command_slice, "[FILE|DIR|-]...", 0, MANY, "text json markdown junit line",
	  "find the one bad worker of a slice",
	  "Combines the workers' `check --json` results or their logs. With --tpu, --hosts or --selector "
	  "it collects them through gcloud, ssh or kubectl, allowing each worker 60 s by default.",
	  "tpudoctor slice --tpu my-tpu --zone us-east5-a\ntpudoctor slice --hosts w0,w1,w2,w3\ntpudoctor slice results/" },
	{ "rules", CMD_RULES, command_rules, "[ID]", 0, 1, "text json markdown",
	  "list the rules, or explain one", "This needs no host and no network.",
	  "tpudoctor rules tpu-busy" },
	{ "help", CMD_HELP, command_help, "[COMMAND]", 0, 1, "text man bash zsh",
	  "show a command's options",
	  "With --format it prints the manual page or a shell's completions.",
	  "tpudoctor help fix" },
	{ NULL, 0, NULL, NULL, 0, 0, NULL, NULL, NULL, NULL },
};

#define AT(member) offsetof(struct invocation, member)
#define JUDGING (CMD_CHECK | CMD_RUN | CMD_VERIFY | CMD_FIX | CMD_REPORT | CMD_SLICE)
#define PROBING (JUDGING | CMD_PS | CMD_WAIT | CMD_DIFF)
#define ANY (2 * CMD_HELP - 1)

const struct cli_option cli_options[] = {
	{ "framework", 0, OPT_TEXT, AT(criteria.framework), JUDGING | CMD_EXPLAIN | CMD_WAIT, "jax|torch|tensorflow", "the framework that must start" },
	{ "python", 0, OPT_TEXT, AT(criteria.python), JUDGING | CMD_WAIT | CMD_DIFF, "PATH", "judge this interpreter or environment" },
	{ "pid", 0, OPT_TEXT, AT(criteria.pid), CMD_CHECK | CMD_REPORT | CMD_WAIT | CMD_DIFF | CMD_SLICE, "PID", "judge this process's user, limits, variables and Python; 'holder' picks the job that has the chips" },
	{ "scope", 0, OPT_TEXT, AT(criteria.scope), JUDGING & ~CMD_VERIFY, "all|node", "with 'node', judge only the hardware, the driver and preemption" },
	{ "allow-busy", 0, OPT_FLAG, AT(criteria.allow_busy), JUDGING & ~CMD_VERIFY, NULL, "busy chips are no error" },
	{ "expect-chips", 0, OPT_COUNT, AT(criteria.expect_chips), JUDGING | CMD_WAIT, "N", "fewer chips on the host are an error" },
	{ "ignore", 0, OPT_RULES, AT(criteria.ignore), JUDGING | CMD_EXPLAIN, "ID", "list this finding but do not fail on it; repeatable" },
	{ "only", 0, OPT_RULES, AT(criteria.only), JUDGING | CMD_EXPLAIN, "ID", "judge only this rule; repeatable" },
	{ "fail-on", 0, OPT_TEXT, AT(criteria.fail_on), JUDGING | CMD_EXPLAIN, "error|warning", "the least severity that fails" },
	{ "offline", 0, OPT_FLAG, AT(criteria.offline), PROBING | CMD_EXPLAIN, NULL, "do not ask the metadata server" },
	{ "probe-timeout", 0, OPT_SECONDS, AT(probe_timeout), PROBING, "S", "the limit on looking, in all (default 2)" },
	{ "timeout", 0, OPT_SECONDS, AT(timeout), CMD_WAIT | CMD_VERIFY | CMD_SLICE, "S", "the limit on waiting" },
	{ "log", 0, OPT_LIST, AT(logs), CMD_CHECK | CMD_REPORT, "FILE", "also read this log; repeatable" },
	{ "from", 0, OPT_TEXT, AT(from), CMD_CHECK | CMD_REPORT, "FILE", "judge a saved result or a pasted report, not this host" },
	{ "no-host", 0, OPT_FLAG, AT(no_host), CMD_REPORT, NULL, "the log is from another machine: leave this one out" },
	{ "wait", 0, OPT_SECONDS, AT(wait), CMD_RUN, "S", "wait this long for busy chips" },
	{ "force", 0, OPT_FLAG, AT(force), CMD_RUN, NULL, "run the command even if the check fails" },
	{ "report", 0, OPT_TEXT, AT(report), CMD_RUN, "FILE", "write a bug report there if the command fails" },
	{ "dry-run", 'n', OPT_FLAG, AT(dry_run), CMD_FIX | CMD_SLICE, NULL, "show what would be done, and do nothing" },
	{ "yes", 'y', OPT_FLAG, AT(yes), CMD_FIX, NULL, "make the repairs that lose nothing and weaken no protection" },
	{ "install", 0, OPT_FLAG, AT(install), CMD_FIX, NULL, "allow changes to Python packages" },
	{ "kill", 0, OPT_LIST, AT(kill), CMD_FIX, "PID", "allow ending this holder; repeatable" },
	{ "shell", 0, OPT_FLAG, AT(shell), CMD_FIX, NULL, "only print the commands that correct variables, for eval" },
	{ "tpu", 0, OPT_TEXT, AT(tpu), CMD_SLICE, "NAME", "collect from this TPU through gcloud" },
	{ "zone", 0, OPT_TEXT, AT(zone), CMD_SLICE, "ZONE", "the TPU's zone" },
	{ "project", 0, OPT_TEXT, AT(project), CMD_SLICE, "PROJECT", "the TPU's project" },
	{ "hosts", 0, OPT_TEXT, AT(hosts), CMD_SLICE, "LIST", "collect through ssh from these hosts, in worker order: names with commas, or @FILE" },
	{ "ssh-option", 0, OPT_LIST, AT(ssh_options), CMD_SLICE, "OPTION", "pass this to ssh -o; repeatable" },
	{ "selector", 0, OPT_TEXT, AT(selector), CMD_SLICE, "LABEL", "collect through kubectl from the Pods with this label" },
	{ "namespace", 0, OPT_TEXT, AT(namespace), CMD_SLICE, "NAME", "the Pods' namespace" },
	{ "jobs", 0, OPT_COUNT, AT(jobs), CMD_SLICE, "N", "ask this many workers at once (default 32)" },
	{ "copy", 0, OPT_FLAG, AT(copy), CMD_SLICE, NULL, "copy this program to ~/.local/bin on workers that lack it" },
	{ "format", 0, OPT_TEXT, AT(format), ANY, "FORMAT", "print in this format" },
	{ "json", 0, OPT_FLAG, AT(json), ANY & ~CMD_HELP, NULL, "the same as --format json" },
	{ "output", 'o', OPT_TEXT, AT(output), ANY & ~CMD_FIX, "FILE", "replace this file, atomically, in place of printing" },
	{ "redact", 0, OPT_FLAG, AT(redact), (PROBING | CMD_EXPLAIN) & ~CMD_FIX, NULL, "replace user, host, project and bucket names, and addresses" },
	{ "no-redact", 0, OPT_FLAG, AT(no_redact), CMD_CHECK | CMD_EXPLAIN | CMD_REPORT | CMD_RUN, NULL, "keep those names in a report; secrets stay masked" },
	{ "verbose", 'v', OPT_FLAG, AT(verbose), ANY & ~CMD_HELP, NULL, "show every finding whole, the skipped rules and the probes" },
	{ "color", 0, OPT_TEXT, AT(color), ANY, "auto|always|never", "when to use colour; 'auto' honours NO_COLOR" },
	{ "help", 'h', OPT_FLAG, AT(help), ANY, NULL, "show this help" },
	{ "version", 'V', OPT_FLAG, AT(version), ANY, NULL, "show the version" },
	{ NULL, 0, OPT_FLAG, 0, 0, NULL, NULL },
};
/* clang-format on */

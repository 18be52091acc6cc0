/* The command rules, which lists the rules or explains one. */
#include "cli/cli.h"

static int list_rules(struct invocation *call)
{
	const struct rule *only = call->operands.len ? find_rule(call->operands.items[0]) : NULL;

	if (call->operands.len && !only)
		return EXIT_USAGE;
	return emit_either(call,
	                   call->format == FORMAT_MARKDOWN ? render_rules_markdown(only)
	                                                   : render_rules(only),
	                   rules_to_json(only), EXIT_OK);
}

const struct cli_command rules_command = {
	.name = "rules",
	.heading = "Reference:",
	.run = list_rules,
	.operands = "[ID]",
	.operands_max = 1,
	.options = OUTPUT_OPTIONS,
	.formats = "text json markdown",
	.summary = "list the rules, or explain one",
	.details = "This needs no host and no network.",
	.examples = "tpudoctor rules\ntpudoctor rules --format markdown",
};

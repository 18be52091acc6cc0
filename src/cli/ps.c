/* tpudoctor ps: the chips and their holders. */
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"
#include "rules/holding.h"

struct chip_row {
	long chip;
	struct strings addresses, nodes;
	const char *state;
	struct LIST_OF(struct holder) holders;
};

static struct chip_row chip_row(const struct inquiry *q, const struct holding *holding, long chip)
{
	struct chip_row row = { .chip = chip };

	foreach (function, q->tpu.functions) {
		if (function->chip != chip)
			continue;
		strings_add(&row.addresses, function->pci->address);
		if (*function->binding->node)
			strings_add_once(&row.nodes, function->binding->node);
	}
	foreach (holder, holding->holders)
		if (strings_overlap(holder->nodes, row.nodes))
			*list_add(&row.holders) = *holder;
	/* An accel driver knows its owner. A VFIO group can be held without any sign of it. */
	bool unsure = row.nodes.len && is_vfio_node(row.nodes.items[0]) && root_would_see_more(q);

	if (row.holders.len || strings_overlap(holding->hidden_nodes, row.nodes))
		row.state = "busy";
	else if (!row.nodes.len)
		row.state = "unbound";
	else
		row.state = !facts_seen(q->facts, SEC_HOLDERS) ? "unknown"
		            : unsure                           ? "idle"
		                                               : "free";
	return row;
}

static long age_of(const struct inquiry *q, const struct process *process)
{
	long age = q->facts->platform.time - process->started;

	return age > 0 ? age : 0;
}

static void add_text_row(struct buf *out, const struct inquiry *q, const struct chip_row *row,
                         bool verbose)
{
	enum { COMMAND_WIDTH = 25 };
	const char *lead = format("%-4ld %-14s %-7s", row->chip,
	                          or_else(words_names(row->nodes), "-"), row->state);

	if (!row->holders.len)
		add_wrapped(out, format("%s ", lead), 0,
		            streq(row->state, "busy") ? "(the holder cannot be seen from here)"
		                                      : "");
	foreach (holder, row->holders) {
		const struct process *process = holder->process;
		const char *command = text_printable(holder_command(q, holder));

		buf_printf(out, "%s %-7ld %-10s %-7s %s\n", lead, process->pid,
		           text_printable(process->user), words_duration(age_of(q, process)),
		           verbose || !isatty(STDOUT_FILENO)
		                   ? command
		                   : text_shorten(command, COMMAND_WIDTH));
	}
}

static void add_json_row(cJSON *chips, const struct inquiry *q, const struct chip_row *row)
{
	cJSON *json = json_add_object(chips, NULL);

	json_add_number(json, "chip", row->chip);
	json_add_strings(json, "addresses", row->addresses);
	json_add_strings(json, "nodes", row->nodes);
	json_add_string(json, "state", row->state);

	cJSON *holders = json_add_array(json, "holders");

	foreach (holder, row->holders) {
		const struct process *process = holder->process;
		cJSON *item = json_add_object(holders, NULL);

		json_add_number(item, "pid", process->pid);
		json_add_string(item, "user", process->user);
		json_add_string(item, "state", process->state);
		json_add_number(item, "age_seconds", age_of(q, process));
		json_add_string(item, "command", holder_command(q, holder));
		json_add_bool(item, "inferred", holder->inferred);
		json_add_string(item, "container", or_else(process->placement.container, NULL));
		json_add_string(item, "pod", or_else(process->placement.pod, NULL));
		json_add_string(item, "unit", or_else(process->placement.unit, NULL));
	}
}

static struct strings remarks(const struct inquiry *q, const struct holding *holding)
{
	const char *unseen =
		facts_unseen_reason(q->facts, q->tpu.chips ? SECTIONS_HOLDERS : SECTION(PCI));
	struct strings lines = { 0 };

	foreach (holder, holding->holders) {
		const struct process *process = holder->process;
		const struct placement *placement = &process->placement;

		if (process->holds_lock)
			strings_add(&lines, format("PID %ld holds the libtpu lock.", process->pid));
		if (streq(process->state, "T"))
			strings_add(&lines, format("PID %ld is suspended.", process->pid));
		if (*placement->container || *placement->unit)
			strings_add(&lines,
			            format("PID %ld runs in %s %s.", process->pid,
			                   *placement->pod         ? "Pod"
			                   : *placement->container ? "container"
			                                           : "service",
			                   or_else(placement->pod, or_else(placement->container,
			                                                   placement->unit))));
	}
	if (holding->lock_hidden)
		strings_add(&lines, "A process out of sight holds the libtpu lock.");
	if (unseen)
		strings_add(&lines, format("Not seen: %s.", unseen));
	else if (!q->tpu.chips)
		strings_add(&lines, "This machine has no Cloud TPU.");
	else if (root_would_see_more(q))
		strings_add(&lines, "Without root, other users' processes were not inspected.");
	else if (holding->hidden_nodes.len)
		strings_add(&lines, "The holder is outside this PID namespace: run `sudo tpudoctor "
		                    "ps` on the host.");
	return lines;
}

int command_ps(struct invocation *call)
{
	struct facts *facts = look_at_host(call, SECTIONS_HOLDERS);
	struct inquiry q = inquiry_new(facts, judge(call, facts, call->criteria)->criteria);
	struct holding holding = holding_find(&q);
	struct strings notes = remarks(&q, &holding);
	cJSON *json = cJSON_CreateObject();
	struct buf out = { 0 };
	int code = q.tpu.chips ? EXIT_OK : EXIT_PROBLEM;

	json_add_number(json, "schema", SCHEMA_VERSION);
	json_add_string(json, "generation", q.tpu.generation ? q.tpu.generation->name : NULL);

	cJSON *chips = json_add_array(json, "chips");

	if (q.tpu.chips)
		buf_add(&out, "CHIP NODES          STATE   PID     USER       AGE     COMMAND\n");
	for (long chip = 0; chip < q.tpu.chips; chip++) {
		struct chip_row row = chip_row(&q, &holding, chip);

		add_text_row(&out, &q, &row, call->verbose);
		add_json_row(chips, &q, &row);
	}
	json_add_strings(json, "notes", notes);
	foreach (note, notes)
		add_wrapped(&out, note == notes.items && out.len ? "\n" : "", 2,
		            text_printable(*note));
	if (facts_unseen_reason(facts, q.tpu.chips ? SECTION(HOLDERS) : SECTION(PCI)))
		code = EXIT_UNKNOWN;
	return emit_either(call, buf_text(&out), json, code);
}

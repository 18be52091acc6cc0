/* Shows the chips and the processes that hold them, as text, JSON or Prometheus gauges. */
#include <math.h>

#include "base/fs.h"
#include "base/text.h"
#include "render/render.h"

enum chip_state { CHIP_FREE, CHIP_IDLE, CHIP_BUSY, CHIP_CLAIMED, CHIP_UNBOUND, CHIP_UNKNOWN };
static const char *const state_names[] = {
	"free", "idle", "busy", "claimed", "unbound", "unknown"
};

struct chip_row {
	long chip;
	struct strings addresses, nodes;
	enum chip_state state;
	struct device_metrics load;
	struct LIST_OF(struct holder) holders;
};

static struct chip_row chip_row(const struct model *m, long chip)
{
	struct chip_row row = { .chip = chip,
		                .load = chip_metrics(&m->facts->metrics, chip, m->tpu.chips) };

	foreach (function, m->tpu.functions) {
		if (function->chip != chip)
			continue;
		strings_add(&row.addresses, function->pci->address);
		if (*function->binding->node)
			strings_add_once(&row.nodes, function->binding->node);
	}
	foreach (holder, m->holding.holders)
		if (strings_overlap(holder->nodes, row.nodes))
			*list_add(&row.holders) = *holder;
	/* The accel driver reports its owner, but a VFIO group's holder can hide from a user. */
	bool unsure =
		row.nodes.len && is_vfio_node(row.nodes.items[0]) && m->holding.root_would_see_more;

	if (row.holders.len || strings_overlap(m->holding.hidden_nodes, row.nodes))
		row.state = CHIP_BUSY;
	else if (!row.nodes.len)
		row.state = CHIP_UNBOUND;
	else if (numbers_contain(m->facts->holders.claimed_chips, chip))
		row.state = CHIP_CLAIMED;
	else
		row.state = !facts_seen(m->facts, SEC_HOLDERS) ? CHIP_UNKNOWN
		            : unsure                           ? CHIP_IDLE
		                                               : CHIP_FREE;
	return row;
}

static long age_of(const struct model *m, const struct process *process)
{
	long age = m->facts->platform.time - process->started;

	return age > 0 ? age : 0;
}

static const char *notebook_of(const struct model *m, const struct holder *holder)
{
	const struct command *command = facts_command(m->facts, holder->process->pid);

	return command ? or_else(command->notebook, NULL) : NULL;
}

static const char *bar(double share, bool wanted)
{
	enum { WIDTH = 8 };
	int filled = share > 1 ? WIDTH : share > 0 ? (int)(share * WIDTH + 0.5) : 0;

	return wanted ? format(" [%.*s%*s]", filled, "########", WIDTH - filled, "") : "";
}

static void add_text_row(struct buf *out, struct chip_row row, bool bars)
{
	struct device_metrics load = row.load;
	struct numbers pids = { 0 };
	bool has_memory = load.hbm_used != UNSEEN && load.hbm_total > 0;
	const char *memory =
		has_memory ? format("%.1f/%.1f GiB%s", (double)load.hbm_used / GIB,
	                            (double)load.hbm_total / GIB,
	                            bar((double)load.hbm_used / (double)load.hbm_total, bars))
			   : "-";
	const char *duty =
		isnan(load.duty) ? "-" : format("%3.0f%%%s", load.duty, bar(load.duty / 100, bars));

	foreach (holder, row.holders)
		numbers_add(&pids, holder->process->pid);
	buf_printf(out, "%-4ld %-14s %-7s %-8s %-*s %s\n", row.chip,
	           text_printable(or_else(words_names(row.nodes), "-")), state_names[row.state],
	           pids.len                 ? words_ranges(pids)
	           : row.state == CHIP_BUSY ? "hidden"
	                                    : "-",
	           bars ? 26 : 15, memory, duty);
}

static void add_holder_row(struct buf *out, const struct model *m, const struct holder *holder,
                           bool whole_commands)
{
	enum { COMMAND_WIDTH = 52 };
	const struct process *process = holder->process;
	const char *command = text_printable(notebook_of(m, holder)
	                                             ? format("notebook %s", notebook_of(m, holder))
	                                             : holder->command);

	buf_printf(out, "%-7ld %-10s %-7s %s\n", process->pid, text_printable(process->user),
	           words_duration(age_of(m, process)),
	           whole_commands ? command : text_shorten(command, COMMAND_WIDTH));
}

static void add_json_row(cJSON *chips, const struct model *m, struct chip_row row)
{
	cJSON *json = json_add_object(chips, NULL);

	json_add_number(json, "chip", row.chip);
	json_add_strings(json, "addresses", row.addresses);
	json_add_strings(json, "nodes", row.nodes);
	json_add_string(json, "state", state_names[row.state]);
	json_add_number(json, "hbm_used_bytes", row.load.hbm_used);
	json_add_number(json, "hbm_total_bytes", row.load.hbm_total);
	json_add_real(json, "duty_percent", row.load.duty);

	cJSON *holders = json_add_array(json, "holders");

	foreach (holder, row.holders) {
		const struct process *process = holder->process;
		cJSON *item = json_add_object(holders, NULL);

		json_add_number(item, "pid", process->pid);
		json_add_string(item, "user", process->user);
		json_add_string(item, "state", process->state);
		json_add_number(item, "age_seconds", age_of(m, process));
		json_add_string(item, "command", holder->command);
		json_add_string(item, "notebook", notebook_of(m, holder));
		json_add_bool(item, "inferred", holder->inferred);
		json_add_string(item, "container", or_else(process->placement.container, NULL));
		json_add_string(item, "pod", or_else(process->placement.pod, NULL));
		json_add_string(item, "unit", or_else(process->placement.unit, NULL));
	}
}

static struct strings remarks(const struct model *m)
{
	const char *unseen = facts_unseen_reason(
		m->facts, m->tpu.chips ? SECTION(HOLDERS) | SECTION(MAPPINGS) | SECTION(COMMANDS)
				       : SECTION(PCI));
	struct strings lines = { 0 };

	foreach (holder, m->holding.holders) {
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
	if (m->holding.holders.len && m->facts->outcomes[SEC_METRICS].status == PROBE_ABSENT)
		strings_add(&lines, format("Memory and duty cycle are unknown, because %s.",
		                           m->facts->outcomes[SEC_METRICS].reason));
	for (long chip = 0; chip < m->tpu.chips; chip++)
		if (chip_row(m, chip).state == CHIP_CLAIMED)
			strings_add_once(&lines, "A claimed chip is reserved by `tpudoctor run` "
			                         "for a command that has not opened it yet.");
	if (m->holding.lock_hidden)
		strings_add(&lines,
		            "A process that cannot be seen from here holds the libtpu lock.");
	if (unseen)
		strings_add(&lines, format("This list may be incomplete: %s.", unseen));
	else if (!m->tpu.chips)
		strings_add(&lines, "This machine has no Cloud TPU.");
	else if (m->holding.root_would_see_more)
		strings_add(&lines, "Without root, other users' processes were not inspected.");
	else if (m->holding.hidden_nodes.len)
		strings_add(&lines, "The holder is outside this PID namespace: run `sudo tpudoctor "
		                    "ps` on the host.");
	return lines;
}

const char *render_chips(const struct model *m, bool whole_commands, bool bars)
{
	struct strings notes = remarks(m);
	struct buf out = { 0 };

	if (m->tpu.chips)
		buf_printf(&out, "CHIP NODES          STATE   PID      %-*s DUTY\n", bars ? 26 : 15,
		           "MEMORY");
	for (long chip = 0; chip < m->tpu.chips; chip++)
		add_text_row(&out, chip_row(m, chip), bars);
	if (m->holding.holders.len)
		buf_add(&out, "\nPID     USER       AGE     COMMAND\n");
	foreach (holder, m->holding.holders)
		add_holder_row(&out, m, holder, whole_commands);
	foreach (note, notes)
		add_wrapped(&out, note == notes.items && out.len ? "\n" : "", 2,
		            text_printable(*note));
	return buf_text(&out);
}

cJSON *chips_to_json(const struct model *m)
{
	cJSON *json = cJSON_CreateObject();

	json_add_number(json, "schema", SCHEMA_VERSION);
	json_add_string(json, "generation", m->generation);

	cJSON *chips = json_add_array(json, "chips");

	for (long chip = 0; chip < m->tpu.chips; chip++)
		add_json_row(chips, m, chip_row(m, chip));
	json_add_strings(json, "notes", remarks(m));
	return json;
}

/* An unknown value is left out, and never given as 0. */
const char *render_chip_gauges(const struct model *m)
{
	static const char *const gauges[][2] = {
		{ "busy", "1 if a process holds the chip." },
		{ "hbm_used_bytes", "The chip's memory in use." },
		{ "hbm_total_bytes", "All of the chip's memory." },
		{ "duty_ratio", "The share of the time in which the chip runs a program." },
	};
	struct buf out = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(gauges); i++) {
		buf_printf(&out, "# HELP tpudoctor_chip_%s %s\n# TYPE tpudoctor_chip_%s gauge\n",
		           gauges[i][0], gauges[i][1], gauges[i][0]);
		for (long chip = 0; chip < m->tpu.chips; chip++) {
			struct chip_row row = chip_row(m, chip);
			double values[] = { row.state == CHIP_UNKNOWN ? -1 : row.state == CHIP_BUSY,
				            (double)row.load.hbm_used, (double)row.load.hbm_total,
				            row.load.duty / 100 };

			if (values[i] >= 0)
				buf_printf(&out, "tpudoctor_chip_%s{chip=\"%ld\"} %.15g\n",
				           gauges[i][0], chip, values[i]);
		}
	}
	return buf_text(&out);
}

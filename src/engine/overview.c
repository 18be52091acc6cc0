/* Writes the headline, and one status line for each area of the host. */
#include "base/text.h"
#include "engine/stages.h"
#include "model/stack.h"

static const char *near_home(const struct model *m, const char *path)
{
	const char *home = m->facts->subject.home;
	const char *rest = *home && !streq(home, "/") ? after_prefix(path, home) : NULL;

	return rest && *rest == '/' ? format("~%s", rest) : path;
}

static const char *hardware_headline(const struct model *m)
{
	if (!facts_seen(m->facts, SEC_PCI))
		return "The hardware could not be seen.";
	if (!m->tpu.chips)
		return "No local TPU.";
	if (container_share(m) < m->tpu.chips)
		return format("TPU %s, %ld of the host's %s.", m->tpu.generation->name,
		              container_share(m), words_count(m->tpu.chips, "chip"));
	return format("TPU %s, %s.", m->tpu.generation->name, words_count(m->tpu.chips, "chip"));
}

static const char *headline(const struct model *m)
{
	const struct log_facts *log = &m->facts->log;
	long files = log->files == UNSEEN ? (long)log->sources.len : log->files;
	struct strings packages = { 0 };

	if (!m->has_host)
		return format("Read %s of %s.", words_count(log->lines, "line"),
		              log->sources.len == 1 ? log->sources.items[0]
		                                    : words_count(files, "file"));
	foreach_framework (framework, m->installed)
		strings_add(&packages, package_label(framework_package(m, framework)));
	if (packages.len && libtpu_package(m))
		strings_add(&packages, package_label(libtpu_package(m)));
	if (!packages.len)
		return hardware_headline(m);
	return format("%s %s in %s", hardware_headline(m), str_join(packages, ", "),
	              near_home(m, m->facts->python.prefix));
}

static const char *holders_text(const struct model *m)
{
	struct numbers pids = { 0 };

	foreach (holder, m->holding.holders)
		numbers_add(&pids, holder->process->pid);
	if (pids.len)
		return format("in use by PID %s", text_shorten(words_ranges(pids), 40));
	if (m->holding.hidden_nodes.len || m->holding.lock_hidden)
		return "in use by a hidden process";
	return m->facts->holders.unreadable > 0 || m->facts->holders.hidepid ? "none seen" : "none";
}

static const char *healthy_text(const struct model *m, enum area area)
{
	struct strings drivers = { 0 };

	switch (area) {
	case AREA_HARDWARE:
		return m->tpu.chips ? format("%s on the PCI bus", words_count(m->tpu.chips, "chip"))
		                    : "the TPU is remote";
	case AREA_DRIVER:
		foreach (function, m->tpu.functions)
			strings_add_once(&drivers, function->binding->driver);
		return str_join(drivers, ", ");
	case AREA_NODES:
		return words_names(m->wanted_nodes);
	case AREA_FRAMEWORKS:
		return str_join(framework_names(m->installed), ", ");
	case AREA_HOLDERS:
		return holders_text(m);
	default:
		return "";
	}
}

/* Each line of the overview has an area, which is unknown if the probe of this section fails. */
static const struct {
	enum area area;
	enum section section;
} lines[] = {
	{ AREA_HARDWARE, SEC_PCI },
	{ AREA_DRIVER, SEC_DRIVER },
	{ AREA_NODES, SEC_NODES },
	{ AREA_FRAMEWORKS, SEC_PYTHON },
	{ AREA_ENVIRONMENT, SEC_ENVIRONMENT },
	{ AREA_HOLDERS, SEC_HOLDERS },
	{ AREA_LIMITS, SEC_ENVIRONMENT },
	{ AREA_SLICE, SEC_METADATA },
};

static const struct finding *worst_in(const struct result *result, enum area area)
{
	const struct finding *worst = NULL;

	foreach (finding, result->findings)
		if (finding->on_host && finding->rule->area == area &&
		    finding->severity >= SEV_WARNING &&
		    (!worst || finding->severity > worst->severity))
			worst = finding;
	return worst;
}

static bool was_checked(const struct result *result, enum area area)
{
	foreach_rule (rule)
		if (rule->check[ON_HOST] && rule->area == area &&
		    !finding_of(result->skipped, rule))
			return true;
	return false;
}

static void add_line(struct result *result, enum area area, enum section section)
{
	const struct model *m = result->model;
	const struct finding *worst = worst_in(result, area);
	struct status_line line = { MARK_OK, area_name(area), healthy_text(m, area) };
	bool nodeless = !tpu_nodes(&m->tpu).len && (area == AREA_NODES || area == AREA_HOLDERS);

	if (worst) {
		line.mark = is_error(worst) ? MARK_FAILED : MARK_WARNING;
		if (worst->ignored)
			line.mark = MARK_SKIPPED;
		if (!(worst->rule->traits & BLAMES_A_JOB))
			line.text = worst->rule->title;
	} else if (facts_failed(m->facts, section)) {
		line = (struct status_line){ MARK_UNKNOWN, line.name, "could not be seen" };
	} else if (area == AREA_SLICE || !was_checked(result, area) ||
	           (area != AREA_HARDWARE && !m->tpu.chips)) {
		return;
	} else if (nodeless || !facts_seen(m->facts, section)) {
		line = (struct status_line){ MARK_SKIPPED, line.name,
			                     nodeless ? "no driver yet" : "not seen" };
	}
	*list_add(&result->overview) = line;
}

void write_overview(struct result *r)
{
	r->headline = headline(r->model);
	if (r->model->has_host && !r->model->criteria->awaiting)
		foreach_array (line, lines)
			add_line(r, line->area, line->section);
}

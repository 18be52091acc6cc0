/* Builds the model from the facts, one part after another. */
#include "model/model.h"

#include "model/libraries.h"

static const struct variable *tpu_node_address(const struct model *m)
{
	const struct variable *name = first_variable(m->facts, "TPU_NAME");
	const struct variable *address =
		first_variable(m->facts, "COLAB_TPU_ADDR KUBE_GOOGLE_CLOUD_TPU_ENDPOINTS");
	const struct variable *xrt = first_variable(m->facts, "XRT_TPU_CONFIG");

	if (m->tpu.chips)
		return NULL;
	if (address)
		return address;
	if (name && has_prefix(name->value, "grpc://"))
		return name;
	if (name && m->facts->platform.kaggle && !streq(name->value, "local") &&
	    is_empty(variable(m, "ISTPUVM")))
		return name;
	return xrt && has_prefix(xrt->value, "tpu_worker;") ? xrt : NULL;
}

long container_share(const struct model *m)
{
	long chips = bounds_product(variable(m, "TPU_CHIPS_PER_HOST_BOUNDS"));

	return m->facts->platform.container && chips > 0 && chips < m->tpu.chips ? chips
	                                                                         : m->tpu.chips;
}

static struct strings wanted_nodes(const struct model *m)
{
	struct strings all = tpu_nodes(&m->tpu), wanted = { 0 }, present = { 0 };

	foreach (node, m->facts->nodes.nodes)
		if (node->exists && !streq(node->path, VFIO_CONTAINER))
			strings_add(&present, node->path);
	foreach (function, m->tpu.functions)
		if (*function->binding->node && numbers_contain(m->visible_chips, function->chip))
			strings_add_once(&wanted, function->binding->node);
	/* A container that was given just that many chips may number them from 0. */
	if (wanted.len && m->facts->platform.container && present.len == wanted.len)
		return present;
	/* Two containers of a Pod can share a host, each with as many chips as its bounds say. */
	if (!wanted.len && container_share(m) < m->tpu.chips &&
	    (long)present.len * m->tpu.chips == container_share(m) * (long)all.len)
		return present;
	return wanted.len ? wanted : all;
}

struct numbers wanted_chips(const struct model *m)
{
	struct numbers chips = { 0 };

	foreach (function, m->tpu.functions)
		if (strings_contain(m->wanted_nodes, function->binding->node))
			numbers_add_once(&chips, function->chip);
	return chips;
}

/* The order matters, because each part may use the parts that are set before it. */
const struct model *model_build(const struct facts *facts, const struct criteria *criteria,
                                unsigned logged)
{
	const struct variable *visible = first_variable(facts, VISIBLE_CHIPS_VARIABLES);
	struct model *m = pool_alloc(sizeof(*m));

	for (enum section section = 0; section < SEC_LOG; section++)
		m->has_host |= facts->outcomes[section].status != PROBE_NOT_RUN;
	m->has_pasted_versions = !m->has_host && !facts->workers.all.len && facts->log.versions.len;
	facts = m->has_pasted_versions ? with_pasted_versions(facts) : facts;
	m->facts = facts;
	m->criteria = criteria;
	m->has_log = facts_seen(facts, SEC_LOG);
	m->has_trial = facts_seen(facts, SEC_TRIAL);
	m->has_workers = facts->workers.all.len > 0;
	m->ending = facts->log.ending.kind > ENDING_ERROR_LINE ? &facts->log.ending : NULL;
	m->skew = skew_find(facts);
	m->python = or_else(facts->python.version, facts->log.python);
	m->hosted_notebook = facts->platform.colab || facts->platform.kaggle;
	m->notebook = facts->caller.notebook || m->hosted_notebook;
	m->tpu = tpu_find(facts);
	m->generation = m->tpu.generation ? m->tpu.generation->name : facts->workers.generation;
	m->chips = facts_seen(facts, SEC_PCI) ? m->tpu.chips : UNSEEN;
	m->topology = topology_find(facts);
	m->installed = installed_frameworks(facts);
	m->named = frameworks_meant(criteria->framework, m->installed);
	m->wanted = criteria->framework | facts->trial.framework;
	m->wanted = with_runtimes(frameworks_meant(m->wanted ? m->wanted : logged, m->installed));
	m->relevant = m->wanted ? m->wanted : m->installed;
	m->relevant = m->relevant ? m->relevant : FW_ALL;
	m->tpu_node = tpu_node_address(m);
	m->pathways_client =
		m->relevant & FW_JAX &&
		streq(str_until(or_else(variable(m, "JAX_PLATFORMS"), ""), ","), "proxy");
	if (visible)
		m->visible_chips = parse_number_list(visible->value);
	m->wanted_nodes = wanted_nodes(m);
	m->holding = holding_find(m);
	m->job = job_find(facts);
	m->has_job = m->job.ranks.len > 0;
	if (m->has_workers) {
		m->roster = roster_find(&facts->workers);
		m->topology.workers = m->roster.total;
	}
	return m;
}

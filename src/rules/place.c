#include "rules/place.h"

const struct variable *tpu_node_address(const struct inquiry *q)
{
	const struct variable *name = first_variable(q->facts, "TPU_NAME");
	const struct variable *address =
		first_variable(q->facts, "COLAB_TPU_ADDR KUBE_GOOGLE_CLOUD_TPU_ENDPOINTS");
	const struct variable *xrt = first_variable(q->facts, "XRT_TPU_CONFIG");

	if (q->tpu.chips)
		return NULL;
	if (address)
		return address;
	if (name && has_prefix(name->value, "grpc://"))
		return name;
	if (name && q->facts->platform.kaggle && !streq(name->value, "local") &&
	    is_empty(variable(q, "ISTPUVM")))
		return name;
	return xrt && has_prefix(xrt->value, "tpu_worker;") ? xrt : NULL;
}

bool is_pathways_client(const struct inquiry *q)
{
	return streq(str_until(or_else(variable(q, "JAX_PLATFORMS"), ""), ","), "proxy") &&
	       relevant_frameworks(q) & FW_JAX;
}

struct numbers visible_chips(const struct inquiry *q)
{
	const struct variable *visible = first_variable(q->facts, VISIBLE_CHIPS_VARIABLES);
	struct numbers chips;

	return visible && parse_number_list(visible->value, &chips) == 0 ? chips
	                                                                 : (struct numbers){ 0 };
}

static struct strings nodes_present(const struct inquiry *q)
{
	struct strings present = { 0 };

	foreach (node, q->facts->nodes.nodes)
		if (node->exists && !streq(node->path, VFIO_CONTAINER))
			strings_add(&present, node->path);
	return present;
}

struct strings wanted_nodes(const struct inquiry *q)
{
	struct strings all = tpu_nodes(&q->tpu), wanted = { 0 }, present = nodes_present(q);
	struct numbers chips = visible_chips(q);

	foreach (function, q->tpu.functions)
		if (*function->binding->node && numbers_contain(chips, function->chip))
			strings_add_once(&wanted, function->binding->node);
	/* A container that was given just that many chips may number them from 0. */
	if (wanted.len && q->facts->platform.container && present.len == wanted.len)
		return present;
	return wanted.len ? wanted : all;
}

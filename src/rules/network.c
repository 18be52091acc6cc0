/* The services that the runtime calls while it starts. */
#include "pep/version.h"
#include "rules/advice.h"
#include "rules/catalogue.h"
#include "rules/stack.h"

static bool variables_describe_host(const struct inquiry *q)
{
	return first_variable(q->facts, "TPU_ACCELERATOR_TYPE") &&
	       first_variable(q->facts, CHIP_BOUNDS_VARIABLES) &&
	       first_variable(q->facts, "TPU_WORKER_ID") &&
	       first_variable(q->facts, "TPU_WORKER_HOSTNAMES");
}

/* torch_xla fetches tpu-env itself, at import, with the requests package. */
static unsigned fetching_frameworks(const struct inquiry *q)
{
	return release_meets(version_of(q, "torch-xla"), ">=2.2") ? q->installed & FW_TORCH : 0;
}

static void advise_host_network(struct inquiry *q)
{
	if (q->facts->platform.kubernetes) {
		fix_summary(q, "Request google.com/tpu, so that GKE describes the host in "
		               "variables, or set hostNetwork: true in the Pod spec.");
	} else {
		advise_container_restart(q, "Start the container on the host's network.");
	}
}

static void judge_route(struct inquiry *q)
{
	const struct metadata_facts *metadata = &q->facts->metadata;

	if (q->facts->outcomes[SEC_METADATA].status == PROBE_TIMEOUT)
		found(q, SEV_WARNING,
		      "The metadata server did not answer in time. If it stays silent, start-up "
		      "hangs for a minute or more and then fails.");
	else if (!*metadata->failure)
		return;
	else if (!variables_describe_host(q))
		found(q, SEV_ERROR,
		      "libtpu asks the metadata server for the topology, and %s cannot be reached: "
		      "%s.",
		      metadata->host, metadata->failure);
	else if (fetching_frameworks(q))
		blocks(q, FW_TORCH,
		       "torch_xla asks the metadata server at import, and %s cannot be reached: "
		       "%s.",
		       metadata->host, metadata->failure);
	else
		found(q, SEV_WARNING,
		      "%s cannot be reached: %s. The variables describe the host, but the runtime "
		      "may still ask.",
		      metadata->host, metadata->failure);
	if (variables_describe_host(q)) {
		fix_summary(q, "Tell the runtime to go by the variables.");
		advise_export(q, "TPU_SKIP_MDS_QUERY", "1");
	} else if (q->facts->platform.container) {
		advise_host_network(q);
	} else {
		fix_summary(q, "Make sure that " METADATA_NAME
		               " resolves, and that no firewall rule, route or GCE_METADATA_* "
		               "variable diverts it.");
	}
}

static bool bypasses_proxy(const char *exceptions)
{
	struct strings entries = str_words(exceptions, ", ");

	foreach (entry, entries)
		if (streq(*entry, "*") || has_suffix("." METADATA_NAME, str_lower(*entry)))
			return true;
	return false;
}

static void judge_proxy(struct inquiry *q)
{
	const struct variable *proxy =
		first_variable(q->facts, "http_proxy HTTP_PROXY all_proxy ALL_PROXY");
	const struct variable *exceptions = first_variable(q->facts, "no_proxy NO_PROXY");

	if (!proxy || (exceptions && bypasses_proxy(exceptions->value)) ||
	    !q->facts->platform.google || variable(q, "TPU_SKIP_MDS_QUERY"))
		return;

	const char *fact = format("%s is set and no_proxy lacks " METADATA_NAME
	                          ", so the frameworks' metadata requests go to the proxy.",
	                          proxy->name);

	if (fetching_frameworks(q))
		blocks(q, FW_TORCH, "%s", fact);
	else
		found(q, SEV_WARNING, "%s", fact);
	fix_summary(q, "Exempt the metadata server from the proxy.");
	advise_export(q, "no_proxy",
	              exceptions ? format("%s," METADATA_NAME, exceptions->value) : METADATA_NAME);
}

static void judge_metadata(struct inquiry *q)
{
	judge_route(q);
	judge_proxy(q);
	if (!has_fired(q))
		skip_rule(q, facts_unseen_reason(q->facts, SECTION(METADATA)));
}

static const struct rule rules[] = {
	{
		.id = "metadata-unreachable",
		.title = "the metadata server cannot be reached",
		.severity = SEV_ERROR,
		.about = "Unless TPU_SKIP_MDS_QUERY and other variables describe the host, the "
			 "runtime learns the topology from " METADATA_NAME
			 ". A container's network, a name service or a proxy can be in the way.",
		.traits = LOCAL_TPU | VARIABLES,
		.follows = "no-tpu",
		.judge = judge_metadata,
		.advice =
			"In a container, use the host's network. Behind a proxy, add " METADATA_NAME
			" to no_proxy. Outside Google Cloud there is no such server, and no TPU.",
		.advise = advise_check,
	},
	{
		.id = "container-no-host-network",
		.title = "the runtime cannot reach a service of the host",
		.severity = SEV_ERROR,
		.about = "libtpu talks to an agent on the host's port 8353 and needs an IPv6 "
			 "loopback. A container's own network may have neither.",
		.advice = "Start the container on the host's network; in a Pod spec, hostNetwork: "
			  "true.",
		.advise = advise_host_network,
	},
};

RULE_GROUP(network_rules, AREA_ENVIRONMENT, rules);

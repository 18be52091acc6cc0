/* The services that the runtime calls while it starts. */
#include "finding/advice.h"
#include "model/stack.h"
#include "pep/version.h"
#include "rules/sources.h"

static bool variables_describe_host(const struct model *m)
{
	return first_variable(m->facts, "TPU_ACCELERATOR_TYPE") &&
	       first_variable(m->facts, CHIP_BOUNDS_VARIABLES) &&
	       first_variable(m->facts, "TPU_WORKER_ID") &&
	       first_variable(m->facts, "TPU_WORKER_HOSTNAMES");
}

/* torch_xla fetches tpu-env itself, at import, with the requests package. */
static unsigned fetching_frameworks(const struct model *m)
{
	return release_meets(version_of(m, "torch-xla"), ">=2.2") ? m->installed & FW_TORCH : 0;
}

static void advise_host_network(const struct model *m, struct finding *f)
{
	if (m->facts->platform.kubernetes) {
		fix_summary(f, "Request google.com/tpu, so that GKE describes the host in "
		               "variables, or set hostNetwork: true in the Pod spec.");
	} else {
		advise_container_restart(m, f, "Start the container on the host's network.");
	}
}

static const struct message container_no_host_network_messages[] = {
	{ "agent-port", "Failed to connect to {host}:8353", .source = KUBERNETES_TPU_DRIVER,
	  .example = "UNKNOWN: Failed to connect to «localhost»:8353",
	  .near_miss = { "8353", "5432" } },
	{ "no-ipv6", "does not have an IPv6 loopback (::1) interface", .source = USERS_LOGS,
	  .example = "This machine (pod) does not have an IPv6 loopback (::1) interface.",
	  .near_miss = { "does not have", "has" } },
};

static const struct rule container_no_host_network = {
	.id = "container-no-host-network",
	.title = "the runtime cannot reach a service of the host",
	.area = AREA_ENVIRONMENT,
	.severity = SEV_ERROR,
	.about = "libtpu talks to an agent on the host's port 8353 and needs an IPv6 "
		 "loopback. A container's own network may have neither.",
	.sources = CLOUD_DOCS("tpu/docs/run-in-container") KUBERNETES_TPU_DRIVER,
	.advice = "Start the container on the host's network; in a Pod spec, hostNetwork: "
		  "true.",
	.advise = advise_host_network,
	.messages = MESSAGES(container_no_host_network_messages),
};

static void check_route(const struct model *m, struct finding *f)
{
	const struct metadata_facts *metadata = &m->facts->metadata;

	if (m->facts->outcomes[SEC_METADATA].status == PROBE_TIMEOUT)
		raise_finding(
			f, SEV_WARNING,
			"The metadata server did not answer in time. If it stays silent, start-up "
			"hangs for a minute or more and then fails.");
	else if (!*metadata->failure)
		return;
	else if (!variables_describe_host(m))
		raise_finding(f, SEV_ERROR,
		              "libtpu asks the metadata server for the topology, and %s cannot be "
		              "reached: "
		              "%s.",
		              metadata->host, metadata->failure);
	else if (fetching_frameworks(m))
		raise_framework_fault(
			f, FW_TORCH,
			"torch_xla asks the metadata server at import, and %s cannot be reached: "
			"%s.",
			metadata->host, metadata->failure);
	else
		raise_finding(f, SEV_WARNING,
		              "%s cannot be reached: %s. The variables describe the host, but the "
		              "runtime "
		              "may still ask.",
		              metadata->host, metadata->failure);
	if (variables_describe_host(m)) {
		fix_summary(f,
		            "Tell the runtime to use the variables and skip the metadata server.");
		advise_export(m, f, "TPU_SKIP_MDS_QUERY", "1");
	} else if (m->facts->platform.container) {
		advise_host_network(m, f);
	} else {
		fix_summary(f, "Make sure that " METADATA_NAME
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

static void check_proxy(const struct model *m, struct finding *f)
{
	const struct variable *proxy =
		first_variable(m->facts, "http_proxy HTTP_PROXY all_proxy ALL_PROXY");
	const struct variable *exceptions = first_variable(m->facts, "no_proxy NO_PROXY");

	if (!proxy || (exceptions && bypasses_proxy(exceptions->value)) ||
	    !m->facts->platform.google || variable(m, "TPU_SKIP_MDS_QUERY"))
		return;

	const char *fact = format("%s is set and no_proxy lacks " METADATA_NAME
	                          ", so the frameworks' metadata requests go to the proxy.",
	                          proxy->name);

	if (fetching_frameworks(m))
		raise_framework_fault(f, FW_TORCH, "%s", fact);
	else
		raise_finding(f, SEV_WARNING, "%s", fact);
	fix_summary(f, "Exempt the metadata server from the proxy.");
	advise_export(m, f, "no_proxy",
	              exceptions ? format("%s," METADATA_NAME, exceptions->value) : METADATA_NAME);
}

static void check_metadata(const struct model *m, struct finding *f)
{
	check_route(m, f);
	check_proxy(m, f);
	if (!is_raised(f))
		skip_as_unseen(f, facts_unseen_reason(m->facts, SECTION(METADATA)));
}

static const struct message metadata_unreachable_messages[] = {
	{ "hostnames-placeholder", "WARNING: could not determine TPU",
	  .meaning =
	          "That text is what libtpu puts in place of an answer from the metadata server.",
	  .candidates = "metadata-unreachable no-tpu", .source = USERS_LOGS,
	  .example = "Failed to find host bounds for accelerator type: WARNING: could not "
	             "determine TPU accelerator type",
	  .near_miss = { "determine TPU", "determine GPU" } },
	{ "metadata-timeout", "Failed to fetch URL*Timeout was reached", NEEDS_TPU_CONTEXT,
	  .unless = "URL http", .source = JAX_ISSUE(14300),
	  .example = "TPU metadata: Failed to fetch URL on try 3 out of 6: Timeout was reached",
	  .near_miss = { "Timeout was reached", "No error" } },
	{ "metadata-no-route", "Failed to fetch URL*Couldn't", NEEDS_TPU_CONTEXT,
	  .unless = "URL http", .candidates = "metadata-unreachable no-tpu", .source = USERS_LOGS,
	  .example =
	          "TPU metadata: Failed to fetch URL on try 3 out of 6: Couldn't resolve host name",
	  .near_miss = { "Couldn't resolve host name", "No error" } },
	{ "metadata-no-route-newer", "Failed to fetch URL*Could not", NEEDS_TPU_CONTEXT,
	  .unless = "URL http", .candidates = "metadata-unreachable no-tpu", .source = USERS_LOGS,
	  .example = "TPU metadata: Failed to fetch URL after 30 tries (http status: 0); curl "
	             "status: Could not "
	             "connect to server",
	  .near_miss = { "Could not connect to server", "No error" } },
	{ "metadata-requests",
	  "Max retries exceeded with url: /computeMetadata/v1/instance/attributes/",
	  .candidates = "metadata-unreachable no-tpu",
	  .source = JAX("jax/_src/clusters/cloud_tpu_cluster.py"),
	  .example = "ConnectionError: Max retries exceeded with url: "
	             "/computeMetadata/v1/instance/attributes/agent-worker-number",
	  .near_miss = { "instance/attributes", "instance/service-accounts" } },
	{ "metadata-proxy",
	  "Max retries exceeded with url: "
	  "http://metadata.google.internal/computeMetadata/v1/instance/attributes/",
	  .meaning = "The request went to a proxy.",
	  .source = TORCH_XLA("torch_xla/_internal/tpu.py"),
	  .example =
	          "ProxyError: Max retries exceeded with url: "
	          "http://metadata.google.internal/computeMetadata/v1/instance/attributes/tpu-env",
	  .near_miss = { "metadata.google.internal", "example.org" } },
	{ "metadata-torch", "Error: Failed to get TPU metadata",
	  .candidates = "no-tpu metadata-unreachable",
	  .source = TORCH_XLA("torch_xla/_internal/tpu.py"),
	  .example = "OSError: Failed to get TPU metadata",
	  .near_miss = { "TPU metadata", "file metadata" } },
	{ "metadata-no-connection", "Failed to get TPU metadata*Couldn't connect",
	  .source = ISSUE("google/gvisor", 10795),
	  .example = "Failed to get TPU metadata (tpu-env) from instance metadata: INTERNAL: "
	             "Couldn't connect",
	  .near_miss = { "metadata", "other" } },
};

static const struct rule metadata_unreachable = {
	.id = "metadata-unreachable",
	.title = "the metadata server cannot be reached",
	.area = AREA_ENVIRONMENT,
	.severity = SEV_ERROR,
	.about = "Unless TPU_SKIP_MDS_QUERY and other variables describe the host, the "
		 "runtime learns the topology from " METADATA_NAME
		 ". A container's network, a name service or a proxy can be in the way.",
	.sign = "the program runs in a container or behind a proxy",
	.sources = JAX_ISSUE(14300) TORCH_XLA("torch_xla/_internal/tpu.py"),
	.traits = NEEDS_LOCAL_TPU | NEEDS_VARIABLES,
	.follows = "no-tpu",
	.check[ON_HOST] = check_metadata,
	.advice = "In a container, use the host's network. Behind a proxy, add " METADATA_NAME
		  " to no_proxy. Outside Google Cloud there is no such server, and no TPU.",
	.advise = advise_check,
	.messages = MESSAGES(metadata_unreachable_messages),
};

const struct rule *const network_rules[] = { &metadata_unreachable, &container_no_host_network,
	                                     NULL };

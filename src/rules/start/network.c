/* Checks that the runtime can reach the metadata server, which it calls while it starts. */
#include "finding/advice.h"
#include "knowledge.h"
#include "model/releases.h"

static bool variables_describe_host(const struct model *m)
{
	return first_variable(m->facts, "TPU_ACCELERATOR_TYPE") &&
	       first_variable(m->facts, CHIP_BOUNDS_VARIABLES) &&
	       first_variable(m->facts, "TPU_WORKER_ID") &&
	       first_variable(m->facts, "TPU_WORKER_HOSTNAMES");
}

void advise_host_network(const struct model *m, struct finding *f)
{
	if (m->facts->platform.kubernetes)
		fix_summary(f, "Request google.com/tpu, so that GKE describes the host in "
		               "variables, or set hostNetwork: true in the Pod spec.");
	else
		advise_container_restart(m, f, "Start the container on the host's network.");
}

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
		              "reached: %s.",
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
		              "runtime may still ask.",
		              metadata->host, metadata->failure);
	if (variables_describe_host(m)) {
		fix_summary(f,
		            "Tell the runtime to use the variables and skip the metadata server.");
		advise_export(m, f, "TPU_SKIP_MDS_QUERY", "1");
		if (m->installed & m->relevant & FW_JAX)
			fix_note(f, "Even with TPU_SKIP_MDS_QUERY, jax.distributed.initialize() "
			            "can ask the metadata server for the MEGASCALE_* settings. "
			            "Pass it coordinator_address, num_processes and process_id to "
			            "prevent that.");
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
	raise_framework_fault(f, fetching_frameworks(m),
	                      "%s is set and no_proxy lacks " METADATA_NAME
	                      ", so the frameworks' metadata requests go to the proxy.",
	                      proxy->name);
	fix_summary(f, "Exempt the metadata server from the proxy.");
	advise_export(m, f, "no_proxy",
	              exceptions ? format("%s," METADATA_NAME, exceptions->value) : METADATA_NAME);
}

void check_metadata(const struct model *m, struct finding *f)
{
	check_route(m, f);
	check_proxy(m, f);
	if (!is_raised(f))
		skip_as_unseen(f, facts_unseen_reason(m->facts, SECTION(METADATA)));
}

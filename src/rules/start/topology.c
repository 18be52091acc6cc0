/*
 * Variables that describe the slice. libtpu's parser is closed, so only what has been seen to
 * fail is an error.
 */
#include "finding/advice.h"
#include "model/stack.h"
#include "pep/version.h"
#include "rules/sources.h"

static void check_hostnames(const struct model *m, struct finding *f)
{
	const char *value = variable(m, "TPU_WORKER_HOSTNAMES");
	struct strings hosts = str_words(contains(value, ":") ? value : "", ","), bare = { 0 };
	const char *with_port = NULL;

	if (is_placeholder(value)) {
		raise_finding(
			f, SEV_ERROR,
			"TPU_WORKER_HOSTNAMES holds the text that libtpu leaves after a failed "
			"metadata look-up.");
		advise_unset(m, f, "TPU_WORKER_HOSTNAMES");
		return;
	}
	foreach (host, hosts) {
		/* name:port:address is valid, and so is an IPv6 address. */
		struct strings parts = str_fields(*host, ':');
		bool has_port = parts.len == 2 && made_of(parts.items[1], DIGITS);

		with_port = has_port && !with_port ? *host : with_port;
		strings_add(&bare, has_port ? parts.items[0] : *host);
	}
	if (with_port) {
		raise_finding(f, SEV_ERROR,
		              "TPU_WORKER_HOSTNAMES has '%s', and libtpu rejects a port there.",
		              with_port);
		advise_export(m, f, "TPU_WORKER_HOSTNAMES", str_join(bare, ","));
	}
}

static void check_index(const struct model *m, struct finding *f, const char *name, long count,
                        const char *counted)
{
	const char *value = variable(m, name);
	long index = parse_number(value, 10);

	if (!is_empty(value) && index == UNSEEN) {
		raise_finding(f, SEV_WARNING,
		              "%s is '%s', but it must be a whole number such as 0.", name, value);
		advise_unset(m, f, name);
	} else if (count > 0 && index >= count) {
		raise_finding(f, SEV_WARNING, "%s is %ld, and there %s only %s, counted from 0.",
		              name, index, count == 1 ? "is" : "are", words_count(count, counted));
	}
}

static void check_identity(const struct model *m, struct finding *f)
{
	const char *hostnames = variable(m, "TPU_WORKER_HOSTNAMES");
	long slices = parse_number(variable(m, "MEGASCALE_NUM_SLICES"), 10);

	check_index(m, f, "TPU_WORKER_ID", count_entries(hostnames), "listed host");
	check_index(m, f, "CLOUD_TPU_TASK_ID", 0, "");
	check_index(m, f, "MEGASCALE_SLICE_ID", slices, "slice");
	if (slices > 1 && is_empty(variable(m, "MEGASCALE_COORDINATOR_ADDRESS")) &&
	    m->facts->metadata.env.slices < 2)
		raise_finding(f, SEV_WARNING,
		              "MEGASCALE_NUM_SLICES is %ld, and MEGASCALE_COORDINATOR_ADDRESS is "
		              "not set.",
		              slices);
}

static void check_bounds(const struct model *m, struct finding *f)
{
	struct strings names = str_words(CHIP_BOUNDS_VARIABLES " " PROCESS_BOUNDS_VARIABLES, " ");
	bool four_is_fine = m->tpu.generation->functions != 1;

	foreach (name, names) {
		const char *value = variable(m, *name);
		size_t count = str_fields(or_else(value, ""), ',').len;

		if (is_empty(value) ||
		    (bounds_product(value) != UNSEEN && (count == 3 || four_is_fine)))
			continue;
		if (importable(m->facts, "torch-xla") && word_in(*name, PROCESS_BOUNDS_VARIABLES))
			raise_framework_fault(
				f, FW_TORCH,
				"%s is '%s', and torch_xla needs three numbers such as 1,1,1.",
				*name, value);
		else
			raise_finding(f, SEV_WARNING,
			              "%s is '%s', not three numbers such as 2,2,1.", *name, value);
		advise_unset(m, f, *name);
	}
}

static void check_addresses(const struct model *m, struct finding *f)
{
	const char *addresses = variable(m, "TPU_PROCESS_ADDRESSES");
	const struct variable *bounds = first_variable(m->facts, PROCESS_BOUNDS_VARIABLES);
	long processes = bounds ? bounds_product(bounds->value) : UNSEEN;
	long count = count_entries(addresses);

	if (count == UNSEEN || processes == UNSEEN || count == processes)
		return;
	raise_finding(f, SEV_ERROR, "%s=%s means %s, and TPU_PROCESS_ADDRESSES lists %ld.",
	              bounds->name, bounds->value, words_count(processes, "process"), count);
	advise_unset(m, f, "TPU_PROCESS_ADDRESSES");
}

static void check_visible(const struct model *m, struct finding *f)
{
	const struct variable *visible = first_variable(m->facts, VISIBLE_CHIPS_VARIABLES);
	const struct variable *bounds = first_variable(m->facts, "TPU_CHIPS_PER_PROCESS_BOUNDS");
	struct numbers chips = m->visible_chips, distinct = { 0 };
	const char *fault = NULL;

	if (!visible)
		return;
	foreach (chip, chips) {
		numbers_add_once(&distinct, *chip);
		/* Whether libtpu counts chips or functions on two-function chips is not known. */
		if (*chip >= (long)m->tpu.functions.len)
			fault = format("names chip %ld, and this host has only %s, counted from 0",
			               *chip, words_count(m->tpu.chips, "chip"));
	}
	if (!chips.len)
		fault = "is not a list of chip numbers such as 0,1";
	else if (distinct.len < chips.len)
		fault = "names a chip twice";
	if (fault) {
		raise_finding(f, SEV_WARNING, "%s=%s %s.", visible->name, visible->value, fault);
		advise_unset(m, f, visible->name);
		if (bounds)
			advise_unset(m, f, bounds->name);
		if (bounds && variable(m, "TPU_PROCESS_BOUNDS"))
			advise_unset(m, f, "TPU_PROCESS_BOUNDS");
	} else if (bounds && bounds_product(bounds->value) != UNSEEN &&
	           bounds_product(bounds->value) != (long)chips.len) {
		raise_finding(f, SEV_WARNING, "%s=%s selects %s, and %s=%s describes %ld.",
		              visible->name, visible->value, words_count((long)chips.len, "chip"),
		              bounds->name, bounds->value, bounds_product(bounds->value));
	}
}

static void check_skipped_query(const struct model *m, struct finding *f)
{
	const char *skip = variable(m, "TPU_SKIP_MDS_QUERY"),
		   *type = variable(m, "TPU_ACCELERATOR_TYPE");

	if (is_placeholder(type)) {
		raise_finding(
			f, SEV_WARNING,
			"TPU_ACCELERATOR_TYPE holds the text that libtpu leaves after a failed "
			"metadata look-up.");
		advise_unset(m, f, "TPU_ACCELERATOR_TYPE");
	}
	if (is_empty(skip) || !is_empty(type))
		return;

	const char *fact =
		format("TPU_SKIP_MDS_QUERY=%s turns the metadata server off, as any value does, "
	               "and TPU_ACCELERATOR_TYPE does not describe the host in its place.",
	               skip);

	if (m->installed & FW_TORCH && release_meets(version_of(m, "torch-xla"), ">=2.2"))
		raise_framework_fault(f, FW_TORCH, "%s", fact);
	else
		raise_finding(f, SEV_WARNING, "%s", fact);
	advise_unset(m, f, "TPU_SKIP_MDS_QUERY");
}

/* On GKE a webhook or an Indexed Job supplies these. That their absence is fatal is inferred. */
static void check_pod_identity(const struct model *m, struct finding *f)
{
	long hosts = bounds_product(variable(m, "TPU_HOST_BOUNDS"));

	if (!m->facts->platform.kubernetes || hosts < 2 ||
	    first_variable(m->facts, "TPU_PROCESS_BOUNDS TPU_PROCESS_ADDRESSES") ||
	    (first_variable(m->facts, "TPU_WORKER_ID") &&
	     first_variable(m->facts, "TPU_WORKER_HOSTNAMES")))
		return;
	raise_finding(f, SEV_WARNING,
	              "This Pod is one of %ld in its slice, and needs both TPU_WORKER_ID and "
	              "TPU_WORKER_HOSTNAMES to find the others.",
	              hosts);
	fix_summary(f, "Run it as an Indexed Job with a headless Service, or in a JobSet, so that "
	               "GKE sets both.");
}

/* torch_xla reads a key that the metadata of a Compute Engine instance does not have. */
static void check_instance(const struct model *m, struct finding *f)
{
	const struct tpu_env *env =
		m->facts->metadata.env.instance ? &m->facts->metadata.env : &m->facts->tpu_env;

	if (!m->topology.instance || variable(m, "TPU_SKIP_MDS_QUERY") ||
	    !(m->installed & FW_TORCH) || !release_meets(version_of(m, "torch-xla"), ">=2.2"))
		return;
	raise_framework_fault(f, FW_TORCH,
	                      "On a Compute Engine instance, `import torch_xla` fails with "
	                      "KeyError: 'ACCELERATOR_TYPE'.");
	fix_summary(f, "Describe the host in variables, so that torch_xla does not ask the "
	               "metadata server.");
	advise_export(m, f, "TPU_SKIP_MDS_QUERY", "1");
	advise_export(m, f, "TPU_ACCELERATOR_TYPE", env->accelerator_type);
	advise_export(m, f, "TPU_CHIPS_PER_HOST_BOUNDS", env->chips_per_host_bounds);
	advise_export(m, f, "TPU_HOST_BOUNDS", env->host_bounds);
	advise_export(m, f, "TPU_WORKER_ID", format("%ld", env->worker > 0 ? env->worker : 0));
	if (env->hosts.len || m->topology.workers <= 1)
		advise_export(m, f, "TPU_WORKER_HOSTNAMES",
		              or_else(str_join(env->hosts, ","), "localhost"));
	else
		fix_note(f,
		         "Also set TPU_WORKER_HOSTNAMES to the instances' names, in worker order.");
}

static void check_topology(const struct model *m, struct finding *f)
{
	check_hostnames(m, f);
	check_addresses(m, f);
	check_bounds(m, f);
	check_visible(m, f);
	check_identity(m, f);
	check_skipped_query(m, f);
	check_pod_identity(m, f);
	check_instance(m, f);
	if (is_raised(f))
		fix_summary(f, "Correct the variables. With none of them set, libtpu works the "
		               "topology out itself.");
}

static const struct message topology_env_invalid_messages[] = {
	{ "hostname-invalid",
	  "unexpected worker hostname '{host}' from env var TPU_WORKER_HOSTNAMES",
	  .meaning = "'{host}' must be a bare name or address, without a port.",
	  .source = USERS_LOGS,
	  .example = "Error: unexpected worker hostname '«w1:8471»' from env var "
	             "TPU_WORKER_HOSTNAMES. Expecting a valid hostname",
	  .near_miss = { "TPU_WORKER_HOSTNAMES", "SLURM_NODELIST" } },
	{ "mesh-length", "Mesh shape '{bounds}' should be length 3", FROM_TORCH,
	  .meaning = "The bounds '{bounds}' must be three numbers.",
	  .source = TORCH_XLA("torch_xla/_internal/tpu.py"),
	  .example = "ValueError: Mesh shape '«2,2»' should be length 3",
	  .near_miss = { "should be", "has" } },
	{ "type-unknown", "Failed to find host bounds for accelerator type:",
	  .meaning = "TPU_ACCELERATOR_TYPE is wrong, or newer than this libtpu.",
	  .candidates = "topology-env-invalid stack-too-old", .source = USERS_LOGS,
	  .example = "Failed to find host bounds for accelerator type: v9-8",
	  .near_miss = { "Failed to find", "Found" } },
	{ "type-unparsed", "Failed to parse TPU version from metadata", FROM_TORCH,
	  .candidates = "topology-env-invalid stack-too-old",
	  .source = TORCH_XLA("torch_xla/_internal/tpu.py"),
	  .example = "OSError: Failed to parse TPU version from metadata",
	  .near_miss = { "TPU version", "CUDA version" } },
	{ "address-count",
	  "worker_addresses specified. Expected {expected#} worker addresses, got {got#}",
	  .meaning = "The bounds describe {expected} processes, and {got} addresses were given.",
	  .source = ISSUE("Lightning-AI/pytorch-lightning", 20244),
	  .example = "Invalid --2a886c8_slice_builder_worker_addresses specified. Expected «4» "
	             "worker addresses, got «16».",
	  .near_miss = { "worker addresses, got", "ports, got" } },
	{ "type-unset", "KeyError: 'ACCELERATOR_TYPE'", FROM_TORCH,
	  .meaning = "This VM's metadata names its type under another key, as on Compute Engine "
	             "instances.",
	  .fix = "Set TPU_SKIP_MDS_QUERY=1, and describe the host in variables such as "
	         "TPU_ACCELERATOR_TYPE. `tpudoctor check` on that host prints them all.",
	  .source = TORCH_XLA("torch_xla/_internal/tpu.py"),
	  .example = "KeyError: 'ACCELERATOR_TYPE'", .near_miss = { "ACCELERATOR_TYPE", "other" } },
};

static const struct rule topology_env_invalid = {
	.id = "topology-env-invalid",
	.title = "the topology variables are wrong",
	.area = AREA_ENVIRONMENT,
	.severity = SEV_ERROR,
	.about = "Visible chips, bounds, worker IDs or host names are malformed or "
		 "contradict each other. It is an error where that is known to be fatal, "
		 "else a warning.",
	.sign = "TPU_* variables were set by hand",
	.sources = JAX("jax/_src/clusters/cloud_tpu_cluster.py")
		TORCH_XLA("torch_xla/_internal/tpu.py") KUBERNETES_TPU_DRIVER,
	.traits = NEEDS_LOCAL_TPU | NEEDS_VARIABLES,
	.follows = "metadata-unreachable",
	.check[ON_HOST] = check_topology,
	.advice = "Correct the TPU_* variable that the message names. With none of them "
		  "set, libtpu works the topology out itself.",
	.advise = advise_check,
	.messages = MESSAGES(topology_env_invalid_messages),
};

static void advise_no_addresses(const struct model *m, struct finding *f)
{
	advise_unset(m, f, "TPU_PROCESS_ADDRESSES");
}

static void check_addresses_preset(const struct model *m, struct finding *f)
{
	if (!streq(variable(m, "TPU_PROCESS_ADDRESSES"), "local"))
		return;
	raise_finding(f, SEV_INFO,
	              "TPU_PROCESS_ADDRESSES=local is fine for one process, and breaks a launch of "
	              "several.");
	fix_summary(f, "Before torch_xla.launch() or xmp.spawn(), unset it.");
	advise_no_addresses(m, f);
	fix_optional(f, 0, NULL);
}

static const struct message process_addresses_preset_messages[] = {
	{ "one-address",
	  "worker_addresses specified. Expected {expected#} worker addresses, got 1.", AS_ERROR,
	  .meaning = "{expected} processes were launched with the address of one.",
	  .candidates = "process-addresses-preset topology-env-invalid",
	  .source = ISSUE("huggingface/transformers", 28204),
	  .example = "Invalid --2a886c8_slice_builder_worker_addresses specified. Expected «8» "
	             "worker addresses, got 1.",
	  .near_miss = { "got 1.", "got 16." } },
};

static const struct rule process_addresses_preset = {
	.id = "process-addresses-preset",
	.title = "TPU_PROCESS_ADDRESSES allows only one process",
	.area = AREA_ENVIRONMENT,
	.severity = SEV_INFO,
	.about = "Kaggle sets TPU_PROCESS_ADDRESSES=local, and torch_xla does not overwrite "
		 "it when it starts several processes. In a log this is an error.",
	.sign = "TPU_PROCESS_ADDRESSES is 'local', as on Kaggle",
	.sources = GITHUB("Kaggle/docker-python", "tpu/Dockerfile")
		ISSUE("huggingface/transformers", 28204),
	.traits = NEEDS_LOCAL_TPU | NEEDS_VARIABLES,
	.check[ON_HOST] = check_addresses_preset,
	.advice = "Unset TPU_PROCESS_ADDRESSES before launching; in Python, "
		  "os.environ.pop('TPU_PROCESS_ADDRESSES').",
	.advise = advise_no_addresses,
	.messages = MESSAGES(process_addresses_preset_messages),
};

const struct rule *const topology_rules[] = { &topology_env_invalid, &process_addresses_preset,
	                                      NULL };

/* Checks the variables that describe the slice and this worker's place in it. */
#include "finding/advice.h"
#include "finding/frames.h"
#include "knowledge.h"
#include "model/releases.h"

static bool check_placeholder(const struct model *m, struct finding *f, const char *name,
                              enum severity severity)
{
	if (!is_placeholder(variable(m, name)))
		return false;
	raise_finding(f, severity,
	              "%s holds the text that libtpu leaves after a failed metadata look-up.",
	              name);
	advise_unset(m, f, name);
	return true;
}

static void check_hostnames(const struct model *m, struct finding *f)
{
	const char *value = variable(m, "TPU_WORKER_HOSTNAMES");
	struct strings hosts = str_words(contains(value, ":") ? value : "", ","), bare = { 0 };
	const char *with_port = NULL;

	if (check_placeholder(m, f, "TPU_WORKER_HOSTNAMES", SEV_ERROR))
		return;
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
		size_t count = parse_number_list(value).len;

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

	const struct variable *bounds = first_variable(m->facts, PROCESS_BOUNDS_VARIABLES);
	long processes = bounds ? bounds_product(bounds->value) : UNSEEN;
	long count = count_entries(variable(m, "TPU_PROCESS_ADDRESSES"));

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

/* torch_xla wants v or tpu, a digit, up to seven letters, a hyphen and a size. */
static bool torch_xla_parses(const char *type)
{
	const char *rest = or_else(after_prefix(type, "v"), after_prefix(type, "tpu"));
	size_t letters = rest && char_in(*rest, DIGITS) ? strspn(++rest, LOWER UPPER) : SIZE_MAX;

	return letters <= 7 && made_of(after_prefix(rest + letters, "-"), DIGITS);
}

static void check_type(const struct model *m, struct finding *f)
{
	const char *type = variable(m, "TPU_ACCELERATOR_TYPE"),
		   *real = m->facts->tpu_env.accelerator_type;

	if (is_empty(variable(m, "TPU_SKIP_MDS_QUERY")) || is_empty(type) || is_placeholder(type) ||
	    !fetching_frameworks(m) || torch_xla_parses(type))
		return;
	raise_framework_fault(f, FW_TORCH,
	                      "TPU_ACCELERATOR_TYPE is '%s', and `import torch_xla` fails unless "
	                      "it is a type with its size, such as v6e-8.",
	                      type);
	if (torch_xla_parses(real))
		advise_export(m, f, "TPU_ACCELERATOR_TYPE", real);
}

static void check_skipped_query(const struct model *m, struct finding *f)
{
	const char *skip = variable(m, "TPU_SKIP_MDS_QUERY");

	check_placeholder(m, f, "TPU_ACCELERATOR_TYPE", SEV_WARNING);
	if (is_empty(skip) || !is_empty(variable(m, "TPU_ACCELERATOR_TYPE")))
		return;
	raise_framework_fault(
		f, fetching_frameworks(m),
		"TPU_SKIP_MDS_QUERY=%s turns the metadata server off, as any value does, and "
		"TPU_ACCELERATOR_TYPE does not describe the host in its place.",
		skip);
	advise_unset(m, f, "TPU_SKIP_MDS_QUERY");
}

/* Only jax.distributed.initialize() reads these two, and not every program calls it. */
static void check_meeting_place(const struct model *m, struct finding *f)
{
	const char *address = variable(m, "JAX_COORDINATOR_ADDRESS");

	if (!(m->installed & m->relevant & FW_JAX))
		return;
	if (!is_empty(address) && (!contains(address, ":") || has_suffix(address, ":"))) {
		raise_finding(
			f, SEV_WARNING,
			"JAX_COORDINATOR_ADDRESS=%s has no port, so jax.distributed.initialize() "
			"will fail unless it is given an address.",
			address);
		fix_summary(
			f, "Give the coordinator's address a free port, the same on every worker.");
		advise_export(m, f, "JAX_COORDINATOR_ADDRESS",
		              format("%s:8482", str_until(address, ":")));
	}
	if (*m->facts->environment.addresses_fault && !behaves(m, JAX_IGNORES_ADDRESSES_FILE)) {
		raise_finding(f, SEV_WARNING,
		              "TPU_PROCESS_ADDRESSES_PATH names %s, which %s. "
		              "jax.distributed.initialize() then fails, whatever "
		              "TPU_WORKER_HOSTNAMES holds.",
		              variable(m, "TPU_PROCESS_ADDRESSES_PATH"),
		              m->facts->environment.addresses_fault);
		fix_summary(f, "Write the processes' addresses to that file before the program "
		               "starts, with commas between them, or unset the variable.");
	}
}

static bool lists_peers(const struct model *m)
{
	return first_variable(m->facts, "TPU_WORKER_HOSTNAMES") ||
	       (first_variable(m->facts, "TPU_PROCESS_ADDRESSES_PATH") &&
	        !behaves(m, JAX_IGNORES_ADDRESSES_FILE));
}

/* Without the metadata server's answer, JAX takes the worker's number from the variable alone. */
static void check_worker_id(const struct model *m, struct finding *f)
{
	if (!(m->installed & m->relevant & FW_JAX) || !variable(m, "TPU_SKIP_MDS_QUERY") ||
	    count_entries(variable(m, "TPU_WORKER_HOSTNAMES")) < 2 ||
	    first_variable(m->facts, "TPU_WORKER_ID"))
		return;
	raise_finding(f, SEV_WARNING,
	              "TPU_WORKER_HOSTNAMES lists several hosts, and TPU_WORKER_ID does not say "
	              "which this is. jax.distributed.initialize() needs both.");
	fix_summary(f, "Set TPU_WORKER_ID to this host's place in that list, counted from 0.");
}

/*
 * On GKE a webhook or an Indexed Job sets the worker's ID and the host names. We only infer that a
 * job fails without them, so this is a warning.
 */
static void check_pod_identity(const struct model *m, struct finding *f)
{
	long hosts = bounds_product(variable(m, "TPU_HOST_BOUNDS"));

	if (!m->facts->platform.kubernetes || hosts < 2 ||
	    first_variable(m->facts, "TPU_PROCESS_BOUNDS TPU_PROCESS_ADDRESSES") ||
	    (first_variable(m->facts, "TPU_WORKER_ID") && lists_peers(m)))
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

	if (!m->topology.instance || variable(m, "TPU_SKIP_MDS_QUERY") || !fetching_frameworks(m))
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

/* libtpu's source is not public, so only values that have been seen to fail are errors. */
void check_topology(const struct model *m, struct finding *f)
{
	check_hostnames(m, f);
	check_addresses(m, f);
	check_bounds(m, f);
	check_visible(m, f);
	check_identity(m, f);
	check_skipped_query(m, f);
	check_type(m, f);
	check_pod_identity(m, f);
	check_instance(m, f);
	check_worker_id(m, f);
	check_meeting_place(m, f);
	fix_summary(f, "Correct the variables. With none of them set, libtpu works the "
	               "topology out itself.");
}

void check_logged_worker_id(const struct model *m, struct finding *f)
{
	if (!raise_if_ended_at(m, f, "TPU_WORKER_ID", "invalid literal for int()"))
		return;
	add_evidence(f, "That line reads TPU_WORKER_ID, which is unset or holds no number.");
	fix_summary(f,
	            "Set TPU_WORKER_ID to this host's place among the workers, counted from 0. On "
	            "GKE, run the program as an Indexed Job or in a JobSet, which gets it set.");
}

void advise_no_addresses(const struct model *m, struct finding *f)
{
	advise_unset(m, f, "TPU_PROCESS_ADDRESSES");
}

void check_addresses_preset(const struct model *m, struct finding *f)
{
	if (!streq(variable(m, "TPU_PROCESS_ADDRESSES"), "local"))
		return;
	raise_finding(f, SEV_INFO,
	              "TPU_PROCESS_ADDRESSES=local is fine for one process, and breaks a launch of "
	              "several.");
	fix_summary(f, "Unset the variable before calling torch_xla.launch() or xmp.spawn().");
	advise_no_addresses(m, f);
	fix_optional(f, 0, NULL);
}

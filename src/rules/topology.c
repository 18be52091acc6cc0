/*
 * Variables that describe the slice. libtpu's parser is closed, so only what has been seen to
 * fail is an error.
 */
#include "pep/version.h"
#include "rules/advice.h"
#include "rules/catalogue.h"
#include "rules/place.h"
#include "rules/stack.h"

static void judge_hostnames(struct inquiry *q)
{
	const char *value = variable(q, "TPU_WORKER_HOSTNAMES");
	struct strings hosts = str_words(contains(value, ":") ? value : "", ","), bare = { 0 };
	const char *with_port = NULL;

	if (is_placeholder(value)) {
		found(q, SEV_ERROR,
		      "TPU_WORKER_HOSTNAMES holds the text that libtpu leaves after a failed "
		      "metadata look-up.");
		advise_unset(q, "TPU_WORKER_HOSTNAMES");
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
		found(q, SEV_ERROR,
		      "TPU_WORKER_HOSTNAMES has '%s', and libtpu rejects a port there.", with_port);
		advise_export(q, "TPU_WORKER_HOSTNAMES", str_join(bare, ","));
	}
}

static void judge_index(struct inquiry *q, const char *name, long count, const char *counted)
{
	const char *value = variable(q, name);
	long index = parse_number(value, 10);

	if (!is_empty(value) && index == UNSEEN) {
		found(q, SEV_WARNING, "%s is '%s', not a number from 0.", name, value);
		advise_unset(q, name);
	} else if (count > 0 && index >= count) {
		found(q, SEV_WARNING, "%s is %ld, and there %s only %s, counted from 0.", name,
		      index, count == 1 ? "is" : "are", words_count(count, counted));
	}
}

static void judge_identity(struct inquiry *q)
{
	const char *hostnames = variable(q, "TPU_WORKER_HOSTNAMES");
	long slices = parse_number(variable(q, "MEGASCALE_NUM_SLICES"), 10);

	judge_index(q, "TPU_WORKER_ID", count_entries(hostnames), "listed host");
	judge_index(q, "CLOUD_TPU_TASK_ID", 0, "");
	judge_index(q, "MEGASCALE_SLICE_ID", slices, "slice");
	if (slices > 1 && is_empty(variable(q, "MEGASCALE_COORDINATOR_ADDRESS")) &&
	    q->facts->metadata.env.slices < 2)
		found(q, SEV_WARNING,
		      "MEGASCALE_NUM_SLICES is %ld, and MEGASCALE_COORDINATOR_ADDRESS is not set.",
		      slices);
}

static void judge_bounds(struct inquiry *q)
{
	struct strings names = str_words(CHIP_BOUNDS_VARIABLES " " PROCESS_BOUNDS_VARIABLES, " ");
	bool four_is_fine = q->tpu.generation->functions != 1;

	foreach (name, names) {
		const char *value = variable(q, *name);
		size_t count = str_fields(or_else(value, ""), ',').len;

		if (is_empty(value) ||
		    (bounds_product(value) != UNSEEN && (count == 3 || four_is_fine)))
			continue;
		if (importable(q->facts, "torch-xla") && word_in(*name, PROCESS_BOUNDS_VARIABLES))
			blocks(q, FW_TORCH,
			       "%s is '%s', and torch_xla demands three numbers such as 1,1,1.",
			       *name, value);
		else
			found(q, SEV_WARNING, "%s is '%s', not three numbers such as 2,2,1.", *name,
			      value);
		advise_unset(q, *name);
	}
}

static void judge_addresses(struct inquiry *q)
{
	const char *addresses = variable(q, "TPU_PROCESS_ADDRESSES");
	const struct variable *bounds = first_variable(q->facts, PROCESS_BOUNDS_VARIABLES);
	long processes = bounds ? bounds_product(bounds->value) : UNSEEN;
	long count = count_entries(addresses);

	if (count == UNSEEN || processes == UNSEEN || count == processes)
		return;
	found(q, SEV_ERROR, "%s=%s means %s, and TPU_PROCESS_ADDRESSES lists %ld.", bounds->name,
	      bounds->value, words_count(processes, "process"), count);
	advise_unset(q, "TPU_PROCESS_ADDRESSES");
}

static void judge_visible(struct inquiry *q)
{
	const struct variable *visible = first_variable(q->facts, VISIBLE_CHIPS_VARIABLES);
	const struct variable *bounds = first_variable(q->facts, "TPU_CHIPS_PER_PROCESS_BOUNDS");
	struct numbers chips = visible_chips(q), distinct = { 0 };
	const char *fault = NULL;

	if (!visible)
		return;
	foreach (chip, chips) {
		numbers_add_once(&distinct, *chip);
		/* Whether libtpu counts chips or functions on two-function chips is not known. */
		if (*chip >= (long)q->tpu.functions.len)
			fault = format("names chip %ld, and this host has only %s, counted from 0",
			               *chip, words_count(q->tpu.chips, "chip"));
	}
	if (!chips.len)
		fault = "is not a list of chip numbers such as 0,1";
	else if (distinct.len < chips.len)
		fault = "names a chip twice";
	if (fault) {
		found(q, SEV_WARNING, "%s=%s %s.", visible->name, visible->value, fault);
		advise_unset(q, visible->name);
		if (bounds)
			advise_unset(q, bounds->name);
		if (bounds && variable(q, "TPU_PROCESS_BOUNDS"))
			advise_unset(q, "TPU_PROCESS_BOUNDS");
	} else if (bounds && bounds_product(bounds->value) != UNSEEN &&
	           bounds_product(bounds->value) != (long)chips.len) {
		found(q, SEV_WARNING, "%s=%s selects %s, and %s=%s describes %ld.", visible->name,
		      visible->value, words_count((long)chips.len, "chip"), bounds->name,
		      bounds->value, bounds_product(bounds->value));
	}
}

static void judge_skipped_query(struct inquiry *q)
{
	const char *skip = variable(q, "TPU_SKIP_MDS_QUERY"),
		   *type = variable(q, "TPU_ACCELERATOR_TYPE");

	if (is_placeholder(type)) {
		found(q, SEV_WARNING,
		      "TPU_ACCELERATOR_TYPE holds the text that libtpu leaves after a failed "
		      "metadata look-up.");
		advise_unset(q, "TPU_ACCELERATOR_TYPE");
	}
	if (is_empty(skip) || !is_empty(type))
		return;

	const char *fact =
		format("TPU_SKIP_MDS_QUERY=%s turns the metadata server off, as any value does, "
	               "and TPU_ACCELERATOR_TYPE does not describe the host in its place.",
	               skip);

	if (q->installed & FW_TORCH && release_meets(version_of(q, "torch-xla"), ">=2.2"))
		blocks(q, FW_TORCH, "%s", fact);
	else
		found(q, SEV_WARNING, "%s", fact);
	advise_unset(q, "TPU_SKIP_MDS_QUERY");
}

static void judge_topology(struct inquiry *q)
{
	judge_hostnames(q);
	judge_addresses(q);
	judge_bounds(q);
	judge_visible(q);
	judge_identity(q);
	judge_skipped_query(q);
	if (has_fired(q))
		fix_summary(q, "Correct the variables. With none of them set, libtpu works the "
		               "topology out itself.");
}

static void advise_no_addresses(struct inquiry *q)
{
	advise_unset(q, "TPU_PROCESS_ADDRESSES");
}

static void judge_addresses_preset(struct inquiry *q)
{
	if (!streq(variable(q, "TPU_PROCESS_ADDRESSES"), "local"))
		return;
	found(q, SEV_INFO,
	      "TPU_PROCESS_ADDRESSES=local is fine for one process, and breaks a launch of "
	      "several.");
	fix_summary(q, "Before torch_xla.launch() or xmp.spawn(), unset it.");
	advise_no_addresses(q);
	fix_optional(q, 0, NULL);
}

static const struct rule rules[] = {
	{
		.id = "topology-env-invalid",
		.title = "the topology variables are wrong",
		.severity = SEV_ERROR,
		.about = "Visible chips, bounds, worker IDs or host names are malformed or "
			 "contradict each other. It is an error where that is known to be fatal, "
			 "else a warning.",
		.traits = LOCAL_TPU | VARIABLES,
		.follows = "metadata-unreachable",
		.judge = judge_topology,
		.advice = "Correct the TPU_* variable that the message names. With none of them "
			  "set, libtpu works the topology out itself.",
		.advise = advise_check,
	},
	{
		.id = "process-addresses-preset",
		.title = "TPU_PROCESS_ADDRESSES allows only one process",
		.severity = SEV_INFO,
		.about =
			"Kaggle sets TPU_PROCESS_ADDRESSES=local, and torch_xla does not overwrite "
			"it when it starts several processes. In a log this is an error.",
		.traits = LOCAL_TPU | VARIABLES,
		.judge = judge_addresses_preset,
		.advice = "Unset TPU_PROCESS_ADDRESSES before launching; in Python, "
			  "os.environ.pop('TPU_PROCESS_ADDRESSES').",
		.advise = advise_no_addresses,
	},
};

RULE_GROUP(topology_rules, AREA_ENVIRONMENT, rules);

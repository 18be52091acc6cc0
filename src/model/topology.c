/* Works out the size of the host's slice, and the host's place in it. */
#include "model/topology.h"

#include "model/chips.h"

/* This limit is far above any real slice, and keeps damaged input from causing an overflow. */
#define COUNT_MAX 1000000L

struct numbers parse_number_list(const char *text)
{
	struct strings fields = str_fields(or_else(text, ""), ',');
	struct numbers numbers = { 0 };

	foreach (field, fields) {
		long number = parse_number(*field, 10);

		if (number == UNSEEN || number > COUNT_MAX)
			return (struct numbers){ 0 };
		numbers_add(&numbers, number);
	}
	return numbers;
}

long bounds_product(const char *bounds)
{
	struct numbers sizes = parse_number_list(bounds);
	long product = 1;

	if (sizes.len < 3 || sizes.len > 4)
		return UNSEEN;
	foreach (size, sizes) {
		product *= *size;
		if (product < 1 || product > COUNT_MAX)
			return UNSEEN;
	}
	return product;
}

const struct variable *first_variable(const struct facts *facts, const char *names)
{
	struct strings wanted = str_words(names, " ");

	foreach (name, wanted) {
		const struct variable *variable = facts_find_variable(facts, *name);

		if (variable && *variable->value)
			return variable;
	}
	return NULL;
}

bool is_placeholder(const char *value)
{
	return has_prefix(value, "WARNING: could not determine TPU");
}

long count_entries(const char *value)
{
	long count = (long)str_words(value, ",").len;

	return !count || is_placeholder(value) || has_suffix(value, "...") ? UNSEEN : count;
}

static const char *value_of(struct strings lines, const char *key)
{
	foreach (line, lines) {
		const char *start = str_trim(*line);
		const char *rest =
			after_prefix(or_else(after_prefix(start, "export "), start), key);

		if (rest && char_in(*(rest += strspn(rest, BLANKS)), ":="))
			return str_unquote(rest + 1);
	}
	return "";
}

void tpu_env_parse(const char *text, struct tpu_env *env)
{
	struct strings lines = str_words(text, "\r\n");

	*env = (struct tpu_env){
		.accelerator_type = value_of(lines, "ACCELERATOR_TYPE"),
		.topology = value_of(lines, "TOPOLOGY"),
		.chips_per_host_bounds = value_of(lines, "CHIPS_PER_HOST_BOUNDS"),
		.host_bounds = value_of(lines, "HOST_BOUNDS"),
		.worker = parse_number(value_of(lines, "WORKER_ID"), 10),
		.slice = parse_number(value_of(lines, "MEGASCALE_SLICE_ID"), 10),
		.slices = parse_number(value_of(lines, "MEGASCALE_NUM_SLICES"), 10),
		.name = value_of(lines, "NODE_ID"),
		.zone = value_of(lines, "ZONE"),
		.project = value_of(lines, "CONSUMER_PROJECT_ID"),
		.project_number = value_of(lines, "CONSUMER_PROJECT_NUMBER"),
	};
	/* Compute Engine's TPU machine types have these two keys with a prefix, and no name. */
	env->instance = !*env->accelerator_type && *value_of(lines, "TPU_ACCELERATOR_TYPE");
	if (env->instance) {
		env->accelerator_type = value_of(lines, "TPU_ACCELERATOR_TYPE");
		env->worker = parse_number(value_of(lines, "TPU_WORKER_ID"), 10);
		env->name = "";
	}
}

static long first_known(long number, long fallback)
{
	if (number != UNSEEN && number <= COUNT_MAX)
		return number;
	return fallback <= COUNT_MAX ? fallback : UNSEEN;
}

static long number_variable(const struct facts *facts, const char *name)
{
	return parse_number(facts_variable(facts, name), 10);
}

static long chips_in_type(const char *type)
{
	const struct generation *generation = generation_of_type(type);
	long units = parse_number(strchr(type, '-') ? strchr(type, '-') + 1 : NULL, 10);

	if (!generation || units < 1 || units > COUNT_MAX)
		return UNSEEN;
	return units > generation->type_units ? units / generation->type_units : 1;
}

/* A host has four chips, except in smaller slices and in some slices of eight. */
static long chips_per_host(long total, long by_bounds)
{
	if (total == UNSEEN || (total == 8 && by_bounds == 8))
		return by_bounds;
	return total < 4 ? total : 4;
}

static long count_workers(const struct facts *facts, const struct tpu_env *env, long total_chips)
{
	long listed = count_entries(facts_variable(facts, "TPU_WORKER_HOSTNAMES"));
	long workers = first_known(bounds_product(env->host_bounds), listed);

	workers = first_known(workers, bounds_product(facts_variable(facts, "TPU_HOST_BOUNDS")));
	return first_known(workers, total_chips > 8 ? total_chips / 4 : UNSEEN);
}

struct topology topology_find(const struct facts *facts)
{
	bool from_server = *facts->metadata.env.accelerator_type;
	const struct tpu_env *env = from_server ? &facts->metadata.env : &facts->tpu_env;
	struct topology topology = {
		.type = env->accelerator_type,
		.type_source = from_server ? "the metadata server" : "the host's tpu-env file",
		.shape = or_else(facts_variable(facts, "TPU_TOPOLOGY"), env->topology),
		.worker = first_known(number_variable(facts, "TPU_WORKER_ID"), env->worker),
		.slice = first_known(number_variable(facts, "MEGASCALE_SLICE_ID"), env->slice),
		.slices = first_known(number_variable(facts, "MEGASCALE_NUM_SLICES"), env->slices),
		.name = env->name,
		.zone = env->zone,
		.project = env->project,
		.instance = env->instance && !facts->platform.kubernetes,
		.hosts = env->hosts,
	};

	if (!*topology.type && !is_placeholder(facts_variable(facts, "TPU_ACCELERATOR_TYPE"))) {
		topology.type = or_else(facts_variable(facts, "TPU_ACCELERATOR_TYPE"), "");
		topology.type_source = "TPU_ACCELERATOR_TYPE";
	}

	long total = chips_in_type(topology.type);
	const char *bounds = env->chips_per_host_bounds;

	/* A notebook service's bounds cannot be trusted, but a Pod's can. */
	if (!*bounds && facts->platform.kubernetes && total != UNSEEN)
		bounds = facts_variable(facts, "TPU_CHIPS_PER_HOST_BOUNDS");
	topology.chips_here = chips_per_host(total, bounds_product(bounds));
	topology.workers = count_workers(facts, env, total);
	topology.slice = first_known(topology.slice, 0);
	topology.slices = topology.slices > 1 ? topology.slices : 1;
	return topology;
}

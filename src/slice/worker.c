/* Judges one worker, and keeps only what comparing needs. A pod has thousands. */
#include <string.h>

#include "base/secrets.h"
#include "render/render.h"
#include "rules/holding.h"
#include "rules/stack.h"
#include "saved/saved.h"
#include "slice/slice.h"

enum { INTERNED_MAX = 256, GROUPS_PER_RULE_MAX = 8 };

static const char *intern(struct slice *slice, const char *text)
{
	foreach (known, slice->interned)
		if (streq(*known, text))
			return *known;
	text = text ? str_copy(text) : NULL;
	if (text && slice->interned.len < INTERNED_MAX)
		strings_add(&slice->interned, text);
	return text;
}

static const char *version_trait(const struct inquiry *q, const struct package *package)
{
	if (!facts_seen(q->facts, SEC_PYTHON))
		return NULL;
	return package ? or_else(package->version, "of unknown version") : "not installed";
}

/* The order of flags does not matter, and each worker rightly dumps to a place of its own. */
static const char *flags_trait(const struct inquiry *q, const char *name)
{
	struct strings flags = str_words(variable(q, name), BLANKS), kept = { 0 };

	foreach (flag, flags)
		if (!contains(str_until(*flag, "="), "dump_to") &&
		    !contains(str_until(*flag, "="), "_dir"))
			strings_add_once(&kept, *flag);
	strings_sort(&kept);
	return q->facts->subject.variables_seen ? or_else(str_join(kept, " "), "not set") : NULL;
}

static void read_traits(const struct inquiry *q, const char **traits)
{
	const struct variable *bounds = first_variable(q->facts, PROCESS_BOUNDS_VARIABLES);
	const struct tpu_env *env =
		*q->facts->metadata.env.host_bounds ? &q->facts->metadata.env : &q->facts->tpu_env;

	traits[TRAIT_JAX] = version_trait(q, facts_package(q->facts, "jax"));
	traits[TRAIT_JAXLIB] = version_trait(q, facts_package(q->facts, "jaxlib"));
	traits[TRAIT_LIBTPU] = version_trait(q, libtpu_package(q));
	traits[TRAIT_TORCH] =
		version_trait(q, q->installed & FW_TORCH ? facts_package(q->facts, "torch") : NULL);
	traits[TRAIT_TORCH_XLA] = version_trait(q, framework_package(q, FW_TORCH));
	traits[TRAIT_TENSORFLOW] = version_trait(
		q, q->installed & FW_TENSORFLOW ? tensorflow_package(q->facts) : NULL);
	traits[TRAIT_CHIPS] = facts_seen(q->facts, SEC_PCI) ? format("%ld", q->tpu.chips) : NULL;
	traits[TRAIT_TYPE] = or_else(q->topology.type, NULL);
	traits[TRAIT_TOPOLOGY] = or_else(q->topology.shape, NULL);
	traits[TRAIT_WORKERS] = or_else(bounds ? bounds->value : env->host_bounds, NULL);
	traits[TRAIT_SLICES] =
		q->facts->subject.variables_seen ? format("%ld", q->topology.slices) : NULL;
	traits[TRAIT_KERNEL] = or_else(q->facts->platform.kernel, NULL);
	traits[TRAIT_LIBTPU_ARGS] = flags_trait(q, "LIBTPU_INIT_ARGS");
	traits[TRAIT_XLA_FLAGS] = flags_trait(q, "XLA_FLAGS");
}

/* The program and its script. Later arguments, such as a rank, rightly differ. */
static const char *job_name(const struct inquiry *q, const struct holder *holder)
{
	struct strings words = str_words(holder_command(q, holder), " ");

	for (size_t i = 1; i < words.len; i++)
		if (words.items[i][0] != '-')
			return format("%s %s", path_base(words.items[0]),
			              path_base(words.items[i]));
	return holder->process->name;
}

static void read_job(const struct inquiry *q, struct worker *worker)
{
	struct holding holding = holding_find(q);

	worker->job = holding.hidden_nodes.len || holding.lock_hidden ? "" : NULL;
	foreach (holder, holding.holders) {
		const struct process *process = holder->process;

		if (holder->role == HOLDER_RUNTIME ||
		    (!is_empty(worker->job) && !char_in(*process->state, "TtD")))
			continue;
		worker->job = or_else(worker->job, job_name(q, holder));
		worker->job_state = *process->state;
		worker->job_pid = process->pid;
		worker->job_orphaned = holder_looks_orphaned(q, holder);
		worker->job_needs_root = process->uid != q->facts->subject.uid;
	}
}

static const char *fix_key(const struct finding *finding, const struct worker *worker)
{
	struct strings parts = STRINGS(format("%d", finding->severity),
	                               or_else(finding->caused_by, ""), worker->tpu_name);

	foreach (step, finding->fix.steps)
		strings_add(&parts, step_command(step));
	/* Whether a holder is the slice's job is known only at the end. */
	strings_add(&parts, word_in(finding->rule->id, "tpu-busy holder-hidden")
	                            ? or_else(worker->job, "")
	                            : "");
	return str_join(parts, "\n");
}

/* Returns whether the finding itself had to be kept. */
static bool join_group(struct slice *slice, const struct finding *finding, const char *key)
{
	struct group *group = NULL, *last = NULL;
	size_t count = 0;

	foreach (known, slice->groups) {
		if (known->finding.rule != finding->rule)
			continue;
		count++;
		last = known;
		group = streq(known->key, key) ? known : group;
	}

	/* A holder's own details matter most where it is the odd one out. */
	bool odd = last && !streq(strrchr(key, '\n'), strrchr(last->key, '\n')) &&
	           count < 4 * (size_t)GROUPS_PER_RULE_MAX;
	bool fresh = !group && (count < GROUPS_PER_RULE_MAX || odd);

	if (fresh) {
		group = list_add(&slice->groups);
		*group = (struct group){ .finding = *finding, .key = key };
	} else if (!group) {
		group = last;
		group->mixed = true;
	}
	numbers_add(&group->members, (long)slice->workers.len - 1);
	return fresh;
}

/* `scratch` holds the result, and is either kept or cleared. */
static void keep(struct slice *slice, struct worker worker, const struct result *result,
                 struct pool *scratch)
{
	bool needed = false;

	foreach_array (trait, worker.traits)
		*trait = intern(slice, *trait);
	worker.host = str_copy(worker.host);
	worker.tpu_name = intern(slice, worker.tpu_name);
	worker.zone = intern(slice, worker.zone);
	worker.job = intern(slice, worker.job);
	slice->generation = or_else(slice->generation, result->generation);
	*list_add(&slice->workers) = worker;
	foreach (finding, result->findings) {
		if ((finding->severity == SEV_INFO && !streq(finding->rule->id, "tpu-busy")) ||
		    (worker.from_log && finding->caused_by))
			continue;

		struct pool *outer = pool_use(scratch);
		const char *key = fix_key(finding, &worker);

		pool_use(outer);
		needed |= join_group(slice, finding, key);
	}
	if (needed)
		pool_adopt(scratch);
	else
		pool_clear(scratch);
}

static long bounded(long number)
{
	return number < WORKERS_MAX ? number : UNSEEN;
}

static struct worker summarise(const struct source *source, const struct result *result,
                               const cJSON *host)
{
	struct inquiry q = inquiry_new(result->facts, result->criteria);
	struct worker worker = {
		.source = source,
		.local = bounded(json_number(json_get(host, "worker"))),
		.slice = bounded(json_number(json_get(host, "slice"))),
		.workers = bounded(json_number(json_get(host, "workers"))),
		.slices = bounded(json_number(json_get(host, "slices"))),
		.host = result->facts->platform.hostname,
		.tpu_name = result->facts->platform.kubernetes ? "" : q.topology.name,
		.zone = q.topology.zone,
		.time = result->facts->platform.time,
		.own_environment = streq(result->facts->subject.source, "pid"),
	};

	for (enum section section = 0; section < SEC_COUNT; section++)
		worker.incomplete |= facts_failed(result->facts, section);
	read_traits(&q, worker.traits);
	read_job(&q, &worker);
	return worker;
}

const char *slice_add_result(struct slice *slice, struct source *source, const char *text)
{
	struct pool scratch = { 0 }, *outer = pool_use(&scratch);
	const char *end;
	const cJSON *json = json_parse(text, &end);
	struct saved saved;
	const char *fault = json_get(json, "schema") ? saved_from_json(json, &saved) : "";

	if (fault || slice->workers.len >= WORKERS_MAX) {
		pool_use(outer);
		if (!is_empty(fault))
			slice_add_damage(slice, source, text, format("its result is %s", fault));
		pool_clear(&scratch);
		return json ? end : NULL;
	}
	/* Whether the job that --pid named is in the way depends on the other workers. */
	saved.facts->subject.lineage.len = 0;
	saved.facts->subject.pid = UNSEEN;
	saved.criteria.pid = "";

	const struct result *result = slice->judge(slice->context, saved.facts, saved.criteria);
	struct worker worker = summarise(source, result, json_get(json, "host"));

	pool_use(outer);
	source->has_result = true;
	keep(slice, worker, result, &scratch);
	return end;
}

static struct worker unidentified(const struct source *source)
{
	return (struct worker){ .source = source,
		                .local = UNSEEN,
		                .slice = UNSEEN,
		                .workers = UNSEEN,
		                .slices = UNSEEN,
		                .time = UNSEEN,
		                .host = "",
		                .tpu_name = "",
		                .zone = "" };
}

void slice_add_log(struct slice *slice, struct source *source)
{
	struct pool scratch = { 0 }, *outer = pool_use(&scratch);
	struct worker worker = unidentified(source);

	source->facts->outcomes[SEC_LOG].status = PROBE_OK;

	const struct result *result =
		slice->judge(slice->context, source->facts, criteria_default());

	worker.from_log = true;
	worker.has_error = result->diagnosis != NULL;
	worker.lost_peer = result->diagnosis && word_in(result->diagnosis->rule->id,
	                                                "peer-unreachable slice-needs-all-workers");
	pool_use(outer);
	keep(slice, worker, result, &scratch);
}

/* The identity stands near the start of a result, so it usually survives. */
static long number_behind(const char *text, const char *key)
{
	const char *at = strstr(text, key);

	if (!at)
		return UNSEEN;
	at += strlen(key) + strspn(at + strlen(key), " ");
	return at[strspn(at, DIGITS)] ? bounded(parse_number(str_slice(at, strspn(at, DIGITS)), 10))
	                              : UNSEEN;
}

void slice_add_damage(struct slice *slice, struct source *source, const char *text,
                      const char *damage)
{
	struct worker worker = unidentified(source);
	const char *head = str_slice(text, strnlen(text, 512));

	worker.local = number_behind(head, "\"worker\":");
	worker.slice = number_behind(head, "\"slice\":");
	worker.damage = slice->redact ? str_until(damage, ":") : secrets_mask(damage);
	source->has_result |= *text != '\0';
	if (slice->workers.len < WORKERS_MAX)
		*list_add(&slice->workers) = worker;
}

/* Judges one worker and keeps only what is needed to compare it, as there may be thousands. */
#include <math.h>
#include <signal.h>
#include <string.h>

#include "model/peers.h"
#include "model/stack.h"
#include "render/redact.h"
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

static struct strings intern_all(struct slice *slice, struct strings texts)
{
	struct strings kept = { 0 };

	foreach (text, texts)
		strings_add(&kept, intern(slice, *text));
	return kept;
}

static const char *version_setting(const struct model *m, const struct package *package)
{
	if (!facts_seen(m->facts, SEC_PYTHON))
		return NULL;
	return package ? or_else(package->version, "of unknown version") : "not installed";
}

/* Sorts the flags and drops those that name a directory, which may differ between workers. */
static const char *flags_setting(const struct model *m, const char *name)
{
	struct strings flags = str_words(variable(m, name), BLANKS), kept = { 0 };

	foreach (flag, flags)
		if (!contains(str_until(*flag, "="), "dump_to") &&
		    !contains(str_until(*flag, "="), "_dir"))
			strings_add_once(&kept, *flag);
	strings_sort(&kept);
	return m->facts->subject.variables_seen ? or_else(str_join(kept, " "), "not set") : NULL;
}

static void read_settings(const struct model *m, const char **settings)
{
	const struct variable *bounds = first_variable(m->facts, PROCESS_BOUNDS_VARIABLES);
	const struct tpu_env *env =
		*m->facts->metadata.env.host_bounds ? &m->facts->metadata.env : &m->facts->tpu_env;

	settings[SETTING_JAX] = version_setting(m, facts_package(m->facts, "jax"));
	settings[SETTING_JAXLIB] = version_setting(m, facts_package(m->facts, "jaxlib"));
	settings[SETTING_LIBTPU] = version_setting(m, libtpu_package(m));
	settings[SETTING_TORCH] = version_setting(
		m, m->installed & FW_ON_TORCH ? facts_package(m->facts, "torch") : NULL);
	settings[SETTING_TORCH_XLA] = version_setting(
		m, framework_package(m, m->installed & FW_TORCH_TPU ? FW_TORCH_TPU : FW_TORCH));
	settings[SETTING_TENSORFLOW] = version_setting(
		m, m->installed & FW_TENSORFLOW ? tensorflow_package(m->facts) : NULL);
	settings[SETTING_CHIPS] =
		facts_seen(m->facts, SEC_PCI) ? format("%ld", m->tpu.chips) : NULL;
	settings[SETTING_TYPE] = or_else(m->topology.type, NULL);
	settings[SETTING_TOPOLOGY] = or_else(m->topology.shape, NULL);
	settings[SETTING_WORKERS] = or_else(bounds ? bounds->value : env->host_bounds, NULL);
	settings[SETTING_SLICES] =
		m->facts->subject.variables_seen ? format("%ld", m->topology.slices) : NULL;
	settings[SETTING_KERNEL] = or_else(m->facts->platform.kernel, NULL);
	settings[SETTING_LIBTPU_ARGS] = flags_setting(m, "LIBTPU_INIT_ARGS");
	settings[SETTING_XLA_FLAGS] = flags_setting(m, "XLA_FLAGS");
}

/* Names a job by its program and script. Later arguments, such as a rank, differ by worker. */
static const char *job_name(const struct holder *holder)
{
	struct strings words = str_words(holder->command, " ");

	for (size_t i = 1; i < words.len; i++)
		if (words.items[i][0] != '-')
			return format("%s %s", path_base(words.items[0]),
			              path_base(words.items[i]));
	return holder->process->name;
}

static void read_job(const struct model *m, struct worker *worker)
{
	worker->job = m->holding.hidden_nodes.len || m->holding.lock_hidden ? "" : NULL;
	foreach (holder, m->holding.holders) {
		const struct process *process = holder->process;

		if (holder->role == HOLDER_RUNTIME ||
		    (!is_empty(worker->job) && !char_in(*process->state, STOPPED_STATES "D")))
			continue;
		worker->job = or_else(worker->job, job_name(holder));
		worker->job_state = *process->state;
		worker->job_pid = process->pid;
		worker->job_orphaned = holder->looks_orphaned;
		worker->job_needs_root = process->uid != m->facts->subject.uid;
	}
}

static const char *fix_key(const struct finding *finding, const struct worker *worker)
{
	struct strings parts =
		STRINGS(format("%d", finding->severity),
	                finding->caused_by ? finding->caused_by->id : "", worker->tpu_name);

	foreach (citation, finding->citations)
		strings_add(&parts, citation->message->id);
	foreach (step, finding->fix.steps)
		strings_add(&parts, step_command(step));
	return str_join(parts, "\n");
}

/* Returns whether `own` had to be kept as a group of its own. */
static bool join_group(struct workers_facts *workers, struct worker_group own)
{
	struct worker_group *group = NULL, *last = NULL;
	size_t count = 0;

	foreach (known, workers->groups) {
		if (known->finding->rule != own.finding->rule)
			continue;
		count++;
		last = known;
		group = streq(known->fix_key, own.fix_key) && streq(known->job, own.job) ? known
		                                                                         : group;
	}

	/* Allow more groups for a holder whose job differs, since its details matter most. */
	bool odd = last && !streq(own.job, last->job) && count < 4 * (size_t)GROUPS_PER_RULE_MAX;
	bool fresh = !group && (count < GROUPS_PER_RULE_MAX || odd);

	if (fresh) {
		group = list_add(&workers->groups);
		*group = own;
	} else if (!group) {
		group = last;
		group->mixed = true;
	}
	numbers_add(&group->members, (long)workers->all.len - 1);
	return fresh;
}

/* `scratch` holds the result, and is either kept or cleared. */
static void keep(struct slice *slice, struct worker worker, const struct result *result,
                 struct pool *scratch)
{
	bool needed = false;

	foreach_array (setting, worker.settings)
		*setting = intern(slice, *setting);
	worker.host = str_copy(worker.host);
	worker.ending = intern(slice, worker.ending);
	worker.exception = intern(slice, worker.exception);
	list_detach(&worker.blames);
	worker.tpu_name = intern(slice, worker.tpu_name);
	worker.zone = intern(slice, worker.zone);
	worker.slice_name = intern(slice, worker.slice_name);
	worker.job = intern(slice, worker.job);
	worker.activity = intern(slice, worker.activity);
	worker.barrier = intern(slice, worker.barrier);
	worker.whereabouts.function = intern(slice, worker.whereabouts.function);
	worker.whereabouts.callers = intern_all(slice, worker.whereabouts.callers);
	worker.whereabouts.places = intern_all(slice, worker.whereabouts.places);
	slice->workers.generation = or_else(slice->workers.generation, result->model->generation);
	*list_add(&slice->workers.all) = worker;
	foreach (finding, result->findings) {
		/* Whether a holder is the slice's job is known only at the end. */
		bool of_job = finding->rule->traits & BLAMES_A_JOB;

		if ((finding->severity == SEV_INFO && !of_job) ||
		    (worker.answer == ANSWER_LOG && finding->caused_by))
			continue;

		struct pool *outer = pool_use(scratch);
		struct worker_group own = { finding, fix_key(finding, &worker),
			                    .job = of_job ? or_else(worker.job, "") : "" };

		pool_use(outer);
		needed |= join_group(&slice->workers, own);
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

static const struct result *judge(const struct slice *slice, struct facts *facts,
                                  const struct criteria *saved)
{
	struct criteria *criteria = criteria_copy(saved);

	slice->override(slice->context, criteria);
	if (slice->redact && !criteria->redacted)
		facts_redact(facts, criteria);
	return diagnose(facts, criteria);
}

/* A slice that has no name is named after its first host. */
static const char *slice_name(const struct facts *facts)
{
	struct topology topology = topology_find(facts);
	const char *peers = or_else(facts_variable(facts, "TPU_WORKER_HOSTNAMES"), "");

	if (!facts->platform.kubernetes && !topology.instance)
		return or_else(topology.name, NULL);
	if (topology.workers == 1)
		return facts->platform.hostname;
	if (topology.hosts.len)
		return topology.hosts.items[0];
	return or_else(topology.name, contains(peers, ",") ? str_until(peers, ",") : NULL);
}

static struct worker summarise(const struct sender *sender, const struct model *m,
                               const cJSON *host)
{
	struct worker worker = {
		.origin = sender->origin,
		.local = bounded(json_number(json_get(host, "worker"))),
		.slice = bounded(json_number(json_get(host, "slice"))),
		.workers = bounded(json_number(json_get(host, "workers"))),
		.slices = bounded(json_number(json_get(host, "slices"))),
		.time = m->facts->platform.time,
		.own_environment = m->facts->subject.source == SUBJECT_PID,
		.incomplete = facts_incomplete(m->facts),
		.whereabouts.duty = NAN,
	};

	worker.instance = m->topology.instance;
	read_settings(m, worker.settings);
	read_job(m, &worker);
	if (m->has_job || m->criteria->watching)
		worker.activity =
			m->has_job ? job_activity(m->facts, &m->job) : "without a running job";
	if (m->has_job)
		worker.whereabouts = job_whereabouts(m->facts, &m->job);
	worker.progresses = m->job.progress == PROGRESS_SEEN;
	if (m->has_job && !worker.job)
		worker.job = "";
	return worker;
}

const char *slice_add_result(struct slice *slice, struct sender *sender, const char *text)
{
	struct pool scratch = { 0 }, *outer = pool_use(&scratch);
	const char *end;
	const cJSON *json = json_parse(text, &end);
	struct saved saved;
	const char *fault = json_get(json, "schema") ? saved_from_json(json, &saved) : "";

	if (fault || slice->workers.all.len >= WORKERS_MAX) {
		pool_use(outer);
		if (!is_empty(fault))
			slice_add_damage(slice, sender, text, format("its result is %s", fault));
		pool_clear(&scratch);
		return json ? end : NULL;
	}
	/* Forget --pid, because only the other workers can show whether that job is in the way. */
	saved.facts->subject.lineage.len = 0;
	saved.facts->subject.pid = UNSEEN;
	saved.criteria.pid = "";

	/* Read the names before judge() redacts them, or all would get the same stand-ins. */
	const char *name = slice_name(saved.facts), *host = saved.facts->platform.hostname;
	struct topology place = topology_find(saved.facts);
	const struct result *result = judge(slice, saved.facts, &saved.criteria);
	struct worker worker = summarise(sender, result->model, json_get(json, "host"));

	worker.has_error = result->diagnosis != NULL;
	worker.slice_name = name;
	worker.host = host;
	worker.tpu_name = saved.facts->platform.kubernetes ? "" : place.name;
	worker.zone = place.zone;
	pool_use(outer);
	sender->has_result = true;
	keep(slice, worker, result, &scratch);
	return end;
}

static struct worker unidentified(const struct sender *sender, enum answer answer)
{
	return (struct worker){ .origin = sender->origin,
		                .answer = answer,
		                .local = UNSEEN,
		                .slice = UNSEEN,
		                .workers = UNSEEN,
		                .slices = UNSEEN,
		                .time = UNSEEN,
		                .host = "",
		                .tpu_name = "",
		                .zone = "",
		                .whereabouts.duty = NAN };
}

static void read_ending(const struct result *result, struct worker *worker)
{
	const struct ending *ending = result->model->ending;
	struct peer_news news = peer_news(&result->model->facts->log);

	worker->barrier = news.barrier;
	worker->was_signalled = news.was_signalled;
	if (worker->lost_peer) {
		worker->blames = news.dead;
		worker->missed = news.missed;
	}
	/* Every worker raises when the barriers' names differ, so that is no failure of its own. */
	if (!ending || worker->lost_peer || ending->signal == SIGTERM || worker->barrier)
		return;
	worker->ending = ending_in_words(ending, false);
	worker->exception = ending->text;
	worker->cause = result->diagnosis ? result->diagnosis->rule : NULL;
}

/* A collective of Gloo's that breaks off has no rule, since its launcher's report says more. */
static bool has_lost_peer(const struct result *result)
{
	const struct ending *ending = result->model->ending;

	if (result->diagnosis)
		return result->diagnosis->rule->traits & BLAMES_A_PEER;
	return ending && ending->echo && strcasestr(ending->text, "gloo");
}

void slice_add_log(struct slice *slice, struct sender *sender)
{
	struct pool scratch = { 0 }, *outer = pool_use(&scratch);
	struct worker worker = unidentified(sender, ANSWER_LOG);
	struct criteria criteria = criteria_default();
	struct facts *facts = facts_new();

	facts->log = *sender->log;
	facts->log.training.step = sender->reach.step;
	facts->outcomes[SEC_LOG].status = PROBE_OK;
	worker.failure = &sender->log->ending;
	worker.reach = sender->reach;
	/* Often only the first worker says that it has finished. If only another does, it may have
	 * left the rest waiting. */
	worker.merely_stops = !sender->log->has_finish &&
	                      (!log_proves_finish(&slice->whole_log) ||
	                       (!slice->first_has_finished && sender->reach.step != UNSEEN));

	const struct result *result = judge(slice, facts, &criteria);

	worker.has_error = result->diagnosis != NULL;
	worker.lost_peer = has_lost_peer(result);
	read_ending(result, &worker);
	pool_use(outer);
	keep(slice, worker, result, &scratch);
}

/* Reads a number from a damaged result. The worker's ID comes early, so it usually survives. */
static long number_behind(const char *text, const char *key)
{
	const char *at = strstr(text, key);

	if (!at)
		return UNSEEN;
	at += strlen(key) + strspn(at + strlen(key), " ");
	return at[strspn(at, DIGITS)] ? bounded(parse_number(str_slice(at, strspn(at, DIGITS)), 10))
	                              : UNSEEN;
}

void slice_add_damage(struct slice *slice, struct sender *sender, const char *text,
                      const char *damage)
{
	struct worker worker = unidentified(sender, ANSWER_UNUSABLE);
	const char *head = str_slice(text, strnlen(text, 512));

	worker.local = number_behind(head, "\"worker\":");
	worker.slice = number_behind(head, "\"slice\":");
	worker.damage = damage;
	sender->has_result = true;
	if (slice->workers.all.len < WORKERS_MAX)
		*list_add(&slice->workers.all) = worker;
}

void slice_add_silent(struct slice *slice, struct sender *sender, bool lacks_program)
{
	struct worker worker =
		unidentified(sender, lacks_program ? ANSWER_LACKS_PROGRAM : ANSWER_UNUSABLE);
	const char *said = sender->origin.last_line;

	worker.damage =
		lacks_program ? LACKS_PROGRAM : or_else(sender->failure, "there was no result");
	if (!lacks_program && !is_empty(said))
		worker.damage = format("%s: %s", worker.damage, said);
	if (slice->workers.all.len < WORKERS_MAX)
		*list_add(&slice->workers.all) = worker;
}

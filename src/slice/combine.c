/* From the workers' summaries to one result. */
#include "base/secrets.h"
#include "base/text.h"
#include "rules/catalogue.h"
#include "slice/slice.h"

enum { DETAILS_MAX = 8 };

struct combining {
	struct slice *slice;
	struct result *result;
	struct inquiry q;
	long total;
	long *claims; /* by worker number */
};

static long larger(long a, long b)
{
	return a > b ? a : b;
}

/* The count that most workers give; one with a wrong idea of the slice must not invent workers. */
static long usual_count(const struct slice *slice, bool of_slices)
{
	struct numbers counts = { 0 };

	foreach (worker, slice->workers)
		if ((of_slices ? worker->slices : worker->workers) != UNSEEN)
			numbers_add(&counts, of_slices ? worker->slices : worker->workers);
	numbers_sort(&counts);
	return counts.len ? counts.items[counts.len / 2] : 0;
}

static bool names_are_distinct(const struct slice *slice)
{
	struct numbers numbers = { 0 };

	foreach (worker, slice->workers)
		if (worker->local == UNSEEN && !worker->damage)
			numbers_add(&numbers, worker->source->number);
	numbers_sort(&numbers);
	for (size_t i = 0; i < numbers.len; i++)
		if (numbers.items[i] == UNSEEN || (i && numbers.items[i] == numbers.items[i - 1]))
			return false;
	return true;
}

static void number_workers(struct combining *c)
{
	const struct slice *slice = c->slice;
	long per_slice = usual_count(slice, false), next = 0;
	bool by_name = names_are_distinct(slice), counted = per_slice > 0;

	foreach (worker, slice->workers)
		per_slice = counted ? per_slice : larger(per_slice, worker->local + 1);
	c->total = per_slice * larger(usual_count(slice, true), 1);
	foreach (worker, slice->workers) {
		if (worker->local == UNSEEN)
			worker->local = by_name || worker->damage ? worker->source->number : next++;
		worker->number = worker->local == UNSEEN
		                         ? UNSEEN
		                         : larger(worker->slice, 0) * per_slice + worker->local;
		/* A name's number is only a hint, and must not reach outside a slice of known size.
		 */
		if (worker->number >= WORKERS_MAX ||
		    (worker->damage && counted && worker->number >= c->total))
			worker->number = UNSEEN;
		c->total = larger(c->total, worker->number + 1);
	}
	c->total = c->total < WORKERS_MAX ? larger(c->total, 1) : WORKERS_MAX;
	c->claims = pool_alloc((size_t)c->total * sizeof(long));
	foreach (worker, slice->workers)
		if (worker->number != UNSEEN && !worker->damage)
			c->claims[worker->number]++;
}

static void begin(struct combining *c, const char *id)
{
	struct finding *known = result_finding(c->result, id);

	c->q.finding = known ? known : list_add(&c->result->findings);
	c->q.finding->rule = rule_find(id);
}

static void end(struct combining *c)
{
	struct numbers *workers = &c->q.finding->workers;
	size_t kept = 0;

	numbers_sort(workers);
	foreach (number, *workers)
		if (*number != UNSEEN && (!kept || *number != workers->items[kept - 1]))
			workers->items[kept++] = *number;
	workers->len = kept;
	c->result->findings.len -= !has_fired(&c->q);
}

static bool runs_job(const struct slice *slice, const struct worker *worker)
{
	return slice->job && worker->job && (!*worker->job || streq(worker->job, slice->job));
}

static void find_job(struct slice *slice)
{
	size_t votes, running = 0, reporting = 0;

	slice->job = or_else(slice_majority(slice, offsetof(struct worker, job), &votes), "");
	foreach (worker, slice->workers) {
		reporting += !worker->damage;
		running += runs_job(slice, worker) && !char_in(worker->job_state, "Tt");
	}
	if (2 * running <= reporting)
		slice->job = NULL;
}

static bool travels(const struct step *step)
{
	/* A variable or a limit set over ssh would be gone with that shell. */
	return !step->optional && action_of(step->action)->shell &&
	       step->action != ACT_RAISE_SHELL_MEMLOCK &&
	       (action_of(step->action)->risk != RISK_NONE || step->action == ACT_SHOW_HOLDERS);
}

static void add_group(struct combining *c, const struct group *group)
{
	const struct finding *theirs = &group->finding;
	struct numbers members = { 0 }, numbers = { 0 };
	struct inquiry *q = &c->q;
	bool of_holders = word_in(theirs->rule->id, "tpu-busy holder-hidden");

	foreach (member, group->members) {
		const struct worker *worker = &c->slice->workers.items[*member];

		if (!of_holders || !runs_job(c->slice, worker)) {
			numbers_add(&members, *member);
			numbers_add(&numbers, worker->number);
		}
	}
	if (!members.len)
		return;
	begin(c, theirs->rule->id);

	bool first = !has_fired(q), represented = members.items[0] == group->members.items[0];

	found(q, theirs->severity, "On worker %ld: %s", numbers.items[0],
	      represented && theirs->evidence.len ? str_join(theirs->evidence, " ") : "the same.");
	q->finding->caused_by =
		first || streq(q->finding->caused_by, theirs->caused_by) ? theirs->caused_by : NULL;
	q->finding->candidates = theirs->candidates;
	q->finding->in_log = theirs->in_log;
	foreach (number, numbers)
		numbers_add(&q->finding->workers, *number);
	if (theirs->fix.summary)
		fix_summary(q, "%s", theirs->fix.summary);
	if (group->mixed) {
		members.len = represented;
		fix_note(q, "The commands differ from worker to worker: `tpudoctor check` on each "
		            "gives its own.");
	}
	foreach (step, theirs->fix.steps) {
		if (travels(step) && members.len)
			slice_add_remote_step(c->slice, q, *step, members);
		else if (step->action == ACT_UNSET || step->action == ACT_EXPORT)
			fix_note(q, "Where the job is started, %s %s.",
			         step->action == ACT_UNSET ? "unset" : "set",
			         str_join(step->args, " to "));
		else if (first && step->action == ACT_CREATE_VM)
			*list_add(&q->finding->fix.steps) = *step;
	}
	end(c);
}

static void describe_damage(struct combining *c, struct numbers *explained)
{
	struct strings reasons = { 0 };

	foreach (worker, c->slice->workers)
		if (worker->damage && reasons.len < DETAILS_MAX)
			strings_add_once(&reasons, worker->damage);
	foreach (reason, reasons) {
		struct numbers numbers = { 0 };
		bool nameless = false;

		foreach (worker, c->slice->workers) {
			if (!streq(worker->damage, *reason))
				continue;
			nameless |= worker->number == UNSEEN;
			if (worker->number != UNSEEN && !c->claims[worker->number]) {
				numbers_add(&numbers, worker->number);
				numbers_add(explained, worker->number);
			}
		}
		if (numbers.len || nameless)
			found(&c->q, SEV_ERROR, "For %s, %s.",
			      numbers.len ? slice_workers_text(numbers)
			                  : "a worker that cannot be named",
			      *reason);
	}
}

static void judge_missing(struct combining *c)
{
	struct numbers explained = { 0 }, silent = { 0 }, doubled = { 0 }, lacking = { 0 };
	struct inquiry *q = &c->q;
	bool *known = pool_alloc((size_t)c->total);

	begin(c, "worker-missing");
	describe_damage(c, &explained);
	foreach (number, explained)
		known[*number] = true;
	for (long number = 0; number < c->total; number++) {
		/* Logs do not say how large the slice is, nor need their names start at 0. */
		if (c->claims[number] == 1 ||
		    (!c->claims[number] && c->slice->workers.items[0].from_log))
			continue;
		numbers_add(&q->finding->workers, number);
		if (c->claims[number])
			numbers_add(&doubled, number);
		else if (!known[number])
			numbers_add(numbers_contain(c->slice->lacking_program, number) ? &lacking
			                                                               : &silent,
			            number);
	}
	if (lacking.len)
		found(q, SEV_ERROR, "For %s, " LACKS_PROGRAM ".", slice_workers_text(lacking));
	if (silent.len)
		found(q, SEV_ERROR, "No result came from %s of %ld.", slice_workers_text(silent),
		      c->total);
	if (doubled.len)
		found(q, SEV_ERROR,
		      "Several results claim to be %s. Each host needs a TPU_WORKER_ID of its own.",
		      slice_workers_text(doubled));
	if (contains(str_join(q->finding->evidence, ""), LACKS_PROGRAM))
		fix_summary(q, "Install tpudoctor on those workers; when collecting, --copy puts "
		               "this program there.");
	fix_summary(q, "Check that each of them is up, reachable and numbered correctly. Without "
	               "any one worker, all the others hang.");
	end(c);
}

static void describe_idle(struct combining *c, const struct worker *worker)
{
	struct inquiry *q = &c->q;
	struct step resume = { .action = ACT_RESUME,
		               .args = STRINGS(format("%ld", worker->job_pid)),
		               .sudo = worker->job_needs_root };
	struct numbers members = { 0 };

	found(q, SEV_ERROR, "On worker %ld the job's PID %ld is %s.", worker->number,
	      worker->job_pid,
	      worker->job_state == 'D'   ? "stuck in the kernel"
	      : worker->job_state == 'Z' ? "half exited"
	                                 : "suspended");
	numbers_add(&members, worker - c->slice->workers.items);
	if (char_in(worker->job_state, "Tt") && action_accepts(ACT_RESUME, resume.args))
		slice_add_remote_step(c->slice, q, resume, members);
}

static void judge_idle(struct combining *c)
{
	struct numbers gone = { 0 };
	struct inquiry *q = &c->q;

	begin(c, "worker-idle");
	foreach (worker, c->slice->workers) {
		bool runs = runs_job(c->slice, worker);

		if (worker->damage || (runs && !char_in(worker->job_state, "TtDZ")) ||
		    (!runs && worker->incomplete))
			continue;
		numbers_add(&q->finding->workers, worker->number);
		if (!runs)
			numbers_add(&gone, worker->number);
		else if (q->finding->evidence.len < DETAILS_MAX)
			describe_idle(c, worker);
	}
	if (gone.len)
		found(q, SEV_ERROR,
		      "The job (%s) has the chips on most workers, and is not running on %s.",
		      or_else(c->slice->job, "out of sight"), slice_workers_text(gone));
	fix_summary(q, gone.len || !q->finding->fix.steps.len
	                       ? "Read the job's log on that worker, as with `tpudoctor explain`. "
	                         "The others wait for it, so the job must then start again on all."
	                       : "Resume it there. The others are waiting for it.");
	end(c);
}

/* Workers that only lost a peer point to the ones that did not. */
static void judge_logs(struct combining *c)
{
	struct finding *cause = NULL;
	size_t lost = 0, quiet = 0;

	foreach (worker, c->slice->workers) {
		lost += worker->lost_peer;
		quiet += worker->from_log && !worker->has_error;
	}
	if (lost && quiet && quiet <= lost && lost + quiet == c->slice->workers.len) {
		begin(c, "worker-idle");
		foreach (worker, c->slice->workers) {
			if (worker->has_error)
				continue;
			numbers_add(&c->q.finding->workers, worker->number);
			if (c->q.finding->evidence.len < DETAILS_MAX)
				found(&c->q, SEV_ERROR,
				      "The others lost a peer, and worker %ld did not, so it "
				      "likely stopped first. Its log ends: %s",
				      worker->number,
				      c->slice->redact
				              ? "(left out)"
				              : text_shorten(secrets_mask(or_else(
								     worker->source->last_line,
								     "(empty)")),
				                             200));
		}
		fix_summary(&c->q, "Read the end of that worker's log.");
		end(c);
	}
	foreach (finding, c->result->findings)
		if (!cause && finding->severity == SEV_ERROR &&
		    !word_in(finding->rule->id, "peer-unreachable slice-needs-all-workers"))
			cause = finding;
	foreach (finding, c->result->findings)
		if (cause && word_in(finding->rule->id, "peer-unreachable slice-needs-all-workers"))
			finding->caused_by = cause->rule->id;
}

static void mark_workers(struct combining *c, struct numbers *fine)
{
	struct result *result = c->result;

	foreach (finding, result->findings) {
		enum mark mark = finding->severity == SEV_ERROR && !finding->caused_by
		                         ? MARK_FAILED
		                         : MARK_WARNING;

		foreach (number, finding->workers) {
			struct worker_state *state = &result->workers.items[*number];

			if (!finding->ignored && finding->severity > SEV_INFO && state->mark < mark)
				state->mark = mark;
		}
	}
	foreach (state, result->workers) {
		if (!c->claims[state->worker])
			state->mark = MARK_UNKNOWN;
		if (state->mark == MARK_OK)
			numbers_add(fine, state->worker);
	}
}

static void summarise(struct combining *c)
{
	struct result *result = c->result;
	const struct slice *slice = c->slice;
	struct numbers fine = { 0 }, incomplete = { 0 };
	bool logs = slice->workers.items[0].from_log, own = false;

	mark_workers(c, &fine);
	foreach (worker, slice->workers) {
		own |= worker->own_environment;
		if (worker->incomplete)
			numbers_add(&incomplete, worker->number);
	}
	result->headline = format("%s%s%s. %zu of them %s fine.", words_count(c->total, "worker"),
	                          slice->generation ? " of TPU " : "",
	                          or_else(slice->generation, ""), fine.len,
	                          logs            ? "look"
	                          : fine.len == 1 ? "is"
	                                          : "are");
	if (incomplete.len)
		strings_add(&result->notes, format("On %s not everything could be seen.",
		                                   slice_workers_text(incomplete)));
	if (slice->job)
		strings_add(&result->notes,
		            text_printable(format("A job (%s) is running, which is no fault.%s",
		                                  or_else(slice->job, "out of sight"),
		                                  own ? ""
		                                      : " To compare its own environment, collect "
		                                        "with --pid holder.")));
	if (result->diagnosis)
		return;
	if (incomplete.len || (logs && !result->findings.len))
		result->verdict = VERDICT_UNKNOWN;
	if (slice->job)
		result->conclusion =
			"If the job hangs, the cause is not visible from here. Next, give the "
			"workers' logs to "
			"`tpudoctor slice`, and compare their stacks, as with py-spy dump.";
	else
		result->conclusion = logs ? "No known TPU failure is in these logs."
		                          : "No error found on any worker.";
}

struct result *slice_combine(struct slice *slice, const struct criteria *criteria)
{
	struct result *result = pool_alloc(sizeof(*result));
	struct combining c = { .slice = slice,
		               .result = result,
		               .q = inquiry_new(facts_new(), criteria) };

	number_workers(&c);
	*result = (struct result){ .facts = c.q.facts,
		                   .criteria = criteria,
		                   .generation = slice->generation,
		                   .chips = UNSEEN,
		                   .topology = c.q.topology };
	result->topology.workers = c.total;
	for (long number = 0; number < c.total; number++)
		list_add(&result->workers)->worker = number;
	find_job(slice);
	foreach (group, slice->groups)
		add_group(&c, group);
	judge_missing(&c);
	if (slice->job)
		judge_idle(&c);
	begin(&c, "worker-drift");
	slice_judge_drift(slice, &c.q);
	end(&c);
	judge_logs(&c);
	foreach (finding, result->findings)
		if (finding->caused_by && !result_finding(result, finding->caused_by))
			finding->caused_by = NULL;
	result_conclude(result);
	summarise(&c);
	return result;
}

/* Checks whether another process holds the chips or libtpu's lock. */
#include "finding/holders.h"
#include "finding/advice.h"
#include "knowledge.h"

enum { DESCRIBED_MAX = 4 };

/* Whether a conflict is an error depends on --allow-busy, and on who would take the lock. */
static void raise_conflict(const struct model *m, struct finding *f, bool chips, const char *fact)
{
	if (m->criteria->allow_busy)
		raise_finding(f, SEV_INFO, "%s", fact);
	else if (chips)
		raise_finding(f, SEV_ERROR, "%s", fact);
	else
		raise_framework_fault(f, m->holding.lock_takers, "%s", fact);
}

void check_runtime_service(const struct model *m, struct finding *f)
{
	const struct holder *holder = m->holding.runtime_service;
	bool tensorflow = m->relevant == FW_TENSORFLOW ||
	                  (!m->wanted && !(m->installed & (FW_JAX | FW_ON_TORCH)) &&
	                   tensorflow_package(m->facts));
	bool no_libtpu = streq(variable(m, "TPU_LOAD_LIBRARY"), "0"),
	     client = tensorflow && no_libtpu;

	if (!holder)
		return;
	/* Without knowing the framework, we cannot tell a client of that worker from a rival. */
	if (no_libtpu && !m->wanted && !facts_seen(m->facts, SEC_PYTHON)) {
		skip_as_unseen(f, facts_unseen_reason(m->facts, SECTION(PYTHON)));
		return;
	}
	raise_finding(f, client || m->criteria->allow_busy ? SEV_INFO : SEV_ERROR, "%s",
	              describe_holder(m, holder));
	add_evidence(f, "It is the image's own TPU worker, which serves TensorFlow clients.");
	if (f->severity == SEV_INFO)
		return;
	if (tensorflow) {
		fix_summary(f, "Connect to that worker as a client, without loading libtpu.");
		advise_export(m, f, "TPU_LOAD_LIBRARY", "0");
	} else {
		fix_summary(f, "This image is made for TensorFlow pods. Use one that leaves the "
		               "chips free.");
		advise_new_vm(m, f, NULL);
	}
}

/* Reports chips that another `tpudoctor run` has claimed, which matters only to a new process. */
static void check_claims(const struct model *m, struct finding *f)
{
	struct numbers wanted = wanted_chips(m), claimed = { 0 };

	foreach (chip, wanted)
		if (numbers_contain(m->facts->holders.claimed_chips, *chip))
			numbers_add(&claimed, *chip);
	if (!claimed.len || !m->criteria->launching || m->holding.wanted_chip_hidden)
		return;
	raise_conflict(m, f, true,
	               format("Another `tpudoctor run` has claimed chip%s %s for its command.",
	                      claimed.len > 1 ? "s" : "", words_ranges(claimed)));
	fix_summary(f, "Wait for a turn with `tpudoctor run --wait SECONDS -- COMMAND`.");
	offer_free_chips(m, f);
}

void check_busy(const struct model *m, struct finding *f)
{
	struct numbers undescribed = { 0 };
	size_t described = 0;
	bool any_chip = false;

	foreach (holder, m->holding.holders) {
		if (holder->role != HOLDER_OTHER || !holder->conflicts)
			continue;
		any_chip |= holder->has_wanted_chip;
		if (described++ < DESCRIBED_MAX) {
			raise_conflict(m, f, holder->has_wanted_chip, describe_holder(m, holder));
			describe_circumstances(m, f, holder);
		} else {
			numbers_add(&undescribed, holder->process->pid);
		}
	}
	if (undescribed.len)
		raise_conflict(m, f, any_chip,
		               format("More holders: PID %s.", words_ranges(undescribed)));
	if (!described)
		check_claims(m, f);
	if (!described || m->criteria->allow_busy)
		return;
	offer_free_chips(m, f);
	advise_ending_holders(m, f);
}

/* A live, detached job without the lock looks like a leftover, so this advises no kill. */
void check_leftovers(const struct model *m, struct finding *f)
{
	if (is_raised(f))
		return;
	foreach (seat, m->roster.seats)
		if (seat->runs_job && seat->worker->job_orphaned)
			numbers_add(&f->workers, seat->number);
	if (!f->workers.len)
		return;
	raise_finding(f, SEV_WARNING,
	              "On %s the holder's parent is PID 1 and the libtpu lock is free, so it may "
	              "be left over from a job that has died.",
	              workers_in_words(f->workers));
	fix_summary(
		f, "If you have no job running, `tpudoctor fix` on each of them offers to end it.");
}

static const char *own_command(const struct model *m)
{
	return shape_fits(SHAPE_SELF, m->facts->subject.program) ? m->facts->subject.program
	                                                         : "tpudoctor";
}

void advise_logged_holder(const struct model *m, struct finding *f)
{
	const char *pid = log_value(f, "pid");

	if (pid && shape_fits(SHAPE_PID, pid) && !m->has_host) {
		fix_step(m, f, ACT_SHOW_PROCESS, STRINGS(pid));
		advise_signals(m, f, ACT_END, STRINGS(pid), false);
		f->fix.steps.items[1].label = "If it is yours and you no longer need it, end it. "
					      "Use the shell or container that printed this error:";
	} else {
		fix_step(m, f, ACT_SHOW_HOLDERS, STRINGS(own_command(m)));
	}
	fix_note(f, "Deleting " LOCKFILE ", chmod and sudo do not free a busy chip.");
}

static void explain_hiding(const struct model *m, struct finding *f)
{
	const struct holders_facts *holders = &m->facts->holders;
	bool denied = m->holding.root_would_see_more;

	if (denied)
		add_evidence(f, "%s",
		             holders->hidepid
		                     ? "/proc is mounted with hidepid, which hides other users' "
		                       "processes."
		                     : "Other users' open files cannot be seen without root.");
	if (m->facts->platform.container)
		add_evidence(f, "Processes outside this container cannot be seen from inside it.");
	else if (!denied)
		add_evidence(f, "No process in this PID namespace has them open%s.",
		             holders->unreadable > 0 ? ", though some cannot be inspected" : "");
	if (m->criteria->allow_busy)
		return;
	if (m->hosted_notebook) {
		fix_summary(f, "Restart the session; if that does not help, delete the runtime and "
		               "connect again.");
		return;
	}
	fix_summary(f, "Find the holder, then wait for it or end it.");
	if (m->facts->platform.container || !denied) {
		fix_step(m, f, ACT_SHOW_HOLDERS, STRINGS("tpudoctor"))->label =
			"From the host's own PID namespace:";
		advise_on_host(m, f, 0);
	} else {
		fix_step(m, f, ACT_SHOW_HOLDERS, STRINGS(own_command(m)));
	}
	fix_note(f, "After a job is killed, its chips can stay busy for up to 30 s.");
	offer_free_chips(m, f);
}

/*
 * We do not know what an idle TPU's `enable` count reads. So the count is weak evidence, unless
 * another chip here reads as idle.
 */
static bool only_enable_count_says_so(const struct model *m)
{
	return is_vfio_node(m->holding.hidden_nodes.items[0]) && !m->facts->holders.lock_held &&
	       m->facts->holders.busy_nodes.len == tpu_nodes(&m->tpu).len;
}

static void report_hidden_chips(const struct model *m, struct finding *f)
{
	const char *nodes = words_names(m->holding.hidden_nodes);
	bool could_hide = m->holding.root_would_see_more || m->facts->holders.unreadable > 0 ||
	                  m->facts->platform.container;

	if (!only_enable_count_says_so(m)) {
		raise_conflict(m, f, true, format("The kernel shows %s as in use.", nodes));
		return;
	}

	const char *fact =
		format("The kernel shows %s as enabled, which likely means in use.", nodes);

	/* A job that was just killed also leaves its chips enabled, so `wait` must count this. */
	if (could_hide || m->criteria->awaiting || m->criteria->allow_busy)
		raise_conflict(m, f, true, fact);
	else
		raise_finding(f, SEV_WARNING, "%s", fact);
}

void check_hidden(const struct model *m, struct finding *f)
{
	if (m->holding.wanted_chip_hidden)
		report_hidden_chips(m, f);
	if (m->holding.lock_hidden && m->holding.lock_takers)
		raise_conflict(m, f, false,
		               "A live process holds the libtpu lock, so deleting the file would "
		               "free nothing.");
	if (is_raised(f))
		explain_hiding(m, f);
}

void check_caller(const struct model *m, struct finding *f)
{
	bool named = m->facts->subject.source == SUBJECT_PID;

	foreach (holder, m->holding.holders)
		if (holder->role == HOLDER_CALLER && holder->conflicts &&
		    f->evidence.len < DESCRIBED_MAX)
			raise_finding(f, m->criteria->launching ? SEV_ERROR : SEV_INFO, "%s",
			              describe_holder(m, holder));
	if (!is_raised(f))
		return;
	if (named)
		add_evidence(
			f, "That is the job that you asked about, so it has the TPU as it should.");
	else if (m->facts->caller.notebook)
		add_evidence(f,
		             "That is this notebook's kernel. Its cells can use the TPU; programs "
		             "that it starts cannot.");
	else
		add_evidence(f,
		             "That process started this command. It can use the TPU; programs that "
		             "it starts cannot.");
}

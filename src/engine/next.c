/* Says who must act on a result that is not ok, whether a restart can help, and what to do now. */
#include "base/text.h"
#include "engine/stages.h"
#include "model/forms.h"
#include "model/libraries.h"

static struct next next_is(enum owner owner, const char *step)
{
	return (struct next){ owner, RESTART_UNKNOWN, step, .sequel = NULL };
}

static const char *tracker_of(const char *library)
{
	const struct known_library *known = known_library(library);

	return known && known->repository
	               ? format("https://github.com/%s/issues", known->repository)
	               : "its tracker";
}

/* libtpu has no tracker of its own, so its bugs go to the framework that loaded it. */
static const char *advice_to_report(const struct model *m)
{
	const char *framework = framework_of_ending(m);

	if (!*framework)
		return format("Try the framework's newest release, and else report it with a small "
		              "example, for JAX at %s.",
		              tracker_of("jax"));
	return format("Try another release than %s, and else report it with a small example at %s.",
	              *distribution_version(m->facts, framework)
	                      ? distribution_label(m->facts, framework)
	                      : format("this %s", framework),
	              tracker_of(framework));
}

static const char *bug_in_words(const struct model *m, const struct reported_bug *bug)
{
	const char *version = distribution_version(m->facts, bug->package);

	return format("%s %s is reported to fail like this, so try another release: %s. See %s",
	              bug->package,
	              or_else(version, or_else(after_prefix(bug->versions, "=="), bug->versions)),
	              bug->way_out, str_until(bug->source, "\n"));
}

/* A message with several possible causes must recur only if each of them must. */
static bool must_recur(const struct result *r, const struct finding *f)
{
	bool ended_run = f->in_run;

	foreach (effect, r->findings)
		ended_run |= effect->in_run && effect->caused_by == f->rule;
	foreach (id, f->candidates)
		if (!f->on_host && rule_find(*id)->restart != RESTART_NO)
			return false;
	return is_error(f) && (ended_run || !r->model->ending);
}

static struct next after_diagnosis(const struct result *r, const struct finding *f)
{
	const struct reported_bug *bug = r->model->ending ? bug_behind_ending(r->model) : NULL;
	struct next next = { f->rule->owner, f->rule->restart,
		             or_else(f->fix.summary, or_else(f->rule->advice, f->rule->about)),
		             NULL };

	foreach (c, f->citations) {
		next.owner = c->message->owner ? c->message->owner : next.owner;
		next.restart = c->message->restart ? c->message->restart : next.restart;
	}
	/* A removed name that a library uses is not the program's to change. */
	if (next.owner == OWNER_PROGRAM && f->rule->area == AREA_FRAMEWORKS && f->in_run &&
	    r->model->skew.form && *r->model->skew.caller)
		next.owner = OWNER_INSTALL;
	if (!next.restart || (next.restart == RESTART_NO && !must_recur(r, f)))
		next.restart = RESTART_UNKNOWN;
	/* A guess at a library that nothing names must not compete with the rule's own fix. */
	if (bug && f->in_run &&
	    (*distribution_version(r->model->facts, bug->package) ||
	     strings_contain(r->model->skew.libraries, bug->package) ||
	     strcasestr(r->model->ending->text, bug->package) || next.owner != OWNER_INSTALL))
		next.sequel = bug_in_words(r->model, bug);
	else if (next.owner == OWNER_LIBRARY)
		next.sequel = format("It is likely a bug in the framework or its compiler. %s",
		                     advice_to_report(r->model));
	next.step = next.sequel ? format("%s %s", next.step, next.sequel) : next.step;
	return next;
}

static struct next after_form(const struct model *m, const struct error_form *form)
{
	const struct ending *ending = &m->facts->log.ending;
	const char *step = str_replace(form->step, "{report}", advice_to_report(m));
	const char *library = *ending->library || contains(ending->text, "-packages/")
	                              ? distribution_label(m->facts, library_of_ending(m))
	                              : "";

	step = str_replace(step, "{place}", or_else(ending->frame, "that line"));
	return next_is(form->owner, str_replace(step, "{library}", or_else(library, "That code")));
}

static struct next after_skew(const struct model *m)
{
	const struct skew *skew = &m->skew;
	const char *lacking = or_else(skew->provider, str_until(skew->missing, "."));
	struct strings both = strings_after(skew->libraries,
	                                    skew->libraries.len > 2 ? skew->libraries.len - 2 : 0);

	if (skew->form == SKEW_NO_PACKAGE)
		return next_is(OWNER_INSTALL,
		               format("Install %s%s with the Python that runs the program. If it "
		                      "is installed, check its version and that `python` is the "
		                      "one that you mean.",
		                      *skew->provider ? "" : "the package that provides ",
		                      lacking));
	if (skew->form == SKEW_NO_NAME)
		return next_is(
			m->facts->log.ending.in_own_code ? OWNER_UNKNOWN : OWNER_INSTALL,
			format("The installed %s lacks %s. Unless the name is misspelt, compare "
		               "its version (`pip show %s`) with the one that %s was written for.",
		               distribution_label(m->facts, lacking), skew->missing, lacking,
		               or_else(skew->caller, "the code")));
	return next_is(
		OWNER_INSTALL,
		format("The releases of %s likely do not fit what lies beneath them. Look at their "
	               "versions with `pip check` and `pip show`, and upgrade them together.",
	               words_list(both, "and")));
}

/* A library that raises on purpose refuses its input. Any other error within it may be either
 * side's. */
static struct next after_library(const struct model *m)
{
	const struct ending *ending = &m->facts->log.ending;
	const char *library = library_of_ending(m), *label = distribution_label(m->facts, library);
	const char *place = *ending->frame ? format(" at %s", ending->frame) : "";

	if (word_in(str_until(ending->text, ":"), "NameError UnboundLocalError"))
		return next_is(OWNER_LIBRARY, format("That is a bug in %s. Try its previous or "
		                                     "next release, and look for the error at %s.",
		                                     label, tracker_of(library)));
	if (contains(str_join(ending_last_frame(ending), "\n"), "raise ") &&
	    word_in(str_until(ending->text, ":"), "ValueError TypeError"))
		return next_is(
			OWNER_PROGRAM,
			format("%s refuses what the program gave it%s, so change that as the "
		               "message says. If it worked before, compare the versions of %s.",
		               label, place, library));
	return next_is(
		OWNER_UNKNOWN,
		format("It failed within %s, so check what the program passes to it%s. If that is "
	               "right, try its previous or next release, and look for the error at %s.",
	               label, place, tracker_of(library)));
}

static struct next after_silent_death(const struct model *m, const struct ending *ending)
{
	if (ending->kind == ENDING_CUT_OFF)
		return next_is(OWNER_UNKNOWN, "Explain the rest of the traceback too, since its "
		                              "last line names the error.");
	if (m->criteria->launching && ending->kind >= ENDING_SIGNAL && !ending->echo)
		return next_is(OWNER_UNKNOWN,
		               "Read the command's last lines, the newest file in " DEFAULT_LOG_DIR
		               " and `sudo dmesg -T`.");
	if (ending->kind == ENDING_SIGNAL || ending->kind == ENDING_STATUS)
		return next_is(OWNER_UNKNOWN, "Read the newest file in " DEFAULT_LOG_DIR
		                              " and `sudo dmesg -T`, or start the job under "
		                              "`tpudoctor run`, which looks at both.");
	return next_is(OWNER_UNKNOWN,
	               "This only reports that another process failed. Explain the output of that "
	               "child or worker, or give `tpudoctor slice` all the logs.");
}

static struct next after_ending(const struct model *m)
{
	const struct ending *ending = &m->facts->log.ending;
	const struct reported_bug *bug = bug_behind_ending(m);
	const struct error_form *form = form_of_ending(m);

	if (bug)
		return next_is(OWNER_LIBRARY, bug_in_words(m, bug));
	if (ending->echo || ending->kind == ENDING_CUT_OFF || ending->kind >= ENDING_SIGNAL)
		return after_silent_death(m, ending);
	if (form &&
	    (!m->skew.form || m->skew.form == SKEW_AT_IMPORT || streq(form->name, "gpu-only")))
		return after_form(m, form);
	if (m->skew.form)
		return after_skew(m);
	if (ending->kind == ENDING_FATAL)
		return next_is(
			OWNER_UNKNOWN,
			format("Native code gave up, so read the lines just above this one. %s",
		               advice_to_report(m)));
	if (*library_of_ending(m))
		return after_library(m);
	if (ending->in_own_code)
		return next_is(OWNER_PROGRAM,
		               format("Look at %s, where your own code failed.", ending->frame));
	if (!is_empty(ending->test))
		return next_is(
			word_in(str_until(ending->text, ": "), "assert AssertionError")
				? OWNER_PROGRAM
				: OWNER_UNKNOWN,
			format("Run the test %s alone, and read its traceback.", ending->test));
	return next_is(
		OWNER_UNKNOWN,
		format("Explain the whole log, with the traceback above this error, which shows "
	               "whose code it is.%s",
	               m->has_host ? "" : " `tpudoctor check --log FILE` on the host tells more."));
}

static struct next after_doubt(const struct result *r)
{
	const struct model *m = r->model;

	foreach (f, r->findings)
		if ((f->in_run || (m->has_workers && f->rule->check[ON_WORKERS])) &&
		    f->severity == SEV_WARNING && f->fix.summary)
			return next_is(f->rule->owner, f->fix.summary);
	if (m->has_workers)
		return next_is(OWNER_UNKNOWN,
		               "Look at the workers that are not marked as ok. While the job runs, "
		               "`tpudoctor slice --why` shows what each does.");
	if (m->has_job && *m->facts->output.source)
		return next_is(OWNER_UNKNOWN,
		               "Look for longer with --window, or keep looking with --watch.");
	if (m->criteria->watching && !m->has_job && m->facts->log.training.step != UNSEEN)
		return next_is(OWNER_UNKNOWN,
		               "Look at the job's exit status, and at what its scheduler says.");
	if (m->criteria->watching)
		return next_is(
			OWNER_UNKNOWN,
			"Give `why` the job's log with --log, or look for longer with --window.");
	if (m->has_trial)
		return next_is(
			OWNER_UNKNOWN,
			"Remove the reason that the note gives, and run `tpudoctor verify` again.");
	if (m->facts->log.unread.len)
		return next_is(OWNER_UNKNOWN, "Unpack or leave out the input that was not read, "
		                              "and explain the log again.");
	if (is_only_a_list(m))
		return next_is(OWNER_UNKNOWN,
		               "Run `tpudoctor check` on that machine, which also reads the "
		               "libraries themselves, or explain the error's text.");
	if (m->has_log && m->facts->log.stop.is_short && !m->facts->log.stop.had_progress)
		return next_is(OWNER_UNKNOWN,
		               "If the job still waits there, check that every worker has started "
		               "it, and run `tpudoctor why` on its host.");
	if (m->has_log && !log_proves_finish(&m->facts->log))
		return next_is(OWNER_UNKNOWN, "Look at the job's exit status. If it still runs or "
		                              "was killed, run `tpudoctor why` on its host.");
	return next_is(OWNER_HOST, "Run the check again with a longer --probe-timeout, or with "
	                           "sudo, so that it sees what it missed.");
}

void choose_next(struct result *r)
{
	if (r->verdict == VERDICT_OK)
		return;
	r->next = r->diagnosis                       ? after_diagnosis(r, r->diagnosis)
	          : r->model->facts->log.ending.kind ? after_ending(r->model)
	                                             : after_doubt(r);
	r->next.step = text_printable(r->next.step);
}

const char *next_in_words(const struct result *r)
{
	static const char *const owners[] = {
		[OWNER_PROGRAM] = "The fault is in the program or its settings.",
		[OWNER_LIBRARY] = "The fault is in a library.",
		[OWNER_INSTALL] = "The fault is in the installed packages.",
		[OWNER_HOST] = "The fault is in this host's state or set-up.",
		[OWNER_CLOUD] = "The fault is in the cloud, the cluster or the network.",
		[OWNER_UNKNOWN] = NULL,
	};
	static const char *const restarts[] = {
		[RESTART_YES] = "A restart can help.",
		[RESTART_ELSEWHERE] = "Until then, the job can run on another host.",
		[RESTART_NO] = "A restart alone cannot help.",
		[RESTART_UNKNOWN] = NULL,
	};
	const struct next *next = &r->next;

	if (!r->diagnosis)
		return next->step;
	/* The lack of a TPU is nobody's fault. */
	if (r->diagnosis->rule->traits & MEANS_NO_TPU)
		return "Follow the fix.";
	return text_printable(str_join(
		str_words(format("Follow the fix. %s %s", or_else(restarts[next->restart], ""),
	                         or_else(next->sequel, or_else(owners[next->owner], ""))),
	                  " "),
		" "));
}

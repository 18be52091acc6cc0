/* Checks whether a run was ended from outside, by a signal, a lack of memory or a reboot. */
#include <signal.h>

#include "finding/finding.h"
#include "knowledge.h"
#include "model/death.h"

void check_killed(const struct model *m, struct finding *f)
{
	if (!m->ending || m->ending->signal != SIGKILL || m->ending->oom_kills == 0 || is_raised(f))
		return;
	raise_finding(f, SEV_ERROR, "%s", ending_in_words(m->ending, false));
	if (m->ending->oom_kills > 0) {
		add_evidence(f, "While it ran, the kernel killed this command, or a process in its "
		                "control group, for lack of memory. That is likely what ended it.");
		return;
	}
	add_evidence(f, "That is SIGKILL, likely sent by the kernel because memory ran out. A "
	                "scheduler also sends it to a job that does not stop when told to.");
	suggest_candidates(f, RULE_HOST_OOM " " RULE_TERMINATED);
	fix_note(f, "To be sure, look for 'Killed process' in `sudo dmesg -T`, or for OOMKilled in "
	            "`kubectl describe pod`.");
}

void check_last_kill(const struct model *m, struct finding *f)
{
	const struct last_run_facts *last = &m->facts->last_run;
	struct match_of_death match = death_of_last_run(m->facts, true);

	if (match.death)
		raise_finding(f, SEV_ERROR, "The kernel killed PID %ld %s, %s: %s",
		              match.death->pid, time_ago(m->facts, match.death->time),
		              match.certain ? "which was the last run"
		                            : "which was probably the last run",
		              match.death->text);
	else if (!*last->kernel_log && last->oom_kills > 0 && !last->still_running)
		raise_finding(f, SEV_WARNING,
		              "Since it booted, the kernel has killed a process for lack of memory "
		              "%s. Only the kernel's log can say whether it was this job.",
		              words_count(last->oom_kills, "time"));
}

void check_terminated(const struct model *m, struct finding *f)
{
	long signal = m->ending ? m->ending->signal : UNSEEN;

	if (is_raised(f) || (signal != SIGTERM && signal != SIGHUP && signal != SIGINT &&
	                     !(signal == SIGKILL && m->ending->oom_kills == 0)))
		return;
	raise_finding(f, SEV_ERROR, "%s", ending_in_words(m->ending, false));
	add_evidence(f, signal == SIGKILL ? "The kernel did not kill it for lack of memory, so a "
	                                    "person or a program sent the signal."
	                                  : "It was told to stop. It did not crash.");
	if (signal == SIGINT)
		fix_summary(f, "That is Ctrl-C. If you pressed it because the job hung, the "
		               "traceback shows where it waited.");
	if (signal == SIGHUP)
		fix_summary(f, "Its terminal or ssh connection closed. Start long jobs under tmux "
		               "or nohup.");
}

void check_reboot(const struct model *m, struct finding *f)
{
	enum { SHORTLY = 15 * 60 };
	const struct last_run_facts *last = &m->facts->last_run;

	/* A driver log has no mark of a clean exit, so the run may also have finished first. */
	if (last->last_write != UNSEEN && last->booted > last->last_write)
		raise_finding(f,
		              last->booted - last->last_write < SHORTLY ? SEV_ERROR : SEV_WARNING,
		              "The VM booted %s, %s after the run's last line, so a reboot or a "
		              "preemption probably ended it.",
		              time_ago(m->facts, last->booted),
		              words_duration(last->booted - last->last_write));
}

void advise_sender(const struct model *m UNUSED, struct finding *f)
{
	if (word_in(log_value(f, "sender"), "0 1"))
		fix_note(f, "That sender is the system or the container's runtime: a shutdown, an "
		            "eviction or a deleted Pod.");
}

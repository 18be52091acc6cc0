/* Judges the silence of a running job's log against the job's own pace. */
#include "model/steps.h"

#include <math.h>

#include "base/words.h"
#include "model/training.h"

/* A silence is late beyond the first multiple of what is usual, and a stall beyond the others. */
static const double late = 2, gaps_of_a_stall = 10, pauses_of_a_stall = 3, shortest_stall = 60;

double job_age(const struct facts *facts, const struct job *job)
{
	const double ticks_per_second = 100;
	double later = (double)job->ranks.items[0]->start_ticks -
	               (double)facts->job.processes.items[0].start_ticks;

	return (double)facts->platform.time - (double)facts->job.started + facts->job.window -
	       later / ticks_per_second;
}

/* A log without times still shows how many lines the job has written in its life. */
static double usual_gap(const struct output_facts *output, double seconds_of_steps)
{
	enum { LINES_MIN = 10 };
	const struct training *t = &output->training;

	if (t->gap >= 0)
		return t->gap;
	return t->attempts == 1 && t->moves >= LINES_MIN && !output->is_copy
	               ? seconds_of_steps / (double)t->moves
	               : NAN;
}

/* Two loggers of one job may stamp their lines in different zones. */
static double quiet_of(const struct output_facts *output)
{
	const double zones_apart = 30 * 60, jitter = 5;
	double rest = fmod(output->quiet + jitter, zones_apart);

	if (output->quiet > zones_apart - jitter &&
	    rest < late * fmax(output->training.gap, jitter))
		return rest;
	return fmax(output->quiet, 0);
}

static enum timing timing_of(const struct output_facts *output, const struct job *job)
{
	const struct training *t = &output->training;
	double longest = fmax(t->pause ? t->longest_pause : NAN, output->longest_gap);
	double held_back = job->gap * fmax((double)output->buffered_lines, 0);

	if (job->silence <= late * fmax(job->gap, t->pause ? t->longest_pause : NAN))
		return STEPS_ON_TIME;
	if (t->pause && isnan(t->longest_pause))
		return STEPS_PAUSED;
	if (!(job->silence > held_back))
		return STEPS_UNKNOWN;
	return job->silence - held_back >
	                       fmax(fmax(gaps_of_a_stall * job->gap, pauses_of_a_stall * longest),
	                            shortest_stall)
	               ? STEPS_STALLED
	               : STEPS_LATE;
}

void job_time_steps(const struct facts *facts, struct job *job)
{
	const struct output_facts *output = &facts->output;
	const struct training *t = &output->training;
	const double slack = 2; /* A start is known to the second. */
	double age = job_age(facts, job);

	job->silence = job->gap = NAN;
	if (t->step == UNSEEN)
		return;
	job->silence = fmax(output->age, 0) + quiet_of(output);
	job->gap = usual_gap(output, fmax(age - job->silence, 0));
	if (output->advanced)
		job->timing = STEPS_ON_TIME;
	/* Without a time, a step that a start or an end has followed may be of any attempt. */
	else if (job->silence > age + slack ||
	         (output->has_break && (!output->is_stamped || output->is_copy)))
		job->timing = STEPS_OF_THE_PAST;
	else if (output->has_finish)
		job->timing = STEPS_FINISHED;
	else if (!output->has_break)
		job->timing = timing_of(output, job);
	job->wait_is_usual =
		job->timing == STEPS_ON_TIME && !output->is_copy &&
		(t->pause ? !isnan(t->longest_pause)
	                  : late * t->pace > fmax(facts->job.window, job->idle_seconds));
}

static const char *seconds_in_words(double seconds)
{
	return seconds < 10 ? pace_in_words(seconds) : words_duration((long)fmin(seconds, 1e10));
}

const char *silence_in_words(const struct facts *facts, const struct job *job)
{
	const struct output_facts *output = &facts->output;
	const char *time = seconds_in_words(job->silence);

	return format(
		"Its last step, %s, was logged %s%s.", step_in_words(output->training.step),
		output->is_copy ? format("at least %s before that copy of its log was made", time)
				: format("%s ago", time),
		job->gap > 0
			? format(", and it usually logs one every %s", seconds_in_words(job->gap))
			: "");
}

const char *pause_in_words(const struct training *t)
{
	if (!t->pause)
		return "";
	return format("%s began after that step, and %s.",
	              t->pause == PAUSE_SAVE ? "A save" : "An evaluation",
	              t->longest_pause >= 0 ? format("the longest before it took %s",
	                                             seconds_in_words(t->longest_pause))
	                                    : "the log shows no earlier one to compare it with");
}

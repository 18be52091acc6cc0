/* Finds what a live job's log shows around its last step: dead threads, restarts and requests. */
#include <math.h>
#include <time.h>

#include "base/scrub.h"
#include "logs/writer.h"
#include "probe/job.h"

enum { DAY = 24 * 60 * 60, WARM_UP_LINES = 3, ERROR_SHOWN = 300, NAME_SHOWN = 80 };

/* Python holds back up to 8 KiB of text, and as much again of bytes. */
#define BUFFERED_BYTES (16 * KIB)

struct scan {
	struct output_facts *output;
	long step, steps;     /* the last, and the lines of this attempt */
	long step_time, time; /* of the last step, and of the last line that has one */
	const char *thread;   /* whose traceback comes next or is open; NULL for none */
	const char *frame;    /* the line of its innermost own frame */
	enum line_kind last;
	bool is_ignored, has_frames;
};

/* A time that falls a little is that of a line that came late, and not of the next day. */
static double seconds_between(long earlier, long later)
{
	long seconds = (later - earlier + DAY) % DAY;

	return earlier == UNSEEN || later == UNSEEN ? NAN : seconds < DAY / 2 ? (double)seconds : 0;
}

double time_since_stamp(long seconds_of_day, long moment)
{
	/* Zones differ by multiples of a quarter of an hour, and clocks by less than a minute. */
	enum { ZONES_APART = 15 * 60, SKEW = 60 };
	long seconds = (moment + DAY - seconds_of_day) % ZONES_APART;

	return seconds_of_day == UNSEEN || seconds > ZONES_APART - SKEW ? 0 : (double)seconds;
}

static void take_step(struct scan *scan, const char *text, const struct line *line)
{
	struct output_facts *output = scan->output;
	long step = line_number_at(text, line->step ? line->step : line->epoch),
	     time = line_time(text, line);

	/* A heartbeat may repeat the last step, and an uploader has a bar that counts bytes. */
	if (step == scan->step || (line->bar && contains(text, "B/s")))
		return;
	output->counts++;
	if (output->has_break) {
		scan->steps = 0;
		output->longest_gap = NAN;
	}
	if (scan->steps++ >= WARM_UP_LINES && output->is_stamped)
		output->longest_gap =
			fmax(output->longest_gap, seconds_between(scan->step_time, time));
	scan->step = step;
	scan->step_time = time;
	output->is_stamped = time != UNSEEN;
	output->has_break = false;
	output->dead.steps_after++;
	/* Loggers and progress bars write at once, but print() does not. */
	output->buffered_lines =
		line->level || line->bar ? 0 : BUFFERED_BYTES / (long)(strlen(text) + 1);
}

static const char *place_of(const char *frame)
{
	return frame ? scrub_and_cut(format("%s:%s", proc_word(frame, "File \"", "\""),
	                                    proc_word(frame, ", line ", ",")),
	                             ERROR_SHOWN)
	             : "";
}

static void take_frame(struct scan *scan, const char *body)
{
	/* Only a traceback that nothing caught starts at the top of a program. */
	if (!scan->thread && !scan->is_ignored && scan->last == LINE_TRACEBACK &&
	    (contains(body, "in <module>") || contains(body, "_run_module_as_main") ||
	     contains(body, "multiprocessing/process.py")))
		scan->thread = "";
	if (scan->thread && contains(body, "File \"") &&
	    !library_of(proc_word(body, "File \"", "\"")))
		scan->frame = body;
	scan->has_frames = true;
}

static void take_exception(struct scan *scan, const char *body)
{
	if (scan->thread)
		scan->output->dead =
			(struct dead_thread){ scan->thread, scrub_and_cut(body, ERROR_SHOWN),
			                      place_of(scan->frame), 0, NAN };
	scan->output->has_break |= streq(scan->thread, "");
	scan->thread = scan->frame = NULL;
	scan->is_ignored = scan->has_frames = false;
}

static void take_line(struct scan *scan, const char *text)
{
	struct output_facts *output = scan->output;
	struct line line = line_read(text);
	const char *body = text + line.body, *thread = after_prefix(body, "Exception in thread ");

	if (line.kind == LINE_PROGRESS && (line.step || line.epoch))
		take_step(scan, text, &line);
	else if (thread)
		scan->thread = scrub_and_cut(str_until(thread, ":"), NAME_SHOWN);
	else if (line.kind == LINE_FRAME)
		take_frame(scan, body);
	else if (scan->has_frames &&
	         (line.kind == LINE_EXCEPTION || (line.kind == LINE_NAMED && line.indent < 4)))
		take_exception(scan, body);
	else if (line.kind == LINE_CHAIN && !output->dead.steps_after && *output->dead.name)
		scan->thread = output->dead.name;
	if (line.kind == LINE_RESTART || line.kind == LINE_RESUME || line.kind == LINE_NEXT_RUN ||
	    line.kind == LINE_TOTAL || line.kind == LINE_STARTED || line.kind == LINE_SIGNAL) {
		output->has_break = true;
		output->dead.error = "";
	}
	scan->is_ignored |= line.kind == LINE_IGNORED;
	scan->last = line.kind;
	scan->time = line.time ? line_time(text, &line) : scan->time;
	/* For a step without a time, the next stamp is the latest that it can have had. */
	scan->step_time = scan->step_time == UNSEEN && line.time ? scan->time : scan->step_time;
	output->serves |= contains(body, " HTTP/1.1\" 2") && !contains(body, "://") &&
	                  !contains(body, "HTTP Request");
	if (contains(body, "Avg generation throughput: ")) {
		output->serves = true;
		output->requests = parse_number(proc_word(body, "Running: ", " "), 10);
	}
}

void output_scan(char *text, size_t len, struct output_facts *output)
{
	struct scan scan = { output, .step = UNSEEN, .step_time = UNSEEN, .time = UNSEEN };

	output->counts = 0;
	for (char *line = text, *end; line < text + len; line = end + 1) {
		end = line + strcspn(line, "\r\n");
		*end = '\0';
		if (*line)
			take_line(&scan, line);
	}
	output->quiet = output->is_stamped ? output->training.quiet
	                                   : seconds_between(scan.step_time, scan.time);
	if (output->is_copy)
		output->age = time_since_stamp(scan.step_time == UNSEEN ? UNSEEN : scan.time,
		                               time(NULL) - (long)output->age);
}

/* Combines the endings of all writers into one account of how the run ended. */

/*
 * The log's ending is the earliest failure that is not an echo, which is a mere report of another
 * failure. Only what that writer logged since its last progress can be the cause.
 */
#include <limits.h>
#include <signal.h>
#include <string.h>

#include "base/child.h"
#include "base/scrub.h"
#include "logs/source.h"

enum { ENDING_SHOWN = 1000, SOURCES_NAMED = 16, UNREAD_NAMED = 16 };

/* One writer's part, as it is told to one log. */
struct telling {
	const struct source *source;
	const struct writer *writer;
	const struct failure *failure; /* NULL if it has none */
	struct log_facts *log;
	struct pool scratch;
};

static const char *name_of(const struct writer *writer)
{
	const char *name = str_trim(str_replace(writer->key, "\n", " "));

	return made_of(name, DIGITS) ? format("task %s", name) : name;
}

/* A peer of the same attempt resumes at the same step, and before the writer's last line. */
static bool was_resumed_by_another(const struct resumption *resumed, const struct writer *writer)
{
	return writer->order < resumed->order &&
	       (time_is_before(writer->time, resumed->time) ||
	        (writer->step != UNSEEN && writer->first_step + writer->stride < resumed->step &&
	         resumed->step <= writer->step + writer->stride));
}

/* Whether the run went on after this writer's end: restarted, resumed or in a passing session. */
static bool is_forgiven(const struct writers *all, const struct writer *writer)
{
	const struct episode *e = writer->episode;

	return writer->order < all->revived || was_resumed_by_another(&all->resumed, writer) ||
	       (e && e->ending.kind && e->retried && e->ending.order < all->revived) ||
	       (e && e->ending.order > all->session_start && writer->order < all->session_passed);
}

static const struct failure *failure_of(const struct writer *writer)
{
	const struct episode *e = writer->episode;

	if (!e)
		return NULL;
	if (e->ending.kind)
		return &e->ending;
	return e->open.kind && !e->ignored ? &e->open : e->error.kind ? &e->error : NULL;
}

static enum log_place place_of(const struct telling *t, long order)
{
	const struct failure *failure = t->failure;

	if (order < t->writer->alive)
		return order < t->writer->started ? PLACE_BEFORE_START : PLACE_OUTLIVED;
	if (!failure || failure->kind == ENDING_ERROR_LINE || order < failure->first)
		return PLACE_BEFORE_ENDING;
	return !failure->end || order < failure->end ? PLACE_IN_ENDING : PLACE_AFTER_ENDING;
}

/* A wrapped message can reach into the ending. */
static enum log_place place_of_sighting(const struct telling *t, const struct sighting *sighting)
{
	enum log_place first = place_of(t, sighting->order),
		       last = place_of(t, sighting->last_order);

	return first > last ? first : last;
}

/* Returns only what is needed to weigh the ending against another. */
static struct ending outline(const struct telling *t)
{
	const struct failure *failure = t->failure;
	struct ending ending = { failure->kind,
		                 t->source->name,
		                 failure->number,
		                 .echo = failure->echo,
		                 .signal = failure->signal,
		                 .time = failure->time,
		                 .oom_kills = UNSEEN,
		                 .test = or_else(t->writer->test, "") };

	for (const struct sighting *seen = t->writer->sightings.seen; seen; seen = seen->next)
		ending.is_known |= place_of_sighting(t, seen) == PLACE_IN_ENDING &&
		                   seen->order <= failure->order + 2;
	return ending;
}

static void describe_ending(struct telling *t, struct ending ending)
{
	const struct episode *e = t->writer->episode;
	const char *text = t->failure->text.data;
	struct pool *outer = pool_use(&t->scratch);

	if (ending.kind == ENDING_CUT_OFF)
		text = str_until(text + line_strip(text).body, "\n");
	ending.text = scrub_and_cut(str_trim(text), ENDING_SHOWN);
	ending.origin = t->failure == &e->ending && e->origin.len
	                        ? scrub_and_cut(str_trim(e->origin.data), ENDING_SHOWN)
	                        : "";
	ending.origin = streq(ending.origin, ending.text) ? "" : ending.origin;
	ending.writer = name_of(t->writer);
	ending.frame = ending.library = "";
	traceback_describe(&ending,
	                   t->failure == &e->ending ? e->lines.data : t->failure->text.data,
	                   t->failure == &e->ending ? e->behind : 0);
	pool_use(outer);
	t->log->ending = ending;
	record_keep(&ending_type, &t->log->ending);
}

static void add_hit(struct telling *t, const struct sighting *sighting, enum log_place place)
{
	struct log_hit *hit = NULL;

	foreach (known, t->log->hits)
		hit = streq(known->signature, sighting->anchor->message->id) ? known : hit;

	long count = sighting->count + (hit ? hit->count : 0);

	hit = hit ? hit : list_add(&t->log->hits);
	if (place > hit->place) {
		struct pool *outer = pool_use(&t->scratch);

		*hit = (struct log_hit){ sighting->anchor->message->id, t->source->name,
			                 sighting->number, .level = sighting->level,
			                 .place = place };
		sighting_quote(sighting, hit);
		pool_use(outer);
		record_keep(&log_hit_type, hit);
		pool_clear(&t->scratch);
	}
	hit->count = count;
}

/* Once another failure is known to have come first, these messages only follow from it. */
static enum log_place set_aside(enum log_place place)
{
	return place >= PLACE_AFTER_ENDING ? PLACE_ELSEWHERE : place;
}

static void describe_program(struct telling *t, bool has_ending)
{
	const struct writer *writer = t->writer;
	struct log_facts *log = t->log;
	enum framework framework = writer->signs & SIGN_TORCH ? FW_TORCH
	                           : writer->signs & SIGN_JAX ? FW_JAX
	                                                      : 0;

	matcher_describe(t->source->reader->matcher, log);
	log->about_tpu |= writer->started || writer->signs & SIGN_TPU;
	log->serving |= (writer->signs & SIGN_SERVING) != 0;
	if (framework && (has_ending || !log->framework))
		log->framework = framework;
	if (writer->python && (has_ending || !*log->python))
		log->python = format("3.%d", writer->python);
}

/* The text was cut before it was masked, so the word at the cut may be half of a secret. */
static const char *last_words(const struct writer *writer)
{
	char *text = str_copy(writer->last_text), *blank = strrchr(text, ' ');

	return strlen(text) < LAST_TEXT_MAX - 1
	               ? scrub(str_trim(text))
	               : scrub(format("%.*s ...", blank ? (int)(blank - text) : 0, text));
}

/* A count that starts again in each epoch says how far a writer got only together with that. */
static long furthest_step(const struct writer *writer)
{
	bool is_per_epoch = writer->step != UNSEEN && writer->counted_total > 0 &&
	                    writer->counted_total < INT_MAX && writer->epoch < INT_MAX;

	return writer->step + (is_per_epoch ? writer->epoch * writer->counted_total : 0);
}

static bool was_left_busy(const struct writer *writer)
{
	return writer->last.signs & SIGN_BUSY && !strcasestr(writer->last_text, "finished") &&
	       !strcasestr(writer->last_text, "done");
}

/* Of the writers that merely stop, the one that got least far is the one to look at. */
static void note_stop(struct telling *t)
{
	const struct writer *writer = t->writer;
	struct stop *stop = &t->log->stop;
	bool is_short = writer_stops_short(writer) || was_left_busy(writer);
	long step = furthest_step(writer);
	bool is_behind =
		step != stop->step ? step < stop->step : time_is_before(writer->time, stop->time);

	if (!writer->number || (stop->line != UNSEEN &&
	                        (is_short != stop->is_short                   ? stop->is_short
	                         : writer->has_progress != stop->had_progress ? stop->had_progress
	                                                                      : !is_behind)))
		return;
	*stop = (struct stop){ str_copy(t->source->name),
		               name_of(writer),
		               writer->number,
		               last_words(writer),
		               step,
		               writer->time,
		               writer->has_progress,
		               is_short };
}

static void tell(struct telling *t, bool has_finished)
{
	struct log_facts *log = t->log;
	struct ending ending = t->failure ? outline(t) : (struct ending){ 0 };
	bool is_first = t->failure && ending_precedes(&ending, &log->ending);

	if (is_first) {
		foreach (hit, log->hits)
			hit->place = ending.echo ? hit->place : set_aside(hit->place);
		describe_ending(t, ending);
	}
	for (const struct sighting *seen = t->writer->sightings.seen; seen; seen = seen->next)
		add_hit(t, seen,
		        is_first || log->ending.echo ? place_of_sighting(t, seen)
		                                     : set_aside(place_of_sighting(t, seen)));
	describe_program(t, is_first);
	if (has_finished)
		log->final_step = furthest_step(t->writer) > log->final_step
		                          ? furthest_step(t->writer)
		                          : log->final_step;
	else if (!t->failure || t->failure->kind == ENDING_ERROR_LINE)
		note_stop(t);
	log->has_finish |= has_finished;
	if (t->writer->open_death && t->writer->order > t->source->writers.succeeded)
		log->open_death = format("line %ld of %s", t->writer->open_death, t->source->name);
	pool_clear(&t->scratch);
}

void story_take(struct source *source, struct writer *writer)
{
	struct reader *reader = source->reader;
	const struct writers *all = &source->writers;
	const struct failure *ending = writer_ending(writer);

	sightings_continue(reader->matcher, &writer->sightings, NULL);
	sightings_keep(reader->matcher, &writer->sightings, LEVEL_UNSTATED, ending->first,
	               ending->end);

	bool forgiven = writer != all->all.items[0] && is_forgiven(all, writer);

	if (forgiven) {
		writer_outlive(writer, writer->order + 1);
		writer->open_death = 0;
	}

	/* Reaching the last step is not a finish if a save began after it and never ended. */
	bool has_finished = (writer->state == FINISHED &&
	                     !(writer->finished_by_count && was_left_busy(writer))) ||
	                    (writer->state == RUNNING && writer->order < all->succeeded);
	struct telling t = { source, writer, failure_of(writer), .log = reader->log };
	struct pool *own = pool_use(reader->outer);

	writer->number = forgiven || source->kind == SOURCE_ROTATED || writer->session > IN_TESTS
	                         ? 0
	                         : writer->number;
	reader->finished_after_resuming |= has_finished && writer->has_resumed;
	reader->failed_after_progress |= t.failure && writer->has_progress;
	tell(&t, has_finished);
	if (writer->nan_lines && !forgiven)
		trainer_leave(&reader->trainer, writer,
		              streq(writer->key, "\n") ? source->name : name_of(writer));
	if (reader->hooks.log_of && writer->order) {
		char *host = str_until(writer->key, "\n");

		t.log = reader->hooks.log_of(reader->hooks.context, source->name, host, writer);
		pool_free(host);
		if (t.log)
			tell(&t, has_finished);
	}
	pool_use(own);
	sightings_clear(reader->matcher, &writer->sightings);
	writer_outlive(writer, writer->order + 1);
	pool_free((char *)writer->test);
	writer->test = NULL;
	writer->open_death = 0;
}

static int compare_hits(const void *a, const void *b)
{
	const struct log_hit *x = a, *y = b;

	return x->line != y->line ? (x->line > y->line) - (x->line < y->line)
	                          : strcmp(x->signature, y->signature);
}

static long plus(long count, long more)
{
	return (count == UNSEEN ? 0 : count) + more;
}

void story_end(struct source *source)
{
	const struct reader_hooks *hooks = &source->reader->hooks;
	struct log_facts *log = source->reader->log;

	foreach (writer, source->writers.all) {
		log->writers = plus(log->writers, (*writer)->order > 0);
		story_take(source, *writer);
	}

	struct pool *own = pool_use(source->reader->outer);

	/* Even an empty file stands for a worker. */
	if (hooks->log_of)
		hooks->log_of(hooks->context, source->name, "", NULL);
	if (log->sources.len < SOURCES_NAMED)
		strings_add(&log->sources, str_copy(source->name));
	log->files = plus(log->files, 1);
	log->lines = plus(log->lines, source->line);
	list_sort(&log->hits, compare_hits);
	pool_use(own);
}

/* A requeued job appends to its standard error, where a traceback does not show its attempt. */
void story_finish(const struct reader *reader)
{
	struct log_facts *log = reader->log;

	if (!reader->finished_after_resuming || reader->failed_after_progress ||
	    !ending_is_own(&log->ending) || !contains(path_base(log->ending.source), "err"))
		return;
	log->open_death = format("line %ld of %s", log->ending.line, log->ending.source);
	record_reset(&ending_type, &log->ending);
	foreach (hit, log->hits)
		hit->place = hit->place > PLACE_OUTLIVED ? PLACE_OUTLIVED : hit->place;
}

void reader_gap(struct reader *reader, const char *name, const char *reason)
{
	struct log_facts *log = reader->log;
	struct pool *own = pool_use(reader->outer);

	if (log->unread.len < UNREAD_NAMED)
		*list_add(&log->unread) = (struct unread){ str_copy(name), str_copy(reason) };
	log->unread_count = plus(log->unread_count, 1);
	pool_use(own);
}

void log_add_status(struct log_facts *log, int status)
{
	int code = child_exit_code(status);
	/* A shell reports its child's signal as a status above 128. */
	long signal = code > 128 && code <= 128 + SIGSYS ? code - 128 : UNSEEN;

	if (code && log->ending.kind > ENDING_ERROR_LINE && signal != SIGKILL)
		return;
	record_reset(&ending_type, &log->ending);
	foreach (hit, log->hits)
		if (hit->place > PLACE_OUTLIVED)
			hit->place = code ? PLACE_BEFORE_ENDING : PLACE_OUTLIVED;
	log->has_finish = !code;
	log->open_death = "";
	log->stop.had_progress = log->stop.is_short = false;
	if (!code)
		return;
	log->ending.kind = signal == UNSEEN ? ENDING_STATUS : ENDING_SIGNAL;
	log->ending.signal = signal;
	log->ending.text = format("The command %s.", child_fate(status));
}

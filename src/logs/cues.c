/* Finds the words that show what kind of line this is, and what it is about. */

/*
 * Python's wording comes from CPython's Lib/traceback.py. The rules about endings cite the sources
 * of the launchers' wording.
 */
#include <ctype.h>

#include "base/span.h"
#include "logs/line.h"

enum { CUE_BUCKETS = 1024 };

#define SIGNS_OF_THE_WORK                                                                          \
	((unsigned)SIGN_TROUBLE | SIGN_TRAINING | SIGN_EVALUATION | SIGN_UNFINISHED)

enum cue_role {
	ANYWHERE,
	AT_START,
	COUNTS_STEPS,
	COUNTS_EPOCHS,
	COUNTS_PARTS,
	IS_METRIC,
	IS_LOSS,
	GIVES_SECONDS,
	GIVES_STATUS,
	GIVES_PYTHON
};

/* A cue is in lower case and starts at a word. If several give a kind, the earliest row wins. */
/* clang-format off */
static const struct cue {
	const char *words;
	enum cue_role role;
	enum line_kind kind;
	unsigned signs;
	const char *before; /* the text that must stand before it */
	const char *later;  /* and somewhere behind it */
	enum line_event event;
} cues[] = {
#define KIND(words, role, kind) { words, role, kind, 0, "", "", 0 }
#define BEHIND(before, words, kind) { words, ANYWHERE, kind, 0, before, "", 0 }
#define WITH(words, later, kind) { words, ANYWHERE, kind, 0, "", later, 0 }
#define EVENT(words, later, event) { words, ANYWHERE, LINE_PLAIN, 0, "", later, event }
#define SIGN(words, signs) { words, ANYWHERE, LINE_PLAIN, signs, "", "", 0 }
	KIND("traceback (most recent call last", ANYWHERE, LINE_TRACEBACK),
	KIND("during handling of the above", AT_START, LINE_CHAIN),
	KIND("the above exception was the direct", AT_START, LINE_CHAIN),
	KIND("exception ignored ", AT_START, LINE_IGNORED),
	KIND("error in atexit", AT_START, LINE_IGNORED),
	BEHIND("--- ", "logging error ---", LINE_IGNORED),
	KIND("exception in thread ", AT_START, LINE_THREAD),
	KIND("exception in device=", AT_START, LINE_EXCEPTION),
	KIND("fatal python error", AT_START, LINE_FATAL),
	KIND("terminate called ", AT_START, LINE_FATAL),
	KIND("check failed: ", ANYWHERE, LINE_FATAL),
	KIND("can't open file '", ANYWHERE, LINE_FATAL),
	BEHIND(": ", "error: the following arguments", LINE_FATAL),
	BEHIND(": ", "error: unrecognized arguments", LINE_FATAL),
	BEHIND(": ", "error: argument ", LINE_FATAL),

	KIND("completed with exit code", GIVES_STATUS, LINE_STATUS),
	KIND("terminated with exit code", GIVES_STATUS, LINE_STATUS),
	KIND("finished with exit code", GIVES_STATUS, LINE_STATUS),
	KIND("failed with exit code", GIVES_STATUS, LINE_STATUS),
	KIND("exited with exit code", GIVES_STATUS, LINE_STATUS),
	KIND("exited with return code", GIVES_STATUS, LINE_STATUS),
	KIND("exited with error code", GIVES_STATUS, LINE_STATUS),
	KIND("received exit code", GIVES_STATUS, LINE_STATUS),
	KIND("exited with code exit status", GIVES_STATUS, LINE_STATUS),
	KIND("exited with code", GIVES_STATUS, LINE_STATUS),
	KIND("state: completed (exit code", GIVES_STATUS, LINE_STATUS),
	KIND("exited with status", GIVES_STATUS, LINE_STATUS),
	KIND("exited with a non-zero status of", GIVES_STATUS, LINE_STATUS),
	KIND("job failed: exit code", GIVES_STATUS, LINE_STATUS),
	KIND("exit_code=", GIVES_STATUS, LINE_STATUS),
	BEHIND("##### ", "command execution on worker", LINE_LAUNCHER),
	BEHIND("(", "gcloud.", LINE_LAUNCHER),
	KIND("xpk failed, error code", ANYWHERE, LINE_LAUNCHER),
	KIND("failed with return code", ANYWHERE, LINE_LAUNCHER),
	KIND("job finished (status: failed", ANYWHERE, LINE_LAUNCHER),
	KIND("main process exited, code=", ANYWHERE, LINE_LAUNCHER),
	KIND("failed with result '", ANYWHERE, LINE_LAUNCHER),
	BEHIND("##[", "error]", LINE_LAUNCHER),
	BEHIND(" [", "failure] ", LINE_LAUNCHER),
	BEHIND("; ", "not expected)", LINE_LAUNCHER),
	KIND("finished: aborted", AT_START, LINE_LAUNCHER),
	KIND("finished: failure", AT_START, LINE_LAUNCHER),
	KIND("job failed", AT_START, LINE_LAUNCHER),
	WITH("job '", "' failed", LINE_LAUNCHER),
	WITH("job '", "' was stopped", LINE_LAUNCHER),
	WITH("srun: error: ", ": task", LINE_LAUNCHER),
	WITH("state: ", " (exit code ", LINE_LAUNCHER),
	KIND("make: ***", AT_START, LINE_LAUNCHER),
	KIND("kernel died", ANYWHERE, LINE_LAUNCHER),
	KIND("kernel has died", ANYWHERE, LINE_LAUNCHER),
	KIND("kernel crashed", ANYWHERE, LINE_LAUNCHER),
	KIND("session crashed", ANYWHERE, LINE_LAUNCHER),
	KIND("send disconnect: ", ANYWHERE, LINE_LAUNCHER),
	BEHIND(" ", "cancelled at ", LINE_LAUNCHER),
	KIND("failed (", AT_START, LINE_LAUNCHER),
	KIND("no module named ", AT_START, LINE_ERROR),
	BEHIND(": ", "no module named ", LINE_ERROR),
	BEHIND(": ", "command not found", LINE_ERROR),
	KIND("docker: error response", AT_START, LINE_ERROR),
	WITH("permission denied while trying to connect", "ocker", LINE_ERROR),
	KIND("cannot connect to the docker daemon", ANYWHERE, LINE_ERROR),

	/* urllib3 and gsutil retry their own requests, also while a failed job exits. */
	KIND("retrying (retry(", ANYWHERE, LINE_NAMED),
	KIND("retrying request, attempt", ANYWHERE, LINE_NAMED),
	KIND("from about step ", AT_START, LINE_NAMED), /* A pasted report says this. */
	KIND("restarting", AT_START, LINE_RESTART),
	KIND("nohup: ignoring input", AT_START, LINE_RESTART),
	KIND("will restart", ANYWHERE, LINE_RESTART),
	KIND("scheduled restart job", ANYWHERE, LINE_RESTART),
	WITH("spawned: '", "' with pid ", LINE_RESTART),
	KIND("resuming from", ANYWHERE, LINE_RESUME),
	KIND("resuming training", ANYWHERE, LINE_RESUME),
	KIND("resumed from", ANYWHERE, LINE_RESUME),
	KIND("restored checkpoint", ANYWHERE, LINE_RESUME),
	KIND("restoring checkpoint", ANYWHERE, LINE_RESUME),
	KIND("restored from", ANYWHERE, LINE_RESUME),
	KIND("restoring from", ANYWHERE, LINE_RESUME),
	KIND("restoring states from", ANYWHERE, LINE_RESUME),
	KIND("restored params from", ANYWHERE, LINE_RESUME),
	KIND("restored state from", ANYWHERE, LINE_RESUME),
	KIND("continuing training from", ANYWHERE, LINE_RESUME),
	KIND("retrying", ANYWHERE, LINE_RETRY),
	KIND("trying again", ANYWHERE, LINE_RETRY),
	KIND("will retry", ANYWHERE, LINE_RETRY),
	KIND("attempt ", AT_START, LINE_RETRY),
	BEHIND(" ", "failed, ", LINE_ERROR),
	KIND("failed ", AT_START, LINE_ERROR),
	KIND("failed, ", AT_START, LINE_ERROR),
	KIND("error: ", AT_START, LINE_ERROR),
	KIND("fatal: ", AT_START, LINE_ERROR),
	BEHIND(": ", "error: ", LINE_ERROR),

	KIND("job finished (status: succeeded", ANYWHERE, LINE_SUCCESS),
	WITH("job '", "' succeeded", LINE_SUCCESS),
	WITH("exited: ", "; expected)", LINE_SUCCESS),
	KIND("job succeeded", AT_START, LINE_SUCCESS),
	KIND("job completed successfully", AT_START, LINE_SUCCESS),
	KIND("finished: success", AT_START, LINE_SUCCESS),
	KIND("training finished iteration", ANYWHERE, LINE_PROGRESS),
	KIND("training complete", ANYWHERE, LINE_FINISH),
	KIND("training is complete", ANYWHERE, LINE_FINISH),
	KIND("training done", ANYWHERE, LINE_FINISH),
	KIND("training finished", ANYWHERE, LINE_FINISH),
	KIND("finished training", ANYWHERE, LINE_FINISH),
	KIND("done training", ANYWHERE, LINE_FINISH),
	KIND("loss for final step", ANYWHERE, LINE_FINISH),
	KIND("train loop finished in", ANYWHERE, LINE_FINISH),
	KIND("train_runtime'", ANYWHERE, LINE_FINISH),
	KIND("reached max_step=", ANYWHERE, LINE_FINISH),
	KIND("reached end of inputs. stopping", ANYWHERE, LINE_FINISH),
	KIND("trainer.fit` stopped: `max_", ANYWHERE, LINE_FINISH),
	KIND("created tpu [", AT_START, LINE_FINISH),
	BEHIND("+ ", "python", LINE_NEXT_RUN),
	BEHIND("+ ", "torchrun ", LINE_NEXT_RUN),
	BEHIND("[", "hydra] \t#", LINE_NEXT_RUN),
	KIND("gpu available: ", AT_START, LINE_NEXT_RUN),
	KIND("starting trial", ANYWHERE, LINE_NEXT_RUN),
	KIND("starting training", ANYWHERE, LINE_NEXT_RUN),
	KIND("running training", ANYWHERE, LINE_NEXT_RUN),
	KIND("application startup complete", ANYWHERE, LINE_STARTED),
	KIND("tpudevice(id=", ANYWHERE, LINE_STARTED),
	KIND("config param steps", COUNTS_STEPS, LINE_TOTAL),
	KIND("total optimization steps", COUNTS_STEPS, LINE_TOTAL),
	KIND("max_iters", COUNTS_STEPS, LINE_TOTAL),
	KIND("max step", COUNTS_STEPS, LINE_TOTAL),
	KIND("step", COUNTS_STEPS, LINE_PROGRESS),
	KIND("iter", COUNTS_STEPS, LINE_PROGRESS),
	KIND("iteration", COUNTS_STEPS, LINE_PROGRESS),
	KIND("epoch", COUNTS_EPOCHS, LINE_PROGRESS),
	KIND("fold", COUNTS_PARTS, LINE_PLAIN), KIND("stage", COUNTS_PARTS, LINE_PLAIN),
	KIND("phase", COUNTS_PARTS, LINE_PLAIN), KIND("trial", COUNTS_PARTS, LINE_PLAIN),
	KIND("round", COUNTS_PARTS, LINE_PLAIN),
	KIND("loss", IS_LOSS, LINE_PROGRESS),
	{ "batch", COUNTS_STEPS, LINE_PLAIN, 0, "", "loss", 0 },
	KIND("seconds", GIVES_SECONDS, LINE_PLAIN),
	KIND("steps/s, ", ANYWHERE, LINE_PROGRESS),
	KIND("throughput", IS_METRIC, LINE_PROGRESS),

	/* If several give an event, the one that enum line_event lists first wins. */
	EVENT("finished saving checkpoint", "", EVENT_SAVED), EVENT("finished saving model", "", EVENT_SAVED),
	EVENT("save finalize is done", "", EVENT_SAVED), EVENT("saved a checkpoint", "", EVENT_SAVED),
	EVENT("saved checkpoint", "", EVENT_SAVED), EVENT("checkpoint saved", "", EVENT_SAVED),
	EVENT("model saved to", "", EVENT_SAVED), EVENT("finished saving the checkpoint", "", EVENT_SAVED),
	EVENT("checkpoint for step ", " saved", EVENT_SAVED), EVENT("saving the checkpoint", "", EVENT_SAVING),
	EVENT("wrote checkpoint", "", EVENT_SAVED), EVENT("serialization of ", " completed in ", EVENT_SAVED),
	EVENT("saving checkpoint", "", EVENT_SAVING), EVENT("saving a checkpoint", "", EVENT_SAVING),
	EVENT("saving temporary checkpoint", "", EVENT_SAVING), EVENT("asynchronous checkpoint save", "", EVENT_SAVING),
	EVENT("saving model ", "to ", EVENT_SAVING_IN_LINE),
	EVENT("starting eval", "", EVENT_EVALUATING), EVENT("running eval", "", EVENT_EVALUATING),
	EVENT("evaluating", "", EVENT_EVALUATING), EVENT("computing training evaluation", "", EVENT_EVALUATING),
	EVENT("running inference evaluation", "", EVENT_EVALUATING), EVENT("running validation", "", EVENT_EVALUATING),
	EVENT("compiling ", " with global shapes", EVENT_COMPILING), EVENT("compilation cause", "", EVENT_COMPILING),
	EVENT("progress on:train ", "", EVENT_ROUNDED_STEP), EVENT("starting main loop over steps ", "-", EVENT_RANGE),

	SIGN("fail", SIGN_TROUBLE), SIGN("error", SIGN_TROUBLE), SIGN("checkpoint", SIGN_TROUBLE),
	SIGN("train", SIGN_TRAINING), SIGN("loss", SIGN_TRAINING),
	SIGN("eval", SIGN_EVALUATION), SIGN("valid", SIGN_EVALUATION), SIGN("test", SIGN_EVALUATION),
	SIGN("val step", SIGN_EVALUATION), SIGN("val batch", SIGN_EVALUATION), SIGN("val iter", SIGN_EVALUATION),
	SIGN("val] ", SIGN_EVALUATION),
	SIGN("load", SIGN_EVALUATION), SIGN("download", SIGN_EVALUATION), SIGN("warm", SIGN_EVALUATION),
	SIGN("generating", SIGN_EVALUATION), SIGN("tokeniz", SIGN_EVALUATION), SIGN("compil", SIGN_EVALUATION),
	SIGN("until", SIGN_UNFINISHED), SIGN("when ", SIGN_UNFINISHED), SIGN("once ", SIGN_UNFINISHED),
	SIGN("will ", SIGN_UNFINISHED), SIGN("not ", SIGN_UNFINISHED), SIGN("waiting", SIGN_UNFINISHED),
	SIGN("before", SIGN_UNFINISHED), SIGN("echo ", SIGN_UNFINISHED), SIGN("print(", SIGN_UNFINISHED),
	SIGN("abort", SIGN_UNFINISHED), SIGN("interrupt", SIGN_UNFINISHED), SIGN("preempt", SIGN_UNFINISHED),
	SIGN("completes", SIGN_UNFINISHED), SIGN("should ", SIGN_UNFINISHED),
	SIGN("connecting to", SIGN_BUSY), SIGN("initializing", SIGN_BUSY), SIGN("saving", SIGN_BUSY),
	SIGN("success] ", SIGN_VARIES), SIGN("failure] ", SIGN_VARIES),
	SIGN("early stop", SIGN_EARLY_STOP), SIGN("stopping early", SIGN_EARLY_STOP),
	SIGN("preempted", SIGN_TOLD_TO_STOP), SIGN("sigterm", SIGN_TOLD_TO_STOP), SIGN("sigint", SIGN_TOLD_TO_STOP),
	SIGN("keyboardinterrupt", SIGN_TOLD_TO_STOP), SIGN("received signal", SIGN_TOLD_TO_STOP),
	SIGN("caught signal", SIGN_TOLD_TO_STOP), SIGN("training stopped", SIGN_TOLD_TO_STOP),
	SIGN("interpreter shutdown", SIGN_AT_EXIT),
	SIGN("tpu", SIGN_TPU), SIGN("libtpu", SIGN_TPU), SIGN("jax", SIGN_TPU),
	SIGN("jax/", SIGN_JAX), SIGN("jaxlib", SIGN_JAX), SIGN("jax.errors", SIGN_JAX),
	SIGN("torch_xla", SIGN_TORCH), SIGN("pjrt_device", SIGN_TORCH), SIGN("bad statusor access", SIGN_TORCH),
	SIGN("vllm", SIGN_SERVING), SIGN("enginecore", SIGN_SERVING), SIGN("tpu_inference", SIGN_SERVING),
	KIND("python3.", GIVES_PYTHON, LINE_PLAIN), KIND("cpython-3", GIVES_PYTHON, LINE_PLAIN),
#define ECHO(words) SIGN(words, SIGN_ECHO)
	ECHO("brokenprocesspool"), ECHO("processexitedexception"), ECHO("childfailederror"),
	ECHO("calledprocesserror"), ECHO("engine core initialization failed"), ECHO("enginedeaderror"),
	ECHO("engine process failed to start"), ECHO("workerproc initialization failed"),
	ECHO("exited unexpectedly"), ECHO("diederror"), ECHO("workercrashederror"), ECHO("shutdown barrier"),
	ECHO("the jax distributed service detected"), ECHO("barrier timed out"), ECHO("systemexit"),
	ECHO("stopped sending heartbeats"), ECHO("cancellederror"), ECHO("brokenpipeerror"), ECHO("eoferror"),
	ECHO("signalexception"), ECHO("deadkernelerror"), ECHO("raysystemerror"), ECHO("keyboardinterrupt"),
	ECHO("fatal python error: aborted"), ECHO("gloo/transport/"), ECHO("gloo all"),
	ECHO("terminating process because the jax"), ECHO("airflowexception"), ECHO("futures after shutdown"),
};
/* clang-format on */

/*
 * This indexes the cues by their first three letters, and keeps eight bytes of each so that one
 * comparison rules most of them out.
 */
static struct cue_key {
	uint64_t bytes, mask;
	size_t len;
	const struct cue_key *next;
} cue_keys[ARRAY_SIZE(cues)];
static const struct cue_key *cue_buckets[CUE_BUCKETS];

static size_t bucket_of(const char *folded)
{
	return ((unsigned char)folded[0] * 31U * 31U + (unsigned char)folded[1] * 31U +
	        (unsigned char)folded[2]) %
	       CUE_BUCKETS;
}

static void index_cues(void)
{
	for (size_t i = ARRAY_SIZE(cues); i--;) {
		struct cue_key *key = &cue_keys[i];

		*key = (struct cue_key){ .len = strlen(cues[i].words),
			                 cue_buckets[bucket_of(cues[i].words)] };
		memcpy(&key->bytes, cues[i].words, strnlen(cues[i].words, sizeof(key->bytes)));
		memset(&key->mask, 0xff, strnlen(cues[i].words, sizeof(key->bytes)));
		cue_buckets[bucket_of(cues[i].words)] = key;
	}
}

static const char *skip_separators(const char *text)
{
	while (*text == ' ' || *text == ':' || *text == '=' || *text == '\'' || *text == '"' ||
	       *text == '[')
		text++;
	return text;
}

/* In "error_rate: 0.12" the word names a number, and no trouble. */
static bool names_metric(const char *rest)
{
	const char *end = rest + SPAN(rest, ALNUM "_/"), *value = skip_separators(end);

	return isdigit((unsigned char)*value) && (*end != ' ' || value[SPAN(value, DIGITS)] == '.');
}

static bool is_value(const char *value)
{
	value += *value == '-';
	return isdigit((unsigned char)*value) ||
	       ((strncasecmp(value, "nan", 3) == 0 || strncasecmp(value, "inf", 3) == 0) &&
	        !isalpha((unsigned char)value[3]));
}

/* A plain "loss" counts before one such as "aux_loss". */
static bool take_loss(const char *text, const char *at, const char *value, struct line *line)
{
	if (!is_value(value))
		return false;
	if (!line->loss || (at > text && !char_in(at[-1], "_/") && line->signs & SIGN_OTHER_LOSS)) {
		line->loss = (uint16_t)(value - text);
		line->signs = (uint16_t)(at > text && char_in(at[-1], "_/")
		                                 ? line->signs | SIGN_OTHER_LOSS
		                                 : line->signs & ~SIGN_OTHER_LOSS);
	}
	return true;
}

static void take_part(const char *text, uint16_t offset, struct line *line)
{
	long total = line_total_at(text, offset);

	if (total == UNSEEN || line->event)
		return;
	line->event = line_number_at(text, offset) < total ? EVENT_EARLY_PART : EVENT_LAST_PART;
	line->signs |= SIGN_VARIES;
}

/* Returns whether the cue holds in this place, and notes the number that it leads to. */
static bool take_cue(const struct cue *cue, const char *text, const char *at, struct line *line)
{
	const char *rest = at + cue_keys[cue - cues].len, *value = skip_separators(rest);
	uint16_t offset = isdigit((unsigned char)*value) ? (uint16_t)(value - text) : 0;

	switch (cue->role) {
	case AT_START:
		return at == text + line->body;
	case COUNTS_STEPS:
		/* "batch 32" may be a size, so only a count with its total is a step. */
		if (*cue->later &&
		    (!contains(rest, cue->later) || line_total_at(text, offset) == UNSEEN ||
		     contains(text, "step")))
			return false;
		line->step = line->step ? line->step : offset;
		return offset;
	case GIVES_SECONDS:
		line->seconds = *rest == ':' ? offset : line->seconds;
		return false;
	case IS_LOSS:
		return value > rest && take_loss(text, at, value, line);
	case COUNTS_EPOCHS:
		line->epoch = line->epoch ? line->epoch : offset;
		return offset;
	case COUNTS_PARTS:
		take_part(text, offset, line);
		return false;
	case IS_METRIC:
		return value > rest && is_value(value);
	case GIVES_PYTHON:
		line->python = isdigit((unsigned char)*rest) ? offset : line->python;
		return false;
	case GIVES_STATUS:
		offset = *value == '-' ? (uint16_t)(value + 1 - text) : offset;
		line->step = offset;
		line->signs |= SIGN_VARIES;
		return offset && (!strchr(cue->words, '_') || at == text + line->body);
	default:
		return (size_t)(at - text) >= strlen(cue->before) &&
		       has_prefix(at - strlen(cue->before), cue->before) &&
		       contains(rest, cue->later) &&
		       !(cue->signs == SIGN_TROUBLE && names_metric(rest));
	}
}

/* Returns how many words start in the text. The loop has no branch, since blanks come at random. */
static size_t fold_words(const char *text, size_t len, char *folded, uint16_t *starts)
{
	size_t count = 0;
	bool in_word = false;

	for (size_t i = 0; i < len; i++) {
		bool upper = (unsigned char)(text[i] - 'A') < 26,
		     lower = (unsigned char)(text[i] - 'a') < 26;

		folded[i] = (char)(text[i] | upper << 5);
		starts[count] = (uint16_t)i;
		count += (size_t)(upper | (lower & !in_word));
		in_word = upper | lower;
	}
	memset(folded + len, 0, sizeof(uint64_t));
	return count;
}

enum line_kind line_read_cues(const char *text, struct line *line)
{
	const struct cue *best = NULL;
	/* Words in the prefix say nothing about the work: a job may be named "eval" or "train". */
	size_t names_end = line->time ? line->time : (size_t)line->host.start + line->host.len;
	char folded[PREFIX_REACH + CUE_REACH + sizeof(uint64_t)];
	uint16_t starts[PREFIX_REACH + CUE_REACH + 1];
	size_t count = fold_words(text, line->body + strnlen(text + line->body, CUE_REACH), folded,
	                          starts);

	if (!cue_keys[0].len)
		index_cues();
	for (size_t i = 0; i < count; i++) {
		const char *word = folded + starts[i];
		uint64_t bytes;

		memcpy(&bytes, word, sizeof(bytes));
		for (const struct cue_key *key = cue_buckets[bucket_of(word)]; key;
		     key = key->next) {
			const struct cue *cue = &cues[key - cue_keys];

			if ((bytes & key->mask) != key->bytes ||
			    (key->len > sizeof(bytes) &&
			     strncmp(word, cue->words, key->len) != 0) ||
			    !take_cue(cue, text, text + starts[i], line))
				continue;
			line->signs |=
				(uint16_t)(cue->signs &
			                   (starts[i] < names_end ? ~SIGNS_OF_THE_WORK : ~0U));
			if (cue->event && (!line->event || cue->event < line->event))
				line->event = (uint8_t)cue->event;
			best = cue->kind && (!best || cue < best) ? cue : best;
		}
	}
	return best ? best->kind : LINE_PLAIN;
}

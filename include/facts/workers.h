/* Defines a short summary of each worker of a slice, since a pod can have thousands. */

/* These facts are not saved, because the workers' own results are. */
#pragma once

#include "facts/record.h"

#define LACKS_PROGRAM "tpudoctor is not installed there"

enum { WORKERS_MAX = 100000 };

/* What should be alike on all workers. */
enum setting {
	SETTING_JAX,
	SETTING_JAXLIB,
	SETTING_LIBTPU,
	SETTING_TORCH,
	SETTING_TORCH_XLA,
	SETTING_TENSORFLOW,
	SETTING_CHIPS,
	SETTING_TYPE,
	SETTING_TOPOLOGY,
	SETTING_WORKERS,
	SETTING_SLICES,
	SETTING_KERNEL,
	SETTING_LIBTPU_ARGS,
	SETTING_XLA_FLAGS,
	SETTING_COUNT
};

/* How a worker's lines arrived: in a file, from a launcher's task, or behind a prefix. */
struct origin {
	const char *name;
	long number;        /* the worker that the name suggests, or UNSEEN */
	struct strings via; /* the command that reaches it, if a launcher knows one */
	const char *last_line;
};

enum answer { ANSWER_RESULT, ANSWER_LOG, ANSWER_UNUSABLE, ANSWER_LACKS_PROGRAM };

/* How far a worker's log got. Unknown numbers are UNSEEN. */
struct reach {
	long step, total;
	bool says_finished;
	bool is_saving;     /* its last line says that a save has begun */
	bool has_lost_loss; /* its last loss is not finite */
};

/* What a log says of a barrier that timed out. `all` is 0 if it names none. */
struct missed_barrier {
	long reached, all;
	long first, late; /* the first task that came, and one that did not */
	bool is_at_exit;
};

/* The samples of the job's main thread, in a result of `why`. */
struct whereabouts {
	const char *function;   /* the innermost, if the thread stayed in one place; else NULL */
	struct strings callers; /* of that place, innermost first */
	struct strings places;  /* one for each sample */
	long in_framework;
	double duty; /* the mean of its chips, in percent; NaN if not known */
};

struct worker {
	struct origin origin;
	enum answer answer;
	const char *damage;                       /* why the answer is unusable */
	long local, slice, workers, slices, time; /* as it gives them itself */
	const char *host, *tpu_name, *zone;
	const char *slice_name; /* the same for all hosts of a slice; NULL if it is not known */
	bool instance;          /* of Compute Engine */
	bool incomplete, own_environment, lost_peer, has_error;
	/* If the worker itself failed: a sentence that says where, and the text that it printed. */
	const char *ending, *exception;
	const struct rule *cause;     /* of that failure, if it is known */
	bool merely_stops;            /* neither its own log nor the others' show a finish */
	const struct ending *failure; /* serves only to tell which came first */
	struct numbers blames;        /* the workers that its log names as dead */
	struct reach reach;
	struct missed_barrier missed;
	const char *barrier; /* the name of the one that it entered, if the names differed */
	bool was_signalled;  /* it caught the SIGTERM for which all workers stopped */
	const char *settings[SETTING_COUNT]; /* NULL where unseen */
	/* What runs on the chips; NULL if they are free, and "" if that is hidden. */
	const char *job;
	const char *activity; /* in a result of `why`: what the job does */
	struct whereabouts whereabouts;
	bool progresses;
	char job_state;
	long job_pid;
	bool job_needs_root, job_orphaned;
};

/* Workers with the same finding and the same fix. */
struct worker_group {
	const struct finding *finding; /* the first member's */
	const char *fix_key, *job;
	bool mixed;             /* their fixes differ, but there were too many to keep apart */
	struct numbers members; /* indexes into the workers */
};

struct workers_facts {
	struct LIST_OF(struct worker) all;
	struct LIST_OF(struct worker_group) groups;
	struct numbers lacking_program;                /* by the launcher's word */
	const char *tpu, *zone, *project, *generation; /* NULL if not known */
	bool iap, internal_ip;                         /* how gcloud reached them */
};

/* This table has only the members that can name someone, and serves redaction. */
extern const struct record_type workers_type;

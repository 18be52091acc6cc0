/* Defines the facts, which are all that the rules may know about a host and its logs. */

/*
 * One probe fills each section, and facts/tables.c has its field table. A string that is not known
 * is "", and a number that is not known is UNSEEN.
 */
#pragma once

#include <stdint.h>

#include "facts/job.h"
#include "facts/record.h"
#include "facts/training.h"
#include "facts/workers.h"

#define LOCKFILE "/tmp/libtpu_lockfile"
#define VFIO_CONTAINER "/dev/vfio/vfio"
#define DEFAULT_LOG_DIR "/tmp/tpu_logs"
#define HUGEPAGES_FILE "/sys/kernel/mm/transparent_hugepage/enabled"
#define UNSAFE_INTERRUPTS_FILE "/sys/module/vfio_iommu_type1/parameters/allow_unsafe_interrupts"
#define NEW_VENV_NAME "tpu-venv"
#define METADATA_NAME "metadata.google.internal"

/* The letters with which /proc shows a suspended or traced process. */
#define STOPPED_STATES "Tt"

enum framework {
	FW_JAX = 1 << 0,
	FW_TORCH = 1 << 1, /* PyTorch/XLA; as the user's choice, any way to run PyTorch */
	FW_TENSORFLOW = 1 << 2,
	FW_TORCH_TPU = 1 << 3,
	FW_TORCHAX = 1 << 4,
	FW_VLLM = 1 << 5,
	/* These load libtpu themselves, and the others leave that to JAX. */
	FW_RUNTIMES = FW_JAX | FW_TORCH | FW_TENSORFLOW | FW_TORCH_TPU,
	FW_ON_JAX = FW_TORCHAX | FW_VLLM,
	FW_ON_TORCH = FW_TORCH | FW_TORCH_TPU | FW_TORCHAX | FW_VLLM,
	FW_ALL = FW_RUNTIMES | FW_ON_JAX,
};

enum subject_source { SUBJECT_UNSEEN, SUBJECT_SELF, SUBJECT_SUDO, SUBJECT_PID };
enum container_runtime { RUNTIME_NONE, RUNTIME_DOCKER, RUNTIME_PODMAN, RUNTIME_CRI };
enum entry_kind {
	ENTRY_UNSEEN,
	ENTRY_ABSENT,
	ENTRY_FILE,
	ENTRY_DIRECTORY,
	ENTRY_LINK,
	ENTRY_OTHER
};
enum python_kind { PYTHON_NONE, PYTHON_VENV, PYTHON_CONDA, PYTHON_SYSTEM };

enum library_state {
	LIBRARY_UNNAMED,
	LIBRARY_OK,
	LIBRARY_ABSENT,
	LIBRARY_DIRECTORY,
	LIBRARY_UNREADABLE,
	LIBRARY_NOT_ELF,
	LIBRARY_TRUNCATED,
};

struct variable {
	const char *name, *value;
};

/* The service, container or Pod that a process runs in, as its control group shows. */
struct placement {
	const char *unit; /* systemd service */
	bool user_unit;
	const char *container; /* the ID's first 12 digits */
	enum container_runtime runtime;
	const char *pod, *pod_namespace;
};

/* The subject is the user or process for whom tpudoctor judges whether the TPU would start. */
struct subject_facts {
	enum subject_source source;
	long pid;
	struct numbers lineage; /* the process and its ancestors */
	long uid, gid;
	struct numbers groups;
	const char *user, *home, *cwd;
	bool own_root; /* it sees other files than tpudoctor does */
	bool can_lock_memory, can_override_modes;
	bool limits_seen;
	long memlock, memlock_hard, address_space; /* bytes; UNSEEN if unlimited */
	struct placement placement;
	const char *metadata_host;
	const char *program; /* how to call tpudoctor under sudo */
	bool variables_seen;
	struct LIST_OF(struct variable) variables;
};

struct platform_facts {
	long time;
	const char *hostname, *os, *kernel, *machine;
	bool google, container, kubernetes, gvisor, wsl, colab, kaggle;
	bool nvidia_node;
};

struct pci_function {
	const char *address;
	long vendor, device, subsystem;
};

/* The PCI functions of Google and Coral devices and of NVIDIA GPUs, in address order. */
struct pci_facts {
	struct LIST_OF(struct pci_function) functions;
};

struct binding {
	const char *address, *driver;
	long iommu_group;
	const char *node; /* where the kernel expects it */
	long major, minor;
	const char *device_node; /* VFIO's newer interface */
	const char *status;
};

struct driver_facts {
	struct LIST_OF(struct binding) bindings;
	struct strings modules; /* loaded, and of interest */
	const char *iommu;      /* such as dmar0 */
	const char *iommu_options;
	bool firmware_iommu;     /* ACPI describes one */
	bool interrupts_refused; /* not remapped, and VFIO is not told to accept that */
};

struct kernel {
	const char *release;
	bool bootable, tpu_modules;
	const char *installed; /* the line in dpkg's log */
};

struct kernels_facts {
	struct LIST_OF(struct kernel) installed; /* oldest first */
	bool default_pinned;                     /* GRUB does not simply boot the newest */
	struct strings unheld_packages;          /* kernel metapackages that apt may upgrade */
};

/* The last line of one kind about one chip. */
struct kernel_event {
	const char *address, *sign, *text;
	long order;
};

struct kernel_log_facts {
	struct LIST_OF(struct kernel_event) events;
};

struct node {
	const char *path;
	bool exists, is_device, can_open;
	long major, minor, mode, uid, gid;
	const char *owner, *group;
};

struct nodes_facts {
	struct LIST_OF(struct node) nodes;
};

struct lockfile_facts {
	enum entry_kind kind;
	long uid, mode;
	const char *owner;
	bool accessible; /* for reading and writing, by its mode and ACL */
	bool tmp_exists, tmp_writable;
	long tmp_uid, tmp_mode, protected_regular;
};

struct process {
	long pid, ppid, uid;
	const char *user, *name, *state;
	long started, start_ticks;
	struct strings nodes;
	bool nodes_deleted;
	bool vfio_device; /* a descriptor or mapping that does not say which chip it is */
	bool by_mapping, holds_lock, descriptors_seen;
	struct placement placement;
};
struct processes LIST_OF(struct process);

struct holders_facts {
	struct processes processes;
	struct strings busy_nodes;    /* that the kernel reports as in use */
	struct numbers claimed_chips; /* by `tpudoctor run` */
	bool lock_held;
	long unreadable; /* processes whose descriptors were denied */
	bool hidepid, as_root;
	bool foreign_pids; /* /proc is that of another PID namespace */
};

/* Processes that have closed every descriptor, and hold a chip only by a memory mapping. */
struct mappings_facts {
	struct processes processes;
};

struct command {
	long pid;
	const char *line;
	struct strings libraries; /* of libtpu, jax, torch and tensorflow, those it maps */
	const char *notebook;     /* the file of the notebook whose kernel it is */
	bool skips_lock;          /* by the variables that it started with */
};

struct commands_facts {
	struct LIST_OF(struct command) commands;
};

/* The Python process behind the subject: a notebook's kernel, or the one that --pid names. */
struct caller_facts {
	long pid;
	bool notebook;
	const char *interpreter;
	struct strings replaced_libraries;
};

struct library {
	const char *path;
	enum library_state state;
	long size;
};

struct origin_of_variable {
	const char *name, *file;
	long line;
};

struct environment_facts {
	struct library named_libtpu;     /* TPU_LIBRARY_PATH */
	struct library pluggable_libtpu; /* TF_PLUGGABLE_DEVICE_LIBRARY_PATH */
	struct library loader_libtpu;    /* what dlopen("libtpu.so") would find */
	bool flags_file_exists;          /* XLA_FLAGS, taken as a file name */
	const char *addresses_fault;     /* of the file that TPU_PROCESS_ADDRESSES_PATH names */
	struct strings missing_preloads;
	const char *log_dir, *log_dir_owner;
	bool log_dir_exists, log_dir_writable;
	bool log_dir_private; /* others cannot enter it */
	long log_dir_free, shm_size;
	const char *hugepages;
	struct LIST_OF(struct origin_of_variable) origins;
};

struct package {
	const char *name;    /* normalised */
	const char *version; /* "" for a module without metadata */
	const char *location, *installer, *origin;
	const char *commit; /* its start, if the package was installed from a repository */
	bool importable;
	bool is_stray; /* it is in a folder that no installer manages, and hides what they install
	                */
	struct strings requirements; /* those that name a package of interest */
	const char *minimum_jaxlib;
	long libtpu_size; /* as its RECORD has it */
	bool tpu_worker_script;
};

/* A requirement that is not met: a library's on the TPU stack, or one from beneath that stack. */
struct demand {
	const char *name, *version, *needs, *specifier;
	const char *found; /* the version that is installed */
	bool is_absent;    /* none is */
};
struct demands LIST_OF(struct demand);

/* A distribution that names jax or jaxlib among its requirements. */
struct caller {
	const char *name, *record;
	bool needs_jax; /* also without an extra */
};

struct installation {
	const char *name, *version;
	long time;
};

struct python_facts {
	const char *interpreter, *version, *prefix;
	enum python_kind kind;
	bool asked; /* its files did not show its search path, so it was started */
	struct strings search_path;
	bool has_pip, has_uv, externally_managed, writable;
	long owner_uid;
	struct LIST_OF(struct package) packages;
	struct strings jax_plugins;
	struct library libtpu, bundled_libtpu;
	bool libtpu_module;                 /* libtpu/__init__.py is there */
	bool lacks_venv;                    /* Debian and Ubuntu ship that part of Python apart */
	const char *project, *project_tool; /* the folder and the owner of its lock file */
	struct strings distributions;       /* each as "name==version" */
	struct LIST_OF(struct installation) installations; /* of those that bear on the TPU */
	struct demands demands;
	struct strings shadows; /* files of the working directory that hide a module */
	struct LIST_OF(struct caller) callers;
	struct strings
		unindexed; /* the distributions that came from a file, a folder or a repository */
	struct LIST_OF(struct variable)
		hooked;           /* modules that an import hook finds, and in which folder */
	const char *newer_python; /* one on PATH that gets the newest jax, if this one does not */
	const char *missing_libpython; /* that torch_xla needs, and the loader would not find */
	const char *libpython_dir;     /* where this Python keeps that library, if it has it */
};

/* A module that a program may import first: a library's package, or a part directly within it. */
struct import_root {
	const char *module, *distribution;
	bool needs_jax, is_part;
};

struct broken_import {
	const char *module;
	const char *distribution; /* that owns the file */
	const char *file;
	long line;
	const char *missing; /* the dotted name that jax lacks */
	const char *text;    /* what jax says of its removal, or the exception of a real import */
};
struct broken_imports LIST_OF(struct broken_import);

struct imports_facts {
	struct LIST_OF(struct import_root) roots;
	struct broken_imports broken;
	const char *limit; /* why not every library was checked; "" if all were */
};

struct nearby_env {
	const char *prefix;
	enum python_kind kind;
	struct strings packages;
	bool has_moved; /* its script for activation names another place */
};

/* Other environments, looked for only when the subject's lacks a framework. */
struct nearby_facts {
	struct LIST_OF(struct nearby_env) envs;
};

/* The keys of interest in `tpu-env`. */
struct tpu_env {
	const char *accelerator_type, *topology, *chips_per_host_bounds, *host_bounds;
	long worker, slice, slices;
	const char *name, *zone, *project, *project_number;
	bool instance;        /* of Compute Engine, which the TPU API does not know */
	struct strings hosts; /* of such a slice */
};

struct metadata_facts {
	const char *host; /* "" if it was not asked */
	const char *failure;
	struct tpu_env env;
	bool preempted;
	bool spot; /* or preemptible */
	const char *maintenance;
	const char *upcoming; /* when scheduled maintenance may begin */
};

enum log_level { LEVEL_UNSTATED, LEVEL_INFO, LEVEL_WARNING, LEVEL_ERROR, LEVEL_FATAL };

/* Where a message appears in a run. Later values are more likely to be the cause of a failure. */
enum log_place {
	PLACE_UNSTATED,     /* in a result of release 0.1.0 */
	PLACE_BEFORE_START, /* the TPU's devices were listed after it */
	PLACE_OUTLIVED,
	PLACE_ELSEWHERE,     /* in the ending of a writer or test that did not fail first */
	PLACE_BEFORE_ENDING, /* or in a log that has none */
	PLACE_AFTER_ENDING,
	PLACE_IN_ENDING,
};

/* A known message in a log: where it appeared in the ending, or else where it last appeared. */
struct log_hit {
	const char *signature, *source;
	long line, count;
	const char *text;
	struct LIST_OF(struct variable) values;
	enum log_level level;
	enum log_place place;
};

enum ending_kind {
	ENDING_NONE,
	ENDING_ERROR_LINE, /* an unrecognised error that need not have ended anything */
	ENDING_CUT_OFF,    /* a traceback without its exception */
	ENDING_EXCEPTION,
	ENDING_FATAL,
	ENDING_SIGNAL,
	ENDING_LAUNCHER,
	ENDING_STATUS, /* only the exit status shows it */
};

struct ending {
	enum ending_kind kind;
	const char *source;
	long line;
	const char *text;
	const char *more;    /* the further lines of that exception */
	const char *origin;  /* the first exception of its chain */
	const char *frame;   /* the innermost of the user's own code, as "train.py:210" */
	const char *library; /* the innermost that is no framework, if it lies within that frame */
	struct strings
		libraries; /* the packages within that frame, frameworks too, outermost first */
	bool in_own_code;  /* that frame is the innermost of all */
	bool echo;         /* it only reports the failure of a child or a peer */
	long signal;
	long time;      /* seconds since midnight, by the nearest timestamp */
	long oom_kills; /* that hit the command or its control group; only `run` knows that */
	struct strings traceback;
	const char *writer; /* such as "rank1"; "" for the source itself */
	const char *test;   /* the test of pytest's that it ended */
	bool is_known;      /* it holds a known message */
};

/* The last line of a writer that has neither failed nor finished. */
struct stop {
	const char *source, *writer;
	long line;
	const char *text;
	long step, time;
	bool had_progress;
	bool is_short; /* it stopped short of its total, or amid announced work */
};

struct unread {
	const char *source, *reason;
};

struct log_facts {
	struct strings sources; /* the first few */
	long files, lines;
	long modified;
	bool about_tpu;      /* it names a TPU or one of the frameworks somewhere */
	bool names_packages; /* it has the path of some installed package */
	/* These three come from the lines since the failed writer's last progress. */
	enum framework framework;
	const char *python;
	bool serving;
	struct LIST_OF(struct log_hit) hits;
	struct ending ending;
	long writers;
	bool has_finish; /* some writer finished; log_proves_finish() says whether the run did */
	long final_step; /* the furthest that such a writer got */
	struct stop stop;
	struct training training;
	struct LIST_OF(struct variable) versions; /* that a pasted list of packages shows */
	const char *open_death; /* where a process died that no restart is seen to replace */
	struct LIST_OF(struct unread) unread; /* the first few */
	long unread_count;
};

enum trial_outcome {
	TRIAL_DECLINED,
	TRIAL_COMPUTED, /* every device gave the right product */
	TRIAL_FELL_BACK,
	TRIAL_MISCOMPUTED,
	TRIAL_TIMED_OUT,
	TRIAL_KILLED,
	TRIAL_EXITED,
};

#define TRIAL_OUTPUT "the framework's output"

/* The result of really starting the framework. What it printed is in the log section. */
struct trial_facts {
	enum framework framework;
	enum trial_outcome outcome;
	const char *step; /* the last that it began */
	const char
		*detail; /* why it was declined, the platform or device at fault, or how it ended */
	long devices;
	double seconds;          /* its limit */
	struct strings imported; /* the libraries' modules that a second child could import */
	struct broken_imports broken;
	const char *unfinished; /* the import at which that child stopped early, or "" */
};

enum section {
	SEC_SUBJECT,
	SEC_PLATFORM,
	SEC_PCI,
	SEC_DRIVER,
	SEC_KERNELS,
	SEC_KERNEL_LOG,
	SEC_NODES,
	SEC_LOCKFILE,
	SEC_HOLDERS,
	SEC_MAPPINGS,
	SEC_COMMANDS,
	SEC_CALLER,
	SEC_ENVIRONMENT,
	SEC_PYTHON,
	SEC_NEARBY,
	SEC_JOB,
	SEC_METRICS,
	SEC_OUTPUT,
	SEC_STACKS,
	SEC_DRIVER_LOG,
	SEC_LAST_RUN,
	SEC_TPU_ENV,
	SEC_METADATA,
	SEC_IMPORTS,
	SEC_LOG, /* no probe of the host fills this one or the next */
	SEC_TRIAL,
	SEC_COUNT
};

/* A set of sections: SECTION(PCI) | SECTION(DRIVER). */
typedef uint64_t section_set;
#define section_bit(section) (UINT64_C(1) << (section))
#define SECTION(name) section_bit(SEC_##name)
_Static_assert(SEC_COUNT <= 64, "a section_set has a bit for each section");

enum probe_status {
	PROBE_NOT_RUN,
	PROBE_OK,
	PROBE_ABSENT,
	PROBE_DENIED,
	PROBE_TIMEOUT,
	PROBE_ERROR,
};

/* One item that a probe could not read. The rest of its section is good. */
struct gap {
	const char *reason;
	bool matters; /* the item could have changed the verdict */
};

struct outcome {
	enum probe_status status;
	const char *reason;
	double ms;
	struct LIST_OF(struct gap) gaps;
};

struct facts {
	struct subject_facts subject;
	struct platform_facts platform;
	struct pci_facts pci;
	struct driver_facts driver;
	struct kernels_facts kernels;
	struct kernel_log_facts kernel_log;
	struct nodes_facts nodes;
	struct lockfile_facts lockfile;
	struct holders_facts holders;
	struct mappings_facts mappings;
	struct commands_facts commands;
	struct caller_facts caller;
	struct environment_facts environment;
	struct python_facts python;
	struct nearby_facts nearby;
	struct job_facts job;
	struct metrics_facts metrics;
	struct output_facts output;
	struct stacks_facts stacks;
	struct log_facts driver_log;
	struct last_run_facts last_run;
	struct tpu_env tpu_env;
	struct metadata_facts metadata;
	struct imports_facts imports;
	struct log_facts log;
	struct trial_facts trial;
	struct outcome outcomes[SEC_COUNT];
	struct workers_facts workers;
	bool is_replayed; /* they come from a saved result, which anyone may have written */
};

enum scope { SCOPE_ALL, SCOPE_NODE };
enum fail_on { FAIL_ON_ERROR, FAIL_ON_WARNING };
#define PID_OF_HOLDER "holder"

/* What the user asked to have judged. It is saved with a result, so that a replay agrees. */
struct criteria {
	enum framework framework; /* 0 if none is named */
	const char *python, *pid;
	const char *script; /* that the command will run; "" if that is not known */
	enum scope scope;
	enum fail_on fail_on;
	bool allow_busy, offline, redacted;
	bool launching;      /* a new process is to use the TPU */
	bool awaiting;       /* the only question is whether the chips are there and free */
	bool watching;       /* the question is why a job is stuck or dead */
	bool python_unknown; /* a command will choose its own */
	long expect_chips;
	struct strings ignore, only;
};

/* The fields of this table are in the order of enum section. */
extern const struct record_type facts_type;
extern const struct record_type criteria_type, outcome_type, log_hit_type, log_type, ending_type;
/* The names of the values of some enums. */
extern const struct strings framework_choices, scope_choices, fail_on_choices, python_kinds,
	probe_statuses;

/* Returns facts in which everything is unknown. */
struct facts *facts_new(void);
struct criteria criteria_default(void);
struct criteria *criteria_copy(const struct criteria *criteria);

const char *section_name(enum section section);
const struct record_type *section_type(enum section section);
void *section_data(const struct facts *facts, enum section section);
/* Empties a section, and records why. */
void section_fail(struct facts *facts, enum section section, enum probe_status status,
                  const char *reason);

/* Whether the probe succeeded, or found that there was nothing to read. */
bool facts_seen(const struct facts *facts, enum section section);
/* Whether the probe timed out or failed. */
bool facts_failed(const struct facts *facts, enum section section);
/* Why the first unseen section of a set is unseen; NULL if all were seen. */
const char *facts_unseen_reason(const struct facts *facts, section_set sections);
/* The first gap that matters in a set of sections, or NULL. */
const char *facts_gap(const struct facts *facts, section_set sections);
/* Whether a probe failed, or left a gap that matters. */
bool facts_incomplete(const struct facts *facts);
/* A copy that can be rewritten. */
struct facts *facts_copy(const struct facts *facts);
/* Replaces each string of the facts and of the probes' outcomes. */
void facts_rewrite(struct facts *facts, rewrite_fn *rewrite, void *context);

/* Each returns NULL if it is unset or unseen. */
const struct variable *facts_find_variable(const struct facts *facts, const char *name);
const char *facts_variable(const struct facts *facts, const char *name);
/* The distribution that Python would report. NULL if there is none. */
const struct package *facts_package(const struct facts *facts, const char *name);
const struct node *facts_node(const struct facts *facts, const char *path);
const struct command *facts_command(const struct facts *facts, long pid);
struct process *processes_find(struct processes processes, long pid);

/* Whether `ending` is more likely than `other` to be the first cause of the failure. */
bool ending_precedes(const struct ending *ending, const struct ending *other);
bool log_proves_finish(const struct log_facts *log);
/* Whether the run failed, and not just because a child or a peer did. */
bool ending_is_own(const struct ending *ending);
/* Compares two times of day, which must be less than twelve hours apart. */
bool time_is_before(long time, long other);

/* One probe's outcome as JSON, and back. Reading returns the section, or a negative errno. */
cJSON *outcome_to_json(const struct facts *facts, enum section section);
int outcome_from_json(struct facts *facts, const cJSON *json);

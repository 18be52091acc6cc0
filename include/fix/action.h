/* Describes a fix as data: a list of steps, each an action from one table with its arguments. */
#pragma once

#include "facts/facts.h"
#include "fix/shape.h"

/*
 * Renderers print a step and `tpudoctor fix` performs it. A step is dropped if an argument has the
 * wrong shape, so no text from a host or a file can become a command.
 */

/* Risks are listed from least to greatest. */
enum risk {
	RISK_NONE,
	RISK_CHANGES_SYSTEM,
	RISK_CHANGES_PACKAGES,
	RISK_ENDS_PROCESS,
	RISK_REBOOT,
	RISK_REPLACE_VM,
};

enum action_id {
	/* variables and interpreters */
	ACT_UNSET,
	ACT_EXPORT,
	ACT_ACTIVATE_VENV,
	ACT_ACTIVATE_CONDA,
	ACT_PUT_ON_PATH,
	/* packages */
	ACT_MAKE_VENV,
	ACT_ENSURE_PIP,
	ACT_PIP_INSTALL,
	ACT_PIP_UNINSTALL,
	ACT_UV_INSTALL,
	ACT_UV_UNINSTALL,
	ACT_UV_MAKE_VENV,
	ACT_UV_PIN_PYTHON,
	ACT_UV_SYNC,
	ACT_UV_ADD,
	ACT_POETRY_ADD,
	ACT_PIXI_ADD,
	ACT_APT_UPDATE,
	ACT_APT_INSTALL,
	/* holders */
	ACT_SHOW_HOLDERS,
	ACT_SHOW_PROCESS,
	ACT_END,
	ACT_END_STOPPED,
	ACT_RESUME,
	ACT_STOP_SERVICE,
	ACT_STOP_USER_SERVICE,
	ACT_STOP_CONTAINER,
	ACT_DELETE_POD,
	ACT_REMOVE_LOCKFILE,
	ACT_REMOVE_LOCK_DIR,
	/* driver and nodes */
	ACT_LOAD_MODULE,
	ACT_UNBIND,
	ACT_BIND_VFIO,
	ACT_ALLOW_UNSAFE_INTERRUPTS,
	ACT_MAKE_VFIO_DIR,
	ACT_RESTORE_NODE,
	ACT_GRANT_NODES,
	ACT_OPEN_NODES,
	/* booting */
	ACT_HOLD_PACKAGES,
	ACT_PIN_KERNEL,
	ACT_ENABLE_IOMMU,
	ACT_REBOOT,
	/* resources */
	ACT_SHARE_DIR,
	ACT_ENABLE_HUGEPAGES,
	ACT_RAISE_SOFT_MEMLOCK,
	ACT_RAISE_SHELL_MEMLOCK,
	ACT_RAISE_LOGIN_MEMLOCK,
	ACT_RAISE_SERVICE_MEMLOCK,
	ACT_GROW_SHM,
	ACT_SHOW_USAGE,
	/* the place */
	ACT_CREATE_VM,
	ACT_CREATE_SPOT_VM,
	ACT_CREATE_INSTANCE,
	ACT_CREATE_SPOT_INSTANCE,
	ACT_CHECK_SLICE,
	ACT_ON_ALL_WORKERS,
	ACT_DOCKER_RUN,
	ACT_REQUEST_CHIPS,
	ACT_SETUP_COLAB_NODE,
	ACT_SETUP_KAGGLE_NODE,
	ACT_CHECK,
	ACT_COUNT
};

enum { ACTION_SHAPES_MAX = 4 };

enum consent {
	CONSENT_NEVER,    /* the step stays advice */
	CONSENT_SAFE,     /* it loses nothing and weakens no protection, so --yes covers it */
	CONSENT_ASK,      /* only a yes at the prompt */
	CONSENT_PACKAGES, /* a yes at the prompt, or --install */
	CONSENT_PROCESS,  /* a yes for each process, or --kill */
};

/* Returns NULL, or why it did not succeed. */
typedef const char *repair_fn(struct strings args, const struct facts *facts);

/*
 * In a template, {sudo} stands where root is needed, {0} is an argument, {1*} that one and the
 * rest, {0:NAME} an argument that the shell's $NAME stands in for, and {0p} a Python string.
 */
struct action {
	const char *name;
	const char *shell;
	const char *cell; /* for a notebook; NULL if "!" and the shell's form will do */
	enum shape shapes[ACTION_SHAPES_MAX]; /* the last one may repeat */
	enum risk risk;
	const char *lasting; /* how to make it survive a reboot; NULL if it does */
	enum consent consent;
	repair_fn *repair; /* If it is NULL, `fix` starts the program that `shell` names. */
};

struct step {
	enum action_id action;
	struct strings args;
	bool sudo;
	bool in_cell;
	bool optional;     /* it belongs to another way of solving the problem, or acts elsewhere */
	bool is_manual;    /* `fix` only prints it */
	bool is_fallback;  /* it is optional, and is the next plan if those before it do not help */
	const char *label; /* printed before the step; NULL if it continues the last one */
	struct strings via;     /* the command that takes it to another machine */
	const char *via_option; /* a prefix for the remote command, such as "--command=" */
};
struct steps LIST_OF(struct step);

struct fix {
	const char *summary; /* NULL if there is no fix */
	struct steps steps;
	const char *snippet; /* a piece of a configuration file */
	struct strings notes;
	struct strings
		modules; /* that a change of packages must make importable, or else is not made */
	const char *withheld; /* why some step cannot be given, in which case none is */
};

const struct action *action_of(enum action_id id);
bool action_accepts(enum action_id id, struct strings args);
/* Whether pip or uv installs or uninstalls in this step. */
bool runs_installer(const struct step *step);
bool changes_variable(const struct step *step);
/* A step as it is typed: into a shell, or into a notebook's cell. */
const char *step_command(const struct step *step);
/* The same as arguments for exec(), without sudo. The command must be a simple one. */
struct strings step_arguments(const struct step *step);
bool step_is_python(const struct step *step);
/* Drops the steps of a fix that is withheld, and says why. */
void fix_settle(struct fix *fix);
enum risk fix_risk(const struct fix *fix);
const char *risk_name(enum risk risk);

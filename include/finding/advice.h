/* Declares the pieces of fixes that several rules share, each fitted to the user's machine. */
#pragma once

#include "finding/finding.h"

/* These two advise commands for the environment's own installer, such as pip or uv. */
void advise_install(const struct model *m, struct finding *f, struct strings requirements);
void advise_uninstall(const struct model *m, struct finding *f, struct strings names);
/* Advises installing one framework with its TPU runtime. A `version` of "" means the newest. */
void advise_framework(const struct model *m, struct finding *f, unsigned framework,
                      const char *version);

/* Advises new releases of packages that are installed, which a project's tool gets by locking
 * again. */
void advise_update(const struct model *m, struct finding *f, struct strings requirements);
void advise_newer_python(const struct model *m, struct finding *f, struct strings requirements);
/* Returns the requirement that keeps jax and its libtpu as they are, or NULL if there is no jax. */
const char *held_jax(const struct model *m);
/* Whether jax may be replaced, since it is no checkout and no other framework uses its libtpu. */
bool may_change_jax(const struct model *m);

/* These two give one plan that holds jax still, and then the plans to try if that does not help. */
void advise_on_libraries(const struct model *m, struct finding *f, struct strings libraries,
                         const char *missing, const char *removal);
void advise_on_demands(const struct model *m, struct finding *f, struct demands demands);
/* Advises the newest jax with these libraries. If it is not the first plan, it is a fallback. */
void advise_newer_jax(const struct model *m, struct finding *f, struct strings libraries);
/* Adds the fallback of a jax from before `release`. */
void advise_older_jax(const struct model *m, struct finding *f, struct strings libraries,
                      const char *release);
/* Returns the bounds that what jax requires has outgrown, or none if the table lacks this jax. */
struct strings outgrown_bounds(const struct model *m);

/* If one of these packages is a stray copy, says so, and replaces the fix, which could not work. */
void advise_on_stray_copy(const struct model *m, struct finding *f, const char *names);
void advise_unset(const struct model *m, struct finding *f, const char *name);
void advise_export(const struct model *m, struct finding *f, const char *name, const char *value);

/* Advises moving to a new machine, for a fault from which this one may not recover. */
void advise_new_vm(const struct model *m, struct finding *f, const char *label);
/* How to choose a TPU in Colab or Kaggle. */
const char *notebook_accelerator_steps(const struct model *m);
void advise_pod_chips(const struct model *m, struct finding *f);
/* In a container, says that the steps from index `first` on must run on the host. */
void advise_on_host(const struct model *m, struct finding *f, size_t first);
/* Advises `summary` with docker's flags for TPUs. A hosted notebook is told what to do instead. */
void advise_container_restart(const struct model *m, struct finding *f, const char *summary);
/* Advises giving the subject access to device nodes that belong to root. */
void advise_grant(const struct model *m, struct finding *f, struct strings nodes);
/* If only a log was read, advises running `tpudoctor check` on the machine that wrote it. */
rule_fn advise_check;
rule_fn advise_all_workers;
/* Adds `step`, wrapped to run on just the `members`, which are indexes into the roster's seats. */
void advise_remotely(const struct model *m, struct finding *f, struct step step,
                     struct numbers members);

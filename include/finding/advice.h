/* Declares the pieces of fixes that several rules share, each fitted to the user's machine. */
#pragma once

#include "finding/finding.h"

/* These two advise commands for the environment's own installer, such as pip or uv. */
void advise_install(const struct model *m, struct finding *f, struct strings requirements);
void advise_uninstall(const struct model *m, struct finding *f, struct strings names);
/* Advises installing one framework with its TPU runtime. A `version` of "" means the newest. */
void advise_framework(const struct model *m, struct finding *f, unsigned framework,
                      const char *version);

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

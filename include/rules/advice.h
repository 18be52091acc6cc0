/* Pieces of fixes that several rules share, fitted to where the user is. */
#pragma once

#include "rules/rule.h"

/* These use the environment's own installer. */
void advise_install(struct inquiry *q, struct strings requirements);
void advise_uninstall(struct inquiry *q, struct strings names);
/* Installs one framework with its TPU runtime: `version` of it, or the newest if that is "". */
void advise_framework(struct inquiry *q, unsigned framework, const char *version);

void advise_unset(struct inquiry *q, const char *name);
void advise_export(struct inquiry *q, const char *name, const char *value);

/* The way to another machine, for a fault that this one may not get over. */
void advise_new_vm(struct inquiry *q, const char *label);
/* How to choose a TPU in Colab or Kaggle. */
const char *notebook_accelerator_steps(const struct inquiry *q);
void advise_pod_chips(struct inquiry *q);
/* Marks the steps from index `first` on as the host's, if the subject is in a container. */
void advise_on_host(struct inquiry *q, size_t first);
/* Gives `summary` and docker's flags for TPUs, or what a hosted notebook can do instead. */
void advise_container_restart(struct inquiry *q, const char *summary);
/* Lets the subject open nodes that belong to root. */
void advise_grant(struct inquiry *q, struct strings nodes);
/* For a log: the host would tell more. */
rule_fn advise_check;
rule_fn advise_all_workers;

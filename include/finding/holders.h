/* Declares the calls that describe a process holding the chips, and say how to free them. */
#pragma once

#include "finding/finding.h"

/* Returns, for example, "PID 7 (ann, python3 train.py, started 3 h ago) holds /dev/accel0-3." */
const char *describe_holder(const struct model *m, const struct holder *holder);
/* Adds evidence on the holder's state, and on the container or service that it runs in. */
void describe_circumstances(const struct model *m, struct finding *f, const struct holder *holder);
void offer_free_chips(const struct model *m, struct finding *f);
/* Advises ending the processes with `action`, and adds a note on when SIGKILL is safe. */
void advise_signals(const struct model *m, struct finding *f, enum action_id action,
                    struct strings pids, bool of_others);
/* Advises ending the holders that are in the subject's way, except for its own processes. */
void advise_ending_holders(const struct model *m, struct finding *f);

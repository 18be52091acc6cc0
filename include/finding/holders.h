/* Who a holder is, and how to get the chips from it. */
#pragma once

#include "finding/finding.h"

/* "PID 7 (ann, python3 train.py, started 3 h ago) holds /dev/accel0-3." */
const char *describe_holder(const struct model *m, const struct holder *holder);
/* Adds evidence on its state, and on the container or service that it runs in. */
void describe_circumstances(const struct model *m, struct finding *f, const struct holder *holder);
void offer_free_chips(const struct model *m, struct finding *f);
/* For the holders that are in the subject's way, and are not its own. */
void advise_ending_holders(const struct model *m, struct finding *f);

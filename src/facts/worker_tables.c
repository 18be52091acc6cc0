/* Lists the members of facts/workers.h that can name someone, so that they get redacted. */
#include "facts/workers.h"

/* clang-format off */
#define THIS struct origin
static const struct record_type origin = TABLE("origin",
	FIELD(name, PLAIN), FIELD(via, PLAIN), FIELD(last_line, FREE_TEXT));
#undef THIS

#define THIS struct worker
static const struct record_type worker = TABLE("worker",
	RECORD(origin, origin, PLAIN), FIELD(damage, FREE_TEXT), FIELD(host, IS_HOST),
	FIELD(tpu_name, IS_TPU_NAME), FIELD(zone, IS_ZONE), FIELD(slice_name, IS_TPU_NAME));
#undef THIS

#define THIS struct workers_facts
const struct record_type workers_type = TABLE("workers",
	RECORDS(all, worker, PLAIN), FIELD(tpu, IS_TPU_NAME), FIELD(zone, IS_ZONE), FIELD(project, IS_PROJECT));
#undef THIS
/* clang-format on */

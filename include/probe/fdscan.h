/* Searches every process's descriptors for chips, the slowest part of a check on a busy host. */
#pragma once

#include <stdint.h>

#include "model/chips.h"

/* A sighting has one bit for each PCI function, so it can record no more than this. */
enum { FDSCAN_FUNCTIONS_MAX = 64 };

struct fd_sighting {
	uint64_t functions; /* by their index in struct tpu */
	bool deleted, vfio_device, other_vfio_group, lockfile, denied;
	int error; /* an errno that is neither a denial nor a vanished process */
};

/* Returns one sighting for each PID. */
struct fd_sighting *fdscan(const struct tpu *tpu, struct numbers pids);

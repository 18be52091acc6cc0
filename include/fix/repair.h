/* Declares the repairs that need no other program, each of which checks again that it is safe. */
#pragma once

#include "fix/action.h"

repair_fn repair_lockfile, repair_binding, repair_vfio_dir, repair_node, repair_node_owner,
	repair_node_mode, repair_shared_dir, repair_hugepages, repair_interrupts;

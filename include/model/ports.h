/* Declares the test for the ports on which the processes of a job meet. */
#pragma once

#include "facts/facts.h"

/* Whether this is the port of JAX's coordinator, or the one that libtpu's peers use. */
bool is_peer_port(const struct facts *facts, long port);

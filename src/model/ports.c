/* Knows the ports on which the processes of a job meet. */
#include "model/ports.h"

#include "knowledge.h"
#include "model/topology.h"

/* Under Slurm and Open MPI, JAX derives a port from the job's ID, at or above this one. */
enum { FIRST_DERIVED_PORT = 61440 };

bool is_peer_port(const struct facts *facts, long port)
{
	const char *number = format("%ld", port), *ending = format(":%ld", port);

	return strings_contain(WORDS_PEER_PORTS, number) ||
	       streq(facts_variable(facts, "JAX_COORDINATOR_PORT"), number) ||
	       has_suffix(facts_variable(facts, "JAX_COORDINATOR_ADDRESS"), ending) ||
	       has_suffix(facts_variable(facts, "JAX_COORDINATOR_BIND_ADDRESS"), ending) ||
	       (port >= FIRST_DERIVED_PORT &&
	        first_variable(facts, "SLURM_NTASKS OMPI_COMM_WORLD_SIZE"));
}

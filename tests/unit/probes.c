/* The runner's own table and decisions, which it keeps private, applied to made-up facts. */
#include "probes.h"

__typeof__(probe_host) unused_probe_host;
#define probe_host unused_probe_host
#include "../../src/probe/runner.c" /* NOLINT(bugprone-suspicious-include) */

static enum probe_status pretend(struct probing *run UNUSED)
{
	return PROBE_OK;
}

void lose_probe(struct facts *facts, enum section lost)
{
	section_fail(facts, lost, PROBE_TIMEOUT, "it was lost");
	for (enum section section = lost + 1; section < SEC_LOG; section++) {
		struct outcome outcome = { .reason = "" };
		struct probing run = { .facts = facts, .outcome = &outcome };
		struct probe probe = probes[section];

		run.became_subject = true; /* or the test would drop its rights */
		probe.run = pretend;
		fs_take_trouble();
		outcome.status = attempt(&run, &probe);
		if (outcome.status != PROBE_OK)
			section_fail(facts, section, outcome.status, outcome.reason);
	}
}

bool probe_is_listed(enum section section)
{
	return probes[section].run && probes[section].sets && probes[section].budget > 0;
}

const struct outcome *run_probe(struct facts *facts, const struct probe_request *request,
                                enum section section)
{
	struct probing run = { facts, request, proc_self(), .end = clock_now() + request->seconds };

	fs_take_trouble();
	assert_int_equal(accept_report(facts, section, run_one(&run, section)), 0);
	return &facts->outcomes[section];
}

bool probe_is_in(enum section section, enum probe_set set)
{
	return probes[section].sets & set;
}

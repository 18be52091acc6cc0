/* Checks whether a run gave up waiting for work that Ray could not place. */
#include "finding/advice.h"
#include "knowledge.h"

void check_ray_wait(const struct model *m, struct finding *f)
{
	if (!m->ending || !contains(m->ending->text, "GetTimeoutError"))
		return;
	foreach (hit, m->facts->log.hits)
		if (streq(hit->signature, MESSAGE_RAY_NO_NODE) && hit->place >= PLACE_BEFORE_ENDING)
			raise_finding(f, SEV_ERROR,
			              "The program gave up waiting, likely for the work that Ray "
			              "could not place.");
}

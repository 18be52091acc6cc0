/* Checks a metrics report of torch_xla for more time in compiling than in executing. */
#include <stdlib.h>

#include "finding/finding.h"
#include "knowledge.h"

/* torch_xla writes a duration as 01h54m29s610ms567.523us. The capture ends before its first "s". */
static double seconds_in(const char *text)
{
	static const struct {
		const char *unit;
		double seconds;
	} units[] = { { "d", 86400 }, { "h", 3600 }, { "m", 60 }, { "s", 1 } };
	double sum = 0;

	text = format("%ss", text);

	for (char *end; char_in(*text, DIGITS); text = end + strspn(end, LOWER)) {
		double number = strtod(text, &end);

		foreach_array (row, units)
			sum += streq(str_slice(end, strspn(end, LOWER)), row->unit)
			               ? number * row->seconds
			               : 0;
	}
	return sum;
}

static const struct log_hit *metric(const struct model *m, const char *ids)
{
	foreach (hit, m->facts->log.hits)
		if (word_in(hit->signature, ids) && hit_value(hit, "time") &&
		    hit_value(hit, "count"))
			return hit;
	return NULL;
}

/* Every program compiles a few times as it starts, and a short run does little else. */
void check_metrics_report(const struct model *m, struct finding *f)
{
	enum { COMPILES_MIN = 20 };
	const struct log_hit *compile =
		metric(m, MESSAGE_METRIC_COMPILE " " MESSAGE_METRIC_XRT_COMPILE);
	const struct log_hit *execute =
		metric(m, MESSAGE_METRIC_EXECUTE " " MESSAGE_METRIC_XRT_EXECUTE);

	if (!compile || !execute)
		return;

	long count = parse_number(hit_value(compile, "count"), 10);
	double compiling = seconds_in(hit_value(compile, "time")),
	       executing = seconds_in(hit_value(execute, "time"));

	if (count >= COMPILES_MIN && compiling > executing)
		raise_finding(f, SEV_WARNING,
		              "%ld compilations took %s, and all executions took %s.", count,
		              words_duration((long)compiling), words_duration((long)executing));
}

/* Builds the calls to libtpu's metrics service, and reads their replies. */
#include <math.h>
#include <string.h>

#include "base/scrub.h"
#include "facts/job.h"
#include "probe/grpc.h"

/*
 * The names and field numbers are those of
 * https://github.com/AI-Hypercomputer/cloud-accelerator-diagnostics/tree/HEAD/tpu_info/tpu_info and
 * https://github.com/ai-on-gke/tpu-device-plugin/blob/HEAD/pkg/metrics/metrics.go
 */

#define SERVICE "/tpu.monitoring.runtime.RuntimeMetricService/"

enum { HBM_TOTAL, HBM_USED, DUTY, IDLE, QUEUE, TIMING, SLICE_ERROR, MEGASCALE_ERROR, STATUS };
enum { DEVICES_MAX = 64, ERRORS_MAX = 4, ERROR_SHOWN = 300 };

static const char *const names[STATUS] = {
	"tpu.runtime.hbm.memory.total.bytes",
	"tpu.runtime.hbm.memory.usage.bytes",
	"tpu.runtime.tensorcore.dutycycle.percent",
	"tpu.runtime.tensorcore.idle_duration.seconds",
	"hlo.queue.size.gauge",
	"hlo.execution.timing.distribution.microseconds",
	"slice.error.detected.gauge",
	"megascale.error.detected.gauge",
};

/* The fields of a reply's points, and of what they hold. */
enum { METRIC = 1, POINTS = 3, ATTRIBUTE = 1, GAUGE = 3, DISTRIBUTION = 5 };
enum { KEY = 1, VALUE = 2, AS_STRING = 1, AS_INTEGER = 3, AS_LIST = 6 };
enum { GAUGE_REAL = 1, GAUGE_INTEGER = 2 };
enum { COUNT = 1, MEAN = 2, MAX = 4, CORES = 2, CORE = 2, SEQUENCERS = 2, RUN_ID = 7, QUEUED = 6 };

void metrics_calls(struct grpc_call calls[static METRICS_CALLS])
{
	for (size_t i = 0; i < METRICS_CALLS; i++) {
		calls[i] = (struct grpc_call){ i == STATUS ? SERVICE "GetTpuRuntimeStatus"
			                                   : SERVICE "GetRuntimeMetric",
			                       .status = UNSEEN };
		buf_add(&calls[i].request,
		        i == STATUS ? "" : format("\n%c%s", (int)strlen(names[i]), names[i]));
	}
}

static const char *text_of(struct bytes bytes)
{
	return bytes.at ? str_slice((const char *)bytes.at, (size_t)(bytes.end - bytes.at)) : "";
}

static double gauge_of(struct bytes point)
{
	long integer = proto_number(proto_part(point, GAUGE), GAUGE_INTEGER);

	return integer == UNSEEN ? proto_real(proto_part(point, GAUGE), GAUGE_REAL)
	                         : (double)integer;
}

static struct device_metrics *device_of(struct metrics_facts *metrics, struct bytes point)
{
	long id = proto_number(proto_part(proto_part(point, ATTRIBUTE), VALUE), AS_INTEGER);

	foreach (device, metrics->devices)
		if (device->id == id)
			return device;
	if (id == UNSEEN || metrics->devices.len == DEVICES_MAX)
		return NULL;
	*list_add(&metrics->devices) = (struct device_metrics){ id, UNSEEN, UNSEEN, NAN, NAN };
	return &metrics->devices.items[metrics->devices.len - 1];
}

static void read_error(struct metrics_facts *metrics, struct bytes point)
{
	struct bytes list = proto_part(proto_part(proto_part(point, ATTRIBUTE), VALUE), AS_LIST);
	const char *what = "an error of no stated kind";
	struct proto_field label;

	while (proto_next(&list, 1, &label))
		if (word_in(text_of(proto_part(label.body, KEY)), "error_message error_type"))
			what = text_of(proto_part(proto_part(label.body, VALUE), AS_STRING));
	if (gauge_of(point) > 0 && metrics->errors.len < ERRORS_MAX)
		strings_add_once(&metrics->errors, scrub_and_cut(what, ERROR_SHOWN));
}

static void read_timing(struct metrics_facts *metrics, struct bytes distribution)
{
	long count = proto_number(distribution, COUNT);

	if (count <= 0)
		return;
	metrics->executions = count > metrics->executions ? count : metrics->executions;
	metrics->usual_seconds = fmax(metrics->usual_seconds, proto_real(distribution, MEAN) / 1e6);
	metrics->longest_seconds =
		fmax(metrics->longest_seconds, proto_real(distribution, MAX) / 1e6);
}

static void read_point(struct metrics_facts *metrics, size_t call, struct bytes point)
{
	struct device_metrics *device = call <= IDLE ? device_of(metrics, point) : NULL;
	long integer = proto_number(proto_part(point, GAUGE), GAUGE_INTEGER);

	if (device && call <= HBM_USED)
		*(call == HBM_USED ? &device->hbm_used : &device->hbm_total) = integer;
	else if (device && gauge_of(point) >= 0 && gauge_of(point) < (call == DUTY ? 101 : 1e9))
		*(call == DUTY ? &device->duty : &device->idle_seconds) = gauge_of(point);
	else if (call == QUEUE && integer > metrics->queued)
		metrics->queued = integer;
	else if (call == TIMING)
		read_timing(metrics, proto_part(point, DISTRIBUTION));
	else if (call >= SLICE_ERROR)
		read_error(metrics, point);
}

static void read_cores(struct metrics_facts *metrics, struct bytes status)
{
	struct proto_field entry, item;

	while (proto_next(&status, CORES, &entry) &&
	       metrics->run_ids.len < 4 * (size_t)DEVICES_MAX) {
		struct bytes core = proto_part(entry.body, CORE);
		long run_id = proto_number(proto_part(core, SEQUENCERS), RUN_ID), queued = 0;

		while (proto_next(&core, QUEUED, &item))
			queued++;
		if (run_id != UNSEEN) {
			long id = proto_number(entry.body, KEY);

			numbers_add(&metrics->run_ids, run_id);
			/* Protobuf may leave out a key that is 0. */
			*list_add(&metrics->cores) =
				(struct core){ id == UNSEEN ? 0 : id, run_id, queued, false };
		}
		metrics->queued = queued > metrics->queued ? queued : metrics->queued;
	}
	numbers_sort(&metrics->run_ids);
}

static int compare_ids(const void *a, const void *b)
{
	const struct device_metrics *x = a, *y = b;

	return (x->id > y->id) - (x->id < y->id);
}

void metrics_read(const struct grpc_call calls[static METRICS_CALLS], struct metrics_facts *metrics)
{
	for (size_t call = 0; call < STATUS; call++) {
		struct bytes metric = proto_part(grpc_message(&calls[call]), METRIC);
		struct proto_field point;

		while (proto_next(&metric, POINTS, &point))
			read_point(metrics, call, point.body);
	}
	read_cores(metrics, grpc_message(&calls[STATUS]));
	list_sort(&metrics->devices, compare_ids);
}

/* Reads the kernel messages of this boot that name a TPU. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/fs.h"
#include "base/scrub.h"
#include "facts/kernel_signs.h"
#include "model/chips.h"
#include "probe/probe.h"

#define KERNEL_LOG "/dev/kmsg"

enum { MESSAGE_MAX = 240 };

static bool names_function(const char *message, const struct tpu_function *function)
{
	const char *address = function->pci->address, *node = function->binding->node;

	/* IOMMU faults leave out the domain, and the TPU driver logs under its node's name. */
	return contains(message, address) ||
	       contains(message, format("[%s]", strchr(address, ':') + 1)) ||
	       (has_prefix(node, "/dev/accel") &&
	        contains(message, format("%s:", path_base(node))));
}

static void note_event(struct kernel_log_facts *log, struct kernel_event latest)
{
	foreach (event, log->events) {
		if (streq(event->address, latest.address) && streq(event->sign, latest.sign)) {
			*event = latest;
			return;
		}
	}
	*list_add(&log->events) = latest;
}

/* A record is "priority,sequence,time,flags;message", and then indented lines of properties. */
static void note_record(struct kernel_log_facts *log, const struct tpu *tpu, const char *record,
                        long order)
{
	const char *message = *record != ' ' && strchr(record, ';') ? strchr(record, ';') + 1 : "";
	const struct kernel_sign *sign = kernel_sign_in(message);

	foreach (function, tpu->functions)
		if (sign && names_function(message, function))
			note_event(log, (struct kernel_event){ function->pci->address, sign->text,
			                                       scrub_and_cut(message, MESSAGE_MAX),
			                                       order });
}

enum probe_status probe_kernel_log(struct probing *run)
{
	CLEANUP(lines_close) struct lines lines = { KERNEL_LOG, .until_drained = true };
	struct tpu tpu = tpu_find(run->facts);
	long order = 0;

	/* Reading this device takes nothing away from other readers. */
	lines.fd = open(KERNEL_LOG, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY);
	if (lines.fd < 0) {
		bool absent = fs_failed(KERNEL_LOG, errno) == -ENOENT;

		return probe_end(run, PROBE_DENIED,
		                 absent ? "the kernel log is not available here"
		                        : "the kernel log needs root");
	}
	for (const char *line; (line = lines_next(&lines));)
		note_record(&run->facts->kernel_log, &tpu, line, order++);
	return PROBE_OK;
}

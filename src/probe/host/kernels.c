/* Finds which installed kernels have the v2-v4 driver, which a kernel upgrade can leave behind. */

#include "base/fs.h"
#include "model/chips.h"
#include "probe/probe.h"
#include "probe/procfs.h"

#define DPKG_LOG_TAIL (4 * MIB)

static const char kernel_packages[] =
	"linux-gcp linux-image-gcp linux-headers-gcp linux-generic linux-image-generic "
	"linux-image-cloud-amd64 linux-image-amd64";

static bool is_tpu_module(const char *path)
{
	/* The gasket module does not count, because Coral has one of that name too. */
	return (has_prefix(path_base(path), "tpu_") || has_prefix(path_base(path), "tpu-")) &&
	       contains(path, ".ko");
}

static bool lists_tpu_module(const char *path)
{
	CLEANUP(lines_close) struct lines lines;
	const char *line;

	lines_open(&lines, path);
	while ((line = lines_next(&lines)))
		if (contains(line, "tpu") && is_tpu_module(str_until(line, ":")))
			return true;
	return false;
}

static bool has_tpu_modules(const char *dir)
{
	/* Out-of-tree modules may have been copied in without depmod. */
	static const char *const places[] = { "extra", "updates", "updates/dkms" };

	foreach_array (place, places) {
		struct strings names = fs_names(path_join(dir, *place));

		foreach (name, names)
			if (is_tpu_module(*name))
				return true;
	}
	return lists_tpu_module(path_join(dir, "modules.dep")) ||
	       lists_tpu_module(path_join(dir, "modules.builtin"));
}

static void note_installations(struct kernels_facts *kernels, const char *log)
{
	CLEANUP(lines_close) struct lines lines;
	const char *line;

	lines_open(&lines, log);
	lines_keep_tail(&lines, DPKG_LOG_TAIL);
	while ((line = lines_next(&lines))) {
		if (!contains(line, " install linux-image-"))
			continue;
		foreach (kernel, kernels->installed)
			if (contains(line, format("-%s:", kernel->release)) ||
			    contains(line, format("-%s ", kernel->release)))
				kernel->installed = str_copy(line);
	}
}

static bool default_pinned(void)
{
	struct strings files = STRINGS("/etc/default/grub"),
		       extra = fs_names("/etc/default/grub.d");
	const char *choice = "0";

	foreach (name, extra)
		if (has_suffix(*name, ".cfg"))
			strings_add(&files, path_join("/etc/default/grub.d", *name));
	foreach (file, files) {
		struct strings words = proc_row(fs_text(*file, 64 * KIB), "GRUB_DEFAULT=");

		choice = or_else(str_unquote(str_join(words, " ")), choice);
	}
	if (streq(choice, "saved"))
		choice = str_join(proc_row(fs_text("/boot/grub/grubenv", 4 * KIB), "saved_entry="),
		                  " ");
	return *choice && !streq(choice, "0");
}

static struct strings unheld_packages(void)
{
	CLEANUP(lines_close) struct lines lines;
	struct strings packages = { 0 };
	const char *line, *name = NULL;

	lines_open(&lines, "/var/lib/dpkg/status");
	while ((line = lines_next(&lines))) {
		const char *package = after_prefix(line, "Package: ");

		if (package)
			name = word_in(package, kernel_packages) ? str_copy(package) : NULL;
		else if (name && streq(line, "Status: install ok installed"))
			strings_add(&packages, name);
	}
	return packages;
}

enum probe_status probe_kernels(struct probing *run)
{
	struct kernels_facts *kernels = &run->facts->kernels;
	const struct generation *generation = tpu_find(run->facts).generation;
	bool any_without = false, any_with = false;

	if (!generation || !generation->module)
		return probe_end(run, PROBE_ABSENT,
		                 "this generation's driver is part of every kernel");

	struct strings releases = fs_names("/lib/modules");

	foreach (release, releases) {
		struct kernel *kernel = list_add(&kernels->installed);

		kernel->release = *release;
		kernel->bootable = fs_exists(format("/boot/vmlinuz-%s", *release));
		kernel->tpu_modules = has_tpu_modules(path_join("/lib/modules", *release));
		any_with |= kernel->tpu_modules;
		any_without |= !kernel->tpu_modules;
	}
	/* dpkg's files are large, and matter only where the kernels differ. */
	if (any_with && any_without) {
		kernels->default_pinned = default_pinned();
		item_begin(run);
		note_installations(kernels, "/var/log/dpkg.log.1");
		note_installations(kernels, "/var/log/dpkg.log");
		kernels->unheld_packages = unheld_packages();
		item_failed(run, ITEM_OPTIONAL);
	}
	return PROBE_OK;
}

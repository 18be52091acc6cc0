/* The end of the newest driver log, as supporting evidence. */
#include <unistd.h>

#include "base/fs.h"
#include "logs/scan.h"
#include "probe/probe.h"

#define TAIL_READ (256 * KIB)

static const char *newest_log(const char *dir, struct stat *newest)
{
	const char *path = path_join(dir, "tpu_driver.INFO");

	/* That link, where there is one, saves a search among thousands of files. */
	if (fs_is_file(path) && fs_stat(path, newest) == 0)
		return path;

	struct strings names = fs_names(dir);
	struct stat status;

	path = NULL;
	foreach (name, names) {
		const char *candidate = path_join(dir, *name);

		if (has_prefix(*name, "tpu_driver.") && fs_lstat(candidate, &status) == 0 &&
		    S_ISREG(status.st_mode) && (!path || status.st_mtime >= newest->st_mtime)) {
			path = candidate;
			*newest = status;
		}
	}
	return path;
}

enum probe_status probe_driver_log(struct probing *run)
{
	struct log_facts *log = &run->facts->driver_log;
	struct stat status = { 0 };
	const char *path = *run->facts->environment.log_dir
	                           ? newest_log(run->facts->environment.log_dir, &status)
	                           : NULL;

	if (*run->facts->job.driver_log && fs_stat(run->facts->job.driver_log, &status) == 0)
		path = run->facts->job.driver_log;

	CLEANUP(fs_close) int fd = path ? fs_open(path) : -1;

	if (item_failed(run, ITEM_OPTIONAL) || fd < 0)
		return probe_end(run, PROBE_ABSENT, "no driver log can be read");

	bool cut = status.st_size > TAIL_READ && lseek(fd, -TAIL_READ, SEEK_END) > 0;

	scan_stream(run->request->messages, log, path, fd);
	log->ending.line = cut ? UNSEEN : log->ending.line;
	if (!run->request->criteria->watching)
		record_reset(&ending_type, &log->ending);
	log->modified = status.st_mtime;
	foreach (hit, log->hits)
		hit->line = cut ? UNSEEN : hit->line;
	return PROBE_OK;
}

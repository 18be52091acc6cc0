/* Reads the end of the newest driver log as supporting evidence. */
#include <unistd.h>

#include "base/fs.h"
#include "logs/reader.h"
#include "probe/probe.h"

/* A check must be quick, while `why` has no other account of how the last run ended. */
#define TAIL_FOR_CHECK (256 * KIB)
#define TAIL_FOR_WHY (32 * MIB)

static const char *newest_log(const char *dir, struct stat *newest)
{
	const char *path = path_join(dir, "tpu_driver.INFO");

	/* The tpu_driver.INFO link, if it exists, saves a search among thousands of files. */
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
	const char *dir = run->facts->environment.log_dir, *of_job = run->facts->job.driver_log;
	struct stat status = { 0 };
	const char *path = *dir ? newest_log(dir, &status) : NULL;

	if (*of_job && fs_stat(of_job, &status) == 0)
		path = of_job;

	CLEANUP(fs_close) int fd = path ? fs_open(path) : -1;

	if (item_failed(run, ITEM_OPTIONAL) || fd < 0)
		return probe_end(run, PROBE_ABSENT, "no driver log can be read");

	long tail = run->request->criteria->watching ? TAIL_FOR_WHY : TAIL_FOR_CHECK;
	bool cut = status.st_size > tail && lseek(fd, -tail, SEEK_END) > 0;
	struct reader *reader = reader_new(run->request->messages, log, (struct reader_hooks){ 0 });

	reader_read(reader, path, fd, SOURCE_FILE);
	reader_finish(reader);
	log->ending.line = cut ? UNSEEN : log->ending.line;
	if (!run->request->criteria->watching)
		record_reset(&ending_type, &log->ending);
	log->modified = status.st_mtime;
	foreach (hit, log->hits)
		hit->line = cut ? UNSEEN : hit->line;
	return PROBE_OK;
}

/* Reads the files, folders and links that a user names, and reports those it cannot read. */
#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <string.h>

#include "base/fs.h"
#include "base/table.h"
#include "logs/reader.h"

static const char *unreadable(int error)
{
	return format(UNREADABLE "%s", strerror(error));
}

static const char *read_file(struct reader *reader, const char *path, enum source_kind kind)
{
	CLEANUP(fs_close) int fd = fs_open_input(path);

	return fd < 0 ? unreadable(-fd) : reader_read(reader, fs_input_name(path), fd, kind);
}

/* The kubelet numbers a container's restarts: NAMESPACE_POD_UID/CONTAINER/0.log, 1.log and so on.
 */
static bool is_restarted_container(const char *path)
{
	const char *name = path_base(path);

	return char_in(*name, DIGITS) && has_prefix(name + strspn(name, DIGITS), ".log") &&
	       !fnmatch("*_*_*-*-*-*-*", path_base(path_dir(path_dir(fs_resolve(path)))), 0) &&
	       fs_is_file(format("%s/%ld.log", path_dir(path),
	                         parse_number(str_until(name, "."), 10) + 1));
}

/* torchrun writes attempt_N/, `kubectl logs --previous` is saved so, and rotation adds a number or
 * a date. */
static enum source_kind kind_by_name(const char *path, size_t root_len)
{
	const char *attempt = strstr(path + root_len, "attempt_"),
		   *rotated = strstr(path_base(path), ".log.");
	const char *number = after_prefix(attempt, "attempt_");

	if (number && char_in(*number, DIGITS) &&
	    fs_is_dir(format("%.*s%ld", (int)(number - path), path,
	                     parse_number(str_until(number, "/"), 10) + 1)))
		return SOURCE_SUPERSEDED;
	if (has_suffix(path, "-previous.log") &&
	    fs_is_file(str_replace(path, "-previous.log", ".log")))
		return SOURCE_SUPERSEDED;
	if (is_restarted_container(path))
		return SOURCE_SUPERSEDED;
	/* A count from 0 numbers ranks, and not old parts. */
	if (rotated && char_in(rotated[strlen(".log.")], DIGITS)) {
		const char *newest =
			format("%s/%.*s.log", path_dir(path),
		               (int)(strlen(path_base(path)) - strlen(rotated)), path_base(path));

		if (fs_is_file(newest) && !fs_exists(format("%s.0", newest)))
			return SOURCE_ROTATED;
	}
	return SOURCE_FILE;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strverscmp((*a)->fts_name, (*b)->fts_name);
}

/* A link such as `latest` can lead to a folder that has been read already, or in a circle. */
static bool is_new_folder(struct table *seen, const struct stat *folder)
{
	const char *key =
		format("%lx %lx", (unsigned long)folder->st_dev, (unsigned long)folder->st_ino);
	bool is_new = !table_find(seen, key, strlen(key));

	table_put(seen, key, key);
	return is_new;
}

/* Returns NULL, or why the entry was not read. */
static const char *take_entry(struct reader *reader, FTS *walk, FTSENT *entry, struct table *seen,
                              size_t root_len)
{
	/* Hidden folders hold stale copies, such as Jupyter's checkpoints. */
	bool is_hidden = entry->fts_info == FTS_D && entry->fts_level && *entry->fts_name == '.';

	switch (entry->fts_info) {
	case FTS_D:
		if (is_hidden || !is_new_folder(seen, entry->fts_statp))
			fts_set(walk, entry, FTS_SKIP);
		return is_hidden ? "a hidden folder" : NULL;
	case FTS_DC:
	case FTS_DP:
		return NULL;
	case FTS_F:
		return read_file(reader, entry->fts_path, kind_by_name(entry->fts_path, root_len));
	case FTS_SLNONE:
		return "a link that leads nowhere";
	case FTS_DEFAULT:
		return "not a regular file";
	default:
		return unreadable(entry->fts_errno);
	}
}

const char *reader_read_path(struct reader *reader, const char *path)
{
	if (streq(path, "-") || !fs_is_dir(path))
		return read_file(reader, path, SOURCE_FILE);

	FTS *walk =
		fts_open(strings_vector(STRINGS(path)), FTS_LOGICAL | FTS_NOCHDIR, compare_names);
	struct table seen = { 0 };
	const char *first_fault = NULL;
	long files = 0;

	if (!walk)
		return unreadable(errno);
	for (FTSENT *entry; (entry = fts_read(walk));) {
		const char *fault = take_entry(reader, walk, entry, &seen, strlen(path));

		files += !fault && entry->fts_info == FTS_F;
		if (fault) {
			first_fault =
				or_else(first_fault, format(" (%s is %s)", entry->fts_path, fault));
			reader_gap(reader, entry->fts_path, fault);
		}
	}
	if (errno)
		reader_gap(reader, path, unreadable(errno));
	fts_close(walk);
	return files ? NULL
	             : format("a folder with no file that can be read%s", or_else(first_fault, ""));
}

/* Backs up installed packages, and restores them. */
#include "fix/backup.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/fs.h"
#include "pep/requirement.h"

/*
 * Installers unlink a file before they write it, so a hard link is as good as a copy, and needs no
 * room on a disk that is nearly full.
 */

static int remove_one(const char *path, const struct stat *status UNUSED, int type UNUSED,
                      struct FTW *place UNUSED)
{
	return remove(path);
}

static bool remove_tree(const char *path)
{
	return nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0 || errno == ENOENT;
}

static bool copy_tree(const char *options, const char *from, const char *to)
{
	struct child child;

	if (!remove_tree(to) || child_fork(&child) < 0)
		return false;
	if (child.pid == 0)
		child_exec(STRINGS("/bin/cp", options, "--", from, to), NULL);

	int status = -1;

	waitpid(child.pid, &status, 0);
	close(child.output);
	return status == 0;
}

static bool is_record(const char *entry)
{
	return has_suffix(entry, ".dist-info") || has_suffix(entry, ".egg-info");
}

/* The entries of the site that a distribution owns, and its files elsewhere, such as scripts. */
static struct strings owned_paths(const char *site, const char *record)
{
	const char *list = has_suffix(record, ".dist-info") ? "RECORD" : "top_level.txt";
	struct strings paths = STRINGS(record);
	CLEANUP(lines_close) struct lines lines;

	lines_open(&lines, format("%s/%s/%s", site, record, list));
	for (const char *line; (line = lines_next(&lines));) {
		const char *path = line + (*line == '"');

		if (*path && *path != '/')
			strings_add_once(&paths,
			                 str_until(path, has_prefix(path, "../") ? ",\"" : "/,\""));
	}
	return paths;
}

/* libtpu-nightly writes into libtpu/, and tensorflow-tpu into tensorflow/, whoever owns those. */
static bool may_change(const char *entry, struct strings changed)
{
	const char *name = package_normal_name(str_until(entry, is_record(entry) ? "-." : "."));

	foreach (other, changed)
		if (streq(name, *other) ||
		    (!is_record(entry) && streq(name, str_until(*other, "-"))))
			return true;
	return !changed.len;
}

static struct strings paths_to_keep(const struct backup *backup, struct strings changed)
{
	struct strings paths = { 0 };

	foreach (entry, backup->entries) {
		struct strings owned = STRINGS(*entry);

		if (!may_change(*entry, changed) && fs_is_dir(path_join(backup->site, *entry)))
			continue;
		if (is_record(*entry))
			owned = owned_paths(backup->site, *entry);
		foreach (path, owned)
			if (strings_contain(backup->entries, *path) ||
			    (has_prefix(*path, "../") &&
			     fs_is_file(path_join(backup->site, *path))))
				strings_add_once(&paths, *path);
	}
	return paths;
}

static const char *copy_of(const struct backup *backup, const char *const *kept)
{
	return format("%s/%td-%s", backup->folder, kept - backup->kept.items, path_base(*kept));
}

const char *backup_make(struct backup *backup, const char *site, struct strings changed)
{
	char *folder = format("%s/.tpudoctor-undo-XXXXXX", site);

	*backup = (struct backup){ site, .entries = fs_names(site) };
	backup->kept = paths_to_keep(backup, changed);
	backup->folder = mkdtemp(folder);
	if (!backup->folder)
		return format("cannot make a folder in %s: %s", site, strerror(errno));
	foreach (kept, backup->kept) {
		const char *path = path_join(site, *kept);
		/* setuptools edits a .pth file in place, and some file systems have no links. */
		bool linked =
			!has_suffix(path, ".pth") && copy_tree("-al", path, copy_of(backup, kept));

		if (!linked && !copy_tree("-a", path, copy_of(backup, kept)))
			return format("cannot keep a copy of %s", path);
	}
	return NULL;
}

static bool remove_new_entry(const struct backup *backup, const char *entry)
{
	struct strings owned =
		is_record(entry) ? owned_paths(backup->site, entry) : (struct strings){ 0 };

	foreach (path, owned)
		if (has_prefix(*path, "../"))
			unlink(path_join(backup->site, *path));
	return remove_tree(path_join(backup->site, entry));
}

const char *backup_restore(const struct backup *backup)
{
	struct strings now = fs_names(backup->site), failed = { 0 };

	foreach (entry, now)
		if (!strings_contain(backup->entries, *entry) &&
		    !streq(*entry, path_base(backup->folder)) && !remove_new_entry(backup, *entry))
			strings_add(&failed, *entry);
	foreach (kept, backup->kept) {
		const char *path = path_join(backup->site, *kept), *copy = copy_of(backup, kept);

		/* An uninstaller also removes a folder that it has emptied. */
		mkdir(path_dir(path), ACCESSPERMS);
		if (!remove_tree(path) || (rename(copy, path) < 0 && !copy_tree("-a", copy, path)))
			strings_add(&failed, *kept);
	}
	now = fs_names(backup->site);
	foreach (entry, backup->entries)
		if (!strings_contain(now, *entry))
			strings_add_once(&failed, *entry);
	return failed.len ? format("%s in %s could not be put back, and the copies are kept in %s",
	                           str_join(failed, ", "), backup->site, backup->folder)
	                  : NULL;
}

void backup_discard(const struct backup *backup)
{
	if (backup->folder)
		remove_tree(backup->folder);
}

/* Looks up users and groups, switches to the subject's, and checks who can change a path. */
#include "probe/identity.h"

#include <errno.h>
#include <unistd.h>

#include "base/child.h"
#include "base/fs.h"

enum { COLUMN_NAME = 0, COLUMN_ID = 2, COLUMN_MEMBERS = 3, COLUMN_HOME = 5 };

static const char *look_up(const char *file, long id, size_t column)
{
	CLEANUP(lines_close) struct lines lines;
	const char *needle = format(":%ld:", id), *line;

	lines_open(&lines, file);
	while ((line = lines_next(&lines))) {
		struct strings row = str_fields(contains(line, needle) ? line : "", ':');

		if (row.len > COLUMN_ID && row.len > column &&
		    parse_number(row.items[COLUMN_ID], 10) == id)
			return row.items[column];
	}
	return "";
}

const char *user_name(long uid)
{
	return or_else(look_up("/etc/passwd", uid, COLUMN_NAME), format("%ld", uid));
}

const char *group_name(long gid)
{
	return or_else(look_up("/etc/group", gid, COLUMN_NAME), format("%ld", gid));
}

const char *user_home(long uid)
{
	return look_up("/etc/passwd", uid, COLUMN_HOME);
}

struct numbers user_groups(const char *user)
{
	CLEANUP(lines_close) struct lines lines;
	struct numbers groups = { 0 };
	const char *line;

	lines_open(&lines, "/etc/group");
	while ((line = lines_next(&lines))) {
		struct strings row = str_fields(line, ':');

		if (row.len > COLUMN_MEMBERS && parse_number(row.items[COLUMN_ID], 10) != UNSEEN &&
		    strings_contain(str_words(row.items[COLUMN_MEMBERS], ","), user))
			numbers_add(&groups, parse_number(row.items[COLUMN_ID], 10));
	}
	return groups;
}

bool subject_differs(const struct subject_facts *subject)
{
	return subject->own_root || subject->uid != (long)geteuid();
}

int become_subject(const struct subject_facts *subject)
{
	if (subject->own_root &&
	    (chroot(format("/proc/%ld/root", subject->pid)) < 0 || chdir("/") < 0))
		return -errno;
	if (subject->uid == (long)geteuid())
		return 0;
	return become_user(subject->uid, subject->gid, subject->groups);
}

bool subject_may(const struct subject_facts *subject, const char *path, int mode)
{
	int result = fs_access(path, mode);

	/* access() disregards the capabilities of a user other than root. */
	return result == 0 ||
	       (result == -EACCES && subject->can_override_modes && subject->uid != 0);
}

static const char *changeable_component(const char *path)
{
	for (;; path = path_dir(path)) {
		struct stat status;

		if (fs_lstat(path, &status) < 0 || status.st_uid != 0)
			return path;

		bool sticky = S_ISDIR(status.st_mode) && status.st_mode & S_ISVTX;
		bool shared = status.st_mode & S_IWOTH ||
		              (status.st_mode & S_IWGRP && status.st_gid != 0);

		if (shared && !sticky && !S_ISLNK(status.st_mode))
			return path;
		if (streq(path, "/") || streq(path, "."))
			return NULL;
	}
}

const char *changeable_by_others(const char *path)
{
	enum { LINKS_MAX = 40 };

	/* Whoever can replace a link can redirect the path, so check each link on the way. */
	for (int hops = 0; hops < LINKS_MAX; hops++) {
		const char *real = path_join(fs_resolve(path_dir(path)), path_base(path));
		const char *weak = or_else(changeable_component(path), changeable_component(real));
		const char *target = fs_link(real);

		if (weak || !*target)
			return weak;
		path = path_join(path_dir(real), target);
	}
	return path;
}

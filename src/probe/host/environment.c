/* Inspects the files that the subject's variables name, and the resources that libtpu needs. */
#include <errno.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/fs.h"
#include "probe/identity.h"
#include "probe/library.h"
#include "probe/probe.h"

static const char loader_dirs[] = "/lib:/usr/lib:/lib64:/usr/lib64:/lib/x86_64-linux-gnu:"
				  "/usr/lib/x86_64-linux-gnu:/usr/local/lib";

/* Finds a library as dlopen() would, apart from the loader's cache. */
static struct library find_library(const struct facts *facts, const char *name)
{
	const char *own = or_else(facts_variable(facts, "LD_LIBRARY_PATH"), "");
	struct strings dirs = str_words(format("%s:%s", own, loader_dirs), ":");

	if (is_empty(name))
		return (struct library){ "", LIBRARY_UNNAMED, UNSEEN };
	if (contains(name, "/"))
		return library_look(path_join(facts->subject.cwd, name));
	foreach (dir, dirs) {
		const char *path = path_join(path_join(facts->subject.cwd, *dir), name);

		if (fs_exists(path))
			return library_look(path);
	}
	return (struct library){ name, LIBRARY_ABSENT, UNSEEN };
}

/* The loader's cache holds the full path of each library that ldconfig has seen. */
static struct library find_cached_libtpu(void)
{
	static const char name[] = "/libtpu.so";
	struct buf cache;

	fs_read("/etc/ld.so.cache", 4 * MIB, &cache);

	const char *path = cache.data ? memmem(cache.data, cache.len, name, sizeof(name)) : NULL;

	if (!path)
		return (struct library){ "libtpu.so", LIBRARY_ABSENT, UNSEEN };
	while (path > cache.data && path[-1])
		path--;
	return library_look(path);
}

static void look_at_named_files(struct facts *facts)
{
	struct environment_facts *environment = &facts->environment;
	struct strings preloads = str_words(facts_variable(facts, "LD_PRELOAD"), " :");
	const char *flags = facts_variable(facts, "XLA_FLAGS");

	environment->named_libtpu = find_library(facts, facts_variable(facts, "TPU_LIBRARY_PATH"));
	environment->pluggable_libtpu =
		find_library(facts, facts_variable(facts, "TF_PLUGGABLE_DEVICE_LIBRARY_PATH"));
	environment->loader_libtpu = find_library(facts, "libtpu.so");
	if (environment->loader_libtpu.state == LIBRARY_ABSENT)
		environment->loader_libtpu = find_cached_libtpu();
	environment->flags_file_exists =
		!is_empty(flags) && fs_exists(path_join(facts->subject.cwd, flags));
	/* Skip bare names and paths with $LIB, because only the loader can resolve them. */
	foreach (preload, preloads)
		if (contains(*preload, "/") && !contains(*preload, "$") &&
		    !fs_exists(path_join(facts->subject.cwd, *preload)))
			strings_add(&environment->missing_preloads, *preload);
}

static long space_of(const char *path, bool free_only)
{
	struct statvfs volume;

	if (statvfs(path, &volume) < 0) {
		fs_failed(path, errno);
		return UNSEEN;
	}
	if (!volume.f_blocks) /* a file system without a size */
		return UNSEEN;
	return (long)((free_only ? volume.f_bavail : volume.f_blocks) * volume.f_frsize);
}

static void look_at_log_dir(struct facts *facts)
{
	struct environment_facts *environment = &facts->environment;
	const char *name = or_else(facts_variable(facts, "TPU_LOG_DIR"), DEFAULT_LOG_DIR);
	const char *nearest = path_join(facts->subject.cwd, name);
	struct stat status;

	if (streq(name, "disabled"))
		return;
	environment->log_dir = nearest;
	environment->log_dir_exists = fs_exists(nearest);
	while (fs_stat(nearest, &status) < 0 && strlen(nearest) > 1)
		nearest = path_dir(nearest);
	environment->log_dir_private = !(status.st_mode & S_IROTH) || !(status.st_mode & S_IXOTH);
	environment->log_dir_owner = user_name(status.st_uid);
	environment->log_dir_writable =
		S_ISDIR(status.st_mode) && subject_may(&facts->subject, nearest, W_OK | X_OK);
	environment->log_dir_free = space_of(nearest, true);
}

enum probe_status probe_environment(struct probing *run)
{
	struct environment_facts *environment = &run->facts->environment;

	look_at_named_files(run->facts);
	item_begin(run);
	look_at_log_dir(run->facts);
	if (item_failed(run, ITEM_MATTERS)) {
		environment->log_dir = "";
		environment->log_dir_free = UNSEEN;
	}

	const char *choice = strchr(fs_line(HUGEPAGES_FILE), '[');

	environment->hugepages = choice ? str_until(choice + 1, "]") : "";
	environment->shm_size = space_of("/dev/shm", false);
	find_variable_origins(run->facts);
	item_failed(run, ITEM_OPTIONAL);
	return PROBE_OK;
}

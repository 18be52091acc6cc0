/* Inspects the files that set or are named by the subject's variables, and libtpu's resources. */
#include <errno.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/fs.h"
#include "probe/identity.h"
#include "probe/library.h"
#include "probe/probe.h"
#include "probe/procfs.h"

/* JAX reads the addresses of the slice's processes from this file. */
static const char *addresses_fault(const struct facts *facts)
{
	const char *name = facts_variable(facts, "TPU_PROCESS_ADDRESSES_PATH");

	if (is_empty(name))
		return "";

	const char *path = path_join(facts->subject.cwd, name);

	if (!fs_exists(path))
		return "cannot be found";
	if (fs_is_dir(path))
		return "is a directory";
	if (!subject_may(&facts->subject, path, R_OK))
		return "cannot be read";
	return fs_is_file(path) && !*str_trim(fs_text(path, 4 * KIB)) ? "is empty" : "";
}

static void look_at_named_files(struct facts *facts)
{
	struct environment_facts *environment = &facts->environment;
	struct strings preloads = str_words(facts_variable(facts, "LD_PRELOAD"), " :");
	const char *flags = facts_variable(facts, "XLA_FLAGS");

	environment->named_libtpu = library_find(facts, facts_variable(facts, "TPU_LIBRARY_PATH"));
	environment->pluggable_libtpu =
		library_find(facts, facts_variable(facts, "TF_PLUGGABLE_DEVICE_LIBRARY_PATH"));
	environment->loader_libtpu = library_find(facts, "libtpu.so");
	if (environment->loader_libtpu.state == LIBRARY_ABSENT)
		environment->loader_libtpu = library_in_cache("libtpu.so");
	environment->flags_file_exists =
		!is_empty(flags) && fs_exists(path_join(facts->subject.cwd, flags));
	environment->addresses_fault = addresses_fault(facts);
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

static const char startup_files[] =
	"/etc/environment /etc/profile /etc/bash.bashrc .profile .bash_profile "
	".bashrc .zshenv .zshrc";

static const char *without_comment(const char *value)
{
	const char *comment = strstr(value, " #");

	return str_unquote(comment ? str_slice(value, (size_t)(comment - value)) : value);
}

static void search_startup_file(struct facts *facts, const char *path)
{
	struct strings lines = str_fields(fs_text(path, 256 * KIB), '\n');

	foreach (line, lines) {
		const char *start = str_trim(*line),
			   *setting = or_else(after_prefix(start, "export "), start),
			   *name = str_until(setting, "=");
		const char *value = after_prefix(setting, format("%s=", name));

		foreach (variable, facts->subject.variables)
			if (value && streq(variable->name, name) &&
			    streq(variable->value, without_comment(value)))
				*list_add(&facts->environment.origins) =
					(struct origin_of_variable){ name, path,
					                             line - lines.items + 1 };
	}
}

/* Finds the lines of shell start-up files that set the subject's variables. */
static void find_variable_origins(struct facts *facts)
{
	struct strings names = str_words(startup_files, " ");
	bool any = false;

	/* A home directory can be slow, so skip the search if only the usual variables are set. */
	foreach (variable, facts->subject.variables)
		any |= !word_in(variable->name, "PATH VIRTUAL_ENV CONDA_PREFIX");
	if (!any)
		return;

	struct strings scripts = fs_names("/etc/profile.d");
	const char *venv = facts_variable(facts, "VIRTUAL_ENV");

	foreach (script, scripts)
		if (has_suffix(*script, ".sh"))
			strings_add(&names, path_join("/etc/profile.d", *script));
	if (!is_empty(venv))
		strings_add(&names, path_join(venv, "bin/activate"));
	foreach (name, names)
		search_startup_file(facts, path_join(or_else(facts->subject.home, "/"), *name));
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
	environment->hugepages = proc_word(fs_line(HUGEPAGES_FILE), "[", "]");
	environment->shm_size = space_of("/dev/shm", false);
	find_variable_origins(run->facts);
	item_failed(run, ITEM_OPTIONAL);
	return PROBE_OK;
}

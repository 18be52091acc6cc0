/* Builds an interpreter's search path from its files, as its `site` module would. */
#include <string.h>

#include "base/fs.h"
#include "probe/python.h"

/* "3.11" from "python3.11", "python3.13t" or "python3.7m"; NULL from "python3". */
static const char *version_in_name(const char *name)
{
	const char *version = after_prefix(name, "python");

	if (!has_prefix(version, "3.") || !char_in(version[2], DIGITS))
		return NULL;
	return str_slice(version, 2 + strspn(version + 2, DIGITS));
}

/* Finds the directory under PREFIX/lib that the executable's name implies, or else the only one. */
static const char *library_dir_name(const char *prefix, const char *executable)
{
	const char *name = path_base(executable), *found = NULL;

	if (version_in_name(name))
		return has_suffix(name, "t") ? name : format("python%s", version_in_name(name));

	struct strings names = fs_names(path_join(prefix, "lib"));

	foreach (entry, names) {
		/* conda links python3.1 to python3.1x. */
		if (!version_in_name(*entry) || *fs_link(format("%s/lib/%s", prefix, *entry)))
			continue;
		if (found)
			return NULL;
		found = *entry;
	}
	return found;
}

static bool add_dir(struct python_facts *python, const char *dir)
{
	if (strings_contain(python->search_path, dir) || !fs_is_dir(dir))
		return false;
	strings_add(&python->search_path, dir);
	return true;
}

/* Lines of a .pth file name more directories. Those that run code are not run. */
static void add_site_dir(struct python_facts *python, const char *dir)
{
	struct strings names = add_dir(python, dir) ? fs_names(dir) : (struct strings){ 0 };

	foreach (name, names) {
		if (streq(*name, "sitecustomize.py") || streq(*name, "usercustomize.py"))
			python_read_hook(python, dir, format("import %s", str_until(*name, ".")));
		if (!has_suffix(*name, ".pth") || **name == '.' || fs_is_dir(path_join(dir, *name)))
			continue;

		struct strings lines = str_words(
			skip_byte_order_mark(fs_text(path_join(dir, *name), 16 * MIB)), "\r\n");

		foreach (line, lines)
			if (has_prefix(*line, "import ") || has_prefix(*line, "import\t"))
				python_read_hook(python, dir, *line);
			else if (**line != '#' && *str_trim(*line))
				add_dir(python, path_join(dir, str_trim(*line)));
	}
}

static void add_user_site(const struct facts *facts, struct python_facts *python,
                          const char *dir_name)
{
	const char *base = or_else(facts_variable(facts, "PYTHONUSERBASE"),
	                           path_join(facts->subject.home, ".local"));

	if (is_empty(facts_variable(facts, "PYTHONNOUSERSITE")))
		add_site_dir(python, format("%s/lib/%s/site-packages", base, dir_name));
}

static void add_prefix_sites(struct python_facts *python, const char *prefix, const char *dir_name)
{
	static const char *const debian[] = { "local/lib/@/dist-packages",
		                              "lib/python3/dist-packages", "lib/@/dist-packages",
		                              NULL };
	static const char *const fedora[] = { "local/lib64/@/site-packages",
		                              "local/lib/@/site-packages", "lib64/@/site-packages",
		                              "lib/@/site-packages", NULL };
	static const char *const upstream[] = { "lib/@/site-packages", NULL };
	const char *const *site = upstream;

	if (streq(prefix, "/usr"))
		site = fs_exists("/etc/debian_version") ? debian : fedora;
	else if (fs_is_dir(path_join(prefix, "lib64")) && !*fs_link(path_join(prefix, "lib64")))
		site = fedora;
	for (; *site; site++)
		add_site_dir(python, path_join(prefix, str_replace(*site, "@", dir_name)));
}

static void add_pythonpath(const struct facts *facts, struct python_facts *python)
{
	struct strings dirs = str_words(facts_variable(facts, "PYTHONPATH"), ":");

	foreach (dir, dirs)
		add_dir(python, path_join(facts->subject.cwd, *dir));
}

static bool read_venv(const struct facts *facts, struct python_facts *python, const char *prefix)
{
	const char *config = fs_text(path_join(prefix, "pyvenv.cfg"), 16 * KIB);
	const char *dir_name = library_dir_name(prefix, fs_resolve(python->interpreter));

	if (!dir_name)
		return false;
	python->kind = PYTHON_VENV;
	python->prefix = prefix;
	python->version = version_in_name(dir_name);
	add_pythonpath(facts, python);
	add_prefix_sites(python, prefix, dir_name);
	if (streq(str_lower(python_config_value(config, "include-system-site-packages")), "true")) {
		add_user_site(facts, python, dir_name);
		add_prefix_sites(python, path_dir(fs_resolve(python_config_value(config, "home"))),
		                 dir_name);
	}
	return true;
}

static bool read_installation(const struct facts *facts, struct python_facts *python)
{
	const char *executable = fs_resolve(python->interpreter);
	const char *prefix = path_dir(path_dir(executable));
	const char *dir_name = library_dir_name(prefix, executable);

	/* A script is a shim or a wrapper, which may start any Python at all. */
	if (!dir_name || !has_prefix(path_base(executable), "python") ||
	    has_prefix(fs_text(executable, 2), "#!"))
		return false;

	const char *standard = format("%s/lib/%s", prefix, dir_name);

	if (!fs_exists(path_join(standard, "os.py")))
		standard = format("%s/lib64/%s", prefix, dir_name);
	if (!fs_exists(path_join(standard, "os.py")))
		return false;
	python->kind = fs_is_dir(path_join(prefix, "conda-meta")) ? PYTHON_CONDA : PYTHON_SYSTEM;
	python->prefix = prefix;
	python->version = version_in_name(dir_name);
	python->externally_managed = fs_exists(path_join(standard, "EXTERNALLY-MANAGED"));
	add_pythonpath(facts, python);
	add_user_site(facts, python, dir_name);
	add_prefix_sites(python, prefix, dir_name);
	return true;
}

bool python_read_layout(const struct facts *facts, struct python_facts *python)
{
	const char *above = path_dir(path_dir(python->interpreter));

	if (!is_empty(facts_variable(facts, "PYTHONHOME")))
		return false;
	bool is_known = fs_exists(path_join(above, "pyvenv.cfg"))
	                        ? read_venv(facts, python, above)
	                        : read_installation(facts, python);

	return is_known && !python->asked;
}

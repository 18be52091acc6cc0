/* Checks that a shared library is whole, and tells which framework it belongs to. */
#include "probe/library.h"

#include <elf.h>
#include <errno.h>
#include <string.h>

#include "base/fs.h"

enum library_state library_state(const char *head, size_t head_len, long size)
{
	Elf64_Ehdr header;

	if (head_len == 0)
		return LIBRARY_TRUNCATED;
	if (memcmp(head, ELFMAG, head_len < SELFMAG ? head_len : SELFMAG) != 0)
		return LIBRARY_NOT_ELF;
	if (head_len < sizeof(header))
		return LIBRARY_TRUNCATED;
	memcpy(&header, head, sizeof(header));
	if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_type != ET_DYN)
		return LIBRARY_NOT_ELF;

	/* The section table is the last thing that a linker writes. */
	Elf64_Off table = (Elf64_Off)header.e_shnum * header.e_shentsize, end = (Elf64_Off)size;

	return header.e_shoff > end || table > end - header.e_shoff ? LIBRARY_TRUNCATED
	                                                            : LIBRARY_OK;
}

struct library library_look(const char *path)
{
	struct stat status;
	struct buf head;
	int result = fs_stat(path, &status);
	struct library library = { path, LIBRARY_UNREADABLE,
		                   S_ISREG(status.st_mode) ? status.st_size : UNSEEN };

	if (result < 0)
		library.state = result == -EACCES ? LIBRARY_UNREADABLE : LIBRARY_ABSENT;
	else if (!S_ISREG(status.st_mode))
		library.state = S_ISDIR(status.st_mode) ? LIBRARY_DIRECTORY : LIBRARY_NOT_ELF;
	else if (fs_read(path, sizeof(Elf64_Ehdr), &head) == 0)
		library.state = library_state(head.data, head.len, library.size);
	return library;
}

static const char loader_dirs[] = "/lib:/usr/lib:/lib64:/usr/lib64:/lib/x86_64-linux-gnu:"
				  "/usr/lib/x86_64-linux-gnu:/usr/local/lib";

struct library library_find(const struct facts *facts, const char *name)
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

struct library library_in_cache(const char *name)
{
	const char *end = format("/%s", name);
	struct buf cache;

	fs_read("/etc/ld.so.cache", 4 * MIB, &cache);

	const char *path = cache.data ? memmem(cache.data, cache.len, end, strlen(end) + 1) : NULL;

	if (!path)
		return (struct library){ name, LIBRARY_ABSENT, UNSEEN };
	while (path > cache.data && path[-1])
		path--;
	return library_look(path);
}

static const struct {
	const char *name, *path_part;
} libraries[] = {
	{ "libtpu", "/libtpu.so" },
	{ "jax", "/jaxlib/" },
	{ "jax", "/~axlib/" }, /* pip's name for a folder that it is deleting */
	{ "torch", "/_XLAC" },
	{ "torch", "/torch_tpu/" },
	{ "tensorflow", "/libtensorflow_" },
	{ "tensorflow", "/_pywrap_tensorflow" },
};

const char *library_owner(const char *path)
{
	foreach_array (library, libraries)
		if (contains(path, library->path_part))
			return library->name;
	return NULL;
}

bool is_framework_library(const char *path)
{
	return library_owner(path) != NULL;
}

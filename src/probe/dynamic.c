/* Reads the dynamic section of an ELF file, without reading the rest of it. */
#include "probe/dynamic.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"

enum { SEGMENTS_MAX = 64, ENTRIES_MAX = 256 };

struct elf {
	const char *path;
	int fd;
	Elf64_Phdr segments[SEGMENTS_MAX];
	size_t count;
};

/* Returns how many bytes were read. */
static size_t read_at(const struct elf *elf, void *into, size_t len, Elf64_Off offset)
{
	ssize_t got = offset > INT64_MAX / 2 ? 0 : pread(elf->fd, into, len, (off_t)offset);

	if (got < 0)
		fs_failed(elf->path, errno);
	return got < 0 ? 0 : (size_t)got;
}

static const char *string_at(const struct elf *elf, Elf64_Addr address)
{
	char text[4 * KIB] = "";

	for (const Elf64_Phdr *part = elf->segments; part < elf->segments + elf->count; part++)
		if (part->p_type == PT_LOAD && address - part->p_vaddr < part->p_filesz)
			read_at(elf, text, sizeof(text) - 1,
			        part->p_offset + address - part->p_vaddr);
	return str_copy(text);
}

static struct strings folders(const struct elf *elf, const char *list)
{
	const char *origin = path_dir(elf->path);

	return str_words(str_replace(str_replace(list, "${ORIGIN}", origin), "$ORIGIN", origin),
	                 ":");
}

static struct dynamic read_entries(const struct elf *elf, const Elf64_Phdr *part)
{
	Elf64_Dyn entries[ENTRIES_MAX] = { 0 };
	size_t count = read_at(elf, entries, sizeof(entries), part->p_offset) / sizeof(*entries);
	const Elf64_Dyn *end = entries;
	struct dynamic dynamic = { 0 };
	Elf64_Addr table = 0;

	for (; end < entries + count && end->d_tag != DT_NULL; end++)
		table = end->d_tag == DT_STRTAB ? end->d_un.d_ptr : table;
	dynamic.was_read = table && end < entries + count;
	for (const Elf64_Dyn *entry = entries; dynamic.was_read && entry < end; entry++) {
		Elf64_Addr text = table + entry->d_un.d_val;

		if (entry->d_tag == DT_NEEDED)
			strings_add(&dynamic.needed, string_at(elf, text));
		else if (entry->d_tag == DT_RPATH)
			dynamic.rpath = folders(elf, string_at(elf, text));
		else if (entry->d_tag == DT_RUNPATH)
			dynamic.runpath = folders(elf, string_at(elf, text));
	}
	return dynamic;
}

struct dynamic dynamic_read(const char *path)
{
	CLEANUP(fs_close) int fd = fs_open(path);
	struct elf elf = { path, .fd = fd };
	Elf64_Ehdr header = { 0 };

	if (fd < 0 || read_at(&elf, &header, sizeof(header), 0) < sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_phnum > SEGMENTS_MAX)
		return (struct dynamic){ 0 };
	elf.count =
		read_at(&elf, elf.segments, header.e_phnum * sizeof(Elf64_Phdr), header.e_phoff) /
		sizeof(Elf64_Phdr);
	for (size_t i = 0; i < elf.count; i++)
		if (elf.segments[i].p_type == PT_DYNAMIC)
			return read_entries(&elf, &elf.segments[i]);
	return (struct dynamic){ 0 };
}

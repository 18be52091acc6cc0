/* Builds the files and the processes of a stage. */
#include "stage.h"

#include <elf.h>
#include <fcntl.h>
#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "base/child.h"
#include "base/fs.h"

enum { PIDS = 1024 };

static struct strings processes[PIDS];

void stage_require(bool holds, const char *what)
{
	if (holds)
		return;
	perror(what);
	_exit(1);
}

static void make_folders(const char *path)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
		mkdir(str_slice(path, (size_t)(slash - path)), 0755);
}

static bool set_age(const char *path, long age)
{
	struct timespec then = { .tv_sec = time(NULL) - age };

	return utimensat(AT_FDCWD, path, (struct timespec[]){ then, then }, 0) == 0;
}

static bool put(const char *path, const void *bytes, size_t len, int flags)
{
	make_folders(path);

	CLEANUP(fs_close) int fd = open(path, O_WRONLY | O_CREAT | flags, 0755);

	return write_all(fd, bytes, len) == 0 && set_age(path, 0);
}

/* "␀" stands for a NUL byte. */
static bool put_text(const char *path, const char *text, int flags)
{
	struct buf bytes = { 0 };

	for (const char *rest; *text; text = rest ? rest : text + 1)
		buf_add_bytes(&bytes, (rest = after_prefix(text, "␀")) ? "" : text, 1);
	return put(path, bytes.data, bytes.len, flags);
}

static void stage_write(const char *path, const char *text)
{
	stage_require(put_text(path, text, O_TRUNC), path);
}

static bool put_link(const char *path, const char *target)
{
	make_folders(path);
	unlink(path);
	return symlink(target, path) == 0;
}

/* The words are such as "needed=libc.so.6". */
static bool put_elf(const char *path, struct strings words)
{
	struct image {
		Elf64_Ehdr header;
		Elf64_Phdr segments[3];
		Elf64_Dyn entries[8];
		char names[256];
	} image = { .header = { { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64 },
		                ET_DYN,
		                .e_phoff = offsetof(struct image, segments),
		                .e_phnum = 3 },
		    .segments = { { PT_LOAD, .p_vaddr = 4096, .p_filesz = sizeof(image) },
		                  { PT_DYNAMIC, .p_offset = offsetof(struct image, entries) },
		                  { PT_NOTE, .p_vaddr = 4097, .p_filesz = sizeof(image) } },
		    .entries = { { DT_STRTAB, { 4096 + offsetof(struct image, names) } } } };
	size_t used = 0;

	foreach (word, words) {
		long tag = **word == 'n'                ? DT_NEEDED
		           : has_prefix(*word, "rpath") ? DT_RPATH
		                                        : DT_RUNPATH;

		image.entries[1 + word - words.items] = (Elf64_Dyn){ tag, { used } };
		used += 1 + (size_t)snprintf(image.names + used, sizeof(image.names) - used, "%s",
		                             strchr(*word, '=') + 1);
	}
	return put(path, &image, sizeof(image), O_TRUNC);
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int kind UNUSED,
                        struct FTW *walk UNUSED)
{
	return remove(path);
}

bool stage_edit_file(const char *step)
{
	const char *path = str_until(step, " "), *rest = step + strlen(path), *value;
	struct strings words = str_words(rest, " ");
	long number = words.len > 1 ? parse_number(words.items[1], 10) : 0;

	make_folders(path);
	if (!words.len)
		return has_suffix(path, "/") || put(path, "", 0, 0);
	if ((value = after_prefix(rest, " = ")))
		return put_text(path, value, O_TRUNC);
	if ((value = after_prefix(rest, " += ")))
		return put_text(path, value, O_APPEND);
	if ((value = after_prefix(rest, " -> ")))
		return put_link(path, value);
	if ((value = after_prefix(rest, " mode ")))
		return chmod(path, (mode_t)parse_number(value, 8)) == 0;
	if (streq(words.items[0], "elf"))
		return put_elf(path, strings_after(words, 1));
	if (streq(words.items[0], "device"))
		return mknod(path, S_IFCHR | 0666,
		             makedev((unsigned)number,
		                     (unsigned)parse_number(words.items[2], 10))) == 0;
	if (streq(words.items[0], "owner"))
		return lchown(path, (uid_t)number, (gid_t)number) == 0;
	if (streq(words.items[0], "size"))
		return put(path, "", 0, 0) && truncate(path, number) == 0 && set_age(path, 0);
	if (streq(words.items[0], "age"))
		return set_age(path, number);
	return streq(rest, " is gone") &&
	       nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0;
}

/* Each {name} is one of the process's values, and "{name:default}" says what it is otherwise. */
static const char *filled(const char *form, struct strings values)
{
	struct buf out = { 0 };

	for (; *form; form++) {
		if (*form != '{') {
			buf_add_char(&out, *form);
			continue;
		}

		const char *field = str_until(form + 1, "}"), *name = str_until(field, ":");

		buf_add(&out, or_else(environment_value(values, name),
		                      or_else(after_prefix(field + strlen(name), ":"), "0")));
		form += strlen(field) + 1;
	}
	return buf_text(&out);
}

static const char *const process_files[][2] = {
	{ "stat", "{pid} ({name:python}) {state:S} {parent:1} 0 0 0 0 {flags} 0 0 0 0 {cpu} 0 0 0 "
	          "0 0 {threads:1} 0 {start:40000} 0\n" },
	{ "status",
	  "TracerPid:\t0\nUid:\t{uid} {uid}\nGid:\t{uid} {uid}\nGroups:\t{groups: }\nVmRSS:\t{rss} "
	  "kB\nSigIgn:\t{ignores}\nCapEff:\t{capabilities}\nvoluntary_ctxt_switches:\t{switches}"
	  "\n" },
	{ "io", "rchar: {read}\nwchar: {written}\nsyscw: {writes}\nwrite_bytes: {stored}\n" },
	{ "wchan", "{wchan}" },
	{ "syscall", "0 0x{argument:63} 0x0 0x0 0x0\n" },
	{ "cmdline", "{command:python␀train.py}␀" },
	{ "environ", "{variables:HOME=/}␀" },
};

static bool is_known(const char *name)
{
	foreach_array (file, process_files)
		if (contains((*file)[1], format("{%s}", name)) ||
		    contains((*file)[1], format("{%s:", name)))
			return true;
	return made_of(name, DIGITS) || streq(name, "of");
}

/* Makes or changes a process: "50 state=D 1=/log". A number names a descriptor, and "of=" a
 * thread's process. */
VIEW(process)
{
	struct strings words = str_words(input, " ");
	const char *dir = format("/proc/%s", words.items[0]);
	struct strings *values = &processes[parse_number(words.items[0], 10) % PIDS];

	for (size_t i = 1; i < words.len; i++)
		if (!is_known(str_until(words.items[i], "=")))
			return format("BAD NAME %s", words.items[i]);
	strings_add(&words, format("pid=%s", words.items[0]));
	strings_extend(&words, *values);
	*values = words;
	foreach_array (file, process_files)
		stage_write(path_join(dir, (*file)[0]), filled((*file)[1], words));
	for (size_t i = words.len; i--;)
		if (made_of(str_until(words.items[i], "="), DIGITS) &&
		    contains(words.items[i], "="))
			put_link(format("%s/fd/%s", dir, str_until(words.items[i], "=")),
			         strchr(words.items[i], '=') + 1);
	put_link(path_join(dir, "root"), "/");
	put_link(format("/proc/%s/task/%s", or_else(environment_value(words, "of"), words.items[0]),
	                words.items[0]),
	         dir);
	return "";
}

void stage_enter(void)
{
	stage_require(unshare(CLONE_NEWNS | CLONE_NEWNET) == 0 &&
	                      mount("", "/", "", MS_REC | MS_PRIVATE, NULL) == 0,
	              "unshare");
	stage_require(mount("stage", "/tmp", "tmpfs", 0, "mode=755,size=64m") == 0 &&
	                      mkdir("/tmp/real", 0755) == 0,
	              "mount");
	stage_require(mount("/proc", "/tmp/real", "", MS_BIND | MS_REC, NULL) == 0 &&
	                      chroot("/tmp") == 0 && chdir("/") == 0,
	              "chroot");
	umask(0);
	clearenv();
	setenv("TZ", "UTC", 1);
	tzset();
	scene_play("/dev/null device 1 3 ; /ran ; /ran mode 666 ; /proc/self -> 900 ; /proc/900/fd "
	           "-> /real/self/fd ; "
	           "process 900 name=tpudoctor capabilities=80000 ; "
	           "/etc/passwd = root:x:0:0::/root:\nann:x:1000:1000::/home/ann:\n ; /etc/group = "
	           "root:x:0:\nann:x:1000:\ntpu:x:44:bob,ann\n");
}

/* The helpers for files, descriptors, children and pools, on real ones. */
#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/fs.h"
#include "base/save.h"
#include "base/tasks.h"
#include "logs/reader.h"
#include "probe/probe.h"
#include "rules/catalogue.h"

static int remove_entry(const char *path, const struct stat *status UNUSED, int kind UNUSED,
                        struct FTW *walk UNUSED)
{
	return remove(path);
}

static void remove_folder(const char *const *folder)
{
	nftw(*folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

#define IN_A_FOLDER                                                                                \
	CLEANUP(remove_folder) const char *folder = mkdtemp(str_copy("/tmp/tpudoctor-XXXXXX"))

static const char *file_with(const char *folder, const char *name, const char *text)
{
	assert_null(save_text(path_join(folder, name), text));
	return path_join(folder, name);
}

static size_t open_descriptors(void)
{
	return fs_names("/proc/self/fd").len;
}

TEST(only_an_unusual_failure_is_trouble_and_the_first_is_kept)
{
	static const int ordinary[] = { ENOENT, ENOTDIR, EACCES, EPERM,
		                        ESRCH,  ELOOP,   EROFS,  ENAMETOOLONG };

	fs_take_trouble();
	foreach_array (error, ordinary)
		assert_int_equal(fs_failed("/a", *error), -*error);
	assert_null(fs_take_trouble());
	assert_int_equal(fs_failed("/a", 0), -EIO);
	fs_failed("/b", EIO);
	assert_true(has_prefix(fs_take_trouble(), "cannot read /a"));
	assert_null(fs_take_trouble());
	assert_true(fs_open("/dev/null") < 0 && fs_take_trouble());
	assert_string_equal(fs_link("/"), "");
	assert_null(fs_take_trouble());
}

TEST(a_file_is_read_by_lines_whatever_their_endings)
{
	IN_A_FOLDER;
	size_t before = open_descriptors();
	struct lines lines = { .until_drained = true, .start = 3, .end = 9 };
	const char *path = file_with(folder, "a", format("\na\r\n%020000d\nlast", 0));

	assert_int_equal(lines_open(&lines, path), 0);
	assert_false(lines.until_drained);
	assert_string_equal(lines.path, path);
	assert_string_equal(lines_next(&lines), "");
	assert_string_equal(lines_next(&lines), "a");
	assert_int_equal(strlen(lines_next(&lines)), 16383);
	assert_int_equal(strlen(lines_next(&lines)), 20000 - 16383);
	assert_string_equal(lines_next(&lines), "last");
	assert_null(lines_next(&lines));
	lines_keep_tail(&lines, 2);
	assert_string_equal(lines_next(&lines), "st");
	lines_close(&lines);
	assert_int_equal(lines.fd, -1);
	assert_string_equal(fs_text(path, 2), "\na");
	assert_int_equal(open_descriptors(), before);
}

TEST(a_folder_is_listed_in_order_and_a_program_is_found_by_its_mode)
{
	IN_A_FOLDER;

	file_with(folder, "a10", "");
	file_with(folder, "b", "");
	assert_int_equal(chmod(file_with(folder, "a9", ""), 0700), 0);
	assert_string_equal(str_join(fs_names(folder), " "), "a9 a10 b");
	assert_non_null(find_program("a9", folder, "/"));
	assert_null(find_program("b", folder, "/"));
	assert_null(find_program(".", folder, "/"));
	assert_false(fs_is_dir(path_join(folder, "b")) || fs_is_file(folder));
	assert_string_equal(environment_value(STRINGS("AB=1", "A=2"), "A"), "2");
}

TEST(saving_keeps_a_file_s_mode_and_links)
{
	IN_A_FOLDER;
	mode_t mask = umask(027);
	const char *path = file_with(folder, "a", "a long text"), *hard = path_join(folder, "hard");
	struct stat old, new;

	assert_int_equal(umask(mask), 027);
	fs_stat(path, &old);
	assert_int_equal(symlink("a", path_join(folder, "soft")), 0);
	file_with(folder, "soft", "second");
	fs_stat(path, &new);
	assert_true(new.st_ino != old.st_ino && (new.st_mode &ACCESSPERMS) == 0640);
	assert_int_equal(link(path, hard), 0);
	file_with(folder, "a", "3rd");
	assert_string_equal(fs_text(hard, KIB), "3rd");
	assert_non_null(save_text(path_join(folder, "none/a"), ""));
	assert_string_equal(str_join(fs_names(folder), " "), "a hard soft");
}

TEST(a_read_ends_at_its_limit_or_its_deadline)
{
	struct buf content = { 0 };
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	assert_int_equal(write_all(ends[1], "abc", 3), 0);
	assert_int_equal(read_to_end(ends[0], &content, 3, 0), -ETIMEDOUT);
	assert_int_equal(write_all(ends[1], "d", 1), 0);
	assert_int_equal(read_to_end(ends[0], &content, 3, 0), -EFBIG);
	close(ends[1]);
	assert_int_equal(read_to_end(ends[0], &content, 9, 0), 0);
	close(ends[0]);

	double deadline = clock_now() + 0.002;

	sleep_until(deadline);
	assert_true(clock_now() >= deadline);
}

static int fate_of(int (*work)(void))
{
	struct child child;

	assert_int_equal(child_fork(&child), 0);
	if (!child.pid)
		_exit(work());
	return child_end(&child, clock_now() + 60);
}

static int count_what_is_open(void)
{
	static const int kept[] = { 1, 2 };
	bool is_detached = getpgrp() == getpid();

	for (int fd = 0; fd < 3; fd++)
		is_detached &= streq(fs_link(format("/proc/self/fd/%d", fd)), "/dev/null");
	keep_only_descriptors(kept, 1);
	return is_detached && fcntl(1, F_GETFD) == 0 ? (int)open_descriptors() : 99;
}

static int die_as_if_terminated(void)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	signal(SIGTERM, SIG_IGN);
	return exit_as(SIGTERM);
}

static int hang_up_under_nohup(void)
{
	signal(SIGHUP, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	catch_interrupts();
	raise(SIGINT);
	raise(SIGHUP);
	return interrupted();
}

static int become_nobody_known(void)
{
	return -become_user(0, UNSEEN, (struct numbers){ 0 }) +
	       -become_user(UNSEEN, 0, (struct numbers){ 0 });
}

static int run_with_usual_signals(void)
{
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	child_exec(STRINGS("/bin/sh", "-c",
	                   "exit $((X + (0x$(sed -n 's/^SigIgn:.//p' /proc/$$/status) & 0x1001000) "
	                   "% 255))"),
	           strings_vector(STRINGS("X=7", "PATH=/usr/bin:/bin")));
}

TEST(a_child_is_detached_and_ends_as_it_is_told)
{
	size_t before = open_descriptors();

	assert_int_equal(child_exit_code(fate_of(count_what_is_open)), 2);
	assert_true(WIFSIGNALED(fate_of(die_as_if_terminated)));
	assert_int_equal(child_exit_code(fate_of(hang_up_under_nohup)), SIGINT);
	assert_int_equal(child_exit_code(fate_of(become_nobody_known)), 2 * EINVAL);
	assert_int_equal(child_exit_code(fate_of(run_with_usual_signals)), 7);
	assert_int_equal(open_descriptors(), before);
}

static struct strings progress;

static void keep_progress(const char *line)
{
	strings_add_once(&progress, str_copy(line));
}

TEST(tasks_take_turns_and_each_has_its_own_end)
{
	IN_A_FOLDER;
	struct task all[] = { { .argv = STRINGS("cat"), .input = file_with(folder, "a", "text") },
		              { .argv = STRINGS("cat"), .input = path_join(folder, "none") },
		              { .argv = STRINGS("/none") } };
	struct task slow = { .argv = STRINGS("sleep", "60") };

	tasks_run((struct tasks){ all, 3 }, 1, 60, keep_progress);
	assert_string_equal(str_join(progress, "|"),
	                    "Asked 0 of 3 workers|Asked 1 of 3 workers|Asked 2 of 3 workers|");
	assert_string_equal(all[0].output.data, "text");
	assert_string_equal(all[1].failure, "cat exited with status 126");
	assert_string_equal(all[2].failure, "/none exited with status 127");
	assert_true(has_prefix(all[2].output.data, "tpudoctor: cannot run /none"));
	tasks_run((struct tasks){ &slow, 1 }, 1, 0.01, keep_progress);
	assert_string_equal(slow.failure, "it did not answer within 0.01 s");
}

static size_t blocks_in(const struct pool *pool)
{
	size_t count = 0;

	for (const struct pool_block *block = pool->head.next; block; block = block->next)
		count++;
	return count;
}

TEST(a_pool_owns_what_it_adopts_and_forgets_what_is_freed)
{
	struct pool first = { 0 }, second = { 0 }, *outer = pool_use(&first);
	void *oldest = pool_alloc(1), *middle = pool_alloc(1);

	pool_alloc(1);
	pool_free(middle);
	pool_free(oldest);
	pool_use(&second);
	pool_adopt(&first);
	assert_true(blocks_in(&first) == 0 && blocks_in(&second) == 1);
	pool_use(outer);
	pool_clear(&second);
}

/* Returns how many blocks stay in the caller's pool. */
static size_t blocks_left_by_reading(const char *text, int times)
{
	struct pool own = { 0 }, *outer = pool_use(&own);
	struct log_facts *log = &facts_new()->log;
	struct reader *reader = reader_new(catalogue_messages(), log, (struct reader_hooks){ 0 });

	for (int i = 0; i < times; i++) {
		struct source *source = reader_open(reader, "log", SOURCE_FILE);

		assert_ptr_equal(pool_use(&own), &own);
		reader_feed(source, text, strlen(text));
		reader_close(source);
		assert_ptr_equal(pool_use(&own), &own);
	}
	reader_finish(reader);

	size_t count = blocks_in(&own);

	assert_ptr_equal(pool_use(outer), &own);
	pool_clear(&own);
	return count;
}

TEST(the_reader_s_memory_does_not_grow_with_its_sources)
{
	const char *text = "jax==0.4.1\nCompiling f with global "
			   "shapes\n{\"schema\":\nRuntimeError: Core halted unexpectedly\n";

	catalogue_messages();
	assert_int_equal(blocks_left_by_reading(text, 20), blocks_left_by_reading(text, 40));
}

TEST(a_gap_that_matters_is_kept_however_many_came_before)
{
	struct outcome outcome = { 0 };
	struct probing run = { .outcome = &outcome };

	for (int i = 0; i < 17; i++)
		probe_gap(&run, ITEM_OPTIONAL, "small");
	assert_true(outcome.gaps.len == 16 && !outcome.gaps.items[15].matters);
	probe_gap(&run, ITEM_MATTERS, "large");
	assert_true(outcome.gaps.len == 16 && outcome.gaps.items[15].matters);
}

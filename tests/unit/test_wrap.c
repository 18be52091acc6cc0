/* The parts of `run` that carry and watch a command's output, on real pipes and files. */
#include "support.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/fs.h"
#include "probe/claims.h"
#include "wrap/analyst.h"
#include "wrap/stall.h"

/* Waits for what another process must bring about. Only a failure takes long. */
#define AWAIT(condition)                                                                           \
	for (double end = clock_now() + 20; !(condition); sleep_until(clock_now() + 0.001))        \
	assert_true(clock_now() < end)

static const struct channel no_channel = { -1, -1, -1, 0, NULL };

static void put(int fd, const char *text)
{
	assert_int_equal(write_all(fd, text, strlen(text)), 0);
}

static void add(struct transcript *transcript, const char *text)
{
	transcript_add(transcript, text, strlen(text));
}

static size_t open_descriptors(void)
{
	return fs_names("/proc/self/fd").len;
}

static void assert_no_child_is_left(void)
{
	AWAIT(waitpid(-1, NULL, WNOHANG) < 0);
}

TEST(a_transcript_says_when_it_has_been_overwritten)
{
	struct transcript *transcript = transcript_new();
	const char *mebibyte = format("%01048576d", 7);
	struct buf out = { 0 };
	size_t at = 0;

	for (int i = 0; i < 16; i++)
		add(transcript, mebibyte);
	assert_true(transcript_read(transcript, &at, 2, &out));
	at = 0;
	add(transcript, "x");
	assert_false(transcript_read(transcript, &at, 2, &out));
	assert_true(out.len == 2 && at == 8 * MIB + 1);
}

/* Each write to a socket of packets arrives as one. */
static long next_write(int socket)
{
	char bytes[4 * PIPE_BUF];

	assert_int_equal(wait_for_fd(socket, POLLIN, clock_now() + 20), 0);
	return recv(socket, bytes, sizeof(bytes), 0);
}

TEST(a_relay_writes_whole_lines_and_ends_with_its_reader)
{
	size_t before = open_descriptors();
	int ends[2];
	char answer;

	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);

	struct channel channel = channel_open(ends[1]);

	fs_close(&ends[1]);
	put(channel.entry, format("%03000d\n%03000d\n%05000d\n%09d\nrest", 1, 2, 3, 4));
	assert_int_equal(next_write(ends[0]), 3001);
	assert_int_equal(next_write(ends[0]), 3001);
	assert_int_equal(next_write(ends[0]), 5001);
	assert_int_equal(next_write(ends[0]), 14);
	for (int i = 1; i < 3; i++) {
		put(channel.entry, "more");
		put(channel.control, "?");
		assert_int_equal(wait_for_fd(channel.control, POLLIN, clock_now() + 20), 0);
		assert_int_equal(read(channel.control, &answer, 1), 1);
		assert_int_equal(transcript_size(channel.transcript), 11017 + 4 * i);
	}
	fs_close(&ends[0]);
	assert_no_child_is_left();
	fs_close(&channel.entry);
	fs_close(&channel.control);
	assert_int_equal(open_descriptors(), before);
}

static struct log_facts *analysed(const struct channel *channels, bool has_answered)
{
	struct log_facts *log = &facts_new()->log;
	size_t before = open_descriptors();
	struct analyst analyst = analyst_start(channels);

	log->lines = 99;
	analyst_ask(analyst);
	analyst_end(analyst, has_answered, log);
	assert_true(!has_answered || waitpid(-1, NULL, WNOHANG) < 0);
	assert_no_child_is_left();
	assert_int_equal(open_descriptors(), before);
	assert_string_equal(str_join(log->sources, ","), "the command's output");
	return log;
}

TEST(the_analyst_keeps_the_streams_apart_and_reads_only_the_command_s_part_of_a_file)
{
	struct channel channels[STREAMS] = { no_channel, no_channel };
	CLEANUP(fs_close) int file = memfd_create("log", 0);

	channels[OUT].transcript = transcript_new();
	channels[ERR].transcript = transcript_new();
	add(channels[OUT].transcript, "step 1 loss 2.5\nstep 2 loss 2.5\nstep 3");
	add(channels[ERR].transcript, "first\nRuntimeError: Core halted unexpectedly");

	struct log_facts *log = analysed(channels, true);

	assert_true(log->lines == 5 && log->files == 1 && log->hits.len == 1);
	assert_string_equal(log->hits.items[0].text, "RuntimeError: Core halted unexpectedly");
	log = analysed(channels, false);
	assert_true(log->lines == UNSEEN && log->unread_count == 1);
	put(file, "old\nnew\nnew\n");
	channels[OUT] = no_channel;
	channels[ERR] = (struct channel){ -1, -1, file, 4, NULL };
	log = analysed(channels, true);
	assert_true(log->lines == 2 && !log->unread.len);
}

static void await_moves(struct stall_watch *watch, const struct channel *channels, long moves)
{
	struct stall stall;

	AWAIT(!stall_watch_look(watch, channels, false, &stall) && watch->moves == moves);
}

TEST(steps_are_counted_in_bars_and_in_files_and_set_the_time_of_a_stall)
{
	struct channel channels[STREAMS] = { no_channel, no_channel };
	CLEANUP(fs_close) int file = memfd_create("log", 0);
	struct stall stall;

	channels[OUT].transcript = transcript_new();
	channels[ERR].file = file;

	struct stall_watch watch = stall_watch_start(channels, 100);

	add(channels[OUT].transcript, "step 1 loss 2.5\rstep 2 loss 2.5\rstep");
	await_moves(&watch, channels, 2);
	assert_true(isinf(watch.stepless_at) && watch.gap < 50);
	watch.moved_at -= 1000;
	add(channels[OUT].transcript, " 3 loss 2.5\n");
	await_moves(&watch, channels, 3);
	assert_in_range((long)(watch.stepless_at - watch.moved_at + 0.5), 3000, 3200);
	put(file, "step 4 loss 2.5\n");
	await_moves(&watch, channels, 4);
	assert_in_range((long)(watch.gap + 0.5), 500, 540);
	watch.stepless_at = clock_now();
	watch.moved_at -= 200;
	assert_false(stall_watch_look(&watch, channels, true, &stall));
	assert_true(stall_watch_look(&watch, channels, false, &stall) && stall.of_steps &&
	            stall.seconds >= 200);
	assert_false(stall_watch_look(&watch, channels, false, &stall));
	stall_watch_end(&watch);
	AWAIT(!stall_watch_look(&watch, channels, false, &stall) && !watch.shared_moves);
}

TEST(a_claim_takes_all_of_its_chips_or_none)
{
	assert_int_equal(putenv(str_copy(claims_turn_setting())), 0);

	size_t before = open_descriptors();

	assert_true(claims_take(2));
	assert_false(claims_take(7));
	assert_int_equal(claims_among(15), 2);
	assert_int_equal(open_descriptors(), before + 1);
}

/* Runs the program's own commands on a stage, where a look at the host gives the scene's facts. */
#include "probes.h"
#include "stage.h"

#include <stdlib.h>
#include <sys/wait.h>

#include "base/deadline.h"
#include "logs/reader.h"
#include "rules/catalogue.h"
#include "wrap/wrap.h"

int program_main(int argc, char **argv);
#undef fail /* cmocka has a macro of that name. */
#define main program_main
#include "../../src/cli/main.c" /* NOLINT(bugprone-suspicious-include) */

static const char *live_probes = "", *terminals = "";
static int job_status, job_told;

/* These probes really run at each look. */
VIEW(live)
{
	live_probes = input;
	return "";
}

/* These descriptors are terminals. */
VIEW(terminal)
{
	terminals = input;
	return "";
}

/* The command of `run` prints /job, and ends with this wait status. It may have been sent a signal.
 */
VIEW(job_ends)
{
	job_status = (int)parse_number(part_of(input, 0), 16);
	job_told = *part_of(input, 1) ? (int)parse_number(part_of(input, 1), 10) : 0;
	return "";
}

static void open_as(int fd, const char *path, int flags)
{
	int file = open(path, flags | O_CREAT, 0644);

	dup2(file, fd);
	fs_close(&file);
}

/* It reads /in, and writes to /out and /err. */
VIEW(tpudoctor)
{
	struct strings argv = str_words(format("tpudoctor %s", input), " ");
	pid_t pid = fork();
	int status = 0;

	if (!pid) {
		open_as(STDIN_FILENO, "/in", O_RDONLY);
		open_as(STDOUT_FILENO, "/out", O_WRONLY | O_TRUNC);
		open_as(STDERR_FILENO, "/err", O_WRONLY | O_TRUNC);

		double start = stage_clock();
		char **words = strings_vector(argv);
		struct pool *outer = pool_use(NULL);
		int code = program_main((int)argv.len, words);

		pool_use(outer);
		scene_show(stage_clock() > start ? format("%.1f s", stage_clock() - start) : "");
		_exit(code);
	}
	waitpid(pid, &status, 0);
	return format("%s %d", WIFSIGNALED(status) ? "signal" : "exit",
	              child_exit_code(status) & 0x7f);
}

/* Shows a file's lines that have one of the words behind its path, or else all. "_" is a blank
 * there. */
VIEW(lines)
{
	struct strings words = str_words(input, " "), kept = { 0 };
	struct strings lines = str_words(fs_text(words.items[0], MIB), "\n");

	foreach (line, lines) {
		bool is_wanted = words.len == 1;

		for (size_t i = 1; i < words.len; i++)
			is_wanted |= contains(*line, str_replace(words.items[i], "_", " ")) ||
			             contains(*line, words.items[i]);
		if (is_wanted)
			strings_add(&kept, str_join(str_words(*line, " "), " "));
	}
	return fs_exists(words.items[0]) ? or_else(str_join(kept, " / "), "-") : "BAD FILE";
}

/* Quotes a file as an answer in a tracker does, below the text that follows its path. */
VIEW(quote)
{
	const char *path = str_until(input, " "),
		   *lines = str_replace(fs_text(path, MIB), "\n", "\r\n> ");

	return stage_edit_file(format("%s = %s\n\n> %s", path, input + strlen(path), lines))
	               ? ""
	               : "BAD FILE";
}

/* Shows the values of a result in JSON, which is in the file that the first word names. */
VIEW(json)
{
	struct strings words = str_words(input, " ");
	const char *end;
	cJSON *result = json_parse(fs_text(words.items[0], 4 * MIB), &end),
	      *values = cJSON_CreateArray();

	for (size_t i = 1; i < words.len; i++)
		cJSON_AddItemToArray(values,
		                     cJSON_Duplicate(json_at(result, words.items[i]), true));
	return or_else(json_view(values), "-");
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker sets these
 * names */

__typeof__(probe_host) __wrap_probe_host;
__typeof__(isatty) __wrap_isatty;
__typeof__(wrap_command) __wrap_wrap_command;

struct facts *__wrap_probe_host(const struct probe_request *request)
{
	struct facts *facts = facts_copy(request->earlier ? request->earlier : scene_host.facts);

	for (enum section section = 0; section < SEC_LOG; section++) {
		if (!probe_is_in(section, request->set)) {
			if (!request->earlier)
				section_fail(facts, section, PROBE_NOT_RUN, "");
		} else if (word_in(section_name(section), live_probes)) {
			run_probe(facts, request, section);
		} else {
			memcpy(section_data(facts, section),
			       section_data(facts_copy(scene_host.facts), section),
			       section_type(section)->size);
			facts->outcomes[section] = scene_host.facts->outcomes[section];
		}
	}
	return facts;
}

int __wrap_isatty(int fd)
{
	return word_in(format("%d", fd), terminals);
}

int __wrap_wrap_command(const struct wrapping *wrapping, struct log_facts *log, int *told)
{
	const char *text = fs_text("/job", MIB);

	scene_show(format("starts %s", str_join(wrapping->argv, " ")));
	reader_read_text(catalogue_messages(), log, "output", text, strlen(text));
	log_add_status(log, job_status);
	*told = job_told;
	return job_status;
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

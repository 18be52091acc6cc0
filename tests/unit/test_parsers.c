#include "support.h"

#include <string.h>

#include "base/scrub.h"
#include "base/text.h"
#include "fix/shape.h"
#include "logs/decode.h"
#include "pep/requirement.h"
#include "pep/version.h"
#include "probe/http.h"
#include "probe/library.h"
#include "probe/procfs.h"
#include "probe/python.h"
#include "render/redact.h"
#include "render/render.h"
#include "saved/saved.h"

TEST(versions_sort_as_pep_440_says)
{
	struct strings order =
		str_words("0.0.7.1 0.0.42 0.1.dev20231213 0.9.0 0.9.0.1 1.0.dev1 1.0a1.dev1 1.0a1 "
	                  "1.0b2 1.0rc1 "
	                  "1.0 1.0.post1.dev1 1.0-1 1.10 1!0.1",
	                  " ");

	for (size_t i = 1; i < order.len; i++)
		if (!version_meets(order.items[i - 1], format("<=%s", order.items[i])) ||
		    version_meets(order.items[i - 1], format(">=%s", order.items[i])))
			fail_msg("%s is not before %s", order.items[i - 1], order.items[i]);
	assert_true(version_meets("1.0+CPU-05", "==1.0+cpu.5,==1.0,!=1.0+cpu,!=1.0+cpu.6"));
	assert_false(version_valid("") || version_valid("1..2") || version_valid("1.0+") ||
	             version_valid("one"));
}

TEST(specifiers_hold_or_do_not)
{
	const char *const rows[][3] = {
		{ "==0.0.42.*", "0.0.42.1", "0.0.421" },
		{ "==0.1.dev20231213", "0.1.dev20231213+default", "0.1.dev20231214" },
		{ "~=0.0.14", "0.0.50", "2.18.0" },
		{ "<=0.5.2,>=0.5.1", "0.5.1", "0.5.3" },
		{ "<2", "1.26.4", "2.0rc1" },
		{ ">1.0", "1.0.1", "1.0.post1" },
		{ "!=1.3.*", "1.4", "1.3.9" },
		{ "==1.0+cpu", "1.0.0+CPU", "1.0" },
	};

	foreach_array (row, rows)
		if (!version_meets((*row)[1], (*row)[0]) || version_meets((*row)[2], (*row)[0]))
			fail_msg("%s", (*row)[0]);
}

TEST(requirements_parse_in_every_spelling)
{
	const char *const rows[][3] = {
		{ "libtpu-nightly (==0.1.dev20220723) ; extra == 'tpu'", "libtpu-nightly",
		  "==0.1.dev20220723" },
		{ "Libtpu_Nightly ==0.1.dev20231006 ; extra == 'tpu'", "libtpu-nightly",
		  "==0.1.dev20231006" },
		{ "jax[tpu, x]>=1,<2", "jax", ">=1,<2" },
		{ "libtpu-nightly @ https://h/libtpu_nightly-0.1.dev20230213-py3-none-any.whl ; "
		  "extra == 'tpu'",
		  "libtpu-nightly", "==0.1.dev20230213" },
	};
	struct requirement requirement;

	foreach_array (row, rows) {
		assert_int_equal(requirement_parse((*row)[0], &requirement), 0);
		assert_string_equal(requirement.name, (*row)[1]);
		assert_string_equal(requirement.specifier, (*row)[2]);
		assert_true(marker_holds(requirement.marker, "3.12", "tpu"));
	}
	assert_false(marker_holds("python_version >= \"3.12\"", "3.9", ""));
	assert_true(marker_holds("(python_version<'3.10' or extra=='x') and 'lin' in sys_platform",
	                         "3.9", ""));
	assert_false(marker_holds("unheard_of != 'x'", "3.9", ""));
}

TEST(metadata_ends_at_the_first_blank_line)
{
	struct package package = { 0 };

	python_parse_metadata("Name: x\r\nversion: 1.2\r\nRequires-Dist: "
	                      "numpy>=2\r\nRequires-Dist: rich\r\n\r\nRequires-Dist: jax\r\n",
	                      &package);
	assert_string_equal(package.version, "1.2");
	assert_string_equal(str_join(package.requirements, "|"), "numpy>=2");
	assert_string_equal(python_distribution_name("Torch_XLA-2.9.0.dist-info"), "torch-xla");
	assert_null(python_distribution_name("tensorflow_datasets-4.9.dist-info"));
	assert_string_equal(python_config_value("home = /usr/bin\r\nVersion=3.9\r\n", "version"),
	                    "3.9");
}

TEST(proc_files_parse)
{
	struct proc_stat stat;
	struct proc_lock lock;
	struct placement place;
	const char *id = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

	assert_int_equal(
		proc_parse_stat("7 (a) R (\nb) T 3 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 99 0", &stat),
		0);
	assert_true(streq(stat.name, "a) R (\nb") && stat.state == 'T' && stat.ppid == 3 &&
	            stat.start_ticks == 99);
	assert_int_equal(proc_parse_lock("1: POSIX  ADVISORY  WRITE 269 00:17:20 0 EOF", &lock), 0);
	assert_true(lock.pid == 269 && streq(lock.file, "00:17:20"));
	assert_true(proc_parse_lock("1: -> POSIX  ADVISORY  WRITE 270 00:17:20 0 EOF", &lock) < 0);
	assert_true(proc_parse_lock("2: FLOCK  ADVISORY  WRITE 270 00:17:20 0 EOF", &lock) < 0);
	proc_parse_cgroup(format("0::/kubepods.slice/kubepods-burstable-pod12_ab.slice/"
	                         "cri-containerd-%s.scope\n",
	                         id),
	                  &place);
	assert_true(streq(place.pod, "12-ab") && streq(place.container, "0123456789ab") &&
	            place.runtime == RUNTIME_CRI);
	proc_parse_cgroup("0::/user.slice/user@1000.service/app.slice/train.service\n", &place);
	assert_true(streq(place.unit, "train.service") && place.user_unit);
	proc_parse_cgroup("0::/user.slice/user@1000.service/session-2.scope\n", &place);
	assert_string_equal(place.unit, "");
}

TEST(slice_descriptions_and_replies_parse)
{
	struct tpu_env env;
	struct http_reply reply;

	tpu_env_parse(
		"TYPE: 'V4'\r\nACCELERATOR_TYPE: "
		"'v4-256'\r\nCHIPS_PER_HOST_BOUNDS=\"2,2,1\"\nHOST_BOUNDS=2,2,8\nWORKER_ID: '31'",
		&env);
	assert_true(streq(env.accelerator_type, "v4-256") &&
	            bounds_product(env.host_bounds) == 32 && env.worker == 31);
	assert_int_equal(
		http_parse_reply("HTTP/1.1 200 OK\r\nmetadata-flavor: Google\r\n\r\nTRUE", &reply),
		0);
	assert_true(reply.from_google && streq(reply.body, "TRUE"));
	assert_true(http_parse_reply("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nTR", &reply) < 0);
	assert_int_equal(library_state("<html>", 6, 6), LIBRARY_NOT_ELF);
	assert_int_equal(library_state("\177ELF\2", 5, 5), LIBRARY_TRUNCATED);
}

TEST(text_stays_text)
{
	const char *odd = "a\x1b[2J\xff\xc2\x9b\xe2\x80\xae\xc3\xa9\n";
	struct numbers numbers = { (long[]){ 5, 0, 1, 2, 7, 8 }, 6 };

	assert_string_equal(text_printable(odd),
	                    "a\\x1b[2J\\xff\\xc2\\x9b\\xe2\\x80\\xae\xc3\xa9\\n");
	assert_string_equal(text_unpack(text_pack(odd)), odd);
	assert_string_equal(shell_quote("it's $x"), "'it'\\''s $x'");
	assert_string_equal(words_ranges(numbers), "0-2,5,7-8");
	assert_string_equal(words_suggestion("tpu-bussy", STRINGS("no-tpu", "tpu-busy")),
	                    " Did you mean 'tpu-busy'?");
}

TEST(secrets_are_masked_and_the_rest_is_not)
{
	const char *const secret[] = {
		"--token=S3CRET",
		"--api-key S3CRET",
		"HF_TOKEN=S3CRET x",
		"https://me:S3CRET@h/x",
		"http://me:S3/CRET@h",
		"me:S3CRET@proxy:80",
		"x?a=1&X-Goog-Signature=S3CRET&b",
		"{\"password\": \"a S3CRET\"}",
		"Authorization: Bearer S3CRET",
		"hf_aaaaS3CRETbbbbcccc",
		"login 0123456789abcdefS3CRET0123456789abcdef",
		"--wandb.apiKey='S3CRET b'",
		"https://h/hook/token=S3CRET",
	};
	const char *const plain[] = { "--max_tokens 100 --tokenizer gpt2",
		                      "KeyError: 'COLAB_TPU_ADDR'",
		                      "grpc://10.0.0.2:8470",
		                      "/etc/passwd: No such file",
		                      "http://h:80/a@b",
		                      "/nix/store/0123456789abcdfghijklmnpqrsvwxyz-python3/bin",
		                      "hf_transformers_cache" };

	foreach_array (text, secret)
		if (contains(scrub(*text), "CRET"))
			fail_msg("%s", scrub(*text));
	foreach_array (text, plain)
		assert_string_equal(scrub(*text), *text);
}

TEST(redaction_is_consistent)
{
	struct host host =
		host_with("holder "
	                  "50;holders.processes.0.user='bo';tpu_env.project='acme';TPU_WORKER_"
	                  "HOSTNAMES=box-w-0,box-w-1,10.1.2.3;"
	                  "commands.commands=[{'pid':50,'line':'python /home/bo/a.py gs://corp/x "
	                  "acme 10.1.2.3 fd00::12 me@corp.org 0.0.42.1','libraries':[]}]");

	facts_redact(host.facts, &host.criteria);
	assert_string_equal(facts_command(host.facts, 50)->line, "python ...");
	assert_string_equal(facts_variable(host.facts, "TPU_WORKER_HOSTNAMES"),
	                    "host1,host2,198.18.0.1");
	assert_string_equal(host.facts->python.prefix, "/home/user1/env");
}

static const char *reopened(const char *text)
{
	struct saved saved;
	const char *fault = decode_whole(text, strlen(text), &text);

	fault = fault ? fault : saved_from_text(text, &saved);
	return fault ? fault : diagnosis_of(diagnose(saved.facts, &saved.criteria));
}

TEST(saved_results_open_or_say_why_not)
{
	const struct result *result = diagnose_host("holder 50");
	const char *json = render_json(result, &(struct style){ 0 }),
		   *report = render_markdown(result, &(struct style){ 0 });

	assert_string_equal(reopened(render_json(result, &(struct style){ .indented = true })),
	                    "tpu-busy");
	assert_string_equal(reopened(format("\xef\xbb\xbfIt broke {\"a\": 1}\r\n> %s",
	                                    str_replace(report, "\n", "\r\n> "))),
	                    "tpu-busy");
	assert_string_equal(
		reopened(str_replace(json, "\"lock_held\"", "\"novel\":[1],\"lock_held\"")),
		"tpu-busy");
	assert_string_equal(reopened(str_replace(json, "\"busy_nodes\"", "\"renamed\"")),
	                    "unknown");
	assert_true(has_prefix(reopened(str_slice(json, 900)), "cut off"));
	assert_true(has_prefix(reopened(str_replace(json, "\"schema\":1", "\"schema\":2")),
	                       "of schema 2"));
	assert_true(contains(reopened(str_replace(json, "\"pid\":50", "\"pid\":\"50; rm\"")),
	                     "facts.holders.processes.pid"));
}

/* This file was saved by the first release. It must open, whole, for ever. */
TEST(a_schema_1_result_opens_whole)
{
	struct saved saved;

	assert_null(saved_from_file("tests/compat/0.1.0/job_suspended.json", &saved));
	for (enum section section = 0; section < SEC_COUNT; section++)
		assert_false(facts_failed(saved.facts, section));
	assert_string_equal(diagnosis_of(diagnose(saved.facts, &saved.criteria)), "tpu-busy");
}

TEST(a_huge_report_is_cut_to_fit)
{
	struct host host = host_with("holder 50");

	for (int i = 0; i < 300; i++)
		strings_add(&host.facts->python.search_path, format("/%0900d", i));

	const char *report =
		render_markdown(diagnose(host.facts, &host.criteria), &(struct style){ 0 });

	assert_true(strlen(report) < 60000 && contains(report, "the `python` facts"));
	assert_string_equal(reopened(report), "tpu-busy");
}

TEST(an_installer_gets_no_option_or_address_as_a_package)
{
	static const char *const refused[] = { "-e",
		                               "--index-url=x",
		                               "jax @ http://x/a.whl",
		                               "jax; os_name=='a'",
		                               "./jax",
		                               "jax>=>1",
		                               "" };

	assert_true(shape_fits(SHAPE_REQUIREMENT, "jax[tpu]>=0.5,<0.7"));
	foreach_array (text, refused)
		assert_false(shape_fits(SHAPE_REQUIREMENT, *text));
}

/* Secrets and names are planted in every string of the facts, and none may reach a report. */
#include "support.h"

#include <string.h>

#include "base/scrub.h"
#include "render/render.h"

#define SECRET "Zq7hunterKw"
#define NAME "bigbank"

enum { ROUNDS = 300 };

/* "@" stands for the secret. */
static const char *const secret_forms[] = {
	"--token=@",
	"--api_keys @",
	"--db-password '@ x'",
	"HF_TOKEN=\"a @\"",
	"password: @",
	"\"clientSecret\": \"@\"",
	"{\\\"api_key\\\": \\\"@\\\"}",
	"os.environ['HF_TOKEN'] = '@'",
	"login(token=\"@\")",
	"secrets=[\"a\", {\"b\": \"@\"}]",
	"['--password', '@']",
	"Authorization: ApiKey @",
	"--passwd a&@",
	"https://ann:@/+@example.com/x",
	"https://h/?a=1&access_token=@",
	"WANDB_API_KEY_2=b'@'",
	"password=\"a\\\"@\"",
	"gsk_A1b2C3d4E5@",
	"curl -f -u ci:@ -O x",
	"['curl', '--user', 'ci:@']",
	"sshpass -p @ ssh x",
	"mysql -p@",
	"https://h/x?e=1&s=@",
	"['set', 'aws_secret_access_key', '@']",
	"HTTPBasicAuth('ann', '@')",
	"-----BEGIN EC PRIVATE KEY-----\n@\n-----END EC PRIVATE KEY-----",
};

/* Where any word can stand, only its absence from a list of harmless ones hides it. */
static const char *const name_forms[] = {
	NAME,
	"/mnt/" NAME "/x.py",
	"--run_name " NAME,
	"--data=" NAME "-7",
	"*." NAME ".example, " NAME "3",
	"\"a --" NAME " b\"",
	"-p" NAME,
	"grpc://head." NAME ".svc:29000",
	"tpu_driver.box." NAME ".internal.jo_" NAME ".log.INFO",
	NAME ".service",
};

/* In a quoted line, a name is found by its place. */
static const char *const quoted_name_forms[] = {
	"[" NAME "-0]: x",
	"(" NAME " pid=7) x",
	"File \"/data/" NAME "/a.py\"",
	"gs://" NAME "/x",
	"host='db." NAME ".com'",
	"jo@" NAME ".org",
	"\"project_id\": \"" NAME "-77\"",
	"GET https://storage.googleapis.com/storage/v1/b/" NAME "/o",
	"no file 'runs/" NAME "/7'",
	"no file '" NAME ".csv'",
	"no file '/content/drive/My Drive/The " NAME "'",
	"no file C:\\data\\" NAME,
	"File \"" NAME "_train.py\", line 3",
	"projects/p/locations/z/nodes/" NAME,
	"cannot reach jax." NAME ".de",
	"the TPU " NAME "-trainer is gone",
};

static size_t next_random(uint64_t *seed, size_t limit)
{
	*seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (size_t)(*seed >> 33) % limit;
}

#define ANY_OF(forms, seed) (forms)[next_random(seed, ARRAY_SIZE(forms))]

static const char *with_secret(const char *form)
{
	return str_replace(str_replace(str_replace(form, "+@", "+\1"), "@", SECRET), "\1", "@");
}

static const char *plant(const char *text, unsigned traits, void *seed)
{
	if (traits & FIXED_WORD || next_random(seed, 3) == 0)
		return text;

	const char *secret = with_secret(ANY_OF(secret_forms, seed));

	if (traits & FREE_TEXT)
		return format("%s %s", ANY_OF(quoted_name_forms, seed), secret);
	return format("%s%s%s %s", text, *text ? " " : "python ", ANY_OF(name_forms, seed), secret);
}

TEST(nothing_planted_reaches_a_report)
{
	static const char log[] =
		"Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n"
		"RuntimeError: TPU initialization failed: the moon is full\n";
	uint64_t seed = 2026;

	for (int round = 0; round < ROUNDS; round++) {
		struct pool scratch = { 0 }, *outer = pool_use(&scratch);
		const struct model *m = diagnose_log("holder 50;command 50 python a.py | "
		                                     "libtpu;no_proxy=a;LIBTPU_INIT_ARGS=--xla_a=1;"
		                                     "XLA_FLAGS=--xla_tpu_b=1;TPU_WORKER_HOSTNAMES="
		                                     "a,b;JAX_PLATFORMS=tpu",
		                                     log, sizeof(log) - 1, sizeof(log))
		                                ->model;
		struct facts *facts = facts_copy(m->facts);

		facts_rewrite(facts, plant, &seed);

		const struct result *result = diagnose(facts, m->criteria);
		const char *report =
			render_markdown(publish(result, true, NO_ARGS), &(struct style){ 0 });
		const char *json =
			render_json(publish(result, false, NO_ARGS), &(struct style){ 0 });

		assert_true(contains(json, NAME) && contains(report, "0.10.2"));
		if (contains(report, NAME) || contains(report, "hunter"))
			fail_msg("round %d: %.200s", round,
			         strstr(report, contains(report, NAME) ? NAME : "hunter") - 80);
		if (contains(json, "hunter"))
			fail_msg("round %d, in JSON: %.200s", round, strstr(json, "hunter") - 80);
		pool_use(outer);
		pool_clear(&scratch);
	}
}

/* These are the alphabets and the least lengths of real keys. "@" stands for a random character. */
static const struct {
	const char *alphabet, *form;
} key_kinds[] = {
	{ ALNUM, "@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@" },
	{ ALNUM "+/", "@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@" },
	{ ALNUM "+/", "@@@@@@@@@@@@@@/@@@@@@@@@@@@@@+@@@@@@@@@@@@@=" },
	{ ALNUM "-_", "1//0g@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@" },
	{ DIGITS "abcdef", "@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@" },
	{ DIGITS "abcdef", "@@@@@@@@-@@@@-@@@@-@@@@-@@@@@@@@@@@@" },
	{ DIGITS LOWER, "@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@" },
	{ DIGITS UPPER, "@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@" },
};

static const char *const unmarked_places[] = {
	"@",           "failed with @ here",         "'@'",           "--s3=@", "opt:@",
	"/services/@", "https://example.org/hook/@", "f(None, \"@\")"
};

static const char *random_key(uint64_t *seed)
{
	size_t kind = next_random(seed, ARRAY_SIZE(key_kinds));
	char *key = str_copy(key_kinds[kind].form);

	for (char *at = key; (at = strchr(at, '@')); at++)
		*at = key_kinds[kind].alphabet[next_random(seed, strlen(key_kinds[kind].alphabet))];
	return key;
}

static const char *plant_key(const char *text, unsigned traits UNUSED, void *planted)
{
	return format("%s %s", text, (const char *)planted);
}

static void assert_hidden(const char *key, const struct result *result)
{
	enum { PIECE = 12 };
	render_fn *const renderers[] = { render_text,  render_json,       render_markdown,
		                         render_junit, render_prometheus, render_line };

	for (int redact = 0; redact < 2; redact++) {
		const struct result *shown = publish(result, redact, STRINGS(key));
		struct buf all = { 0 };

		foreach_array (render, renderers)
			buf_add(&all, (*render)(shown, &(struct style){ .verbose = true }));
		buf_add(&all, render_chips(shown->model, true, false));
		for (size_t at = 0; at + PIECE <= strlen(key); at++)
			if (contains(all.data, str_slice(key + at, PIECE)))
				fail_msg("%s shows in: %.200s", key,
				         strstr(all.data, str_slice(key + at, PIECE)) - 60);
	}
}

TEST(a_random_key_in_any_input_reaches_no_output)
{
	static const char *const logs[] = {
		"Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n    "
		"@\nValueError: @\n",
		"@ OSError: [Errno 28] No space left on device: @\n",
		"RuntimeError: Unable to initialize backend 'tpu': @\n",
		"F0101 10:00:00.000000 1 a.cc:1] Unknown flag in XLA_FLAGS: @\n",
	};
	uint64_t seed = 20;

	for (int round = 0; round < ROUNDS; round++) {
		struct pool scratch = { 0 }, *outer = pool_use(&scratch);
		const char *key = random_key(&seed),
			   *planted = str_replace(ANY_OF(unmarked_places, &seed), "@", key);
		/* The padding moves the key across the places where a line is cut. */
		const char *log =
			str_replace(ANY_OF(logs, &seed), "@",
		                    format("%*s%s", (int)next_random(&seed, 420), "", planted));
		const struct result *result = diagnose_log(
			"holder 50;command 50 python a.py | libtpu;XLA_FLAGS=--xla_tpu_b=1", log,
			strlen(log), 64);
		struct facts *facts = facts_copy(result->model->facts);

		assert_hidden(key, result);
		facts_rewrite(facts, plant_key, str_copy(planted));
		assert_hidden(key, diagnose(facts, result->model->criteria));
		assert_string_equal(scrub(scrub(planted)), scrub(planted));
		pool_use(outer);
		pool_clear(&scratch);
	}
}

TEST(a_report_keeps_what_a_maintainer_needs)
{
	const char *const kept[] = {
		"oauth2_credentials.cc:238] Call failed",
		"at external/xla/xla/pjrt/pjrt_c_api_client.cc:512",
		"google.auth.exceptions.DefaultCredentialsError: Your default credentials",
		"written at commit 8f3a1c9e5b7d2046f1e8a3c5b9d7024e6f1a8c3b",
		"bf16[8,2048,16,128]{3,1,2,0:T(8,128)(2,1)} tensor<8x128x16x1024x64xf32>",
		"_ZN3xla10HloModule21CreateFromProtoWithConfigERKNS_24HloModuleProtoE",
		"jaxlib 0.4.36.dev20241122+g1a2b3c4d5, nvidia-cudnn-cu12==9.10.2.21",
		"No module named 'jax.experimental.maps'",
		"site-packages/flax/core/scope.py",
		"No GPU/TPU found at 0x00007f1234567890",
		"model.embed_tokens.weight and /decoder/layers_0/mlp/wi_0 need cfg.mask",
		"np.int in a 2-dimensional all-gather of ml-dtypes",
	};

	foreach_array (text, kept) {
		const char *log = format("RuntimeError: %s\n", *text);
		const struct result *result =
			publish(diagnose_log(NULL, log, strlen(log), 64), true, NO_ARGS);

		assert_string_equal(result->model->facts->log.ending.text,
		                    format("RuntimeError: %s", *text));
	}
}

TEST(a_name_is_replaced_wherever_its_place_shows_it)
{
	const char *const texts[] = { "ssh " NAME "@10.1.2.3", "cannot reach " NAME ":8476",
		                      "not found in project " NAME ".",
		                      "Dataset " NAME ":corpus.train" };

	foreach_array (text, texts) {
		const char *log = format("RuntimeError: %s\n", *text);
		const struct result *result =
			diagnose_log("LIBTPU_INIT_ARGS=--" NAME "_mode=1", log, strlen(log), 64);

		assert_false(contains(
			render_markdown(publish(result, true, NO_ARGS), &(struct style){ 0 }),
			NAME));
	}
}

TEST(a_secret_is_masked_however_its_name_is_written)
{
	const char *const lines[] = { "api_key: str = \"S3CRET\"",
		                      "<token>S3CRET</token>",
		                      "token%3DS3CRET",
		                      "the password is S3CRET",
		                      "Cookie: a=1; sid=S3CRET",
		                      "{'name': 'DB_PASSWORD', 'value': 'S3CRET'}",
		                      "- name: HF_TOKEN\n  value: S3CRET",
		                      "password:\n  S3CRET",
		                      "SMTP_PASSWORD=qzvh kram S3CRET",
		                      "key=S3CRET",
		                      "token: S3CRET was refused" };
	const char *const commands[] = { "--hf_token_read=S3CRET", "--api_key_openai|S3CRET",
		                         "--dbPass=S3CRET",        "WANDB.API_KEY|S3CRET",
		                         "-u|me:S3CRET",           "+db.password=two S3CRET",
		                         "--api_keys|a|b|S3CRET" };

	foreach_array (line, lines)
		assert_false(contains(scrub(*line), "CRET"));
	assert_string_equal(scrub("deadbeef-face-4cf9-bead-263cd1334189"), SECRET_MASK);
	foreach_array (command, commands) {
		struct strings arguments = str_words(format("%s|--steps|7", *command), "|");

		scrub_arguments(arguments);
		assert_false(contains(str_join(arguments, " "), "CRET"));
		assert_true(has_suffix(str_join(arguments, " "), " --steps 7"));
	}
}

TEST(ordinary_flags_and_paths_are_not_masked)
{
	const char *const plain[] = {
		"--num_key_value_heads=8 --max_new_tokens 64 --eos_token=x --tokenizer_path=/a/b",
		"--key_file=/etc/a.pem --pad_token_id=0",
		"tokens: 512, missing keys: ['a']",
		"TPUV5sLitepodPerProjectPerZoneForTPUAPI",
		"undefined symbol: _ZN3c104cuda9SetDeviceEi4cuda9Set",
		"Llama4MaverickForConditionalGeneration",
		"--train_tokens=3e9 --text_key content --prng_key 42 --use_auth true --no-auth "
		"a.yaml",
		"hf_Llama-3-8B-Instruct gcr.io/p/i:v1@sha256:abc",
		"a password is required",
		"key, subkey = jax.random.split(key)",
		"key = PRNGKey(0); next_token = tokens[-1]",
		"key=k_proj, key: (8, 256, 32), key=Array([0, 1])",
		"HLO pass: algsimp",
		"Invalid token: expected a name, got token: <|im_start|>",
		"Authorization: failed because of a time-out",
	};

	foreach_array (text, plain)
		assert_string_equal(scrub(*text), *text);
}

TEST(stand_ins_damage_no_other_text)
{
	const struct result *result = publish(
		diagnose_host("platform.hostname='site';subject.user='packages';tpu_env.name='2';"
	                      "TPU_PROCESS_BOUNDS=1,1,1;python.prefix='/usr/lib/site-packages/2'"),
		true, NO_ARGS);

	assert_string_equal(result->model->facts->python.prefix, "/usr/lib/site-packages/2");
}

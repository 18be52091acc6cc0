#include "targets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/scrub.h"
#include "base/text.h"
#include "logs/decode.h"
#include "logs/reader.h"
#include "pep/module.h"
#include "pep/requirement.h"
#include "pep/version.h"
#include "probe/grpc.h"
#include "probe/http.h"
#include "probe/job.h"
#include "probe/library.h"
#include "probe/procfs.h"
#include "probe/python.h"
#include "render/render.h"
#include "rules/catalogue.h"
#include "saved/saved.h"
#include "slice/slice.h"

#define REQUIRE(property) require(property, #property)

static void require(bool holds, const char *property)
{
	if (!holds) {
		fprintf(stderr, "broken property: %s\n", property);
		abort();
	}
}

static void render_all(const struct result *judged)
{
	const struct result *result = publish(judged, !judged->model->has_workers, NO_ARGS);
	const struct style style = { .verbose = true };
	const char *end;

	REQUIRE(!contains(render_text(result, &style), "\x1b"));
	REQUIRE(json_parse(render_json(result, &style), &end) != NULL);
	REQUIRE(strlen(render_markdown(result, &style)) < 60000);
	REQUIRE(strlen(render_line(result, &style)) <= 80);
	REQUIRE(!contains(render_junit(result, &style), "\x1b"));
}

static void fuzz_versions(const char *text, size_t len)
{
	struct requirement requirement;

	(void)len;
	if (version_valid(text))
		REQUIRE(version_meets(text, format("==%s", text)));
	if (requirement_parse(text, &requirement) == 0)
		REQUIRE(specifier_valid(requirement.specifier));
	marker_holds(strchr(text, ';') ? strchr(text, ';') + 1 : text, "3.12", "tpu");
}

static void fuzz_text(const char *text, size_t len)
{
	(void)len;
	REQUIRE(streq(text_unpack(text_pack(text)), text));
	REQUIRE(streq(text_printable(text_printable(text)), text_printable(text)));
	REQUIRE(strlen(text_shorten(text, 10)) <= 10);
	REQUIRE(has_prefix(scrub(format("--token=Zq9Zq9 %s", text)), "--token=" SECRET_MASK " "));
}

static void fuzz_host_files(const char *text, size_t len)
{
	struct proc_stat stat;
	struct proc_lock lock;
	struct placement placement;
	struct package package = { 0 };
	struct http_reply reply;
	struct tpu_env env;
	struct tcp_socket socket;

	tcp_parse(text, &socket);
	proc_parse_stat(text, &stat);
	proc_parse_lock(text, &lock);
	proc_parse_cgroup(text, &placement);
	python_parse_metadata(text, &package);
	python_distribution_name(text);
	python_config_value(text, "home");
	http_parse_reply(text, &reply);
	tpu_env_parse(text, &env);
	REQUIRE(library_state(text, len, (long)len) != LIBRARY_UNNAMED);
	REQUIRE(!*placement.container || made_of(placement.container, HEX_DIGITS));
	REQUIRE(bounds_product(env.host_bounds) != 0);
}

static struct facts *read_in_pieces(const char *text, size_t len, size_t piece)
{
	struct facts *facts = facts_new();
	struct reader *reader =
		reader_new(catalogue_messages(), &facts->log, (struct reader_hooks){ 0 });
	struct source *source = reader_open(reader, "log", SOURCE_FILE);

	for (size_t at = 0; at < len; at += piece)
		reader_feed(source, text + at, len - at < piece ? len - at : piece);
	reader_close(source);
	reader_finish(reader);
	facts->outcomes[SEC_LOG].status = PROBE_OK;
	return facts;
}

static void fuzz_log(const char *text, size_t len)
{
	struct facts *whole = read_in_pieces(text, len, len),
		     *pieces = read_in_pieces(text, len, 7);
	struct criteria criteria = criteria_default();

	REQUIRE(whole->log.hits.len == pieces->log.hits.len);
	REQUIRE(whole->log.ending.line == pieces->log.ending.line);

	const struct result *result = diagnose(whole, &criteria);

	REQUIRE(result->verdict != VERDICT_OK ||
	        (!whole->log.ending.kind && !whole->log.unread.len));
	render_all(result);
}

static void fuzz_saved(const char *text, size_t len)
{
	struct saved saved;

	if (decode_whole(text, len, &text) || saved_from_text(text, &saved))
		return;
	render_all(diagnose(saved.facts, &saved.criteria));
}

static void keep_criteria(const void *context UNUSED, struct criteria *criteria UNUSED)
{
}

static void fuzz_slice(const char *text, size_t len)
{
	struct slice slice = { .override = keep_criteria };
	struct facts *facts = facts_new();
	struct criteria criteria = criteria_default();

	(void)len;
	slice_take_text(&slice, slice_sender(&slice, "input"), text, true);
	slice_finish_intake(&slice);
	facts->workers = slice.workers;
	if (slice.workers.all.len)
		render_all(diagnose(facts, &criteria));
}

/* Each call is answered with the input: once as it is, and once in a good frame. */
static void fuzz_metrics(const char *text, size_t len)
{
	const char frame[] = { 0, 0, (char)(len >> 16), (char)(len >> 8), (char)len };

	for (size_t framed = 0; framed < 2; framed++) {
		struct metrics_facts *metrics = &facts_new()->metrics;
		struct grpc_call calls[METRICS_CALLS];

		metrics_calls(calls);
		foreach_array (call, calls) {
			call->status = 0;
			buf_add_bytes(&call->reply, frame, framed * sizeof(frame));
			buf_add_bytes(&call->reply, text, len);
		}
		metrics_read(calls, metrics);
		REQUIRE(!(chip_metrics(metrics, 0, 1).duty < 0));
	}
}

static void fuzz_python(const char *text, size_t len)
{
	struct module_source library = module_read(text, "library.part", len % 2);

	foreach (need, library.needs)
		REQUIRE(need->offset < len && need->name);
	REQUIRE(!module_read(text, "jax.core", false).needs.len);
}

const struct fuzz_target fuzz_targets[] = {
	{ "python", fuzz_python,
	  "import jax.numpy as n, a\nfrom ..b import (c as d, *)\n@n.x\nclass A(n.y): z: n.w = "
	  "'''s\\\n'''; del z\n"
	  "if TYPE_CHECKING:\n\tdef f(a: n.v = 1) -> n.u: global g # (\n_deprecations = {'k': "
	  "('t', None)}\n" },
	{ "metrics", fuzz_metrics, "\x0a\x0c\x1a\x0a\x0a\x04\x12\x02\x18\x01\x1a\x02\x10\x07" },
	{ "versions", fuzz_versions,
	  "jax[tpu] (>=1!2.0rc1.post2.dev3,!=1.*); extra == 'tpu' and (os_name not in 'nt')" },
	{ "text", fuzz_text,
	  "a\x1b[1m \xc3\xa9\xee\xbd\xbf https://u:p@h/?key=1 --password 'a b'" },
	{ "host-files", fuzz_host_files,
	  "HTTP/1.0 200 OK\r\nContent-Length: 1\r\n\r\nHOST_BOUNDS: "
	  "'2,2,8'\n0::/kubepods/pod1/a.service\n"
	  "7 (a) R 3 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 99\nRequires-Dist: jax" },
	{ "log", fuzz_log,
	  "\x1b[31mRuntimeError: Unable to initialize backend 'tpu': already in use by process "
	  "with pid 42.\\n"
	  "&gt; /home/a/x 10.0.0.1 Unknown flag in XLA_FLAGS: --x (set JAX_PLATFORMS='' to "
	  "automatically" },
	{ "saved", fuzz_saved, NULL },
	{ "slice", fuzz_slice, NULL },
	{ NULL, NULL, NULL },
};

void fuzz_run(const struct fuzz_target *target, const char *bytes, size_t len)
{
	struct pool scratch = { 0 }, *outer = pool_use(&scratch);

	target->run(str_slice(bytes, len), len);
	pool_use(outer);
	pool_clear(&scratch);
}

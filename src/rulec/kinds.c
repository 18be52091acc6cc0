/* Lists the kinds of stanzas and their keys, which docs/hacking.md explains. */
#include "rulec/stanza.h"

/* clang-format off */
#define KEY_ARRAY(...) ((const struct key[]){ __VA_ARGS__ })
#define KEYS(...) { KEY_ARRAY(__VA_ARGS__), ARRAY_SIZE(KEY_ARRAY(__VA_ARGS__)) }
#define REQUIRED(key, value_type, in_c) { key, value_type, true, .member = (in_c) }
#define OPTIONAL(key, value_type, in_c) { key, value_type, false, .member = (in_c) }
#define CITED REQUIRED("source", SOURCE, NULL)

static const struct kind rows[] = {
	{ "rule", 1, "rule", "all_rules", KEYS(
		REQUIRED("id", NAME, "id"),
		REQUIRED("title", TEXT, "title"),
		{ "area", CHOICES, true, "area", "area", "AREA_" },
		{ "severity", CHOICES, true, "severity", "severity", "SEV_" },
		{ "owner", CHOICES, true, "owner", "owner", "OWNER_" },
		{ "restart", CHOICES, false, "restart", "restart", "RESTART_" },
		REQUIRED("about", TEXT, "about"),
		OPTIONAL("sign", TEXT, "sign"),
		OPTIONAL("fix", TEXT, "advice"),
		{ "traits", CHOICES, false, "traits", "rule_trait", NULL },
		{ "needs", SECTIONS, false, "needs", "section", "SEC_" },
		{ "needs-whole", SECTIONS, false, "needs_whole", "section", "SEC_" },
		{ "follows", IDS, false, "follows", "rule", NULL },
		OPTIONAL("on-host", FUNCTION, "check[ON_HOST]"),
		OPTIONAL("on-job", FUNCTION, "check[ON_JOB]"),
		OPTIONAL("on-last-run", FUNCTION, "check[ON_LAST_RUN]"),
		OPTIONAL("on-log", FUNCTION, "check[ON_LOG]"),
		OPTIONAL("on-trial", FUNCTION, "check[ON_TRIAL]"),
		OPTIONAL("on-workers", FUNCTION, "check[ON_WORKERS]"),
		OPTIONAL("advise", FUNCTION, "advise"),
		REQUIRED("source", SOURCE, "sources")) },
	{ "message", 2, "message", "all_messages", KEYS(
		REQUIRED("id", NAME, "id"),
		REQUIRED("pattern", TEXT, "pattern"),
		{ "traits", CHOICES, false, "traits", "message_trait", NULL },
		{ "owner", CHOICES, false, "owner", "owner", "OWNER_" },
		{ "restart", CHOICES, false, "restart", "restart", "RESTART_" },
		OPTIONAL("meaning", TEXT, "meaning"),
		OPTIONAL("fix", TEXT, "fix"),
		OPTIONAL("note", TEXT, "note"),
		OPTIONAL("unless", TEXT, "unless"),
		{ "candidates", IDS, false, "candidates", "rule", NULL },
		OPTIONAL("example", TEXT, "example"),
		OPTIONAL("not", NEAR_MISS, NULL),
		REQUIRED("source", SOURCE, "source")) },
	{ "bad-release", 2, "bad_release", "bad_releases", KEYS(
		REQUIRED("package", TEXT, "package"),
		REQUIRED("versions", VERSION_RANGE, "versions"),
		REQUIRED("fault", TEXT, "fault"),
		REQUIRED("use", VERSION_NUMBER, "replacement"), CITED) },
	{ "bad-pair", 2, "bad_pair", "bad_pairs", KEYS(
		REQUIRED("package", TEXT, "package"),
		REQUIRED("versions", VERSION_RANGE, "versions"),
		REQUIRED("libtpu", VERSION_RANGE, "libtpu"),
		REQUIRED("fault", TEXT, "fault"), CITED) },
	{ "newest-torch-xla", 1, "newest_release", "newest_torch_xlas", KEYS(
		REQUIRED("version", VERSION_NUMBER, "version"),
		OPTIONAL("python", VERSION_RANGE, "python"), CITED) },
	{ "last-jax", 1, "newest_release", "last_jaxes", KEYS(
		REQUIRED("version", VERSION_NUMBER, "version"),
		REQUIRED("python", VERSION_RANGE, "python"), CITED) },
	{ "jax-release", 1, "jax_release", "jax_releases", KEYS(
		REQUIRED("version", VERSION_NUMBER, "version"),
		REQUIRED("jaxlib", VERSION_NUMBER, "minimum_jaxlib"),
		REQUIRED("numpy", VERSION_RANGE, "numpy"),
		OPTIONAL("beneath", TEXT, "beneath"), CITED) },
	{ "library", 1, "known_library", "known_libraries", KEYS(
		REQUIRED("name", NAME, "name"),
		OPTIONAL("modules", TEXT, "modules"),
		OPTIONAL("repository", TEXT, "repository"), CITED) },
	{ "form", 1, "error_form", "error_forms", KEYS(
		REQUIRED("name", NAME, "name"),
		REQUIRED("words", TEXT, "words"),
		OPTIONAL("code", TEXT, "code"),
		{ "owner", CHOICES, true, "owner", "owner", "OWNER_" },
		REQUIRED("step", TEXT, "step"), CITED) },
	{ "reported-bug", 2, "reported_bug", "reported_bugs", KEYS(
		REQUIRED("package", TEXT, "package"),
		REQUIRED("versions", VERSION_RANGE, "versions"),
		OPTIONAL("words", TEXT, "words"),
		REQUIRED("way-out", TEXT, "way_out"),
		REQUIRED("source", SOURCE, "source")) },
	{ "behaviour", 3, "behaviour_range", "behaviour_ranges", KEYS(
		REQUIRED("name", NAME, NULL),
		REQUIRED("package", TEXT, "package"),
		REQUIRED("versions", VERSION_RANGE, "versions"), CITED) },
	{ "removed", 1, "removed_name", "removed_names", KEYS(
		REQUIRED("name", NAME, "name"),
		REQUIRED("since", VERSION_NUMBER, "release"),
		OPTIONAL("use", TEXT, "replacement"), CITED) },
	{ "chip", 1, "generation", "generations", KEYS(
		REQUIRED("name", NAME, "name"),
		OPTIONAL("types", TEXT, "type_prefixes"),
		OPTIONAL("type-units", NUMBER, "type_units"),
		OPTIONAL("functions", NUMBER, "functions"),
		OPTIONAL("jax-devices", NUMBER, "jax_devices"),
		OPTIONAL("module", TEXT, "module"),
		{ "vfio", CHOICES, true, "vfio", "vfio_use", "VFIO_" },
		OPTIONAL("hugepages", YES_OR_NO, "wants_hugepages"),
		OPTIONAL("image", TEXT, "runtime_version"),
		OPTIONAL("jax", VERSION_RANGE, "first_jax"),
		OPTIONAL("torch-xla", VERSION_RANGE, "first_torch_xla"), CITED) },
	{ "pci-device", 1, "pci_id", "pci_ids", KEYS(
		REQUIRED("device", NUMBER, "device"),
		OPTIONAL("subsystem", NUMBER, "subsystem"),
		OPTIONAL("chip", TEXT, "generation"), CITED) },
	{ "kernel-sign", 1, "kernel_sign", "kernel_signs", KEYS(
		{ "kind", CHOICES, true, "kind", "sign_kind", "SIGN_" },
		REQUIRED("phrases", PHRASES, "text"), CITED) },
	{ "cue", 1, "cue", "cues", KEYS(
		{ "role", CHOICES, true, "role", "cue_role", "" },
		REQUIRED("phrases", PHRASES, "words"),
		{ "kind", CHOICES, false, "kind", "line_kind", "LINE_" },
		{ "sign", CHOICES, false, "signs", "sign", "SIGN_" },
		{ "event", CHOICES, false, "event", "line_event", "EVENT_" },
		OPTIONAL("before", PHRASE, "before"),
		OPTIONAL("later", PHRASE, "later")) },
	{ "words", 1, NULL, NULL, KEYS(
		REQUIRED("name", NAME, NULL),
		REQUIRED("list", WORDS, NULL),
		OPTIONAL("phrases", PHRASES, NULL)) },
	{ "place", 2, NULL, NULL, KEYS(
		REQUIRED("name", NAME, NULL),
		REQUIRED("address", TEXT, NULL)) },
	{ "released", 1, NULL, NULL, KEYS(
		REQUIRED("version", NAME, NULL),
		{ "rules", IDS, false, NULL, "rule", NULL },
		{ "messages", IDS, false, NULL, "message", NULL }) },
};
/* clang-format on */

const struct kinds kinds = { rows, ARRAY_SIZE(rows) };

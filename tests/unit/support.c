#include "support.h"

#include <string.h>

#include "base/fs.h"
#include "logs/reader.h"
#include "rules/catalogue.h"

static void set_chips(struct facts *facts, const char *name)
{
	static const struct {
		const char *name;
		long device, functions;
	} models[] = { { "none", 0, 0 },   { "v3", 0x27, 4 },  { "v4", 0x5e, 4 },
		       { "v5e", 0x63, 4 }, { "v5p", 0x62, 4 }, { "v6e", 0x6f, 4 },
		       { "7x", 0x76, 8 },  { "new", 0x99, 4 }, { "nic", 0x42, 1 } };
	bool accel = word_in(name, "v3 v4");

	facts->pci.functions.len = facts->driver.bindings.len = facts->nodes.nodes.len = 0;
	foreach_array (model, models) {
		for (long i = 0; streq(model->name, name) && i < model->functions; i++) {
			long per_chip = model->functions == 8 ? 2 : 1, major = accel ? 121 : 245;
			const char *address =
				format("0000:00:%02ld.%ld", 4 + i / per_chip, i % per_chip);
			const char *node = format(accel ? "/dev/accel%ld" : "/dev/vfio/%ld", i);

			*list_add(&facts->pci.functions) =
				(struct pci_function){ address, 0x1ae0, model->device, 0 };
			*list_add(&facts->driver.bindings) = (struct binding){
				address, accel ? "tpu" : "vfio-pci", i, node, major, i,
				"",      accel ? "ALIVE" : ""
			};
			*list_add(&facts->nodes.nodes) =
				(struct node){ node, true, true, true,   major, i,
				               0666, 0,    0,    "root", "root" };
		}
	}
}

static void set_package(struct facts *facts, const char *edit)
{
	struct strings parts = str_fields(edit + 1, '|');
	const char *name = str_until(parts.items[0], "=");
	size_t kept = 0;

	foreach (package, facts->python.packages)
		if (!streq(package->name, name))
			facts->python.packages.items[kept++] = *package;
	facts->python.packages.len = kept;
	if (*edit == '-')
		return;
	*list_add(&facts->python.packages) = (struct package){
		.name = name,
		.version = parts.items[0] + strlen(name) + 2,
		.importable = true,
		.libtpu_size = 1000,
		.requirements = { parts.items + 1, parts.len - 1 },
	};
	foreach (line, parts)
		*line = str_replace(*line, "@tpu", "; extra == 'tpu'");
}

static void add_holder(struct facts *facts, struct strings words)
{
	struct process process = { .pid = parse_number(words.items[1], 10),
		                   .ppid = 1,
		                   .uid = 1000,
		                   .user = "ann",
		                   .name = "python",
		                   .state = "S",
		                   .holds_lock = true,
		                   .descriptors_seen = true };

	foreach (binding, facts->driver.bindings)
		if (words.len < 3 || streq(words.items[2], binding->node)) {
			strings_add(&process.nodes, binding->node);
			strings_add(&facts->holders.busy_nodes, binding->node);
		}
	facts->holders.lock_held = true;
	*list_add(&facts->holders.processes) = process;
}

static void add_kernel(struct facts *facts, struct strings words)
{
	*list_add(&facts->kernels.installed) =
		(struct kernel){ words.items[1], !strings_contain(words, "unbootable"),
		                 strings_contain(words, "modules"), "" };
}

static void add_kernel_event(struct facts *facts, const char *text)
{
	long order = (long)facts->kernel_log.events.len;

	*list_add(&facts->kernel_log.events) =
		(struct kernel_event){ "0000:00:04.0", text, text, order };
}

static void add_command(struct facts *facts, const char *text)
{
	*list_add(&facts->commands.commands) =
		(struct command){ parse_number(str_until(text, " "), 10),
		                  str_trim(str_until(text + strspn(text, DIGITS), "|")),
		                  str_words(strchr(text, '|'), "| "), .notebook = "" };
}

/* A NULL value unsets it. */
static void set_variable(struct facts *facts, const char *name, const char *value)
{
	size_t kept = 0;

	foreach (variable, facts->subject.variables)
		if (!streq(variable->name, name))
			facts->subject.variables.items[kept++] = *variable;
	facts->subject.variables.len = kept;
	if (value)
		*list_add(&facts->subject.variables) = (struct variable){ name, value };
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool set_path(cJSON *parent, struct strings path, const char *value)
{
	struct strings rest = { path.items + 1, path.len - 1 };
	const char *key = path.items[0], *end;
	long index = 0;
	bool matched = false;

	for (cJSON *child = parent->child; child; child = child->next, index++) {
		if (!streq(key, "*") && !streq(child->string, key) &&
		    parse_number(key, 10) != index)
			continue;
		if (!rest.len)
			return cJSON_ReplaceItemInObjectCaseSensitive(
				parent, key, json_parse(str_replace(value, "'", "\""), &end));
		matched |= set_path(child, rest, value);
	}
	return matched;
}

/* An edit may leave out the members of an object that it does not care about. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void fill_in(const struct record_type *type, cJSON *json)
{
	void *blank = pool_alloc(type->size);

	record_reset(type, blank);

	cJSON *defaults = record_to_json(type, blank), *item;

	for (const struct field *field = type->fields; field < type->fields + type->count;
	     field++) {
		cJSON *member = cJSON_GetObjectItemCaseSensitive(json, field->name);

		if (!member)
			cJSON_AddItemToObject(json, field->name,
			                      cJSON_DetachItemFromObject(defaults, field->name));
		else if (field->record && cJSON_IsObject(member))
			fill_in(field->record, member);
		else if (field->record)
			cJSON_ArrayForEach (item, member)
				fill_in(field->record, item);
	}
}

static bool set_field(const struct record_type *type, void *record, const char *edit)
{
	cJSON *json = record_to_json(type, record);
	void *fresh = pool_alloc(type->size);
	const char *fault;

	if (!contains(edit, "=") ||
	    !set_path(json, str_fields(str_until(edit, "="), '.'), strchr(edit, '=') + 1))
		return false;
	fill_in(type, json);
	if (record_from_json(type, fresh, json, &fault) < 0)
		return false;
	memcpy(record, fresh, type->size);
	return true;
}

static bool edit_section(struct facts *facts, const char *edit)
{
	for (enum section section = 0; section < SEC_COUNT; section++) {
		const char *path = after_prefix(edit, format("%s.", section_name(section)));

		if (path)
			return set_field(section_type(section), section_data(facts, section), path);
		if (streq(after_prefix(edit, "!"), section_name(section))) {
			section_fail(facts, section, PROBE_TIMEOUT, "it did not answer");
			return true;
		}
	}
	return false;
}

static bool set_trial(struct facts *facts, const char *outcome)
{
	facts->outcomes[SEC_TRIAL].status = PROBE_OK;
	facts->trial = (struct trial_facts){
		.framework = FW_JAX, .step = "starting", .detail = "", .devices = 4, .seconds = 60
	};
	return edit_section(facts, format("trial.outcome='%s'", outcome));
}

bool host_edit(struct host *host, const char *edit)
{
	struct facts *facts = host->facts;
	const char *name = str_until(edit, "="), *rest;

	record_complete(&facts_type, facts);
	if ((rest = after_prefix(edit, "--")))
		return set_field(&criteria_type, &host->criteria, rest);
	if ((rest = after_prefix(edit, "trial ")))
		return set_trial(facts, rest);
	if (*edit == '-' || (*edit == '+' && contains(edit, "==")))
		set_package(facts, edit);
	else if ((rest = after_prefix(edit, "chips ")))
		set_chips(facts, rest);
	else if (has_prefix(edit, "holder "))
		add_holder(facts, str_words(edit, " "));
	else if (has_prefix(edit, "kernel "))
		add_kernel(facts, str_words(edit, " "));
	else if ((rest = after_prefix(edit, "dmesg ")))
		add_kernel_event(facts, rest);
	else if ((rest = after_prefix(edit, "command ")))
		add_command(facts, rest);
	else if ((rest = after_prefix(edit, "unset ")))
		set_variable(facts, rest, NULL);
	else if (contains(edit, "=") && made_of(name, ALNUM "_"))
		set_variable(facts, name, strchr(edit, '=') + 1);
	else
		return edit_section(facts, edit);
	record_complete(&facts_type, facts);
	return true;
}

struct host host_with(const char *script)
{
	static const char base[] =
		"chips v5e;+jax==0.10.2|jaxlib<=0.10.2,>=0.10.1|numpy>=2.0|libtpu==0.0.42.*@tpu;"
		"+jaxlib==0.10.2;+libtpu==0.0.42.1;+numpy==2.3.4;";
	struct host host = { facts_new(), criteria_default() };
	struct facts *facts = host.facts;
	struct strings edits = str_words(format("%s%s", base, script), ";");

	for (enum section section = 0; section < SEC_LOG; section++)
		facts->outcomes[section].status = PROBE_OK;
	facts->subject = (struct subject_facts){ .source = SUBJECT_SELF,
		                                 .pid = 900,
		                                 .uid = 1000,
		                                 .user = "ann",
		                                 .home = "/home/ann",
		                                 .limits_seen = true,
		                                 .variables_seen = true,
		                                 .memlock = UNSEEN,
		                                 .address_space = UNSEEN };
	facts->platform = (struct platform_facts){
		.time = 1000, .kernel = "5.15.0-9-gcp", .google = true, .hostname = "box-w-0"
	};
	facts->lockfile = (struct lockfile_facts){
		.kind = ENTRY_ABSENT, .tmp_exists = true, .tmp_writable = true, .tmp_mode = 01777
	};
	facts->environment = (struct environment_facts){ .log_dir = DEFAULT_LOG_DIR,
		                                         .log_dir_writable = true,
		                                         .log_dir_free = 50 * GIB,
		                                         .shm_size = 50 * GIB,
		                                         .hugepages = "always" };
	facts->python =
		(struct python_facts){ .interpreter = "/home/ann/env/bin/python",
		                       .version = "3.12",
		                       .prefix = "/home/ann/env",
		                       .kind = PYTHON_VENV,
		                       .has_pip = true,
		                       .writable = true,
		                       .libtpu = { "/site/libtpu/libtpu.so", LIBRARY_OK, 1000 },
		                       .libtpu_module = true };
	foreach (edit, edits)
		if (!host_edit(&host, *edit))
			fail_msg("bad edit: %s", *edit);
	return host;
}

static const struct result *diagnose_kept(struct host host)
{
	return diagnose(host.facts, criteria_copy(&host.criteria));
}

const struct result *diagnose_host(const char *script)
{
	return diagnose_kept(host_with(script));
}

const struct result *diagnose_log(const char *script, const char *bytes, size_t len, size_t piece)
{
	return diagnose_log_beside(script ? host_with(script)
	                                  : (struct host){ facts_new(), criteria_default() },
	                           bytes, len, piece);
}

const struct result *diagnose_log_beside(struct host host, const char *bytes, size_t len,
                                         size_t piece)
{
	struct reader *reader =
		reader_new(catalogue_messages(), &host.facts->log, (struct reader_hooks){ 0 });
	struct source *source = reader_open(reader, "log", SOURCE_FILE);

	for (size_t at = 0; at < len; at += piece)
		reader_feed(source, bytes + at, len - at < piece ? len - at : piece);
	assert_null(reader_close(source));
	reader_finish(reader);
	host.facts->outcomes[SEC_LOG].status = PROBE_OK;
	return diagnose_kept(host);
}

const char *diagnosis_of(const struct result *result)
{
	return result->diagnosis ? result->diagnosis->rule->id : verdict_name(result->verdict);
}

const struct finding *finding_in(const struct result *result, const char *id)
{
	assert_non_null(rule_find(id));
	return finding_of(result->findings, rule_find(id));
}

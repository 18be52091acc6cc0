/* Reads the slice's description from the tpu-env file and from the metadata server. */
#include <errno.h>
#include <string.h>

#include "base/fs.h"
#include "base/json.h"
#include "base/text.h"
#include "model/topology.h"
#include "probe/http.h"
#include "probe/probe.h"

#define TPU_ENV_FILE "/home/tpu-runtime/tpu-env"

enum { HTTP_OK = 200, HTTP_FORBIDDEN = 403, HTTP_NOT_FOUND = 404, WORD_MAX = 80 };

enum probe_status probe_tpu_env(struct probing *run)
{
	const char *text = fs_text(TPU_ENV_FILE, 32 * KIB);

	if (!*text)
		return probe_end(run, PROBE_ABSENT, "no readable " TPU_ENV_FILE);
	tpu_env_parse(text, &run->facts->tpu_env);
	return PROBE_OK;
}

/* Returns a value, or "" if it is absent. Once `*error` is a negative errno, it asks no more. */
static const char *fetch(const struct probing *run, const char *name, int *error)
{
	const char *path = format("/computeMetadata/v1/instance/%s", name);
	struct http_reply reply;

	if (!*error)
		*error = http_get(run->facts->metadata.host, path, run->deadline, &reply);
	if (*error)
		return "";
	if (!reply.from_google)
		*error = -EPROTO;
	else if (reply.status == HTTP_OK)
		return text_shorten(str_trim(reply.body), 32 * KIB);
	else if (reply.status != HTTP_NOT_FOUND && reply.status != HTTP_FORBIDDEN)
		*error = -EAGAIN;
	return "";
}

/* Google's pages for TPU VMs and for Compute Engine spell this key differently. */
static const char *start_of_window(const char *text)
{
	const char *end;
	const cJSON *json = json_parse(text, &end);

	return text_shorten(or_else(json_string(json_get(json, "window_start_time")),
	                            or_else(json_string(json_get(json, "windowStartTime")), "")),
	                    WORD_MAX);
}

static int fetch_all(const struct probing *run, struct metadata_facts *metadata)
{
	struct tpu_env *env = &metadata->env;
	int error = 0;

	tpu_env_parse(fetch(run, "attributes/tpu-env", &error), env);
	if (!*env->accelerator_type)
		env->accelerator_type =
			text_shorten(fetch(run, "attributes/accelerator-type", &error), WORD_MAX);
	if (env->worker == UNSEEN)
		env->worker =
			parse_number(fetch(run, "attributes/agent-worker-number", &error), 10);
	if (env->instance)
		env->hosts =
			str_words(fetch(run, "attributes/worker-network-endpoints", &error), ",");
	metadata->preempted = streq(fetch(run, "preempted", &error), "TRUE");
	metadata->maintenance = text_shorten(fetch(run, "maintenance-event", &error), WORD_MAX);
	if (!error)
		metadata->spot = streq(fetch(run, "scheduling/preemptible", &(int){ 0 }), "TRUE");
	/* Ignore a failure here, because the server returns an error when nothing is scheduled. */
	if (!error)
		metadata->upcoming =
			start_of_window(fetch(run, "upcoming-maintenance?alt=json", &(int){ 0 }));
	return error;
}

static const char *reason_not_to_ask(const struct probing *run)
{
	if (run->request->criteria->offline)
		return "--offline was given";
	if (facts_variable(run->facts, "TPU_SKIP_MDS_QUERY"))
		return "TPU_SKIP_MDS_QUERY is set";
	if (!run->facts->platform.google)
		return "this is not a Google Cloud machine";
	if (!run->facts->subject.variables_seen && !*run->facts->subject.metadata_host)
		return "sudo hid the variables that say whether to ask it";
	return NULL;
}

enum probe_status probe_metadata(struct probing *run)
{
	struct metadata_facts *metadata = &run->facts->metadata;
	const char *excuse = reason_not_to_ask(run);

	if (excuse)
		return probe_end(run, PROBE_NOT_RUN, "the metadata server was not asked: %s",
		                 excuse);
	metadata->host = or_else(run->facts->subject.metadata_host, METADATA_NAME);

	int result = fetch_all(run, metadata);

	/* The runtime waits and retries, so only an outright refusal shows that it would fail. */
	if (result == -ETIMEDOUT)
		return probe_end(run, PROBE_TIMEOUT, "%s did not answer in time", metadata->host);
	if (result == -EPROTO || result == -EAGAIN)
		return probe_end(run, PROBE_ERROR, "%s %s", metadata->host,
		                 result == -EAGAIN ? "answered with an HTTP error"
		                                   : "did not answer as a metadata server does");
	if (result == -ENXIO)
		metadata->failure = "the name does not resolve";
	else if (result == -ECONNREFUSED || result == -ENETUNREACH || result == -EHOSTUNREACH ||
	         result == -EPERM || result == -EACCES)
		metadata->failure = strerror(-result);
	else if (result < 0)
		return probe_end(run, PROBE_ERROR, "cannot ask %s: %s", metadata->host,
		                 strerror(-result));
	return PROBE_OK;
}

/*
 * A stand-in for libtpu.so that cannot compute. It takes libtpu's lock, and then fails to make a
 * client with the text in STAND_IN_FAILURE, so that a real framework reports that in its own way.
 * The layouts are the beginnings of those in XLA's xla/pjrt/c/pjrt_c_api.h.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CODE_UNKNOWN = 2, CODE_ABORTED = 10, MINOR_VERSION = 75, OTHER_CALLS = 240 };

struct head {
	size_t size;
	void *extension;
};

struct error {
	int code;
	char text[400];
};

struct message_args {
	struct head head;
	const struct error *error;
	const char *text;
	size_t length;
};

struct code_args {
	struct head head;
	const struct error *error;
	int code;
};

struct attributes_args {
	struct head head;
	const void *attributes;
	size_t count;
};

typedef struct error *call(void *args);

static struct error failure;

static struct error *succeed(void *args)
{
	(void)args;
	return NULL;
}

static void error_message(struct message_args *args)
{
	args->text = args->error->text;
	args->length = strlen(args->text);
}

static struct error *error_code(struct code_args *args)
{
	args->code = args->error->code;
	return NULL;
}

static struct error *no_attributes(struct attributes_args *args)
{
	args->attributes = NULL;
	args->count = 0;
	return NULL;
}

static struct error *take_lock(void *args)
{
	struct flock lock = { .l_type = F_WRLCK };

	if (getenv("ALLOW_MULTIPLE_LIBTPU_LOAD"))
		return succeed(args);

	int fd = open("/tmp/libtpu_lockfile", O_CREAT | O_RDWR | O_CLOEXEC, 0600);

	if (fcntl(fd, F_SETLK, &lock) == 0)
		return NULL;
	fcntl(fd, F_GETLK, &lock);
	failure.code = CODE_ABORTED;
	snprintf(failure.text, sizeof(failure.text),
	         "The TPU is already in use by process with pid %d. Not attempting to load "
	         "libtpu.so in this process.",
	         lock.l_pid);
	return &failure;
}

static struct error *refuse_client(void *args)
{
	const char *reason = getenv("STAND_IN_FAILURE");

	(void)args;
	failure.code = CODE_UNKNOWN;
	snprintf(failure.text, sizeof(failure.text), "TPU initialization failed: %s",
	         reason ? reason : "this library is a stand-in");
	return &failure;
}

static struct {
	struct head head, version_head;
	int major, minor;
	call *error_destroy;
	void (*error_message)(struct message_args *args);
	struct error *(*error_code)(struct code_args *args);
	call *initialize;
	struct error *(*attributes)(struct attributes_args *args);
	call *events[5], *client_create, *others[OTHER_CALLS];
} api = {
	.head = { .size = sizeof(api) / 2 },
	.version_head = { .size = sizeof(struct head) + 2 * sizeof(int) },
	.minor = MINOR_VERSION,
	.error_destroy = succeed,
	.error_message = error_message,
	.error_code = error_code,
	.initialize = take_lock,
	.attributes = no_attributes,
	.client_create = refuse_client,
};

const void *GetPjrtApi(void);

/* The table states half its size, since callers take the later calls for optional ones. */
const void *GetPjrtApi(void)
{
	for (size_t i = 0; i < OTHER_CALLS; i++)
		api.others[i] = succeed;
	return &api;
}

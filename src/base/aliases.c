/* Hands out stand-ins for names, and lists the common words that need none. */
#include "base/aliases.h"

#include <arpa/inet.h>
#include <string.h>

#include "knowledge.h"

enum { LONE_LETTERS_MAX = 4, DIGITS_MAX = 6, WORD_MAX = 255 };

/* The word behind each of these, in any text, is a name of that kind. */
/* clang-format off */
static const struct {
	const char *lead;
	enum alias_kind kind;
} leads[] = {
	{ "/home/", ALIAS_USER }, { "/Users/", ALIAS_USER },
	{ "gs://", ALIAS_BUCKET }, { "s3://", ALIAS_BUCKET }, { "/gcs/", ALIAS_BUCKET },
	{ "storage.googleapis.com/", ALIAS_BUCKET }, { "/b/", ALIAS_BUCKET }, { "bucket", ALIAS_BUCKET },
	{ "projects/", ALIAS_PROJECT }, { "gcr.io/", ALIAS_PROJECT }, { "project", ALIAS_PROJECT },
	{ "project_id", ALIAS_PROJECT }, { "project_number", ALIAS_PROJECT },
	{ "/nodes/", ALIAS_TPU }, { "queuedResources/", ALIAS_TPU }, { "tpu [", ALIAS_TPU }, { "tpu-vm ssh ", ALIAS_TPU },
	{ "tpu_name", ALIAS_TPU }, { "locations/", ALIAS_ZONE }, { "zones/", ALIAS_ZONE }, { "user", ALIAS_USER }, { "username", ALIAS_USER },
	{ "Dataset", ALIAS_PROJECT }, { "namespace", ALIAS_PROJECT }, { "pod", ALIAS_HOST }, { "pods", ALIAS_HOST },
	{ "://", ALIAS_HOST }, { "@", ALIAS_HOST }, { "host", ALIAS_HOST }, { "hostname", ALIAS_HOST },
	{ "pod_name", ALIAS_HOST }, { "from worker ", ALIAS_HOST }, { "Failed to connect to ", ALIAS_HOST },
	{ "address ", ALIAS_HOST }, { "address: ", ALIAS_HOST }, { "mesh master: ", ALIAS_HOST },
};
/* clang-format on */

static bool is_known(const char *word)
{
	static struct pool for_ever;
	static struct table known;

	if (!known.len) {
		struct pool *outer = pool_use(&for_ever);

		foreach (each, WORDS_KNOWN)
			table_put(&known, *each, *each);
		pool_use(outer);
	}
	return table_find(&known, word, strlen(word));
}

bool is_harmless(const char *word, const struct table *vocabulary)
{
	size_t lone = 0;

	for (const char *at = word; *at;) {
		size_t letters = strspn(at, LOWER UPPER), digits = strspn(at, DIGITS);
		const char *part = letters > 1 ? str_lower(str_slice(at, letters)) : NULL;

		lone += letters == 1;
		if (digits > DIGITS_MAX || lone > LONE_LETTERS_MAX || (unsigned char)*at >= 0x80 ||
		    (part && !is_known(part) &&
		     !(vocabulary && table_find(vocabulary, part, letters))))
			return false;
		at += letters + digits ? letters + digits : 1;
	}
	return true;
}

void aliases_add_vocabulary(struct aliases *aliases, const char *text)
{
	for (const char *at = str_lower(text); *(at += strcspn(at, LOWER)); at += strspn(at, LOWER))
		if (!table_find(&aliases->vocabulary, at, strspn(at, LOWER)))
			table_put(&aliases->vocabulary, str_slice(at, strspn(at, LOWER)), at);
}

const char *alias_for(struct aliases *aliases, enum alias_kind kind, const char *real)
{
	static const char *const nouns[] = { "name", "user", "host",  "project",
		                             "tpu",  "zone", "bucket" };

	if (kind >= ALIAS_IPV4 ? strings_contain(WORDS_PUBLIC_ADDRESSES, real)
	                       : is_harmless(real, NULL) && !address_length(real, &kind))
		return real;
	if (table_find(&aliases->stand_ins, real, strlen(real)))
		return table_find(&aliases->stand_ins, real, strlen(real));

	long count = ++aliases->counts[kind];
	const char *name = kind == ALIAS_IPV4
	                           ? format("198.18.%ld.%ld", count / 256 % 256, count % 256)
	                   : kind == ALIAS_IPV6 ? format("2001:db8::%lx", (unsigned long)count)
	                                        : format("%s%ld", nouns[kind], count);

	table_put(&aliases->stand_ins, real, name);
	return name;
}

/* Four numbers that start with 0 to 3 are taken for a version, unless a ":" follows. */
size_t address_length(const char *text, enum alias_kind *kind)
{
	unsigned char bytes[16];
	char start[INET6_ADDRSTRLEN + 1] = "";

	memcpy(start, text, strnlen(text, INET6_ADDRSTRLEN));

	size_t len = strspn(start, DIGITS "."), len6 = strspn(start, HEX_DIGITS ":");

	len -= len && text[len - 1] == '.';
	if (len >= 7 && inet_pton(AF_INET, str_slice(text, len), bytes) == 1 &&
	    (bytes[0] > 3 || text[len] == ':')) {
		*kind = ALIAS_IPV4;
		return strings_contain(WORDS_PUBLIC_ADDRESSES, str_slice(text, len)) ? 0 : len;
	}
	if (len6 < 6 || char_in(text[len6], ALNUM "_") ||
	    inet_pton(AF_INET6, str_slice(text, len6), bytes) != 1)
		return 0;
	*kind = ALIAS_IPV6;
	return len6;
}

static const char *name_at(const char *text)
{
	char *name = str_slice(text, strnlen(text, WORD_MAX));
	size_t len = strspn(name, ALNUM "-_.");

	while (len && name[len - 1] == '.')
		len--;
	name[len] = '\0';
	return name;
}

/* A lead that is a bare word needs punctuation behind it, as in host='x' or --project x. */
static const char *behind_lead(const struct aliases *aliases, const char *text, const char *at,
                               const char *lead)
{
	const char *rest = at + strlen(lead);
	size_t gap = strspn(rest, " =:'\",");

	if (!made_of(lead, LOWER UPPER "_") || (at > text && at[-1] == '-' && gap))
		return made_of(lead, LOWER "_") ? rest + gap : rest;
	if (!gap || *rest == ',' || (at > text && char_in(at[-1], LOWER)))
		return "";
	/* In "project acme." the word is a name, since it is unknown and ends the clause. */
	if (gap == 1 && char_in(rest[1 + strlen(name_at(rest + 1))], ".:,") &&
	    !is_harmless(name_at(rest + 1), &aliases->vocabulary))
		return rest + 1;
	return memchr(rest, '=', gap) || char_in(rest[gap - 1], "'\":") ? rest + gap : "";
}

void aliases_learn(struct aliases *aliases, const char *text)
{
	foreach_array (lead, leads)
		for (const char *at = text; (at = strstr(at, lead->lead)); at++)
			if (!has_prefix(behind_lead(aliases, text, at, lead->lead), "0x"))
				alias_for(aliases, lead->kind,
				          name_at(behind_lead(aliases, text, at, lead->lead)));
}

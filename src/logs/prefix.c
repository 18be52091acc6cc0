/* Skips the prefixes that launchers and loggers put on a line, and notes the writer they name. */
#include <ctype.h>
#include <string.h>

#include "base/span.h"
#include "logs/line.h"

enum { GROUP_MAX = 160, PREFIXES_MAX = 16, LEVEL_REACH = 120 };

/* A group in brackets that starts with one of these names a host, or else a process. */
static const char *const host_groups[] = { "pod/", "worker", "node", "host" };
static const char *const process_groups[] = { "rank", "Rank", "RANK", "default", "proc", "task" };

static const struct {
	const char *word;
	enum log_level level;
} level_words[] = {
	{ "INFO", LEVEL_INFO },    { "DEBUG", LEVEL_INFO },      { "WARNING", LEVEL_WARNING },
	{ "WARN", LEVEL_WARNING }, { "Warning", LEVEL_WARNING }, { "warning", LEVEL_WARNING },
	{ "ERROR", LEVEL_ERROR },  { "CRITICAL", LEVEL_ERROR },  { "FATAL", LEVEL_FATAL },
};

static enum log_level level_of_word(const char *text)
{
	foreach_array (row, level_words) {
		const char *rest = *text == *row->word ? after_prefix(text, row->word) : NULL;

		if (rest && !isalpha((unsigned char)*rest) && *rest != '_')
			return row->level;
	}
	return LEVEL_UNSTATED;
}

/* Reads the level from glog's "E0824", or from the lone letter of TensorFlow and pytest. */
static enum log_level level_of_letter(const char *token, size_t len)
{
	static const char letters[] = "DIWEF";
	static const enum log_level levels[] = { LEVEL_INFO, LEVEL_INFO, LEVEL_WARNING, LEVEL_ERROR,
		                                 LEVEL_FATAL };
	bool fits = len == 1 || (len >= 5 && SPAN(token + 1, DIGITS) == len - 1);

	return fits && char_in(*token, letters) ? levels[strchr(letters, *token) - letters]
	                                        : LEVEL_UNSTATED;
}

/* Whether the token is a date, a time, an address, a PID, a separator or glog's "file.cc:12]". */
static bool is_filler(const char *token, size_t len)
{
	if (!isalpha((unsigned char)*token) && SPAN(token, DIGITS "-:.,/+TZs") == len)
		return SPAN_UNTIL(token, DIGITS "-:") < len;
	return token[len - 1] == ']' && memchr(token, ':', len) && !memchr(token, '[', len);
}

static size_t group_length(const char *text)
{
	const char *end = memchr(text,
	                         *text == '['   ? ']'
	                         : *text == '(' ? ')'
	                                        : '}',
	                         strnlen(text, GROUP_MAX));

	if (!end || memchr(text + 1, *text, (size_t)(end - text - 1)))
		return 0;
	/* mpirun writes "[1,0]<stdout>:". */
	if (has_prefix(end + 1, "<std") && strnlen(end, 10) == 10)
		end += strlen("<stdout>");
	return (size_t)(end - text) + 1 + char_in(end[1], ":+-");
}

static const char *skip_decoration(const char *text)
{
	while (*text == ' ' || *text == '\t' || *text == '>' || *text == '|' || *text == '+' ||
	       *text == '"' || *text == '`' || (unsigned char)*text >= 0x80)
		text++;
	return text;
}

/* The first label of each kind counts, since that is the outermost launcher's. */
static void set_label(struct label *label, const char *text, const char *start, size_t len)
{
	if (!label->len)
		*label = (struct label){ (uint16_t)(start - text), (uint16_t)len };
}

static bool starts_numbered(const char *name, const char *word)
{
	const char *rest = *name == *word ? after_prefix(name, word) : NULL;

	return rest && (rest[-1] == '/' || isdigit((unsigned char)rest[char_in(*rest, " -_=:")]));
}

static void take_group_label(const char *text, const char *group, struct line *line)
{
	size_t len = strcspn(group + 1, *group == '[' ? "]" : ")");

	foreach_array (word, host_groups)
		if (starts_numbered(group + 1, *word))
			set_label(&line->host, text, group + 1, len);
	foreach_array (word, process_groups)
		if (starts_numbered(group + 1, *word))
			set_label(&line->process, text, group + 1, len);
	/* Ray, vLLM and SkyPilot write "(Name pid=7)". */
	if (memmem(group, len, "pid=", 4) || has_prefix(group + len + 2, "<std"))
		set_label(&line->process, text, group + 1, len);
}

/*
 * Measures syslog's "Dec 25 10:00:01 host python3[812]: ", or only its last two words if a
 * timestamp of another form was already skipped.
 */
static size_t syslog_length(const char *text, const char *at, struct line *line)
{
	size_t len = SPAN_UNTIL(at, " ");
	const char *host = len == 3 && strnlen(at, 16) == 16 && at[9] == ':' && at[12] == ':'
	                           ? at + 15 + SPAN_UNTIL(at + 15, " ")
	                           : at - 1;
	const char *unit = host < at || *host ? strchrnul(host + 1, ' ') : host;
	size_t unit_len = *unit ? SPAN_UNTIL(unit + 1, " ") : 0;
	const char *open = unit_len > 4 && unit[unit_len] == ':' && unit[unit_len - 1] == ']'
	                           ? memchr(unit + 2, '[', unit_len - 2)
	                           : NULL;

	if (!open || !isdigit((unsigned char)open[1]) || unit - at > GROUP_MAX)
		return 0;
	set_label(&line->host, text, host + 1, (size_t)(unit - host - 1));
	/* systemd and the service's shell speak of the whole job, but each Python may be a rank. */
	if (has_prefix(unit + 1, "python"))
		set_label(&line->process, text, unit + 1, unit_len - 1);
	return (size_t)(unit + 1 + unit_len - at);
}

/* pdsh writes "host-3: ", srun "7: ", and docker compose "trainer-1  | ". */
static size_t host_length(const char *text, const char *at, struct line *line)
{
	size_t len = SPAN_UNTIL(at, " \t"), name = SPAN(at, LOWER DIGITS "-_.@");
	bool is_tagged = name + 1 == len
	                         ? at[name] == ':'
	                         : name == len && has_prefix(at + len + SPAN(at + len, " "), "| ");

	if (!is_tagged || SPAN_UNTIL(at, DIGITS) >= name ||
	    (name == len && !islower((unsigned char)*at)))
		return 0;
	if (at == text + SPAN(text, " ") &&
	    (islower((unsigned char)*at) || SPAN(at, DIGITS) == name))
		set_label(&line->host, text, at, name);
	return len;
}

/*
 * `gh run view --log` writes the job, the step and the time, with tabs between. `gcloud ai` writes
 * a severity that only names the stream, the time and the replica.
 */
static size_t columns_length(const char *text, struct line *line)
{
	const char *second = memchr(text, '\t', strnlen(text, GROUP_MAX));
	const char *third =
		second ? memchr(second + 1, '\t', strnlen(second + 1, GROUP_MAX)) : NULL;

	if (!third || second == text)
		return 0;
	if (SPAN(third + 1, DIGITS "-") == strlen("2026-01-02") && third[11] == 'T') {
		set_label(&line->host, text, text, (size_t)(second - text));
		return (size_t)(third - text);
	}

	size_t replica = SPAN(third + 1, LOWER DIGITS "-");

	if (!level_of_word(text) || SPAN(second + 1, DIGITS "-") != strlen("2026-01-02") ||
	    third[1 + replica] != '\t')
		return 0;
	if (!has_prefix(third + 1, "service"))
		set_label(&line->host, text, third + 1, replica);
	return (size_t)(third + 1 + replica - text);
}

/* stern writes "POD CONTAINER ". A Pod's name ends in five characters of Kubernetes' alphabet. */
static size_t pod_length(const char *text, struct line *line)
{
	size_t name = SPAN(text, LOWER DIGITS "-");
	size_t container = text[name] == ' ' ? SPAN(text + name + 1, LOWER DIGITS "-") : 0;

	if (name <= 6 || text[name - 6] != '-' ||
	    SPAN(text + name - 5, "bcdfghjklmnpqrstvwxz2456789") != 5 || !container ||
	    text[name + 1 + container] != ' ')
		return 0;
	set_label(&line->host, text, text, name);
	return name + 1 + container;
}

/* grep writes "logs/0.log:" before each line, when it searches several files. */
static size_t file_name_length(const char *text, struct line *line)
{
	size_t len = SPAN(text, ALNUM "-_./");

	if (len <= 4 || text[len] != ':' ||
	    !(has_prefix(text + len - 4, ".log") || has_prefix(text + len - 4, ".out")))
		return 0;
	set_label(&line->host, text, text, len);
	return len + 1;
}

/* GNU parallel's --tag writes a host's name or number, and a tab. */
static size_t tag_length(const char *text, struct line *line)
{
	size_t len = SPAN(text, LOWER DIGITS "-");

	if (!len || text[len] != '\t' || !isdigit((unsigned char)text[len - 1]) ||
	    SPAN(text, DIGITS) >= 4)
		return 0;
	set_label(&line->host, text, text, len);
	return len;
}

/* These prefixes can stand only at the very start of a line. */
static size_t (*const outermost[])(const char *text,
                                   struct line *line) = { pod_length, file_name_length, tag_length,
	                                                  columns_length };

/* These prefixes name no writer. Each runs from its start to the first `end` behind that. */
static const struct {
	const char *start, *end;
} fixed_prefixes[] = {
	{ "stdout F", "" }, /* A container runtime marks a full or a partial line. */
	{ "stdout P", "" },
	{ "stderr F", "" },
	{ "stderr P", "" },
	{ "00O", "" }, /* GitLab numbers the stream of the runner and that of the job. */
	{ "00E", "" },
	{ "01O", "" },
	{ "01E", "" },
	{ "startup-script:", "" }, /* Compute Engine */
	{ "##[error]", "" },       /* GitHub Actions */
	{ "Step #", ":" },         /* Cloud Build */
};

static size_t fixed_length(const char *at)
{
	foreach_array (row, fixed_prefixes) {
		const char *rest = *at == *row->start ? after_prefix(at, row->start) : NULL;
		const char *end = rest ? strstr(rest, row->end) : NULL;

		if (end)
			return (size_t)(end - at) + strlen(row->end);
	}
	return 0;
}

/* Airflow writes "{task.py:12} INFO -", with a level of its own, and Loki's logcli "{pod=...}". */
static size_t braces_length(const char *text, const char *at, struct line *line)
{
	size_t len = group_length(at);

	if (memmem(at, len, ".py:", 4))
		return len + (has_prefix(at + len, " INFO -") ? strlen(" INFO -") : 0);
	if (!len || at[1 + SPAN(at + 1, LOWER "_")] != '=')
		return 0;
	set_label(&line->host, text, at, len);
	return len;
}

static size_t prefix_length(const char *text, const char *at, struct line *line)
{
	size_t len = SPAN_UNTIL(at, " \t"), special;
	enum log_level level = level_of_letter(at, len);

	foreach_array (form, outermost)
		if (at == text && (special = (*form)(text, line)))
			return special;
	if (*at == '[' || *at == '(') {
		level = level_of_word(at + 1) ? level_of_word(at + 1)
		                              : level_of_letter(at + 1, SPAN_UNTIL(at + 1, " "));
		len = group_length(at);
		if (len)
			take_group_label(text, at, line);
	} else if ((special = fixed_length(at)) || (special = host_length(text, at, line)) ||
	           (*at == '{' && (special = braces_length(text, at, line)))) {
		return special;
	} else if (level_of_word(at)) {
		level = level_of_word(at);
		len = SPAN(at, LOWER UPPER);
		/* Python's default is "WARNING:root:". */
		if (at[len] == ':' && at[len + 1 + SPAN(at + len + 1, LOWER DIGITS "_.")] == ':')
			len += 1 + SPAN(at + len + 1, LOWER DIGITS "_.");
		len += at[len] == ':';
	} else if (!level && !is_filler(at, len)) {
		special = syslog_length(text, at, line);
		/* `ts` writes "Jun 03 10:00:33". */
		return special || len != 3 || strnlen(at, 13) < 13 || at[9] != ':' || at[12] != ':'
		               ? special
		               : len;
	}
	line->level = (uint8_t)(level ? level : line->level);
	line->levels = (uint8_t)(line->levels + (level != LEVEL_UNSTATED));
	return len;
}

/* Finds a level that follows a name, as in "train.py:12: UserWarning:" or "name - WARNING -". */
static enum log_level level_behind_name(const char *body)
{
	const char *second = body + SPAN_UNTIL(body, " ");
	const char *warning =
		memmem(body, strnlen(body, (size_t)(second - body) + 40), "Warning: ", 9);

	second += SPAN(second, " -[|");
	if (warning && warning <= second + SPAN_UNTIL(second, " "))
		return LEVEL_WARNING;
	return second - body < LEVEL_REACH && *second && second[1] < 'a' &&
	                       level_of_word(second) != LEVEL_FATAL
	               ? level_of_word(second)
	               : LEVEL_UNSTATED;
}

/* Returns the offset behind the hour of the last time of day, which is the program's own. */
static size_t find_time(const char *text, size_t len)
{
	for (const char *at = text + len; (at = memrchr(text, ':', (size_t)(at - text)));)
		if (at - text >= 2 && isdigit((unsigned char)at[-2]) &&
		    isdigit((unsigned char)at[-1]) && SPAN(at + 1, DIGITS) == 2 && at[3] == ':' &&
		    SPAN(at + 4, DIGITS) == 2)
			return (size_t)(at - text);
	return 0;
}

long line_time(const char *text, const struct line *line)
{
	const char *at = text + line->time;
	long seconds = 0;

	for (int part = -2; line->time && part <= 4; part += 3)
		seconds = seconds * 60 + (at[part] - '0') * 10L + at[part + 1] - '0';
	return line->time ? seconds : UNSEEN;
}

struct line line_strip(const char *text)
{
	const char *body = skip_decoration(text), *behind_prefix = text;
	struct line line = { 0 };

	for (int count = 0; count < PREFIXES_MAX && *body && body - text < PREFIX_REACH; count++) {
		struct line with = line;
		size_t len = prefix_length(text, body, &with);
		const char *rest = skip_decoration(body + len);

		/* A line that is all prefix is its own body, unless a launcher has labelled an
		 * empty line. */
		if (!len || rest - text >= PREFIX_REACH ||
		    (!*rest &&
		     with.host.len + with.process.len == line.host.len + line.process.len))
			break;
		line = with;
		behind_prefix = body + len + 1;
		body = rest;
	}
	body = body - text < PREFIX_REACH ? body : text;
	if (line.level < LEVEL_ERROR && level_behind_name(body)) {
		line.level = (uint8_t)level_behind_name(body);
		line.levels++;
	}
	line.body = (uint16_t)(body - text);
	line.indent = (uint16_t)(body > behind_prefix ? body - behind_prefix : 0);
	line.time = (uint16_t)find_time(text, line.body);
	return line;
}

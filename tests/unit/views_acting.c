/* Views of those parts of the probes, the repairs and the slice that read no file. */
#include "views.h"

#include <ctype.h>
#include <elf.h>
#include <stdlib.h>

#include "fix/perform.h"
#include "probe/command.h"
#include "probe/grpc.h"
#include "probe/http.h"
#include "probe/job.h"
#include "probe/library.h"
#include "probe/python.h"
#include "slice/slice.h"
#include "wrap/prepare.h"

VIEW(aftermath)
{
	struct output_facts o;

	record_reset(&output_type, &o);
	output_scan(str_copy(input), strlen(input), &o);

	const char *dead = *o.dead.error ? format(", %s in [%s] at [%s] before %ld", o.dead.error,
	                                          o.dead.name, o.dead.frame, o.dead.steps_after)
	                                 : "";

	return str_replace(format("%ld steps, gap %g, quiet %g, buffer %ld%s%s%s%s", o.counts,
	                          o.longest_gap, o.quiet, o.buffered_lines,
	                          o.is_stamped ? ", stamped" : "", o.has_break ? ", break" : "",
	                          o.serves ? format(", serves %ld", o.requests) : "", dead),
	                   "nan", "-");
}

VIEW(time_since_stamp)
{
	return format("%g", time_since_stamp(strtol(part_of(input, 0), NULL, 10),
	                                     strtol(part_of(input, 1), NULL, 10)));
}

VIEW(proc_stat)
{
	struct proc_stat s;

	if (proc_parse_stat(input, &s) < 0)
		return NULL;
	return format("%ld [%s] %c parent %ld flags %ld cpu %ld threads %ld start %ld", s.pid,
	              s.name, s.state, s.ppid, s.flags, s.cpu_ticks, s.threads, s.start_ticks);
}

VIEW(proc_lock)
{
	struct proc_lock lock;

	return proc_parse_lock(input, &lock) < 0 ? NULL : format("%ld %s", lock.pid, lock.file);
}

VIEW(tcp_socket)
{
	struct tcp_socket s;

	if (!tcp_parse(input, &s))
		return NULL;
	return format("%ld to %s %ld, user %ld, inode %ld%s%s", s.local_port, s.remote,
	              s.remote_port, s.uid, s.inode, s.listening ? ", listens" : "",
	              s.connecting ? ", connects" : "");
}

VIEW(http_reply)
{
	struct http_reply reply;

	return http_parse_reply(input, &reply) < 0
	               ? NULL
	               : format("%ld %s [%s]", reply.status, yes_or_no(reply.from_google),
	                        reply.body);
}

/* The input is the file's size, the offset of its two sections of 64 bytes, and how much was read.
 */
VIEW(library_is_whole)
{
	Elf64_Ehdr header = { { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64 },
		              ET_DYN,
		              .e_shnum = 2,
		              .e_shentsize = 64,
		              .e_shoff = (Elf64_Off)parse_number(part_of(input, 1), 10) };

	return yes_or_no(library_state((const char *)&header,
	                               (size_t)parse_number(part_of(input, 2), 10),
	                               parse_number(part_of(input, 0), 10)) == LIBRARY_OK);
}

VIEW(record_name)
{
	return python_record_name(input);
}

VIEW(header_values)
{
	return str_join(python_header_values(input, "Name"), ",");
}

static void add_varint(struct buf *out, unsigned long value)
{
	for (; value > 127; value >>= 7)
		buf_add_char(out, (char)(value | 128));
	buf_add_char(out, (char)value);
}

/* Encodes fields such as `1=7 2=0.5 3='text' 4(1=7)`, up to a closing bracket. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static struct buf encoded(char **at)
{
	struct buf out = { 0 }, body;

	for (; isdigit(*(*at += strspn(*at, " ")));) {
		unsigned long number = strtoul(*at, at, 10) << 3;
		bool is_nested = *(*at)++ == '(';

		if (is_nested || **at == '\'') {
			body = is_nested ? encoded(at) : (struct buf){ 0 };
			while (!is_nested && *++*at != '\'')
				buf_add_char(&body, **at);
			++*at;
			add_varint(&out, number | 2);
			add_varint(&out, body.len);
			buf_add_bytes(&out, buf_text(&body), body.len);
		} else if (contains(str_until(*at, " )"), ".")) {
			add_varint(&out, number | 1);
			buf_add_bytes(&out, (const char *)&(double){ strtod(*at, at) },
			              sizeof(double));
		} else {
			add_varint(&out, number);
			add_varint(&out, strtoul(*at, at, 10));
		}
	}
	return out;
}

void answer_calls(struct grpc_call *calls, const char *input)
{
	for (size_t i = 0; *part_of(input, i); i++) {
		char *text = str_copy(part_of(input, i));
		struct grpc_call *call = &calls[strtoul(text, &text, 10)];
		struct buf message = encoded(&text);

		call->status = 0;
		buf_add_bytes(
			&call->reply,
			(const char[]){ 0, 0, 0, (char)(message.len >> 8), (char)message.len }, 5);
		buf_add_bytes(&call->reply, buf_text(&message), message.len);
	}
}

VIEW(metrics)
{
	struct metrics_facts *metrics = &facts_new()->metrics;
	struct grpc_call calls[METRICS_CALLS];

	metrics_calls(calls);
	answer_calls(calls, input);
	metrics_read(calls, metrics);
	return record_view(&metrics_type, metrics);
}

/* The input is a call's status, and its reply in hex. Shows the message's length and first field.
 */
VIEW(grpc_reply)
{
	struct grpc_call call = { .status = parse_number(part_of(input, 0), 10) };
	struct strings bytes = str_words(part_of(input, 1), " ");

	foreach (byte, bytes)
		buf_add_char(&call.reply, (char)parse_number(*byte, 16));

	struct bytes message = grpc_message(&call);

	return message.at ? format("%td bytes, %ld", message.end - message.at,
	                           proto_number(message, 1))
	                  : NULL;
}

VIEW(planned_changes)
{
	return str_join(planned_changes(input), " ");
}

struct step step_from(const char *text)
{
	struct strings words = str_words(text, " ");
	struct step step = { .args = strings_after(words, 1) };

	while (!streq(action_of(step.action)->name, words.items[0]))
		step.action++;
	return step;
}

VIEW(step)
{
	struct step step = step_from(input);

	if (!action_accepts(step.action, step.args))
		return "refused";
	return format("%s%s", runs_installer(&step) ? "installs" : "accepted",
	              changes_variable(&step) ? ", changes a variable" : "");
}

/* The input is a host with a fault, and words about the command. */
VIEW(may_avoid)
{
	struct outlook outlook = { .is_followed = contains(part_of(input, 1), "python"),
		                   .changes_user = contains(part_of(input, 1), "sudo") };
	const struct result *result = diagnose_host(part_of(input, 0));

	return format("%s: %s", diagnosis_of(result),
	              yes_or_no(result->diagnosis && command_may_avoid(result, &outlook)));
}

VIEW(job_activity)
{
	const struct model *m = diagnose_host(input)->model;
	struct whereabouts at = job_whereabouts(m->facts, &m->job);

	return format("%s; in %s from [%s], %ld of %zu in a framework, duty %g",
	              job_activity(m->facts, &m->job), or_else(at.function, "?"),
	              str_join(at.callers, ", "), at.in_framework, at.places.len, at.duty);
}

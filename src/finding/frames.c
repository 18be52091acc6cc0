/* Recognises an exception by the line of source that raised it, which no message can match. */
#include "finding/frames.h"

#include "model/ending.h"

bool raise_if_ended_at(const struct model *m, struct finding *f, const char *code,
                       const char *words)
{
	bool in_last_frame = false;

	if (!m->ending || !contains(m->ending->text, words))
		return false;
	foreach (line, m->ending->traceback)
		in_last_frame =
			contains(*line, code) || (in_last_frame && !contains(*line, "File "));
	if (in_last_frame)
		raise_finding(f, SEV_ERROR, "%s", ending_in_words(m->ending, false));
	return in_last_frame;
}

/* Checks for workers whose versions, settings or clock differ from the majority's. */
#include <stdlib.h>

#include "finding/finding.h"
#include "knowledge.h"

/* Launchers reach workers up to a minute apart, so a small clock difference proves nothing. */
enum { CLOCK_SKEW_MAX = 120, VALUES_SHOWN = 3 };

static const struct {
	const char *name;
	enum severity severity;
	bool of_environment;
} settings[SETTING_COUNT] = {
	[SETTING_JAX] = { "jax", SEV_ERROR, true },
	[SETTING_JAXLIB] = { "jaxlib", SEV_ERROR, true },
	[SETTING_LIBTPU] = { "libtpu", SEV_ERROR, true },
	[SETTING_TORCH] = { "torch", SEV_ERROR, true },
	[SETTING_TORCH_XLA] = { "torch_xla", SEV_ERROR, true },
	[SETTING_TENSORFLOW] = { "TensorFlow", SEV_ERROR, true },
	[SETTING_CHIPS] = { "the chip count", SEV_ERROR, false },
	[SETTING_TYPE] = { "the accelerator type", SEV_ERROR, false },
	[SETTING_TOPOLOGY] = { "the topology", SEV_ERROR, true },
	[SETTING_WORKERS] = { "the host bounds", SEV_ERROR, true },
	[SETTING_SLICES] = { "the number of slices", SEV_ERROR, true },
	[SETTING_KERNEL] = { "the kernel", SEV_WARNING, false },
	[SETTING_LIBTPU_ARGS] = { "LIBTPU_INIT_ARGS", SEV_WARNING, true },
	[SETTING_XLA_FLAGS] = { "XLA_FLAGS", SEV_WARNING, true },
};

/* A job's environment and a login shell's rightly differ, so only the commoner kind is compared. */
static bool compares_own_environments(const struct team *team)
{
	size_t own = 0, all = 0;

	foreach (seat, team->seats) {
		own += (*seat)->worker->own_environment;
		all += has_answered((*seat)->worker);
	}
	return 2 * own > all;
}

static const char *value_of(const struct seat *seat, enum setting setting, bool own)
{
	bool unlike = settings[setting].of_environment && seat->worker->own_environment != own;

	return unlike ? NULL : seat->worker->settings[setting];
}

static void check_setting(const struct team *team, struct finding *f, enum setting setting)
{
	struct strings values = { 0 }, shown = { 0 };
	bool own = compares_own_environments(team);
	size_t votes;

	foreach (seat, team->seats)
		if (value_of(*seat, setting, own))
			strings_add(&values, value_of(*seat, setting, own));

	const char *usual = majority_of(&values, &votes);

	pool_free(values.items);
	foreach (seat, team->seats) {
		const char *value = value_of(*seat, setting, own);

		if (!value || streq(value, usual))
			continue;
		numbers_add(&f->workers, (*seat)->number);
		if (shown.len < VALUES_SHOWN)
			strings_add_once(&shown, value);
	}
	foreach (value, shown) {
		struct numbers workers = { 0 };

		foreach (seat, team->seats)
			if (streq(value_of(*seat, setting, own), *value))
				numbers_add(&workers, (*seat)->number);
		raise_finding(f, settings[setting].severity, "On %s, %s is %s. On %s it is %s.",
		              workers_in_words(workers), settings[setting].name, *value,
		              words_count((long)votes, "other"), usual);
	}
}

static void check_clocks(const struct team *team, struct finding *f)
{
	struct numbers times = { 0 }, skewed = { 0 };
	long worst = 0;

	foreach (seat, team->seats)
		if ((*seat)->worker->time != UNSEEN)
			numbers_add(&times, (*seat)->worker->time);
	if (!times.len)
		return;
	numbers_sort(&times);
	foreach (seat, team->seats) {
		long skew = labs((*seat)->worker->time - times.items[times.len / 2]);

		if ((*seat)->worker->time == UNSEEN || skew <= CLOCK_SKEW_MAX)
			continue;
		numbers_add(&skewed, (*seat)->number);
		numbers_add(&f->workers, (*seat)->number);
		worst = skew > worst ? skew : worst;
	}
	if (skewed.len)
		raise_finding(f, SEV_WARNING,
		              "On %s the clock is up to %s off the other workers' clocks, or the "
		              "result was collected at another time.",
		              workers_in_words(skewed), words_duration(worst));
}

void check_drift(const struct model *m, struct finding *f)
{
	foreach (team, m->roster.teams) {
		for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
			check_setting(team, f, setting);
		check_clocks(team, f);
	}
	fix_summary(f, "Set up %s in the same way as the rest of the slice.",
	            workers_in_words(f->workers));
}

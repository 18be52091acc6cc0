/* Views of what the model makes of a host. Each input is a list of edits, as in a rule case. */
#include "views.h"

#include "model/chips.h"
#include "render/render.h"
#include "saved/compare.h"

static const struct model *model_of(const char *edits)
{
	return diagnose_host(edits)->model;
}

VIEW(topology)
{
	struct topology t = model_of(input)->topology;

	return format("%s by %s: %ld chips here, worker %ld of %ld, slice %ld of %ld",
	              or_else(t.type, "no type"), t.type_source, t.chips_here, t.worker, t.workers,
	              t.slice, t.slices);
}

VIEW(tpu_env)
{
	struct tpu_env env;

	tpu_env_parse(input, &env);
	return record_view(section_type(SEC_TPU_ENV), &env);
}

VIEW(bounds)
{
	return format("%zu numbers, %ld", parse_number_list(input).len, bounds_product(input));
}

/* The input is the free chips, and how many are wanted. */
VIEW(neighbouring_chips)
{
	chip_set free = chips_as_set(parse_number_list(part_of(input, 0)));

	return words_ranges(
		chips_listed(chips_neighbouring(free, parse_number(part_of(input, 1), 10))));
}

VIEW(free_chips)
{
	return words_ranges(free_chips(model_of(input)));
}

VIEW(holders)
{
	const struct model *m = model_of(input);
	struct strings shown = { 0 };

	foreach (holder, m->holding.holders)
		strings_add(&shown,
		            format("%ld: %s", holder->process->pid, str_join(holder->nodes, " ")));
	return str_trim(str_join(shown, ", "));
}

static const char *squeezed(const char *text)
{
	return str_replace(str_join(str_words(text, " "), " "), "\n", " / ");
}

VIEW(chip_table)
{
	return str_trim(squeezed(render_chips(model_of(input), false, true)));
}

VIEW(chip_gauges)
{
	struct strings lines = str_words(render_chip_gauges(model_of(input)), "\n"), shown = { 0 };

	foreach (line, lines)
		if (!has_prefix(*line, "# HELP"))
			strings_add(&shown, str_replace(*line, "tpudoctor_chip_", ""));
	return str_join(shown, ", ");
}

VIEW(changes)
{
	struct comparison found =
		compare_results(diagnose_host(part_of(input, 0)), diagnose_host(part_of(input, 1)));
	struct strings shown = { 0 };

	foreach (change, found.changes)
		strings_add(&shown, change_in_words(change));
	if (found.uncompared.len)
		strings_add(&shown, format("not compared: %s", str_join(found.uncompared, ", ")));
	return format("%s%s", str_join(shown, "; "), found.incomplete ? " (incomplete)" : "");
}

/* The input is the host before a repair of JAX, and the edits that the repair made. */
VIEW(harm)
{
	const struct result *before =
		diagnose_host(format("--framework='jax';%s", part_of(input, 0)));

	assert_non_null(before->diagnosis);
	return harm_between(before,
	                    host_with(format("%s;%s", part_of(input, 0), part_of(input, 1))).facts,
	                    before->diagnosis);
}

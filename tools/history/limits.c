/* Learns the `resource` entry from the most that runs used, and that calls asked for. */
#include <inttypes.h>

#include "learn.h"

#define SECOND ((int64_t)1000)
#define MIB ((int64_t)1024 * 1024)
#define AMOUNT_MAX (CW_AMOUNT_MAX / 16)

static const struct {
	enum cw_option_type type;
	const char *usage; /* its name in a result; NULL if runs do not measure it */
	int64_t headroom;  /* time varies with the machine's load more than size does */
	int64_t least;
} limits[LIMIT_COUNT] = {
	[CW_LIMIT_CPU] = { CW_OPTION_DURATION, "cpu_ms", 4, 5 * SECOND },
	[CW_LIMIT_WALL] = { CW_OPTION_DURATION, "wall_ms", 4, 15 * SECOND },
	[CW_LIMIT_MEMORY] = { CW_OPTION_SIZE, "memory_bytes", 2, 128 * MIB },
	[CW_LIMIT_FILE_SIZE] = { CW_OPTION_SIZE, NULL, 0, 50 * MIB },
	[CW_LIMIT_OPEN_FILES] = { CW_OPTION_COUNT, NULL, 0, 64 },
	[CW_LIMIT_PROCESSES] = { CW_OPTION_COUNT, NULL, 0, 64 },
	[CW_LIMIT_DISK] = { CW_OPTION_SIZE, NULL, 0, 256 * MIB },
	[CW_LIMIT_OUTPUT] = { CW_OPTION_SIZE, NULL, 0, MIB },
	[CW_LIMIT_TRAFFIC] = { CW_OPTION_SIZE, "traffic_bytes", 2, MIB },
};

static void raise_to(int64_t *most, int64_t amount)
{
	if (amount > *most && amount <= AMOUNT_MAX)
		*most = amount;
}

void limits_learn_call(struct learner *l, const struct record *record)
{
	const struct cw_value *wanted = l->cw->value_find(record->value, cw_str_of("call.limits"));
	struct cw_option options[LIMIT_COUNT + 1] = { 0 };
	struct cw_error unwanted;

	if (!wanted)
		return;
	for (int i = 0; i < LIMIT_COUNT; i++)
		options[i] =
			(struct cw_option){ .name = l->cw->limit_name(i), .type = limits[i].type };
	wanted = l->cw->options_check(record->arena, wanted, options, &unwanted);
	for (int i = 0; i < LIMIT_COUNT; i++)
		raise_to(&l->wanted[i],
			 l->cw->value_int(l->cw->value_get(wanted, options[i].name)));
}

static bool has_protection(const struct cw_value *result, const char *word)
{
	const struct cw_host *cw = cw_host_get();
	const struct cw_value *words = cw->value_get(result, "protections");

	for (size_t i = 0; i < cw->value_count(words); i++)
		if (cw_str_is(cw->value_str(cw->value_at(words, i)), word))
			return true;
	return false;
}

void limits_learn_result(struct learner *l, const struct cw_value *result)
{
	const struct cw_value *usage = l->cw->value_get(result, "usage");

	l->has_direct |=
		has_protection(result, "egress-proxy") && !has_protection(result, "overlay");
	/* What a runaway used is the old limit, not a need. */
	if (!usage || *text_at(result, "limit"))
		return;
	l->results++;
	for (int i = 0; i < LIMIT_COUNT; i++)
		if (limits[i].usage)
			raise_to(&l->used[i],
				 l->cw->value_int(l->cw->value_get(usage, limits[i].usage)));
}

static const char *amount_text(struct learner *l, int limit, int64_t amount)
{
	if (limits[limit].type == CW_OPTION_COUNT)
		return FORMAT(l->arena, "%" PRId64, amount);
	if (limits[limit].type == CW_OPTION_SIZE)
		return l->cw->format_size(l->arena, amount).ptr;
	return l->cw->format_duration(l->arena, amount).ptr;
}

void limits_print(struct learner *l)
{
	const char *heading = "    with:\n";

	puts(l->results > 0
		     ? "\n  # Runs do not measure processes, files, disk or output: raise those "
		       "for a big build."
		     : "\n  # No run in the log measured its usage.");
	puts("  - module: resource");
	for (int i = 0; i < LIMIT_COUNT; i++) {
		bool is_measured = limits[i].usage && l->results > 0;
		int64_t amount = limits[i].least;

		if (!is_measured && l->wanted[i] <= amount)
			continue;
		while (amount < l->used[i] * limits[i].headroom)
			amount *= 2;
		raise_to(&amount, l->wanted[i]);
		printf("%s      %s: %s", heading, l->cw->limit_name(i), amount_text(l, i, amount));
		if (is_measured && limits[i].type == CW_OPTION_SIZE)
			printf("  # most used: %.1fMiB", (double)l->used[i] / MIB);
		else if (is_measured)
			printf("  # most used: %.1fs", (double)l->used[i] / SECOND);
		putchar('\n');
		heading = "";
	}
}

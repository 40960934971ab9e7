/*
 * Casts the votes that the call tells it to: args.votes[seat][the action's number]. Built with
 * -DGUARD it is a guard, and the other macros make the faulty modules that the loader must refuse.
 */
#include <callward/module.h>

#ifdef GUARD
#define FLAGS 0
#else
#define FLAGS CW_VOTER_PERMITS
#endif

static const struct cw_option options[] = {
	{ .name = "seat",
	  .type = CW_OPTION_COUNT,
	  .fallback = "0",
	  .help = "Whose votes to cast." },
	{ .name = "fail", .type = CW_OPTION_BOOL, .help = "Fail to open, and give no cause." },
	{ 0 },
};

static int open_entry(const struct cw_host *cw, struct cw_setup *setup,
		      const struct cw_value *given, void **state, struct cw_error *err)
{
	(void)setup;
	(void)err;
	*state = (void *)given;
	return cw->value_bool(cw->value_get(given, "fail")) ? -1 : 0;
}

static enum cw_vote vote(const struct cw_host *cw, void *state, struct cw_call *call,
			 const struct cw_action *action, struct cw_ballot *ballot)
{
	const struct cw_value *seats = cw->value_get(cw->call_args(call), "votes");
	const struct cw_value *mine =
		cw->value_at(seats, (size_t)cw->value_int(cw->value_get(state, "seat")));
	size_t index = 0;

	(void)ballot;
	while (cw->call_action(call, index) != action)
		index++;
	return (enum cw_vote)cw->value_int(cw->value_at(mine, index));
}

/* With `tools: {x: {target: ARG}}`, a call can stand for a connection that nobody has to make. */
static int map_target(const struct cw_host *cw, void *state, struct cw_call *call,
		      const struct cw_value *argument, struct cw_error *err)
{
	(void)state;
	(void)err;
	cw->action_add(call, "net", argument);
	return 0;
}

static const struct cw_mapper mapper = { .meaning = "target", .map = map_target };
static const struct cw_voter voter = { .flags = FLAGS, .vote = vote };

#ifndef MAJOR
#define MAJOR CW_ABI_MAJOR
#endif
#ifndef MINOR
#define MINOR CW_ABI_MINOR
#endif
#ifndef SIZE
#define SIZE sizeof(struct cw_module)
#endif

CW_PUBLIC const struct cw_module callward_module = {
	.abi_major = MAJOR,
	.abi_minor = MINOR,
	.size = SIZE,
	.name = "puppet",
	.options = options,
	.open = open_entry,
	.mapper = &mapper,
	.voter = &voter,
};

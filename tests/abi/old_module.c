/* Built on the frozen headers. It plays several roles, so that each table's layout is used. */
#include <callward/module.h>

static const struct cw_option options[] = {
	{ .name = "refuse", .type = CW_OPTION_STRING, .help = "The colour to refuse." },
	{ .name = "wall", .type = CW_OPTION_DURATION, .fallback = "7s", .help = "A run's time." },
	{ 0 },
};

static int map(const struct cw_host *cw, void *state, struct cw_call *call,
	       const struct cw_value *argument, struct cw_error *err)
{
	struct cw_value *fields = cw->new_map(cw->call_arena(call));

	(void)state;
	if (cw->value_type(argument) != CW_TYPE_STRING)
		return cw->fail(err, NULL, "a colour is a string");
	cw->map_put(cw->call_arena(call), fields, "colour", argument);
	cw->action_add(call, "paint", fields);
	return 0;
}

static enum cw_vote vote(const struct cw_host *cw, void *state, struct cw_call *call,
			 const struct cw_action *action, struct cw_ballot *ballot)
{
	const struct cw_value *rule = cw->value_get(state, "refuse");
	struct cw_str colour = cw->value_str(cw->value_get(cw->action_fields(action), "colour"));
	struct cw_op op = { .kind = CW_OP_SPEND, .amount = 1, .max = 1, .span_ms = 3600000 };

	if (cw_str_equal(colour, cw->value_str(rule))) {
		cw->ballot_reason(ballot, "refused-colour", rule, "not %s", colour.ptr);
		return CW_VOTE_DENY;
	}
	op.key = cw->key_part(cw->call_arena(call), colour);
	cw->ballot_charge(ballot, &op, "out-of-paint", NULL, cw_str_of("none is left"));
	return CW_VOTE_ALLOW;
}

static int grant(const struct cw_host *cw, void *state, struct cw_call *call, struct cw_error *err)
{
	(void)err;
	cw->grant_limit(call, CW_LIMIT_WALL, cw->value_int(cw->value_get(state, "wall")));
	return 0;
}

static enum cw_vote prepare(const struct cw_host *cw, void *state, struct cw_run *run,
			    struct cw_ballot *ballot, void **job)
{
	(void)state;
	(void)job;
	cw->ballot_reason(ballot, "not-today", NULL, "%s is %d", cw->limit_name(CW_LIMIT_WALL),
			  (int)cw->run_limit(run, CW_LIMIT_WALL));
	return CW_VOTE_DENY;
}

static int never(const struct cw_host *cw, void *job, struct cw_error *err)
{
	(void)job;
	return cw->fail(err, NULL, "a refused run went on");
}

static void cancel(const struct cw_host *cw, void *job, int signo)
{
	(void)cw;
	(void)job;
	(void)signo;
}

static void release(const struct cw_host *cw, void *job)
{
	(void)cw;
	(void)job;
}

static const char *const kinds[] = { "paint", NULL };
static const struct cw_mapper mapper = { .meaning = "paint", .map = map };
static const struct cw_voter voter = { .flags = CW_VOTER_PERMITS, .kinds = kinds, .vote = vote };
static const struct cw_granter granter = { .grant = grant };
static const struct cw_executor executor = { .prepare = prepare,
					     .start = never,
					     .step = never,
					     .cancel = cancel,
					     .wait = never,
					     .release = release };

CW_MODULE(.name = "old", .summary = "built on the frozen headers", .options = options,
	  .mapper = &mapper, .voter = &voter, .granter = &granter, .executor = &executor);

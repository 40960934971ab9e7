/* A call: what was asked, by whom, and the actions that it maps to. */
#ifndef CW_CALL_CALL_H
#define CW_CALL_CALL_H

#include "core/call/action.h"

#define CW_LIMIT_COUNT (CW_LIMIT_TRAFFIC + 1)

struct cw_call {
	struct cw_arena *arena;
	enum cw_verb verb;
	int64_t time_ms;
	bool lexical;

	/* Absolute, and with links resolved unless `lexical`. */
	struct cw_str workspace;
	struct cw_str home;
	struct cw_str cwd;

	struct cw_str tool;
	struct cw_str agent;
	struct cw_str session;
	struct cw_str id;
	const struct cw_value *args;
	const struct cw_value *limits;  /* the call's own, checked; or NULL */
	const struct cw_value *listing; /* the tool's entry in the catalogue, or NULL */
	struct cw_programs *programs;   /* the policy's table of programs */

	struct cw_action *actions;
	size_t action_count;
	bool too_many_actions;

	const struct cw_call *parent; /* of a child call */
	struct cw_verdict *verdict;   /* that holds this call */
};

#endif

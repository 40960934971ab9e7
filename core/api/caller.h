/* Who makes calls, and where. */
#ifndef CW_API_CALLER_H
#define CW_API_CALLER_H

#include "core/policy/protect.h"

struct cw_caller {
	struct cw_arena *arena;
	struct cw_str workspace;         /* with links resolved */
	struct cw_str workspace_written; /* for a policy whose paths are lexical */
	bool workspace_exists;
	char *agent, *session, *approver;
	struct cw_protection protection;
	struct cw_value *open_paths; /* a list, or NULL */
	int64_t time_ms;

	int input;
	unsigned run_flags;
	cw_output_fn *output;
	void *output_user;
	cw_ask_fn *ask;
	void *ask_user;
};

#endif

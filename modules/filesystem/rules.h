/* One entry's lists of path patterns, and the vote that they give a single path. */
#ifndef CW_FILESYSTEM_RULES_H
#define CW_FILESYSTEM_RULES_H

#include <callward/module.h>

/* A list that the entry leaves out is NULL. */
struct rules {
	const struct cw_paths *read;
	const struct cw_paths *write;
	const struct cw_paths *ask;
	const struct cw_paths *deny;
	const struct cw_paths *deny_write;
	enum cw_vote unknown;
	const struct cw_value *unknown_rule; /* NULL if `unknown` is the policy's `unmatched` */
};

/* Why a vote was cast. Each is a reason code. */
enum cause {
	CAUSE_NONE,
	CAUSE_DENIED,
	CAUSE_READ_ONLY,
	CAUSE_ASK,
	CAUSE_NOT_LISTED,
};

struct finding {
	enum cw_vote vote;
	enum cause cause;
	const struct cw_value *rule;
};

/* What the lists that object say of a path: deny, ask or abstain. */
struct finding rules_object(const struct cw_host *cw, const struct rules *rules,
			    struct cw_call *call, struct cw_str path, enum cw_access access);

/* What all the lists say of it. */
struct finding rules_judge(const struct cw_host *cw, const struct rules *rules,
			   struct cw_call *call, struct cw_str path, enum cw_access access);

extern const struct cw_voter rules_voter;
extern const struct cw_granter rules_granter;

#endif

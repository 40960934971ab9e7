/* A changed copy of a policy, to see what the engine makes of the changes. */
#ifndef CW_WORKBENCH_DRAFT_H
#define CW_WORKBENCH_DRAFT_H

#include "workbench.h"

/*
 * The verdict, with votes, that `call` gets once `changes` are made to `policy`, which `door` has
 * open. callward-explain(1) gives the form of a change. New entries end the stack.
 */
const struct cw_value *draft_check(const struct door *door, const struct cw_value *policy,
				   const struct cw_value *changes, struct cw_str call,
				   struct cw_error *err);

#endif

/* Staged changes: what a run wrote to an overlay, put to the stack and then applied. */
#ifndef CW_EXECUTOR_STAGE_H
#define CW_EXECUTOR_STAGE_H

#include <callward/module.h>

struct cw_stage;

/* Before the run: completes what a crash left half applied, and notes how the workspace stands. */
struct cw_stage *cw_stage_new(const struct cw_host *cw, struct cw_run *run, struct cw_str state,
			      struct cw_error *err);

/*
 * After the run. `upper` is the open upper folder of an overlay of the workspace, mounted with
 * `userxattr`. Votes on each change and, if `apply` and all are allowed, applies them. Either way
 * it puts `changes` in the run's result.
 */
int cw_stage_settle(struct cw_stage *stage, int upper, bool apply, struct cw_error *err);

void cw_stage_free(struct cw_stage *stage);

#endif

/* Drives an executor. */
#ifndef CW_RUN_JOB_H
#define CW_RUN_JOB_H

#include "core/stack/verdict.h"

/* Has the executor get ready for an allowed call, or denies the call. */
void cw_job_prepare(struct cw_verdict *verdict);

/* Starts the call of a settled verdict, if it was allowed. The job takes the verdict. */
struct cw_job *cw_job_launch(struct cw_verdict *verdict);

/* Tells the executor that takes what no `when` selects that a run is coming. */
void cw_job_expect(struct cw_policy *policy);

/* Passes the size of the pool to each executor that a call could get. */
void cw_job_set_pool(struct cw_policy *policy, unsigned size);

#endif

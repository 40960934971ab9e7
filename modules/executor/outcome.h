/* The parts of a result that do not depend on what isolated the run. */
#ifndef CW_OUTCOME_H
#define CW_OUTCOME_H

#include "executor.h"

struct outcome {
	int status; /* as from wait() */
	int limit;  /* enum cw_limit, or CW_WIRE_NO_LIMIT */
	int64_t cpu_ms, wall_ms, memory_bytes, traffic_bytes;
	struct cw_value *protections, *violations;
};

void outcome_put(const struct job *job, const struct outcome *outcome);
void outcome_add_violation(const struct job *job, const struct outcome *outcome, const char *code,
			   const char *message);
/* Whether the run was ended before it was done, so that what it left may be half written. */
bool outcome_is_cut_short(const struct job *job, const struct outcome *outcome);
/* Has the job's stage judge the changes in `upper`, and apply them unless the run was cut short. */
int outcome_settle(const struct job *job, const struct outcome *outcome, int upper,
		   struct cw_error *err);

#endif

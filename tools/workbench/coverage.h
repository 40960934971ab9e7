/* Which of the policies' rules decided a vote in some case. */
#ifndef CW_WORKBENCH_COVERAGE_H
#define CW_WORKBENCH_COVERAGE_H

#include "workbench.h"

struct counted_rule;

struct coverage {
	void *tree; /* of struct counted_rule, for tsearch */
	struct counted_rule *first, *last;
	size_t count, covered;

	const struct cw_value *policy;
	const char *inline_in;
};

/* Makes `policy` the one that votes refer to. `inline_in` is as in struct scene. */
int coverage_use(struct coverage *coverage, const struct cw_value *policy, const char *inline_in,
		 struct cw_error *err);
void coverage_count(struct coverage *coverage, const struct cw_value *verdict);

/* Rounded down, so that 100 means every rule. */
unsigned coverage_percent(const struct coverage *coverage);
/* A list of lines: one for each rule that no case reached, then the sum. */
const struct cw_value *coverage_lines(const struct coverage *coverage);
void coverage_free(struct coverage *coverage);

#endif

/* Files of test cases. callward-test(1) gives their form. */
#ifndef CW_WORKBENCH_CASES_H
#define CW_WORKBENCH_CASES_H

#include "workbench.h"

/* Checks each document of the file, and adds it to `suites`. */
int cases_read(const char *path, struct cw_value *suites, struct cw_error *err);

/* The whole call that a step's `call` stands for. */
const struct cw_value *cases_call(const struct cw_value *step, struct cw_error *err);

#endif

/* The outcome of a run of tests, for people, as TAP or as JUnit's XML. */
#ifndef CW_WORKBENCH_RESULTS_H
#define CW_WORKBENCH_RESULTS_H

#include "workbench.h"

enum results_form {
	RESULTS_FAILURES,
	RESULTS_ALL,
	RESULTS_TAP,
	RESULTS_JUNIT,
};

struct results {
	struct cw_value *cases; /* of {file, line, name, faults} */
	size_t failed;
	const struct cw_value *notes; /* lines about the whole run; may be NULL */
};

/* `faults` is a list of lines, which is empty if the case passed. */
void results_add(struct results *results, const char *file, unsigned line, const char *name,
		 const struct cw_value *faults);
void results_print(const struct results *results, enum results_form form);

#endif

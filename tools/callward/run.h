/* Runs a call as a shell would run a program: with our streams, our signals and our terminal. */
#ifndef CW_TOOLS_RUN_H
#define CW_TOOLS_RUN_H

#include "../common/door.h"

/* Without `streamed` the output is captured. `has_input` lends the program our standard input. */
struct cw_verdict *run_call(const struct door *door, struct cw_str call, bool streamed, bool dry,
			    bool has_input);

/* Says on standard error why the call was refused or stopped, and what a dry run would change. */
void run_print_outcome(struct cw_verdict *verdict, bool dry);

/* Whether a signal that asks us to stop was passed on to a run. */
bool run_was_interrupted(void);

#endif

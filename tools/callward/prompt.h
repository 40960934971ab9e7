/* Puts `ask` verdicts to the person at the controlling terminal. */
#ifndef CW_TOOLS_PROMPT_H
#define CW_TOOLS_PROMPT_H

#include "../common/cli.h"

/* Has the caller ask there, if there is such a terminal. */
int prompt_offer(struct cw_caller *caller, struct cw_error *err);

/* Shows what a call would do: a line for each of the actions in a verdict or a request. */
void prompt_print_actions(FILE *file, const struct cw_value *actions);

#endif

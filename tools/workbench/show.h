/* An explanation, for people. */
#ifndef CW_WORKBENCH_SHOW_H
#define CW_WORKBENCH_SHOW_H

#include "workbench.h"

/* `explanation` is what `callward explain --json` prints. */
void show_explanation(const struct cw_value *explanation);

#endif

/* The smallest changes to a policy that would let a refused call through. */
#ifndef CW_WORKBENCH_ADVICE_H
#define CW_WORKBENCH_ADVICE_H

#include "workbench.h"

/* {outcome, message, changes}, as callward-explain(1) says. `verdict` has its votes. */
const struct cw_value *advise(const struct door *door, const struct cw_value *policy,
			      struct cw_str call, const struct cw_value *verdict);

#endif

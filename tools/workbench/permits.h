/* The rules that would permit an action. */
#ifndef CW_WORKBENCH_PERMITS_H
#define CW_WORKBENCH_PERMITS_H

#include "workbench.h"

struct permits {
	const char *module, *option; /* NULL for a kind of action that we have no module for */
	struct cw_value *rules;      /* the narrowest first */
};

struct permits permits_for(const struct cw_value *action, const char *workspace);

#endif

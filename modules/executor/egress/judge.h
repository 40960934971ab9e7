/* Puts a connection to the stack, as a child call of the run. */
#ifndef CW_EGRESS_JUDGE_H
#define CW_EGRESS_JUDGE_H

#include "proxy.h"
#include "resolve.h"

/* Whether link->target may be looked up. It spends and records nothing unless it refuses. */
int judge_name(struct link *link);

/* The decision that counts, on every one of the addresses; or on the name if there are none. */
int judge_connection(struct link *link, const struct addresses *addresses);

#endif

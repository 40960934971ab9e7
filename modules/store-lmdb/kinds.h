/* What each op does to the item that it names. struct cw_op has the meanings. */
#ifndef CW_STORE_LMDB_KINDS_H
#define CW_STORE_LMDB_KINDS_H

#include "records.h"

/* The most members of a set, and the most places held under one key. */
#define MEMBERS_MAX 10000

void window_spend(struct batch *batch, struct item *item, struct cw_op *op);
void window_refund(struct batch *batch, struct item *item, struct cw_op *op);
int64_t window_sum(struct batch *batch, struct item *item);

void places_hold(struct batch *batch, struct item *item, struct cw_op *op);
void places_release(struct batch *batch, struct item *item, struct cw_op *op);
int64_t places_held(struct batch *batch, const struct item *item);

void set_join(struct batch *batch, struct item *item, struct cw_op *op);
void set_members(struct batch *batch, struct item *item, struct cw_op *op);
const struct cw_value *set_list(struct batch *batch, const struct item *item);

#endif

/* A person's answer to `ask`. A grant is for one exact call by one caller, and it expires. */
#ifndef CW_STATE_APPROVAL_H
#define CW_STATE_APPROVAL_H

#include "core/stack/verdict.h"

/* For a call whose decision is `ask`: finds a grant, asks the caller's person, or files a request.
 */
void cw_approval_seek(struct cw_verdict *verdict);

/* What cw_approval_list and cw_approval_grant do. */
const struct cw_value *cw_approvals_pending(struct cw_verdict *errand, struct cw_error *err);
int cw_approval_give(struct cw_verdict *errand, struct cw_str id, struct cw_str approver,
		     struct cw_error *err);

#endif

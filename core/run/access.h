/* What a run may do with one path: the granting entries' votes, counted as on a call. */
#ifndef CW_RUN_ACCESS_H
#define CW_RUN_ACCESS_H

#include "core/stack/verdict.h"

/*
 * Opens the paths that an allowed call names itself, where no granting entry permits or denies
 * them: a person approved those, or an entry that grants no paths allowed them.
 */
void cw_access_add_named(struct cw_verdict *verdict);

/* What run_access, run_forbids and run_varies give, once the grant is gathered. */
enum cw_access cw_access_to(struct cw_verdict *verdict, struct cw_str path);
bool cw_access_forbidden(struct cw_verdict *verdict, struct cw_str path);
bool cw_access_varies(struct cw_verdict *verdict, struct cw_str folder);

#endif

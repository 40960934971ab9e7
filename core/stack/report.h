/* The parts of a verdict as values, in the call's arena. */
#ifndef CW_STACK_REPORT_H
#define CW_STACK_REPORT_H

#include "core/stack/verdict.h"

/* {tool, args, agent, session, id, cwd, limits}: one that can be made again. */
struct cw_value *cw_report_call(struct cw_verdict *verdict);
struct cw_value *cw_report_actions(struct cw_verdict *verdict);
struct cw_value *cw_report_votes(struct cw_verdict *verdict);
struct cw_value *cw_report_reasons(struct cw_verdict *verdict);

const char *cw_decision_name(enum cw_decision decision);

#endif

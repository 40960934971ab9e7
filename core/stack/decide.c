#include "core/stack/decide.h"

#include "core/call/map.h"
#include "core/run/job.h"
#include "core/run/run.h"
#include "core/stack/record.h"
#include "core/stack/report.h"
#include "core/stack/vote.h"
#include "core/state/approval.h"
#include "core/state/charge.h"
#include "core/util/error.h"
#include "core/value/value.h"

/* Each round that is lost means that the session gained a label, and a policy has few. */
#define ROUNDS_MAX 16

static int read_call(struct cw_verdict *verdict, struct cw_str text, struct cw_error *err)
{
	const struct cw_caller *caller = verdict->caller;
	struct cw_call *call = &verdict->call;
	int rc = cw_call_parse(call, text, err);
	struct cw_str cwd = call->cwd;

	if (caller->agent)
		call->agent = cw_arena_copy(call->arena, cw_str_of(caller->agent));
	if (caller->session)
		call->session = cw_arena_copy(call->arena, cw_str_of(caller->session));
	call->home = call->lexical ? verdict->policy->layout.home : verdict->policy->home;
	call->cwd = call->workspace = call->lexical ? caller->workspace_written : caller->workspace;
	if (rc < 0)
		return -1;
	if (!call->lexical && !caller->workspace_exists)
		return cw_fail(err, NULL, "the workspace %s is not a folder", call->workspace.ptr);
	if (cwd.len == 0)
		return 0;
	if (cw_call_resolve(call, cwd, &cwd, err) < 0)
		return cw_fail(err, NULL, "\"cwd\": %s", err->message);
	call->cwd = cwd;
	return 0;
}

static void map_call(struct cw_verdict *verdict)
{
	struct cw_call *call = &verdict->call;
	struct cw_error err;
	const char *code;

	verdict->tool = cw_table_get(&verdict->policy->tools, call->tool);
	call->listing = verdict->tool ? verdict->tool->listing : NULL;
	cw_call_map_tool(call);
	if (cw_call_map(call, verdict->tool, &code, &err) < 0)
		cw_verdict_refuse(verdict, NULL, CW_VOTE_DENY, CW_NO_ACTION, code, "%s",
				  err.message);
	if (verdict->policy->selects_agents && call->agent.len == 0)
		cw_verdict_refuse(
			verdict, NULL, CW_VOTE_DENY, CW_NO_ACTION, "no-agent",
			"the policy has rules for particular agents, and the call names none");
}

/* Nothing that was built in a failed arena can be trusted to be whole. */
static void deny_if_incomplete(struct cw_verdict *verdict)
{
	if (cw_arena_failed(verdict->call.arena) && verdict->decision > CW_DECISION_DENY)
		verdict->decision = CW_DECISION_DENY;
}

/* Votes and charges. Returns false if the session's labels changed under the vote. */
static bool take_round(struct cw_verdict *verdict)
{
	cw_vote(verdict);
	deny_if_incomplete(verdict);
	/* Nobody is asked about a call that its quota would refuse anyway. */
	if (verdict->decision == CW_DECISION_ASK)
		cw_charges_try(verdict);
	if (verdict->decision == CW_DECISION_ASK)
		cw_approval_seek(verdict);
	if (verdict->decision == CW_DECISION_ALLOW && verdict->call.verb == CW_VERB_RUN)
		cw_job_prepare(verdict);
	deny_if_incomplete(verdict);
	if (verdict->decision != CW_DECISION_ALLOW)
		return true;
	if (verdict->call.verb != CW_VERB_CHECK)
		return cw_charges_commit(verdict);
	cw_charges_try(verdict);
	return true;
}

static void record_decision(struct cw_verdict *verdict)
{
	struct cw_error err;

	if (verdict->call.verb == CW_VERB_CHECK || cw_record_decision(verdict, &err) == 0 ||
	    verdict->decision == CW_DECISION_ERROR)
		return;
	cw_verdict_refuse(verdict, NULL, CW_VOTE_ERROR, CW_NO_ACTION, "not-recorded",
			  "the call is refused because it cannot be recorded: %s", err.message);
	cw_charges_refund(verdict);
	/* Any log that did take the first record must not be left saying "allow". */
	cw_record_decision(verdict, &err);
}

/* From the mapped call on. */
static void settle(struct cw_verdict *verdict)
{
	unsigned rounds = 1;

	if (verdict->call.too_many_actions)
		cw_verdict_refuse(verdict, NULL, CW_VOTE_DENY, CW_NO_ACTION, "too-large",
				  "the call has more than %d actions; split it up", CW_ACTIONS_MAX);
	cw_vote_bans(verdict);
	while (!take_round(verdict)) {
		if (rounds++ == ROUNDS_MAX) {
			cw_verdict_refuse(verdict, NULL, CW_VOTE_ERROR, CW_NO_ACTION, "store-error",
					  "the session's labels keep changing; try again");
			break;
		}
		verdict->cast_count = 0;
		verdict->charge_count = 0;
		verdict->labels = NULL;
		verdict->approval = NULL;
		verdict->approved = false;
	}
	deny_if_incomplete(verdict);
	if (verdict->decision == CW_DECISION_DENY && verdict->call.verb != CW_VERB_CHECK)
		cw_charges_commit_denial(verdict);
	record_decision(verdict);
}

struct cw_verdict *cw_decide(struct cw_policy *policy, const struct cw_caller *caller,
			     enum cw_verb verb, struct cw_str text)
{
	struct cw_verdict *verdict = cw_verdict_new(policy, caller, verb);
	struct cw_error err;

	if (!verdict)
		return NULL;
	if (read_call(verdict, text, &err) < 0) {
		cw_verdict_refuse(verdict, NULL, CW_VOTE_ERROR, CW_NO_ACTION, "bad-call", "%s",
				  err.message);
		verdict->decision = CW_DECISION_ERROR;
		record_decision(verdict);
		return verdict;
	}
	map_call(verdict);
	settle(verdict);
	return verdict;
}

struct cw_call *cw_child_new(struct cw_run *run, const char *tool)
{
	struct cw_call *parent = cw_run_call(run), *child;
	struct cw_verdict *verdict = cw_verdict_new(cw_policy_hold(parent->verdict->policy),
						    parent->verdict->caller, CW_VERB_CHECK);

	if (!verdict)
		return NULL;
	child = &verdict->call;
	child->parent = parent;
	child->lexical = false;
	child->workspace = parent->workspace;
	child->home = parent->home;
	child->cwd = parent->cwd;
	child->agent = parent->agent;
	child->session = parent->session;
	child->id = parent->id;
	child->tool = cw_arena_copy(child->arena, cw_str_of(tool));
	child->args = cw_new_map(child->arena);
	cw_call_map_tool(child);
	return child;
}

enum cw_decision cw_child_submit(struct cw_call *child, enum cw_verb verb)
{
	if (!child || child->verdict->decision != CW_DECISION_ERROR)
		return CW_DECISION_ERROR;
	child->verb = verb == CW_VERB_CHECK ? CW_VERB_CHECK : CW_VERB_AUTHORIZE;
	settle(child->verdict);
	return child->verdict->decision;
}

const struct cw_value *cw_child_reasons(struct cw_call *child)
{
	return child ? cw_report_reasons(child->verdict) : NULL;
}

void cw_child_free(struct cw_call *child)
{
	if (child)
		cw_verdict_free(child->verdict);
}

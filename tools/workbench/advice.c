/*
 * Answers one objection at a time with a change, and puts the call to a copy of the policy that has
 * it. Once that allows the call, each change that it can do without is dropped. So a guess that is
 * wrong is never shown.
 */
#include "advice.h"

#include <limits.h>
#include <stdlib.h>

#include "draft.h"
#include "permits.h"

#define CHANGES_MAX 64

struct search {
	const struct cw_value *policy, *verdict;
	const char *workspace;
	struct cw_value *changes;
};

static const struct cw_value *advice_of(const char *outcome, const char *message,
					const struct cw_value *changes)
{
	struct cw_value *advice = cw->new_map(lasting);

	put_text(advice, "outcome", outcome);
	put_text(advice, "message", message);
	cw->map_put(lasting, advice, "changes", changes ? changes : cw->new_list(lasting));
	return advice;
}

/* Adds a change, unless it has been tried. `at` is the described entry or rule, if there is one. */
static bool propose(struct search *search, const char *verb, size_t entry, const char *module,
		    const char *option, const struct cw_value *rule, const struct cw_value *at)
{
	struct cw_value *change = cw->new_map(lasting);

	put_text(change, "change", verb);
	put_int(change, "entry", (int64_t)entry);
	put_text(change, "module", module);
	put_text(change, "option", option);
	cw->map_put(lasting, change, "rule", rule);
	put_text(change, "file", at ? get_text(at, "file") : policy_file(search->policy));
	if (at)
		put_int(change, "line", get_int(at, "line"));
	FOR_EACH(earlier, search->changes)
		if (strcmp(as_json(earlier), as_json(change)) == 0)
			return false;
	cw->list_add(lasting, search->changes, change);
	return true;
}

/* For an action that nothing covers: an entry whose list was passed over, or else a new one. */
static size_t entry_to_extend(const struct search *search, const struct cw_value *objection,
			      const char *module)
{
	size_t count = cw->value_count(get(search->policy, "stack")), next = count;

	FOR_EACH(vote, get(search->verdict, "votes"))
		if (says(vote, "module", module) && says(vote, "vote", "no-match") &&
		    !says(vote, "control", "monitor") &&
		    get_int(vote, "action") == get_int(objection, "action"))
			return (size_t)get_int(vote, "entry");
	FOR_EACH(change, search->changes) {
		size_t entry = (size_t)get_int(change, "entry");

		if (entry >= count && says(change, "module", module))
			return entry;
		next = entry >= next ? entry + 1 : next;
	}
	return next;
}

static bool lift_rule(struct search *search, const struct cw_value *vote, struct permits permits)
{
	size_t index = (size_t)get_int(vote, "entry");
	const struct cw_value *entry = cw->value_at(get(search->policy, "stack"), index);
	const char *module = get_text(entry, "module"), *wanted = as_json(get(vote, "value"));
	const char *path = cw->value_str(cw->value_at(permits.rules, 0)).ptr;

	FOR_EACH(rule, get(entry, "rules")) {
		const char *option = get_text(rule, "option");
		bool has_wildcard = strpbrk(get_text(rule, "value"), "*?[{");

		if (strcmp(as_json(get(rule, "value")), wanted) != 0 ||
		    (cli_among(option, "allow read write") && wanted[1] != '!'))
			continue;
		/* Taking one path back is less than giving up a pattern. */
		if (strcmp(module, "filesystem") == 0 && has_wildcard && *path &&
		    !says(vote, "code", "path-holds-protected") &&
		    propose(search, "add", index, module, option, new_text(FORMAT("!%s", path)),
			    entry))
			return true;
		if (propose(search, "remove", index, module, option, get(rule, "value"), rule))
			return true;
	}
	return false;
}

static bool answer(struct search *search, const struct cw_value *vote)
{
	const struct cw_value *action =
		cw->value_at(get(search->verdict, "actions"), (size_t)get_int(vote, "action"));
	struct permits permits = permits_for(action, search->workspace);
	const char *code = get_text(vote, "code");
	bool uncovered = strcmp(code, "not-permitted") == 0 && permits.module;
	const char *module = uncovered ? permits.module : get_text(vote, "module");
	size_t index =
		uncovered ? entry_to_extend(search, vote, module) : (size_t)get_int(vote, "entry");
	const struct cw_value *entry = cw->value_at(get(search->policy, "stack"), index);

	if (!uncovered && !get(vote, "entry"))
		return false;
	if (cli_among(code,
		      "opaque-command unknown-path unknown-host unknown-argument unknown-flow") ||
	    (uncovered && cw->value_count(permits.rules) == 0))
		return propose(search, "set", index, module,
			       strcmp(module, "command") == 0 ? "opaque" : "unknown",
			       new_text("allow"), entry);
	if (get(vote, "value") && lift_rule(search, vote, permits))
		return true;
	if (!permits.module || strcmp(module, permits.module) != 0)
		return false;
	FOR_EACH(rule, permits.rules)
		if (propose(search, "add", index, module, permits.option, rule, entry))
			return true;
	return false;
}

static const struct cw_value *first_objection(const struct cw_value *verdict)
{
	FOR_EACH(vote, get(verdict, "votes"))
		if (cw->value_bool(get(vote, "objects")) && !get(vote, "retry_after"))
			return vote;
	return NULL;
}

/* The seconds until the limits that refuse the call would let it through. */
static int64_t seconds_to_wait(const struct cw_value *verdict)
{
	int64_t most = 0;

	FOR_EACH(vote, get(verdict, "votes"))
		if (cw->value_bool(get(vote, "objects")) && get_int(vote, "retry_after") > most)
			most = get_int(vote, "retry_after");
	return most;
}

static bool passes(const struct cw_value *verdict)
{
	return says(verdict, "decision", "allow") ||
	       (!first_objection(verdict) && seconds_to_wait(verdict) > 0);
}

static void prune(struct search *search, const struct door *door, struct cw_str call)
{
	for (size_t i = cw->value_count(search->changes); i-- > 0;) {
		struct cw_value *fewer = cw->new_list(lasting);
		struct cw_error ignored;

		FOR_EACH(change, search->changes)
			if (change_index != i)
				cw->list_add(lasting, fewer, change);
		if (cw->value_count(fewer) > 0 &&
		    passes(draft_check(door, search->policy, fewer, call, &ignored)))
			search->changes = fewer;
	}
}

static const struct cw_value *give_up(const struct cw_value *objection)
{
	return advice_of("no-rule",
			 FORMAT("No rule was found that answers %s from %s; change the call%s.",
				get_text(objection, "code"), get_text(objection, "module"),
				get(objection, "rule") ? FORMAT(", or the entry at %s",
								get_text(objection, "rule"))
						       : ""),
			 NULL);
}

const struct cw_value *advise(const struct door *door, const struct cw_value *policy,
			      struct cw_str call, const struct cw_value *verdict)
{
	char real[PATH_MAX];
	struct search search = { policy, verdict,
				 realpath(door->workspace ? door->workspace : ".", real),
				 cw->new_list(lasting) };
	struct cw_error err;
	int64_t wait;

	FOR_EACH(vote, get(verdict, "votes"))
		if (cw->value_bool(get(vote, "objects")) &&
		    cli_among(get_text(vote, "code"),
			      "protected-path cloud-metadata self-approval"))
			return advice_of("never",
					 FORMAT("No policy can allow this call (%s).",
						get_text(vote, "code")),
					 NULL);
	while (!passes(search.verdict)) {
		const struct cw_value *objection = first_objection(search.verdict);

		if (!objection || cw->value_count(search.changes) == CHANGES_MAX)
			return advice_of("no-rule", "No short list of changes was found.", NULL);
		if (!answer(&search, objection))
			return give_up(objection);
		search.verdict = draft_check(door, policy, search.changes, call, &err);
		if (!search.verdict)
			return advice_of("no-rule",
					 FORMAT("No change could be tried: %s", err.message), NULL);
	}
	prune(&search, door, call);
	wait = seconds_to_wait(search.verdict);
	if (wait == 0)
		return advice_of("change", "To allow it:", search.changes);
	return advice_of("wait",
			 FORMAT("To allow it, wait %llds%s", (long long)wait,
				cw->value_count(search.changes) ? ", and:" : "."),
			 search.changes);
}

#include "coverage.h"

#include <search.h>

struct counted_rule {
	const char *key, *file;
	const struct cw_value *rule;
	bool covered;
	struct counted_rule *next;
};

static int compare(const void *a, const void *b)
{
	return strcmp(((const struct counted_rule *)a)->key, ((const struct counted_rule *)b)->key);
}

static const char *file_of(const struct coverage *coverage, const struct cw_value *entry)
{
	return coverage->inline_in && says(entry, "file", policy_file(coverage->policy))
		       ? coverage->inline_in
		       : get_text(entry, "file");
}

/*
 * `rule` is a described rule or a vote. A vote does not name its rule's list, and one line may have
 * the same text in two; `list` tells deny, ask and all others ("") apart.
 */
static const char *key_of(const struct coverage *coverage, const struct cw_value *entry,
			  const struct cw_value *rule, const char *list)
{
	return FORMAT("%s:%d %s %s %s %s", file_of(coverage, entry), (int)get_int(rule, "line"),
		      get_text(entry, "module"), get_text(entry, "key"), list,
		      as_json(get(rule, "value")));
}

static int add_rule(struct coverage *coverage, const struct cw_value *entry,
		    const struct cw_value *rule)
{
	const char *list = get_text(rule, "option");
	struct counted_rule *new = cw->alloc(lasting, 1, sizeof(*new)), **found;

	if (!new)
		return -1;
	new->key = key_of(coverage, entry, rule, cli_among(list, "deny ask") ? list : "");
	new->file = file_of(coverage, entry);
	new->rule = rule;
	found = tsearch(new, &coverage->tree, compare);
	if (found && *found == new) {
		*(coverage->last ? &coverage->last->next : &coverage->first) = new;
		coverage->last = new;
		coverage->count++;
	}
	return found ? 0 : -1;
}

int coverage_use(struct coverage *coverage, const struct cw_value *policy, const char *inline_in,
		 struct cw_error *err)
{
	coverage->policy = policy;
	coverage->inline_in = inline_in;
	FOR_EACH(entry, get(policy, "stack")) {
		if (!is_authors(policy, get_text(entry, "file")))
			continue;
		/* "!x" only takes back from another rule, so no vote ever names it. */
		FOR_EACH(rule, get(entry, "rules"))
			if (get_text(rule, "value")[0] != '!' &&
			    add_rule(coverage, entry, rule) < 0)
				return cw->fail(err, NULL, "out of memory");
	}
	return 0;
}

void coverage_count(struct coverage *coverage, const struct cw_value *verdict)
{
	FOR_EACH(vote, get(verdict, "votes")) {
		const struct cw_value *entry = cw->value_at(get(coverage->policy, "stack"),
							    (size_t)get_int(vote, "entry"));
		const char *const lists[] = { get_text(vote, "vote"), "" };

		if (!get(vote, "entry") || !get(vote, "value") || says(vote, "vote", "no-match"))
			continue;
		for (size_t i = 0; i < CLI_COUNT(lists); i++) {
			struct counted_rule wanted = { .key = key_of(coverage, entry, vote,
								     lists[i]) };
			struct counted_rule **found = tfind(&wanted, &coverage->tree, compare);

			if (found) {
				coverage->covered += !(*found)->covered;
				(*found)->covered = true;
				break;
			}
		}
	}
}

unsigned coverage_percent(const struct coverage *coverage)
{
	return coverage->count ? (unsigned)(coverage->covered * 100 / coverage->count) : 100;
}

const struct cw_value *coverage_lines(const struct coverage *coverage)
{
	struct cw_value *lines = cw->new_list(lasting);

	for (const struct counted_rule *at = coverage->first; at; at = at->next)
		if (!at->covered)
			cw->list_add(
				lasting, lines,
				new_text(FORMAT("%s:%d: not covered: %s %s", basename(at->file),
						(int)get_int(at->rule, "line"),
						get_text(at->rule, "option"),
						as_json(get(at->rule, "value")))));
	cw->list_add(lasting, lines,
		     new_text(FORMAT("%zu of %zu rules covered (%u%%)", coverage->covered,
				     coverage->count, coverage_percent(coverage))));
	return lines;
}

static void leave_to_arena(void *rule)
{
	(void)rule;
}

void coverage_free(struct coverage *coverage)
{
	tdestroy(coverage->tree, leave_to_arena);
}

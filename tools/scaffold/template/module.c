/*
 * @NAME@: a Callward module. As it stands, it guards the files that have certain endings.
 *
 * <callward/module.h> describes every function of `cw`, and modules.md in Callward's documentation
 * walks through the other roles.
 */
#include <callward/module.h>

/* The core checks a policy's `with` against these before open_entry sees it. */
static const struct cw_option options[] = {
	{ .name = "endings",
	  .type = CW_OPTION_STRING,
	  .flags = CW_OPTION_REQUIRED | CW_OPTION_LIST | CW_OPTION_RULES,
	  .help = "Files whose names end in one of these cannot be written or deleted." },
	{ 0 },
};

/* One for each stack entry. Many threads vote at once, so it does not change after open_entry. */
struct entry {
	const struct cw_value *endings;
};

static int open_entry(const struct cw_host *cw, struct cw_setup *setup,
		      const struct cw_value *given, void **state, struct cw_error *err)
{
	struct entry *entry = cw->alloc(cw->setup_arena(setup), 1, sizeof(*entry));

	if (!entry)
		return cw->fail(err, NULL, "out of memory");
	entry->endings = cw->value_get(given, "endings");
	for (size_t i = 0; i < cw->value_count(entry->endings); i++) {
		const struct cw_value *rule = cw->value_at(entry->endings, i);

		if (cw->value_str(rule).len == 0)
			return cw->fail(err, rule, "an empty ending would fit every file");
	}
	*state = entry;
	return 0;
}

static bool ends_with(struct cw_str text, struct cw_str ending)
{
	return text.len >= ending.len &&
	       memcmp(text.ptr + text.len - ending.len, ending.ptr, ending.len) == 0;
}

static enum cw_vote vote(const struct cw_host *cw, void *state, struct cw_call *call,
			 const struct cw_action *action, struct cw_ballot *ballot)
{
	const struct entry *entry = state;
	const struct cw_value *fields = cw->action_fields(action);
	struct cw_str path = cw->value_str(cw->value_get(fields, "path"));

	(void)call;
	/* What cannot be judged is refused: `rm "$file"` has no path, and `rm -r src` has many. */
	if (path.len == 0 || cw->value_bool(cw->value_get(fields, "recursive"))) {
		cw->ballot_reason(ballot, "unknown-files", NULL,
				  "this could change a guarded file; name each file in full");
		return CW_VOTE_DENY;
	}
	for (size_t i = 0; i < cw->value_count(entry->endings); i++) {
		const struct cw_value *rule = cw->value_at(entry->endings, i);

		if (ends_with(path, cw->value_str(rule))) {
			cw->ballot_reason(ballot, "guarded-file", rule,
					  "%s must stay as it is; ask the user to change it",
					  path.ptr);
			return CW_VOTE_DENY;
		}
	}
	return CW_VOTE_ABSTAIN;
}

static const char *const kinds[] = { "write", "delete", NULL };

/* A guard, which can only object. With .flags = CW_VOTER_PERMITS, its allow would count. */
static const struct cw_voter voter = { .kinds = kinds, .vote = vote };

CW_MODULE(.name = "@NAME@", .summary = "Guards files by the endings of their names",
	  .options = options, .open = open_entry, .voter = &voter);
